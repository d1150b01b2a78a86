//! Zachary, "An Information Flow Model for Conflict and Fission in Small Groups", 1977.

use burn::tensor::{Device, Tensor};
use embergraph_graph_core::Graph;

use crate::{NodeDataset, Split, Targets};

const MEMBERS: usize = 34;

/// Each member's friends with a higher number.
const FRIENDS: [(usize, &[usize]); 26] = [
    (0, &[1, 2, 3, 4, 5, 6, 7, 8, 10, 11, 12, 13, 17, 19, 21, 31]),
    (1, &[2, 3, 7, 13, 17, 19, 21, 30]),
    (2, &[3, 7, 8, 9, 13, 27, 28, 32]),
    (3, &[7, 12, 13]),
    (4, &[6, 10]),
    (5, &[6, 10, 16]),
    (6, &[16]),
    (8, &[30, 32, 33]),
    (9, &[33]),
    (13, &[33]),
    (14, &[32, 33]),
    (15, &[32, 33]),
    (18, &[32, 33]),
    (19, &[33]),
    (20, &[32, 33]),
    (22, &[32, 33]),
    (23, &[25, 27, 29, 32, 33]),
    (24, &[25, 27, 31]),
    (25, &[31]),
    (26, &[29, 33]),
    (27, &[33]),
    (28, &[31, 33]),
    (29, &[32, 33]),
    (30, &[32, 33]),
    (31, &[32, 33]),
    (32, &[33]),
];

const JOINED_THE_INSTRUCTOR: [usize; 17] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 10, 11, 12, 13, 16, 17, 19, 21];
const LEADERS: [usize; 2] = [0, 33];

impl NodeDataset {
    /// Zachary's karate club: 34 members, their 78 friendships in both directions, and which of two
    /// clubs each joined. The features are one-hot. The two leaders are the training nodes, and
    /// every third of the others is for validation.
    pub fn karate_club(device: &Device) -> Self {
        let pairs = FRIENDS.iter().flat_map(|&(member, friends)| friends.iter().map(move |&friend| (member, friend)));
        let edges = pairs.clone().chain(pairs.map(|(member, friend)| (friend, member)));
        let graph = Graph::from_edges(MEMBERS, edges).expect("every friend is a member");
        let labels = Targets::classes((0..MEMBERS).map(|member| usize::from(!JOINED_THE_INSTRUCTOR.contains(&member))));
        let (val, test) = (0..MEMBERS).filter(|member| !LEADERS.contains(member)).partition(|member| member % 3 == 0);
        Self::new(graph, Tensor::eye(MEMBERS, device), labels).with_splits([Split::new(LEADERS.into(), val, test)])
    }
}

//! The search for the best links, and the metrics that rest on it.

use std::collections::BTreeSet;

use embergraph::{
    data::{LinkDataset, Question, Split},
    nn::*,
    prelude::*,
    train::{LinkSearch, Metric, Model, ModelInput, TrainConfig, train_links},
};

use crate::support::*;

fn two_sets(users: usize, items: usize, links: &[(usize, usize)], features: Tensor<2>) -> LinkDataset {
    let graph = Graph::from_edges(users + items, links.iter().map(|&(user, item)| (user, users + item))).unwrap();
    let mut data = LinkDataset::new(graph.typed_edges().unwrap(), features);
    data.node_types = vec![("user".into(), users), ("item".into(), items)];
    data
}

#[test]
fn the_search_finds_what_sorting_all_scores_does() {
    // Whole numbers have exact products and many ties, and these sizes take several blocks.
    let (mut random, [users, items]) = (Random::new(0), [600, 1100]);
    let x = (random.tensor([users + items, 3]) * 3.0).round();
    let links = Vec::from_iter(random.ids(4000, users).into_iter().zip(random.ids(4000, items)));
    let (data, rows) = (two_sets(users, items, &links, x.clone()), values(x.clone()));
    let known = BTreeSet::from_iter(data.links.triples());
    let score = |src: usize, dst: usize| (0..3).map(|at| rows[3 * src + at] * rows[3 * dst + at]).sum::<f64>();
    let questions = [data.all_questions().unwrap(), vec![Question::to_destination(0, users + 5)]].concat();
    for (device, count) in devices().zip([7, 2000].into_iter().cycle()).chain([(cpu(), 2000)]) {
        let search = LinkSearch::new(DotScorer::new(), x.clone().to_device(&device), &data).unwrap();
        let asked = if count < items { &questions[..] } else { &questions[users - 2..] };
        for (question, found) in
            asked.iter().zip(search.top(asked, count).unwrap()).step_by(if count < items { 40 } else { 1 })
        {
            let mut all = match question.asks_for_sources {
                true => Vec::from_iter((0..users).map(|user| [user, 0, question.node])),
                false => Vec::from_iter((users..users + items).map(|item| [question.node, 0, item])),
            };
            all.retain(|link| !known.contains(link));
            all.sort_by_key(|link| -score(link[0], link[2]) as i64);
            let expected = all.iter().take(count).map(|link| (*link, score(link[0], link[2])));
            let found = found.iter().map(|it| ([it.source, it.relation, it.destination], f64::from(it.score)));
            assert_eq!(Vec::from_iter(found), Vec::from_iter(expected), "{question:?} on {device:?}");
        }
        assert_eq!(search.scores(&[[1, 0, users]]).unwrap(), [score(1, users) as f32]);
        assert_refused(search.top(&questions, 0), &["at least 1"]);
        assert_refused(search.top(&[Question::from_source(0, 1)], 1), &["link type 1"]);
        assert_refused(search.top(&[Question::from_source(9999, 0)], 1), &["9999"]);
    }
    assert_refused(LinkSearch::new(DotScorer::new(), x.narrow(0, 0, 5), &data), &["embeddings"]);
}

#[test]
fn within_one_set_a_node_is_not_proposed_to_itself_or_its_neighbours() {
    let x = Tensor::<2>::ones([4, 1], &Device::flex());
    let data = LinkDataset::new(Graph::from_edges(4, [(0, 1), (2, 0)]).unwrap().typed_edges().unwrap(), x.clone());
    for (directed, expected) in [(false, vec![3]), (true, vec![2, 3])] {
        let search = LinkSearch::new(DotScorer::new(), x.clone(), &data.clone().with_directed(directed)).unwrap();
        let found = search.top(&[Question::from_source(0, 0)], 9).unwrap();
        assert_eq!(Vec::from_iter(found[0].iter().map(|link| link.destination)), expected);
    }
}

/// Embeds a node as its features.
#[derive(Module, Debug)]
struct Given {
    unused: Mlp,
}

impl Model for Given {
    fn forward(&self, input: &ModelInput) -> embergraph::Result<Tensor<2>> {
        Ok(self.unused.forward(input.features.clone())? * 0.0 + input.features.clone())
    }
}

#[test]
fn recall_and_ndcg_are_means_over_the_users_of_what_they_have_not_met() {
    // Every user ranks the items 0, 1, 2 and so on, and item 29 is the most popular.
    let ranks = Vec::from_iter([1.0; 3].into_iter().chain((0..30).map(|item| 1.0 - item as f32 / 30.0)));
    let x = Tensor::<1>::from_data(&ranks[..], &Device::flex()).unsqueeze_dim(1);
    let links = [(0, 0), (0, 1), (0, 29), (2, 29), (2, 5), (0, 2), (0, 21), (0, 22), (1, 29)];
    let data = two_sets(3, 30, &links, x).with_splits([Split::new(vec![0, 1, 2, 3], vec![4], vec![5, 6, 7, 8])]);
    let model = Given { unused: MlpConfig::new(vec![1, 1]).with_seed(Some(0)).init(&cpu()) };
    let trained = train_links(model, DotScorer::new(), &data, &TrainConfig::new().with_epochs(1), |_| {}).unwrap();
    let gain = |place: f64| (place + 1.0).log2().recip();
    let first = (gain(1.0) + gain(20.0)) / (gain(1.0) + gain(2.0) + gain(3.0));
    let found = [&trained.test, &trained.baseline.metrics]
        .map(|all| [Metric::RecallAt(20), Metric::NdcgAt(20)].map(|it| all.get(it).unwrap()).into());
    // Among items that nobody has met, the earlier node comes first.
    assert_close(&found, &[vec![1.0 / 3.0, first / 2.0], vec![5.0 / 6.0, (first + 1.0) / 2.0]], "recall");
}

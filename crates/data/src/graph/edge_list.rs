//! What an edge table holds, once it is read.

use embergraph_store::Texts;

use crate::columns::{labels::Labels, unencoded::Attached};

#[derive(Default)]
pub(crate) struct EdgeList {
    pub ends: [Vec<u32>; 2],
    pub weights: Option<Vec<f32>>,
    /// The names, and each edge's position among them.
    pub relations: Option<(Texts, Vec<u32>)>,
    pub parts: Option<Vec<i32>>,
    pub labels: Option<Labels>,
    /// The columns that will become features.
    pub features: Option<Attached>,
    /// Features that need no encoding: their width, and a row for each edge.
    pub rows: Option<(usize, Vec<f32>)>,
    pub notes: Vec<(String, String)>,
}

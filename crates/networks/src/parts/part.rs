//! One rank's share of a graph.

use std::{fmt, path::Path, sync::Arc};

use burn::tensor::Tensor;
use embergraph_data::read_targets;
use embergraph_error::{Error, Result};
use embergraph_kernels::{Lent, Topology, checked_ids};
use embergraph_store::{Reader, map_edges};

use super::format::{EDGE_VALUES, INDEX, Index, Label, PART, SPLIT, index_path, part_path};
use crate::{Ranks, sampled::Labelled};

/// What one rank holds of a folder from [`write_parts`](super::write_parts). Its edges and features stay in
/// their file. It needs the feature `mpi`.
///
/// # Errors
/// [`Ranks`](embergraph_error::Error::Ranks), on every rank, for whatever fails on one.
pub struct Part<'r> {
    pub(super) ranks: &'r Ranks,
    pub(super) index: Index,
    pub(super) labelled: Labelled,
    /// Each node's rank.
    pub(super) owners: Vec<u16>,
    /// Those held here, ascending.
    pub(super) nodes: Vec<u32>,
    /// From ids in the whole graph to positions in `nodes`.
    pub(super) edges: Topology,
    pub(super) types: Option<Lent>,
    pub(super) weights: Option<Vec<f32>>,
    pub(super) directions: Option<Vec<f32>>,
    pub(super) features: Tensor<2>,
}

fn read_labelled(reader: &Reader, index: &Index) -> Result<Labelled> {
    let part = |name: &str| -> Result<Arc<[u32]>> {
        let nodes =
            checked_ids("node", reader.slice::<u32>(name)?, index.nodes).map_err(|cause| reader.error(cause))?;
        if nodes.is_empty() { Err(reader.error(format!("it has no {name} nodes"))) } else { Ok(nodes.into()) }
    };
    let [train, val, test] = SPLIT.map(part);
    Labelled::new([train?, val?, test?], |all| {
        let targets = read_targets(reader, index.targets)?.with_classes(index.outputs);
        let fits =
            targets.num_rows() == all.len() && targets.width() == index.outputs && all.is_sorted_by(|a, b| a < b);
        if fits { Ok(targets) } else { Err(reader.error("its targets do not fit its split")) }
    })
}

impl<'r> Part<'r> {
    /// Each rank opens the index and its own part, which are all that its machine needs of the folder. A
    /// missing or damaged file, or another number of ranks than parts, is an error on every rank.
    pub fn open(folder: impl AsRef<Path>, ranks: &'r Ranks) -> Result<Self> {
        let part = ranks.settle(Self::read(folder.as_ref(), ranks))?;
        let is_same =
            ranks.joined(&[part.index.partition_crc32])?.iter().all(|&other| other == part.index.partition_crc32);
        ranks.settle(if is_same { Ok(part) } else { Err("the ranks have files of different partitions") })
    }

    fn read(folder: &Path, ranks: &'r Ranks) -> Result<Self> {
        let (reader, index): (Reader, Index) = Reader::open(&index_path(folder), INDEX)?;
        if index.parts != ranks.count() {
            let (parts, count) = (index.parts, ranks.count());
            let reason =
                format!("was partitioned for {parts} ranks, but there are {count}; start it with mpirun -n {parts}");
            return Err(Error::format(folder, reason));
        }
        let owners = reader.slice::<u16>("parts")?.to_vec();
        if owners.len() != index.nodes || owners.iter().any(|&owner| usize::from(owner) >= index.parts) {
            return Err(reader.error("its parts do not fit its nodes"));
        }
        let nodes = Vec::from_iter(
            (0..).zip(&owners).filter_map(|(node, &owner)| (usize::from(owner) == ranks.rank()).then_some(node)),
        );
        let (labelled, path) = (read_labelled(&reader, &index)?, part_path(folder, ranks.rank()));

        let (reader, label): (Reader, Label) = Reader::open(&path, PART)?;
        if (label.part, label.partition_crc32) != (ranks.rank(), index.partition_crc32) {
            return Err(Error::format(&path, format!("is not part {} of the partition beside it", ranks.rank())));
        }
        let edges = map_edges(&reader, "edges", [index.nodes, nodes.len()])?;
        let types = (index.relations > 1).then(|| reader.ids("edges.types")).transpose()?;
        let values = |at: usize, are_there: bool| {
            are_there.then(|| reader.slice::<f32>(EDGE_VALUES[at]).map(Vec::from)).transpose()
        };
        let [weights, directions] =
            [values(0, index.preparation.weighted)?, values(1, index.preparation.edges.has_directions)?];
        let features: Tensor<2> = reader.mapped("features")?.typed().map_err(|cause| reader.error(cause))?;
        let mut lengths =
            types.iter().map(|types| (**types).as_ref().len()).chain(weights.iter().chain(&directions).map(Vec::len));
        if features.dims() != [nodes.len(), index.features] || lengths.any(|length| length != edges.num_edges()) {
            return Err(reader.error("its features or edges do not fit its nodes"));
        }
        Ok(Self { ranks, index, labelled, owners, nodes, edges, types, weights, directions, features })
    }
}

/// The sizes of the whole graph.
impl fmt::Display for Part<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Index { nodes, edges, features, parts, .. } = self.index;
        write!(f, "{nodes} nodes, {edges} edges, {features} features, in {parts} parts")
    }
}

impl fmt::Debug for Part<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Part({} of {self})", self.ranks.rank())
    }
}

//! The training nodes' labels that a network takes as inputs, and how it finds those nodes in other data.

use std::collections::HashMap;

use embergraph_data::NodeDataset;
use embergraph_error::Result;
use embergraph_kernels::{Endpoint, RawIndex, Topology};
use embergraph_sampling::key_of;
use embergraph_store::{Reader, Writer};
use embergraph_train::{KnownLabels, rows_of, to_host};
use sha2::{Digest, Sha256};

/// A row for each training node.
#[derive(Debug, Default)]
pub(crate) struct Remembered {
    /// The hash of its id, the sketch of its features, and the lowest among the hashes of its neighbours' ids.
    marks: Vec<[u64; 3]>,
    /// As in [`KnownLabels`].
    values: Vec<f32>,
}

fn hashed_ids(data: &NodeDataset) -> Vec<u64> {
    let hashed = |node: usize| {
        u64::from_le_bytes(
            *Sha256::digest(data.node_names.or_number(node)).first_chunk().expect("a digest has 32 bytes"),
        )
    };
    (0..data.features.dims()[0]).map(hashed).collect()
}

/// For each node, the side that its features are on of 64 random planes (Charikar, 2002), so that similar features
/// differ in few bits. It is the same whether they are sparse or dense.
fn sketched_features(data: &NodeDataset, nodes: &[usize]) -> Result<Vec<u64>> {
    let mut sums = vec![[0.0f32; 64]; nodes.len()];
    let mut add = |row: usize, column: usize, value: f32| {
        if value != 0.0 {
            let signs = key_of(0, column);
            sums[row]
                .iter_mut()
                .enumerate()
                .for_each(|(bit, sum)| *sum += if signs >> bit & 1 == 1 { value } else { -value });
        }
    };
    match (data.features_as_sparse()?, data.features.dims()[1]) {
        (Some(matrix), _) => {
            let chosen = matrix.select_rows(nodes)?;
            let entries = chosen.coo().0.iter().zip(chosen.coo().1).zip(to_host(chosen.values()));
            entries.for_each(|((&row, &column), value)| add(row as usize, column as usize, value));
        }
        (None, width) => {
            let values = to_host(rows_of(&data.features, nodes.iter().copied())?);
            values.into_iter().enumerate().for_each(|(at, value)| add(at / width, at % width, value));
        }
    }
    Ok(sums.iter().map(|sums| sums.iter().fold(0, |bits, &sum| bits << 1 | u64::from(sum > 0.0))).collect())
}

fn marks_of(data: &NodeDataset, edges: &Topology, ids: &[u64], nodes: &[usize]) -> Result<Vec<[u64; 3]>> {
    let lowest = |node: usize| edges.neighbors_at(Endpoint::Dst, node).iter().map(|&other| ids[other as usize]).min();
    let marks = nodes.iter().zip(sketched_features(data, nodes)?);
    Ok(marks.map(|(&node, features)| [ids[node], features, lowest(node).unwrap_or(0)]).collect())
}

impl Remembered {
    /// `data` is encoded.
    pub fn of(data: &NodeDataset, edges: &Topology, known: KnownLabels) -> Result<Self> {
        Ok(Self { marks: marks_of(data, edges, &hashed_ids(data), &known.nodes)?, values: known.values })
    }

    pub fn count(&self) -> usize {
        self.marks.len()
    }

    /// Those that `data` has, in the order of training. Another graph may use the same ids, so there are none unless
    /// half of them still have a certain neighbour, and their features are much more like their own than another's.
    pub fn found_in(&self, data: &NodeDataset, edges: &Topology) -> Result<KnownLabels> {
        let (ids, width) = (hashed_ids(data), self.values.len() / self.marks.len().max(1));
        let nodes: HashMap<u64, usize> = ids.iter().copied().zip(0..).collect();
        let found = self.marks.iter().enumerate().filter_map(|(row, [id, ..])| Some((row, *nodes.get(id)?)));
        let (rows, nodes): (Vec<usize>, Vec<usize>) = found.unzip();
        let marks = marks_of(data, edges, &ids, &nodes)?;
        let pairs = |shift: usize| rows.iter().cycle().skip(shift).map(|&row| self.marks[row]).zip(&marks);
        let distance =
            |shift: usize| pairs(shift).map(|(then, now)| u64::from((then[1] ^ now[1]).count_ones())).sum::<u64>();
        let with_neighbour = pairs(0).filter(|(then, now)| then[2] == now[2]).count();
        if 3 * distance(0) > 2 * distance(rows.len() / 2) || 2 * with_neighbour < rows.len() {
            return Ok(KnownLabels { width, ..KnownLabels::default() });
        }
        let values = rows.iter().flat_map(|row| &self.values[row * width..][..width]).copied().collect();
        Ok(KnownLabels { nodes, values, width })
    }

    pub fn add_to<'r>(&'r self, writer: &mut Writer<'r>) {
        writer.slice("known.marks", self.marks.as_flattened());
        writer.slice("known.labels", &self.values);
    }

    pub fn read(reader: &Reader, width: usize) -> Result<Self> {
        let (marks, values) = (reader.slice::<u64>("known.marks")?.as_chunks().0, reader.slice::<f32>("known.labels")?);
        if marks.is_empty() || marks.len().checked_mul(width) != Some(values.len()) {
            return Err(reader.error("its known labels do not fit their nodes"));
        }
        Ok(Self { marks: marks.into(), values: values.into() })
    }
}

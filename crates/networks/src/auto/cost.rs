//! The work of an epoch with its validation, as the seconds that two cores take. It follows from sizes alone.

use embergraph_data::{Dataset, NodeDataset};
use embergraph_error::Result;
use embergraph_train::{rows_of, to_host};

use crate::{Architecture::*, config::NetworkConfig, sampled::DEFAULT_BATCH_SIZE};

/// Nanoseconds for a multiply-add in a dense product, and for one with a sparse feature.
const DENSE: f64 = 0.05;
const SPARSE: f64 = 0.12;
/// For a parameter's update, and for all calls of a layer on one batch.
const PARAMETER: f64 = 3.0;
const CALLS: f64 = 1e5;
/// From this many values in a layer's rows on, they are not in the cache.
const CACHED_VALUES: f64 = 4e6;
/// The figures are fitted to one core of a Zen 5. This is an allowance for slower processors.
const MARGIN: f64 = 1.25;

/// What an epoch goes through.
pub(super) struct Load {
    nodes: f64,
    edges: f64,
    /// The values of sparse features.
    entries: Option<f64>,
    /// The training and validation rows, if they go in batches.
    rows: f64,
}

/// The values of the features, if a first layer will take them as a sparse matrix.
fn entries_of(data: &NodeDataset) -> Result<Option<usize>> {
    const SAMPLED_ROWS: usize = 256;
    let [rows, width] = data.features.dims();
    if let Some(matrix) = &data.sparse_features {
        return Ok(Some(matrix.nnz() + rows * width));
    }
    let sample = to_host(rows_of(&data.features, (0..rows).step_by(rows.div_ceil(SAMPLED_ROWS).max(1)))?);
    let filled = sample.iter().filter(|&&value| value != 0.0).count();
    Ok((10 * filled < sample.len()).then(|| (filled as f64 / sample.len() as f64 * (rows * width) as f64) as usize))
}

impl Load {
    pub fn of(data: &Dataset, seed: u64) -> Result<Self> {
        let split = data.split(seed);
        let (nodes, edges, entries) = match data {
            Dataset::Nodes(data) => (data.graph.num_nodes(), data.graph.num_edges(), entries_of(data)?),
            Dataset::Graphs(data) => {
                let graphs = || split.train.iter().chain(&split.val).map(|&id| &data.graphs[id]);
                (graphs().map(|it| it.num_nodes()).sum(), graphs().map(|it| it.num_edges()).sum(), None)
            }
            _ => unreachable!("a race has targets"),
        };
        let rows = (split.train.len() + split.val.len()) as f64;
        Ok(Self { nodes: nodes.max(1) as f64, edges: edges as f64, entries: entries.map(|count| count as f64), rows })
    }

    /// The batches of an epoch, and the nodes and edges in all of them together.
    fn passed(&self, config: &NetworkConfig) -> [f64; 3] {
        let batch_size = config.design.training.as_ref().and_then(|training| training.batch_size);
        let batches = |usual: usize| (self.rows / batch_size.unwrap_or(usual) as f64).ceil();
        let Some(fanouts) = &config.design.fanouts else {
            return [if config.pools() { batches(32) } else { 1.0 }, self.nodes, self.edges];
        };
        let (batches, degree) = (batches(DEFAULT_BATCH_SIZE), self.edges / self.nodes);
        let (mut reached, mut sums) = (self.rows / batches, [0.0; 2]);
        for &fanout in fanouts.iter().rev() {
            let edges = reached * degree.min(fanout as f64);
            reached = self.nodes.min(reached + edges);
            sums = [sums[0] + reached, sums[1] + edges];
        }
        let [nodes, edges] = sums.map(|sum| sum * batches / fanouts.len() as f64);
        [batches, nodes, edges]
    }

    pub fn seconds(&self, config: &NetworkConfig) -> f64 {
        let (design, [batches, nodes, edges]) = (&config.design, self.passed(config));
        let types = if config.reads_types() { (config.sizes.relations as f64).min(1.0 + edges / nodes) } else { 1.0 };
        let directions = 1.0 + f64::from(config.reads_directions());
        // The products in a layer, and the nanoseconds for each value of its output and of its messages.
        let [products, per_value, per_message] = match design.architecture {
            Mlp | Appnp => [1.0, 2.5, 0.0],
            Gcn => [1.0, 2.5, 0.25],
            Sage => [2.0, 2.5, 0.25],
            Rgcn => [1.0 + types, 4.0, 0.4],
            Dirsage => [1.0 + types * directions, 4.0 * directions, 0.3 * directions],
            Gin | Gcn2 | Fagcn => [2.0, 6.0, 0.4],
            Gine => [2.0, 6.0, 1.5],
            Gat => [1.0, 4.0, 1.2],
            _ => [4.0 * types, 12.0, 3.0],
        };
        let widths = config.widths();
        let of_layer = |(at, widths_here): (usize, &[usize; 2])| {
            let [input, output] = widths_here.map(|width| width as f64);
            let [products, per_value, per_message] = match design.has_blocks() {
                true if [0, widths.len() - 1].contains(&at) => [1.0, 2.5, 0.0],
                true => [products, per_value + 3.5, per_message],
                false => [products, per_value, per_message],
            };
            let inputs = match self.entries.filter(|_| at == 0 && !config.expands_features() && !config.sampled) {
                Some(entries) => SPARSE * entries * nodes / self.nodes,
                None => DENSE * nodes * input,
            };
            let misses = if nodes / batches * output > CACHED_VALUES { 2.0 } else { 1.0 };
            output * (products * inputs + misses * (per_value * nodes + per_message * edges)) + CALLS * batches
        };
        let last = if config.pools() { design.hidden } else { config.sizes.outputs }.max(8) as f64;
        let hops = if design.architecture == Appnp { 10.0 * last * (6.0 * nodes + 0.5 * edges) } else { 0.0 };
        let updates = PARAMETER * batches * products * config.least_parameters() as f64;
        let per_edge = if config.edge_features() > 0 { 60.0 + 5.0 * config.edge_features() as f64 } else { 0.0 };
        let hops = hops + per_edge * edges * design.layers as f64;
        1e-9 * MARGIN * (widths.iter().enumerate().map(of_layer).sum::<f64>() + hops + updates)
    }
}

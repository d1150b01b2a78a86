//! Refuses a job that cannot fit, before it is allocated.

use embergraph_error::{Error, Result};
use embergraph_sampling::Layerwise;
use sysinfo::{MemoryRefreshKind, ProcessRefreshKind, ProcessesToUpdate, System};

use crate::{Architecture, config::NetworkConfig};

/// Up to this many bytes, the system is not asked.
const SMALL: u64 = 1 << 27;

/// The bytes that this process can still take: of the machine, of its control group, and under its limits.
fn available() -> Option<u64> {
    let (mut system, own) = (System::new(), sysinfo::get_current_pid().ok()?);
    system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
    system.refresh_processes_specifics(
        ProcessesToUpdate::Some(&[own]),
        false,
        ProcessRefreshKind::nothing().with_memory(),
    );
    let process = system.process(own)?;
    let group = process.cgroup_limits().map(|group| group.total_memory.saturating_sub(group.rss));
    let limits = [Some(system.available_memory()), group].into_iter().flatten();
    #[cfg(unix)]
    let limits = limits.chain(
        [(rlimit::Resource::AS, process.virtual_memory()), (rlimit::Resource::DATA, 0)]
            .map(|(resource, used)| resource.get_soft().map_or(u64::MAX, |limit| limit.saturating_sub(used))),
    );
    limits.min()
}

pub(crate) fn check(what: &'static str, bytes: u64, advice: &'static str) -> Result<()> {
    match (bytes > SMALL).then(available).flatten() {
        Some(free) if bytes > free => Err(Error::Memory { what, needed: bytes, free, advice }),
        _ => Ok(()),
    }
}

/// Refuses a full batch that needs `bytes` more than the process has now, if they cannot be had.
pub fn check_full_batch(bytes: u64) -> Result<()> {
    check("a full batch", bytes, "train on samples, as with --fanout 15,10,5 --batch-size 1024")
}

impl NetworkConfig {
    /// The nodes and edges that go through a layer at once. With very many outputs they are fewer.
    pub fn layerwise_batch(&self) -> usize {
        ((1 << 25) / self.sizes.outputs.max(1)).clamp(256, Layerwise::BATCH_SIZE)
    }

    /// A low estimate of what a step on all nodes and `edges` edges adds to the data.
    pub fn full_batch_bytes(&self, edges: usize, is_sparse: bool) -> u64 {
        use Architecture::*;
        let design = &self.design;
        let [nodes, features, outputs, layers, hidden, heads, edges] = [
            self.sizes.nodes,
            self.sizes.features,
            self.sizes.outputs,
            design.layers,
            design.hidden,
            design.heads,
            edges,
        ]
        .map(|size| size as f64);
        // The tensors of the hidden width that are alive for each layer: as measured, but estimates in blocks.
        let copies = match design.architecture {
            Gcn | Appnp | Mlp | Lightgcn | Embedding => 1.0,
            Sage => 1.5,
            Gat | Gatv2 | Transformer | Rgcn | Dirsage => 2.0,
            Gin | Gine | Gcn2 | Fagcn | Film | Rgat => 4.0,
            Gen | Pna | Gps => 8.0,
        };
        let copies = if design.has_blocks() { copies + 1.0 } else { copies };
        // Much wider features are mostly sparse, and then not copied.
        let copied = if is_sparse && self.expands_features() { 2.0 * features } else { features.min(4.0 * hidden) };
        // The outputs are there as the last layer's terms, as logits and as their gradient.
        let outputs = if design.architecture == Embedding { 0.0 } else { outputs };
        let per_node = copied + 3.0 * outputs + if design.layers > 1 { copies * hidden * layers } else { 0.0 };
        // Two indices of two words, a copy of the edges with loops, and for some layers values for each head.
        let per_edge = match design.architecture {
            Gcn | Gat | Appnp | Rgcn | Gcn2 | Fagcn | Film | Rgat => 6.0,
            Gatv2 | Transformer => 4.0 + heads * (layers + 1.0),
            Sage | Gin | Gine | Dirsage | Gen | Pna | Gps | Lightgcn => 4.0,
            Mlp | Embedding => 0.0,
        };
        let per_edge = per_edge + self.edge_features() as f64;
        // With weights as features, attention keeps its scores or its messages for each edge.
        let kept = match design.architecture {
            Gat if self.preparation.weighted => 3.0 * heads * layers,
            Gatv2 | Transformer if self.preparation.weighted => 2.0 * hidden * (layers - 1.0).max(1.0),
            _ => 0.0,
        };
        // Each has a gradient, two moments and a copy from the best epoch.
        let parameters = 5.0 * self.least_parameters() as f64;
        (4.0 * (edges * kept + nodes * per_node + edges * per_edge + parameters)) as u64
    }
}

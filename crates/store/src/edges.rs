//! A topology in a container.

use embergraph_error::Result;
use embergraph_kernels::{Incoming, LentIndex, RawIndex, Topology};

use crate::{Reader, Writer};

/// Adds the index that sampling needs to the edges at `prefix`.
pub fn add_incoming<'g>(writer: &mut Writer<'g>, prefix: &str, edges: &'g Topology) {
    let Incoming { offsets, sources, edge_ids } = edges.incoming();
    writer.values(format!("{prefix}.incoming.offsets"), offsets.iter().map(|&offset| offset as u64));
    writer.slice(format!("{prefix}.incoming.src"), sources);
    writer.slice(format!("{prefix}.incoming.ids"), edge_ids);
}

/// The edges at `prefix`, left in the file with their index if they have one.
pub fn map_edges(reader: &Reader, prefix: &str, counts: [usize; 2]) -> Result<Topology> {
    let part = |name: &str| format!("{prefix}.{name}");
    let edges = Topology::lent(counts, [reader.ids(&part("src"))?, reader.ids(&part("dst"))?]);
    let edges = match reader.has(&part("incoming.offsets")) {
        false => edges,
        true => {
            let offsets = reader.slice::<u64>(&part("incoming.offsets"))?.iter().map(|&at| at as usize).collect();
            let (sources, edge_ids) = (reader.ids(&part("incoming.src"))?, reader.ids(&part("incoming.ids"))?);
            edges.and_then(|edges| edges.with_incoming(Incoming { offsets, sources, edge_ids }))
        }
    };
    edges.map_err(|cause| reader.error(cause))
}

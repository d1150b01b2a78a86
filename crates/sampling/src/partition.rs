//! A graph's nodes in parts.

use embergraph_error::{Error, Result};
use embergraph_kernels::{Edges, Id, RawIndex, Topology, checked_count, checked_ids};

/// A part for each node. A clone is cheap.
///
/// # Errors
/// [`IdOutOfRange`](embergraph_error::Error::IdOutOfRange) for a part or node that is not there,
/// [`Setting`](embergraph_error::Error::Setting) for a bad number of parts, and
/// [`System`](embergraph_error::Error::System) when METIS fails.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Partition {
    /// An edge from each node to its part.
    membership: Topology,
}

impl Partition {
    /// From each node's part, which is below `num_parts`. There are no more parts than nodes.
    pub fn new(parts: impl IntoIterator<Item: Id>, num_parts: usize) -> Result<Self> {
        let parts = checked_ids("part", parts, checked_count("parts", num_parts)?)?;
        check_parts(num_parts, parts.len())?;
        Ok(Self { membership: Topology::new(parts.len(), num_parts, 0..parts.len(), parts)? })
    }

    /// The number of parts. Some may be empty.
    pub fn num_parts(&self) -> usize {
        self.membership.num_dst()
    }

    /// Each node's part.
    pub fn parts(&self) -> &[u32] {
        self.membership.dst()
    }

    /// The nodes of each part, in ascending order.
    pub fn members(&self) -> impl ExactSizeIterator<Item = &[u32]> {
        (0..self.num_parts()).map(|part| self.nodes_of(part))
    }

    pub(crate) fn nodes_of(&self, part: usize) -> &[u32] {
        self.membership.neighbors_at(embergraph_kernels::Endpoint::Dst, part)
    }

    /// Refuses a graph with another number of nodes than were partitioned.
    pub fn check_nodes(&self, nodes: usize) -> Result<()> {
        match self.parts().len() {
            found if found == nodes => Ok(()),
            found => Err(Error::shape("a partition", "the list of parts", &[nodes], &[found])),
        }
    }

    /// The number of edges between two parts.
    pub fn cut<G: Edges>(&self, graph: &G) -> Result<usize> {
        let (edges, parts) = (graph.topology()?, self.parts());
        self.check_nodes(edges.check_square("a partition")?)?;
        Ok(edges.edges().filter(|&(src, dst)| parts[src] != parts[dst]).count())
    }

    /// Cuts few edges with METIS, into parts with about equally many nodes and equally many of `balanced`,
    /// such as the training nodes. It needs the feature `metis`.
    ///
    /// METIS takes fewer than 2^30 pairs of neighbours, and holds them in memory several times over.
    #[cfg(feature = "metis")]
    pub fn metis<G: Edges>(
        graph: &G,
        num_parts: usize,
        balanced: impl IntoIterator<Item: Id>,
        seed: u64,
    ) -> Result<Self> {
        let edges = graph.topology()?;
        let nodes = edges.check_square("a partition")?;
        check_parts(num_parts, nodes)?;
        Self::new(by_metis(edges, num_parts, &checked_ids("balanced node", balanced, nodes)?, seed)?, num_parts)
    }
}

fn check_parts(num_parts: usize, nodes: usize) -> Result<()> {
    match (1..=nodes).contains(&num_parts) {
        true => Ok(()),
        false => Err(Error::setting("the number of parts", num_parts, "from 1 to the number of nodes")),
    }
}

#[cfg(feature = "metis")]
fn by_metis(edges: &Topology, num_parts: usize, balanced: &[u32], seed: u64) -> Result<Vec<i32>> {
    use Error;
    use embergraph_kernels::Endpoint;

    // METIS draws from the C library's generator, which all threads share.
    static ALONE: std::sync::Mutex<()> = std::sync::Mutex::new(());

    let nodes = edges.num_src();
    let narrow = |count: usize| {
        i32::try_from(count).map_err(|_| Error::TooMany {
            what: "words in an array for METIS",
            count,
            limit: i32::MAX as usize,
        })
    };
    narrow(2 * nodes)?;
    // It takes each pair of neighbours once each way, and no loops.
    let (mut offsets, mut neighbors, mut own) = (vec![0], Vec::new(), Vec::new());
    for node in 0..nodes {
        let both = [Endpoint::Src, Endpoint::Dst].into_iter().flat_map(|end| edges.neighbors_at(end, node));
        own.extend(both.filter(|&&other| other as usize != node).map(|&other| other as i32));
        own.sort_unstable();
        own.dedup();
        neighbors.append(&mut own);
        offsets.push(narrow(neighbors.len())?);
    }
    let constraints = 1 + usize::from(!balanced.is_empty());
    let mut weights = [1, 0][..constraints].repeat(nodes);
    balanced.iter().for_each(|&node| weights[2 * node as usize + 1] = 1);

    let (mut parts, _alone) = (vec![0; nodes], ALONE.lock());
    let problem = metis::Graph::new(constraints as i32, num_parts as i32, &offsets, &neighbors)
        .map_err(Error::system("METIS"))?;
    let problem = problem.set_vwgt(&weights).set_option(metis::option::Seed((seed % i32::MAX as u64) as i32));
    // METIS's manual advises bisection for few parts, and it keeps small graphs in balance.
    if num_parts <= 8 { problem.part_recursive(&mut parts) } else { problem.part_kway(&mut parts) }
        .map_err(Error::system("METIS"))?;
    Ok(parts)
}

//! The degrees in the whole graph, which layers that normalise ask a block for.

use std::sync::Arc;

use embergraph_error::Error;
use embergraph_kernels::{Cache, Degree, Endpoint, Loops, Topology, WholeDegrees};

/// The degree of each node at `degree.end`. `source_of` gives a destination's id among the sources.
pub fn count_degrees(
    edges: &Topology,
    degree: Degree,
    weights: Option<&[f32]>,
    source_of: impl Fn(usize) -> usize,
) -> Vec<f32> {
    let (nodes, weights) = (edges.count(degree.end), weights.filter(|_| degree.weighted));
    let (mut sums, mut loops) = (vec![0f64; nodes], vec![f32::from(degree.loops == Loops::One); nodes]);
    for (edge, (src, dst)) in edges.edges().enumerate() {
        let (node, weight) = ([src, dst][degree.end as usize], weights.map_or(1.0, |weights| weights[edge]));
        match degree.loops {
            Loops::One if src == source_of(dst) => loops[node] = weight,
            Loops::None if src == source_of(dst) => {}
            _ => sums[node] += f64::from(weight),
        }
    }
    loops.iter_mut().zip(sums).for_each(|(own, sum)| *own += sum as f32);
    loops
}

/// Those of one relation. Each kind is counted once, when it is first asked for.
#[derive(Debug)]
pub(crate) struct Degrees {
    edges: Topology,
    weights: Option<Arc<[f32]>>,
    counted: Cache<Degree, Arc<[f32]>>,
}

impl Degrees {
    pub fn new(edges: &Topology, weights: Option<Arc<[f32]>>) -> Arc<Self> {
        Arc::new(Self { edges: edges.clone(), weights, counted: Cache::default() })
    }

    /// For a block with `count` sources and destinations, which are the first of `ids`.
    pub fn of_block(self: &Arc<Self>, ids: [Arc<[u32]>; 2], counts: [usize; 2]) -> WholeDegrees {
        let whole = self.clone();
        Arc::new(move |degree: Degree, end: Endpoint| {
            if degree.weighted && whole.weights.is_none() {
                let given = "edge weights that the sampler is unaware of";
                return Err(Error::layer_input(
                    "a layer that divides by their sums",
                    given,
                    "them named in with_edge_weights",
                ));
            }
            let count = || count_degrees(&whole.edges, degree, whole.weights.as_deref(), |node| node).into();
            let all = whole.counted.get_or_make(degree, count);
            Ok(ids[end as usize][..counts[end as usize]].iter().map(|&id| all[id as usize]).collect())
        })
    }
}

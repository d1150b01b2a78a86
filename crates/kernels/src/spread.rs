//! The step that most layers take.

use std::sync::Arc;

use embergraph_error::Result;
use embergraph_tensor::DynTensor;

use crate::{DegreeScale, Endpoint, Focus, Reduce, Topology, index::Adjacency, scales::with_loops};

/// The sum of the sources' rows at each destination, scaled at both by functions of the degrees.
#[derive(Debug, Clone)]
pub struct Spread {
    /// The edges.
    pub topology: Topology,
    /// Whether each destination, which must be a source too, has exactly one loop.
    pub adds_loops: bool,
    /// For the sources and for the destinations: the function, and the end at which the degree is counted.
    pub scales: [(DegreeScale, Endpoint); 2],
    /// One for these edges.
    pub focus: Option<Focus>,
}

impl Spread {
    /// With each node's own degree at its end.
    pub fn scaled(topology: &Topology, [of_src, of_dst]: [DegreeScale; 2]) -> Self {
        let scales = [(of_src, Endpoint::Src), (of_dst, Endpoint::Dst)];
        Self { topology: topology.clone(), adds_loops: false, scales, focus: None }
    }

    /// With the roots of the in-degrees at both ends.
    pub fn normalized(topology: &Topology) -> Self {
        Self { scales: [(DegreeScale::InverseRoot, Endpoint::Dst); 2], ..Self::scaled(topology, [DegreeScale::One; 2]) }
    }

    /// For a sum or a mean.
    pub fn of(topology: &Topology, reduce: Reduce) -> Option<Self> {
        match reduce {
            Reduce::Sum => Some(Self::scaled(topology, [DegreeScale::One; 2])),
            Reduce::Mean => Some(Self::scaled(topology, [DegreeScale::One, DegreeScale::Inverse])),
            _ => None,
        }
    }

    pub(crate) fn lists(&self, end: Endpoint) -> Arc<Adjacency> {
        match &self.focus {
            Some(focus) => focus.lists(end, self.adds_loops),
            None => self.topology.lists(end, self.adds_loops),
        }
    }

    /// The factors of the nodes at `end`, unless they are 1.
    pub(crate) fn factors(&self, end: Endpoint, like: &DynTensor) -> Result<Option<DynTensor>> {
        let scale = self.scales[end as usize];
        (scale.0 != DegreeScale::One).then(|| with_loops(&self.topology, scale, self.adds_loops, like)).transpose()
    }
}

//! A plan: steps that each make one tensor, which later ones read by its position.

use std::ops::Range;

use burn::tensor::DType;
use embergraph_error::Result;
use embergraph_kernels::{
    Binary, DropoutMask, Endpoint, RawIndex, Reduce, Target, Topology,
    ops::{self, AdditiveScores},
    program::{Op, Place, Program, Term},
};
use embergraph_tensor::{DynTensor, Tape, Unchecked};

/// Some rows of a weight, and whether they are subtracted.
pub(super) type SignedRows = (Range<usize>, bool);

pub(super) enum Step {
    Given {
        tensor: Box<DynTensor>,
        name: String,
        place: Place,
    },
    /// The sum of some ranges of a matrix's rows.
    Weight {
        of: usize,
        parts: Vec<SignedRows>,
    },
    /// A program. For the sources it runs on [`senders`], whose destinations they are.
    Walk {
        root: Term,
        at: Target,
    },
    /// A row of any kind, copied to each edge.
    Gather {
        of: usize,
        end: Endpoint,
    },
    /// `run` elements of the values share a weight.
    Spmm {
        reduce: Reduce,
        values: (Target, usize),
        weights: Option<(Binary, usize)>,
        run: usize,
    },
    /// A dot product is of `run` elements.
    Sddmm {
        op: Binary,
        operands: [(Target, usize); 2],
        run: usize,
    },
    Attention {
        scores: [usize; 2],
        values: usize,
        heads: usize,
        negative_slope: f64,
        mask: DropoutMask,
    },
}

pub(crate) struct Steps {
    pub(super) topology: Topology,
    pub(super) program: Program,
    pub(super) list: Vec<Step>,
    /// The step that makes the result, once there is one.
    pub(super) result: Option<usize>,
    pub(super) row: Vec<usize>,
    pub(super) per_edge: bool,
    /// Whether the result is the sum of the destinations' rows.
    is_total: bool,
    pub(super) dtype: DType,
    /// What is handed from step to step.
    pub(super) accumulator: DType,
}

/// As `[rows, runs, run]`.
fn in_runs(tensor: &DynTensor, run: usize) -> DynTensor {
    tensor.clone().reshape(&[tensor.rows(), tensor.width() / run, run])
}

/// One edge into each source that has any. It spares grouping all edges by their sources.
fn senders(topology: &Topology) -> &Topology {
    struct Senders(Topology);
    let make = || {
        let mut sends = vec![false; topology.num_src()];
        topology.src().iter().for_each(|&source| sends[source as usize] = true);
        let ids = Vec::from_iter((0..sends.len()).filter(|&source| sends[source]));
        Senders(Topology::new(1, sends.len(), vec![0u32; ids.len()], ids).expect("the ids are those of sources"))
    };
    &topology.derived(make).0
}

impl Steps {
    pub(super) fn new(topology: &Topology, like: &DynTensor, per_edge: bool) -> Self {
        let (topology, dtype, accumulator) = (topology.clone(), like.dtype(), like.accumulator());
        let (program, list, row) = Default::default();
        Self { topology, program, list, result: None, row, per_edge, is_total: false, dtype, accumulator }
    }

    /// Whether work at each source is no more than work at each edge.
    pub(super) fn has_few_sources(&self) -> bool {
        self.topology.num_src() <= self.topology.num_edges()
    }

    pub(super) fn push(&mut self, step: Step) -> usize {
        self.list.push(step);
        self.list.len() - 1
    }

    /// [`Program::rewrite`], for a change that may add steps.
    pub(super) fn rewrite(
        &mut self,
        root: Term,
        mut change: impl FnMut(&mut Self, Term, &[Term]) -> Option<Term>,
    ) -> Term {
        let mut program = std::mem::take(&mut self.program);
        let root = program.rewrite(root, |program, term, operands| {
            std::mem::swap(program, &mut self.program);
            let changed = change(self, term, operands);
            std::mem::swap(program, &mut self.program);
            changed
        });
        self.program = program;
        root
    }

    /// Adds a step, and gives the load of its rows.
    pub(super) fn load_of(&mut self, step: Step, place: Place, width: usize) -> Term {
        let load = Op::Load(place, self.push(step));
        self.program.apply(load, &[], width)
    }

    /// Makes the one given tensor the result, with a row for each edge.
    pub(super) fn copy(&mut self) {
        self.result = Some(match self.list[0] {
            Step::Given { place: Place::Src, .. } => self.push(Step::Gather { of: 0, end: Endpoint::Src }),
            Step::Given { place: Place::Dst, .. } => self.push(Step::Gather { of: 0, end: Endpoint::Dst }),
            _ => 0,
        });
    }

    pub(super) fn finish(&mut self, root: Term) {
        if self.result.is_none() {
            self.result = Some(match self.program[root].op {
                Op::Load(_, step)
                    if matches!(self.list[step], Step::Spmm { .. } | Step::Sddmm { .. } | Step::Attention { .. }) =>
                {
                    step
                }
                _ => self.push(Step::Walk { root, at: if self.per_edge { Target::Edge } else { Target::Dst } }),
            });
        }
    }

    /// The plan for one row: the sum of all that this one gives the destinations.
    pub fn totalled(mut self) -> Self {
        let last = self.result.expect("a plan is finished");
        if !matches!(self.list[last], Step::Walk { .. }) {
            let root = self.program.apply(Op::Load(Place::Dst, last), &[], self.row.iter().product());
            self.result = Some(self.push(Step::Walk { root, at: Target::Dst }));
        }
        Self { is_total: true, ..self }
    }

    /// The plan for a constant, which leaves nothing in the autodiff graph.
    pub fn without_gradients(mut self) -> Result<Self> {
        for step in &mut self.list {
            if let Step::Given { tensor, .. } = step {
                [**tensor] = Tape::open([DynTensor::clone(tensor)])?.1;
            }
        }
        Ok(self)
    }

    /// The bytes of a row of the result, and of the rows of the edges that it is computed from.
    pub fn bytes(&self) -> [usize; 2] {
        let of_edges = |step: &Step| match step {
            Step::Given { tensor, place: Place::Edge, .. } if self.list.len() > 1 => {
                tensor.width() * tensor.dtype().size()
            }
            _ => 0,
        };
        [self.row.iter().product::<usize>() * self.dtype.size(), self.list.iter().map(of_edges).sum()]
    }

    pub fn run(self) -> Result<DynTensor> {
        let mut tensors = Vec::new();
        for (number, step) in self.list.iter().enumerate() {
            tensors.push(self.run_step(step, &tensors, Some(number) == self.result)?);
        }
        let result = tensors.swap_remove(self.result.expect("a plan is finished"));
        let shape = [&[result.rows()], &self.row[..]].concat();
        Ok(result.reshape(&shape))
    }

    fn run_step(&self, step: &Step, tensors: &[DynTensor], is_result: bool) -> Result<DynTensor> {
        let topology = &self.topology;
        match *step {
            Step::Given { ref tensor, .. } => Ok(DynTensor::clone(tensor)),
            Step::Weight { of, ref parts } => {
                let whole = tensors[of].clone().cast(self.accumulator)?;
                let part = |(rows, is_negated): &SignedRows| {
                    let part = whole.clone().slice_rows(rows.clone()).matrix();
                    if *is_negated { -part } else { part }
                };
                Ok(parts[1..].iter().map(part).fold(part(&parts[0]), |sum, part| sum + part).into())
            }
            Step::Walk { root, at } => {
                let flat = [self.program[root].width];
                let rows = if is_result { (&self.row[..], self.dtype) } else { (&flat[..], self.accumulator) };
                let topology = if at == Target::Src { senders(topology) } else { topology };
                let place = match at {
                    Target::Edge => Place::Edge,
                    _ if is_result && self.is_total => Place::Shared,
                    _ => Place::Dst,
                };
                ops::evaluate(topology, (&self.program, root), tensors, place, rows)
            }
            Step::Gather { of, end } => ops::rows::gather(tensors[of].clone(), crate::ends::ends(topology, end)),
            Step::Spmm { reduce, values: (at, values), weights, run } => match (at, weights) {
                (_, Some((op, weights))) => {
                    ops::spmm(topology, op, reduce, in_runs(&tensors[values], run), in_runs(&tensors[weights], 1))
                }
                (Target::Edge, None) => ops::aggregate_edges(topology, reduce, tensors[values].clone()),
                (_, None) => ops::aggregate(topology, reduce, tensors[values].clone()),
            },
            Step::Sddmm { op, operands, run } => {
                let [lhs, rhs] = operands.map(|(at, operand)| (at, in_runs(&tensors[operand], run)));
                ops::sddmm(topology, op, lhs, rhs)
            }
            Step::Attention { scores, values, heads, negative_slope, mask } => {
                let [src, dst] = scores.map(|scores| tensors[scores].clone().matrix());
                let scores = AdditiveScores::new(src, dst).with_negative_slope(negative_slope).with_dropout(mask);
                let values = in_runs(&tensors[values], tensors[values].width() / heads);
                Ok(ops::attention(topology, scores, values.typed()?)?.into())
            }
        }
    }
}

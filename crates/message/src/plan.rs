use std::fmt;

use embergraph_error::{Error, Result};
use embergraph_kernels::{Target, ops};

use crate::{
    Message, Reducer,
    buckets::Buckets,
    lower::{Lowering, lower},
    message::{Builtin, Function},
    scope::Scope,
};

/// What a call would do. It prints as one line for each step, and then the memory that it needs.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Plan {
    steps: Vec<String>,
    buckets: usize,
    bytes_per_edge: Option<usize>,
}

impl Plan {
    /// The number of times that a user reducer would run; 0 for a builtin.
    pub fn buckets(&self) -> usize {
        self.buckets
    }

    /// The bytes stored for each edge, beyond the graph's own. `None` where a user's message
    /// function decides it.
    pub fn bytes_per_edge(&self) -> Option<usize> {
        self.bytes_per_edge
    }

    pub(crate) fn of(scope: &Scope, message: &Message, reducer: &Reducer) -> Result<Self> {
        let (edges, lowering) = (scope.topology.num_edges(), lower(message, reducer)?);
        let bucketed = matches!(lowering, Lowering::Buckets(_));
        let (sending, bytes_per_edge) = match &message.0 {
            Function::Builtin(sent) => {
                let kernel = if sent.rest.is_some() { "SDDMM" } else { "gather" };
                (format!("{kernel}: {sent} on {edges} edges"), Some(stored_bytes(scope, sent, bucketed)?))
            }
            Function::User(_) => (format!("message function: one call on {edges} edges, {}", readable(scope)), None),
        };
        let mut plan = Self { steps: vec![sending], buckets: 0, bytes_per_edge };
        match lowering {
            Lowering::Fused(sent, reducer) => {
                plan.steps = vec![format!("fused SpMM: {sent} and {:?} on {edges} edges", reducer.reduce)];
                plan.bytes_per_edge = Some(0);
            }
            Lowering::Segments(reducer) => plan.steps.push(format!("SpMM as a segment reduce: {:?}", reducer.reduce)),
            Lowering::Buckets(_) => {
                plan.buckets = Buckets::of(&scope.topology)?.buckets.len();
                plan.steps
                    .push(format!("reduce function: degree bucketing with {} buckets, then one scatter", plan.buckets));
            }
        }
        let nodes = scope.topology.num_dst();
        plan.steps.extend(reducer.applies.iter().map(|_| format!("apply function: one call on {nodes} nodes")));
        Ok(plan)
    }
}

/// The message itself, and the edge fields that are copied into the order of the buckets for it.
fn stored_bytes(scope: &Scope, sent: &Builtin, bucketed: bool) -> Result<usize> {
    let lhs = scope.operand(&sent.lhs, None)?;
    let Some((op, rhs)) = &sent.rest else { return Ok(lhs.width() * lhs.dtype().size()) };
    let operands = [(sent.lhs.0, lhs), (rhs.0, scope.operand(rhs, None)?)];
    let shape = ops::message_shape(*op, &operands[0].1, &operands[1].1).map_err(Error::in_fields(&sent.fields()))?;
    let reordered =
        operands.iter().filter(|(target, _)| bucketed && *target == Target::Edge).map(|(_, field)| field.width());
    Ok((shape.iter().product::<usize>() + reordered.sum::<usize>()) * operands[0].1.dtype().size())
}

fn readable(scope: &Scope) -> String {
    let ends = [("source", scope.relation.src_data()), ("destination", scope.relation.dst_data())];
    let costs = ends.iter().flat_map(|(end, frame)| {
        frame.iter().map(move |(name, field)| format!("{end} {name:?} {}", field.width() * field.dtype().size()))
    });
    format!("with bytes per edge for each node field that it reads: [{}]", costs.collect::<Vec<_>>().join(", "))
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (number, step) in (1..).zip(&self.steps) {
            writeln!(f, "{number}. {step}")?;
        }
        match self.bytes_per_edge {
            Some(bytes) => write!(f, "Materialises {bytes} bytes per edge."),
            None => f.write_str("Materialises per edge what the message function reads and returns."),
        }
    }
}

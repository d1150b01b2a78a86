use std::fmt;

use embergraph_error::Result;

use crate::{
    Message, Reducer, buckets::Buckets, lower::check_name, message::Function as Sender, reduce::Function, scope::Scope,
    sliced::SLICE_EDGES,
};

/// What a call would do. It prints as its numbered steps, and then the memory that it needs.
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
        let edges = scope.topology.num_edges();
        let builtin = if let Function::Builtin(builtin) = &reducer.function { Some(builtin) } else { None };
        if let (Sender::Expression(_, sent) | Sender::Sliced(_, sent), Some(builtin)) = (&message.0, builtin) {
            check_name(sent, builtin)?;
        }
        let (mut steps, bytes_per_edge) = match &message.0 {
            Sender::Expression(expression, _) => {
                let steps = scope.plan(expression, builtin.map(|builtin| &builtin.reducers[..]), None)?;
                // For buckets, the edges' fields are copied into their order too.
                (steps.described(), Some(if builtin.is_some() { 0 } else { steps.bytes().iter().sum() }))
            }
            Sender::Sliced(..) => {
                let calls = edges.div_ceil(SLICE_EDGES);
                (
                    vec![format!("message function: {calls} slices of {edges} edges, and again backward")],
                    builtin.map(|_| 0),
                )
            }
            Sender::User(_) => {
                (vec![format!("message function: one call on {edges} edges, {}", readable(scope))], None)
            }
        };
        let mut buckets = 0;
        match (&message.0, builtin) {
            (Sender::Expression(..), Some(_)) => {}
            (_, Some(builtin)) => steps.push(format!("segment reduce: {:?}", builtin.reducers)),
            (_, None) => {
                buckets = Buckets::of(&scope.topology)?.buckets.len();
                steps.push(format!("reduce function: degree bucketing with {buckets} buckets, then one scatter"));
            }
        }
        let nodes = scope.topology.num_dst();
        steps.extend(reducer.applies.iter().map(|_| format!("apply function: one call on {nodes} nodes")));
        Ok(Self { steps, buckets, bytes_per_edge })
    }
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

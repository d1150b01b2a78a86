use std::fmt;

use crate::{
    Frame, Graph,
    graph::{DEFAULT_NODE_TYPE, DEFAULT_RELATION},
};

fn line(f: &mut fmt::Formatter<'_>, what: &str, name: Option<String>, frame: &Frame) -> fmt::Result {
    write!(f, "\n  {} {what}", frame.num_rows())?;
    if let Some(name) = name {
        write!(f, " {name}")?;
    }
    if frame.names().next().is_some() { write!(f, " {frame:?}") } else { Ok(()) }
}

/// A line for each node type and relation, with its count and its fields' dtypes and shapes.
impl fmt::Display for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.batch_size {
            Some(graphs) => write!(f, "Batch of {graphs} graphs"),
            None => f.write_str("Graph"),
        }?;
        for (set, label) in self.nodes.iter().zip(self.node_type_labels()) {
            line(f, "nodes", (set.name != DEFAULT_NODE_TYPE).then_some(label), &set.frame)?;
        }
        for relation in self.relations() {
            let named = relation.name() != (DEFAULT_NODE_TYPE, DEFAULT_RELATION, DEFAULT_NODE_TYPE);
            line(f, "edges", named.then(|| relation.label()), relation.edata())?;
        }
        Ok(())
    }
}

impl fmt::Debug for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

//! A graph's types and edges, for serde.

use embergraph_error::{Error, Result};
use serde::{Deserialize, Serialize};

use crate::{
    Frame, FrameRows, Graph,
    graph::{EdgeSet, NodeSet},
};

const VERSION: u32 = 1;

/// The node types, relations and edges of a graph, without its fields or its division into a batch.
///
/// It is stored with a format version, and checked as it is deserialised.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(try_from = "Stored", into = "Stored")]
pub struct Structure(Graph);

#[derive(Serialize, Deserialize)]
struct Stored {
    version: u32,
    node_types: Vec<StoredNodes>,
    relations: Vec<StoredEdges>,
}

#[derive(Serialize, Deserialize)]
struct StoredNodes {
    name: String,
    count: usize,
}

#[derive(Serialize, Deserialize)]
struct StoredEdges {
    name: [String; 3],
    src: Vec<u32>,
    dst: Vec<u32>,
}

impl Graph {
    /// The part of the graph that serde can store. `Graph::from` turns it back into a graph.
    pub fn structure(&self) -> Structure {
        let nodes = self.nodes.iter().map(|set| NodeSet::new(&set.name, Frame::blank(set.count())));
        let edges = self.edges.iter().map(|set| EdgeSet::new(&set.name, set.types, set.topology.clone()));
        Structure(Self::assemble(nodes.collect(), edges.collect(), None))
    }
}

impl From<Structure> for Graph {
    fn from(structure: Structure) -> Self {
        structure.0
    }
}

impl From<Structure> for Stored {
    fn from(Structure(graph): Structure) -> Self {
        let node_types = graph.nodes.iter().map(|set| StoredNodes { name: set.name.clone(), count: set.count() });
        let relations = graph.relations().map(|relation| {
            let (name, topology) = (<[&str; 3]>::from(relation.name()), &relation.set().topology);
            StoredEdges { name: name.map(String::from), src: topology.src().to_vec(), dst: topology.dst().to_vec() }
        });
        Self { version: VERSION, node_types: node_types.collect(), relations: relations.collect() }
    }
}

impl TryFrom<Stored> for Structure {
    type Error = Error;

    fn try_from(stored: Stored) -> Result<Self> {
        if stored.version != VERSION {
            return Err(Error::Version { format: "structure", found: stored.version, newest: VERSION });
        }
        let mut builder = Graph::builder();
        for StoredNodes { name, count } in stored.node_types {
            builder = builder.nodes(&name, count);
        }
        for StoredEdges { name: [from, name, to], src, dst } in stored.relations {
            builder = builder.edges((&from, &name, &to), src, dst);
        }
        builder.build().map(Self)
    }
}

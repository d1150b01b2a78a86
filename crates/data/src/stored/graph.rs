//! A graph's types, edges and fields in a file.

use std::path::Path;

use burn::tensor::Device;
use embergraph_error::{Error, Result};
use embergraph_graph_core::{BatchMembership, Frame, Graph};
use embergraph_store::{Format, Place, Reader, Writer, map_edges};
use serde::{Deserialize, Serialize, de::IgnoredAny};

pub(super) const FORMAT: Format = Format("graph", 2);

#[derive(Serialize, Deserialize)]
pub(super) struct Contents<D> {
    pub graph: Layout,
    pub dataset: Option<D>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Layout {
    node_types: Vec<NodeType>,
    relations: Vec<Relation>,
    /// The number of graphs, if it is a batch.
    pub batch_size: Option<usize>,
}

#[derive(Serialize, Deserialize)]
struct NodeType {
    name: String,
    count: usize,
    fields: Vec<String>,
}

#[derive(Serialize, Deserialize)]
struct Relation {
    name: [String; 3],
    fields: Vec<String>,
}

fn add_frame(writer: &mut Writer, prefix: &str, frame: &Frame) -> Vec<String> {
    frame.iter().for_each(|(name, field)| writer.data(format!("{prefix}.fields.{name}"), field.into_data()));
    frame.names().map(String::from).collect()
}

fn read_frame(reader: &Reader, prefix: &str, fields: &[String], place: Place) -> Result<Frame> {
    fields.iter().map(|name| Ok((name, reader.placed(&format!("{prefix}.fields.{name}"), place)?))).collect()
}

pub(crate) fn verify(path: &Path) -> Result<()> {
    Reader::open::<IgnoredAny>(path, FORMAT)?.0.verify()
}

impl Layout {
    /// Gives `writer` the graph's tensors.
    pub fn add<'g>(writer: &mut Writer<'g>, graph: &'g Graph) -> Result<Self> {
        let (mut node_types, mut relations, membership) = (Vec::new(), Vec::new(), graph.batch_membership());
        for (index, name) in graph.node_types().enumerate() {
            let fields = add_frame(writer, &format!("nodes.{index}"), graph.ndata_of(name)?);
            node_types.push(NodeType { name: name.into(), count: graph.num_nodes_of(name)?, fields });
            membership.iter().for_each(|graph_of| writer.slice(format!("nodes.{index}.graph"), graph_of[index]));
        }
        for (index, relation) in graph.relations().enumerate() {
            let (prefix, edges) = (format!("edges.{index}"), relation.edge_list());
            writer.slice(format!("{prefix}.src"), edges.src());
            writer.slice(format!("{prefix}.dst"), edges.dst());
            let name = <[&str; 3]>::from(relation.name()).map(String::from);
            relations.push(Relation { name, fields: add_frame(writer, &prefix, relation.edata()) });
        }
        Ok(Self { node_types, relations, batch_size: membership.map(|_| graph.batch_size()) })
    }

    pub fn read(&self, reader: &Reader, place: Place) -> Result<Graph> {
        let damaged = |cause: Error| reader.error(cause);
        let mut builder =
            self.node_types.iter().fold(Graph::builder(), |builder, set| builder.nodes(&set.name, set.count));
        for (index, Relation { name: [from, name, to], .. }) in self.relations.iter().enumerate() {
            let count = |name: &String| self.node_types.iter().find(|set| set.name == *name).map(|set| set.count);
            builder = if let (Place::Mapped, Some(num_src), Some(num_dst)) = (place, count(from), count(to)) {
                let edges = map_edges(reader, &format!("edges.{index}"), [num_src, num_dst])?;
                builder.edges_from((from, name, to), |_| Ok(edges))
            } else {
                let [src, dst] = ["src", "dst"].map(|end| reader.slice::<u32>(&format!("edges.{index}.{end}")));
                builder.edges((from, name, to), src?, dst?)
            };
        }
        let mut graph = builder.build().map_err(damaged)?;
        for (index, NodeType { name, fields, .. }) in self.node_types.iter().enumerate() {
            let frame = read_frame(reader, &format!("nodes.{index}"), fields, place)?;
            graph.ndata_of_mut(name)?.update(frame).map_err(damaged)?;
        }
        for (index, Relation { name: [from, name, to], fields }) in self.relations.iter().enumerate() {
            let frame = read_frame(reader, &format!("edges.{index}"), fields, place)?;
            graph.edata_of_mut((&**from, &**name, &**to))?.update(frame).map_err(damaged)?;
        }
        let Some(size) = self.batch_size else { return Ok(graph) };
        let graph_of = (0..self.node_types.len()).map(|index| reader.slice(&format!("nodes.{index}.graph")));
        graph.into_batch(size, &graph_of.collect::<Result<Vec<_>>>()?).map_err(damaged)
    }
}

/// Storing a [`Graph`] in one versioned safetensors file with checksums.
///
/// [`Dataset::save`](crate::Dataset::save) writes the same format, with the nodes' ids, features and targets too.
///
/// # Errors
/// [`Read`](embergraph_error::Error::Read) or [`Write`](embergraph_error::Error::Write) for a file that the
/// system refuses, and [`Format`](embergraph_error::Error::Format) for one that is damaged, ambiguous or past a
/// limit.
pub trait GraphFile: Sized + sealed::Sealed {
    /// Writes the types, the edges, all fields and the division into a batch, but no initializers. A
    /// failure leaves an earlier file as it was.
    fn save(&self, path: impl AsRef<Path>) -> Result<()>;

    /// Reads the graph of a stored graph or dataset, with its fields on `device`. A file that is damaged,
    /// cut short or from a later release is refused.
    fn load(path: impl AsRef<Path>, device: &Device) -> Result<Self>;
}

mod sealed {
    pub trait Sealed {}
    impl Sealed for super::Graph {}
}

impl GraphFile for Graph {
    fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let mut writer = Writer::default();
        let contents = Contents::<()> { graph: Layout::add(&mut writer, self)?, dataset: None };
        writer.write(path.as_ref(), FORMAT, &contents)
    }

    fn load(path: impl AsRef<Path>, device: &Device) -> Result<Self> {
        let (reader, contents) = Reader::open::<Contents<IgnoredAny>>(path.as_ref(), FORMAT)?;
        contents.graph.read(&reader, Place::On(device))
    }
}

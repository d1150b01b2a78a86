//! What a dataset adds to its stored graph.

use std::path::Path;

use burn::tensor::{DType, Device, FloatDType, Tensor, TensorData};
use embergraph_error::{Error, Result};
use embergraph_graph_core::{Graph, TypedEdges};
use embergraph_kernels::Edges;
use embergraph_store::{Place, Reader, Writer, add_incoming};
use embergraph_tensor::DynTensor;
use serde::{Deserialize, Serialize};

use super::{
    columns::StoredColumns,
    graph::{Contents, FORMAT, Layout},
    sparse::{add_sparse, read_sparse},
    targets::{add_negatives, add_splits, add_targets, read_negatives, read_splits, read_targets},
};
use crate::{
    Dataset, EdgeDataset, GraphDataset, LinkDataset, Metric, Names, NodeDataset, TargetKind, Targets,
    bytes::limits::check_claimed_nodes,
    columns::{
        numeric::{feature_tensor, targets_of},
        one_hots::OneHots,
        unencoded::RowsOf,
    },
};

/// Types that no edge has still get a name and weights.
const BARE_TYPE_LIMIT: usize = 1 << 16;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Task {
    Nodes {
        targets: TargetKind,
        class_names: Vec<String>,
        bag_of_words: bool,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        sparse_width: Option<usize>,
    },
    Graphs {
        targets: TargetKind,
        class_names: Vec<String>,
        num_edge_types: Option<usize>,
        #[serde(default)]
        first_id: usize,
        #[serde(default)]
        one_hots: Option<OneHots>,
    },
    Links {
        type_names: Vec<String>,
        num_types: usize,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        node_types: Vec<(String, usize)>,
    },
    Edges {
        targets: TargetKind,
        class_names: Vec<String>,
        node_types: Vec<(String, usize)>,
    },
}

#[derive(Serialize, Deserialize)]
struct StoredDataset {
    task: Task,
    directed: bool,
    splits: usize,
    columns: Option<StoredColumns>,
    #[serde(default)]
    metric: Option<Metric>,
}

/// Only what is there, so that the checksums of other data stay.
fn add_graph_rows<'d>(writer: &mut Writer<'d>, data: &'d GraphDataset) {
    if !data.names.is_empty() {
        writer.names("ids", &data.names);
    }
    if !data.groups.is_empty() {
        writer.slice("groups", &data.groups);
    }
}

impl Dataset {
    /// The one graph that is stored.
    fn stored_graph(&self) -> Result<Graph> {
        Ok(match self {
            Self::Nodes(NodeDataset { graph, .. }) | Self::Edges(EdgeDataset { graph, .. }) => graph.clone(),
            Self::Graphs(data) => Graph::batch(&data.graphs)?,
            Self::Links(data) => Graph::of_topology(data.links.topology()?.clone()),
        })
    }

    fn stored<'d>(&'d self, graph: &'d Graph, dtype: Option<DType>) -> Result<(Writer<'d>, Contents<StoredDataset>)> {
        let mut writer = Writer::default();
        let layout = Layout::add(&mut writer, graph)?;
        let mut add_nodes = |features: &Tensor<2>, names: &'d Names| {
            writer.rows("features", features.clone().into(), None, dtype.unwrap_or(features.dtype()));
            writer.names("ids", names);
        };
        let (task, directed, splits) = match self {
            Self::Nodes(data) => {
                add_nodes(&data.features, &data.node_names);
                let (targets, class_names) = (add_targets(&mut writer, &data.targets), data.class_names.clone());
                let sparse_width = data.sparse_features.as_ref().map(|matrix| add_sparse(&mut writer, matrix, dtype));
                (
                    Task::Nodes { targets, class_names, bag_of_words: data.bag_of_words, sparse_width },
                    data.directed,
                    &data.splits,
                )
            }
            Self::Graphs(data) => {
                let (targets, class_names) = (add_targets(&mut writer, &data.targets), data.class_names.clone());
                add_graph_rows(&mut writer, data);
                if !data.node_names.is_empty() {
                    writer.names("node_ids", &data.node_names);
                }
                (
                    Task::Graphs {
                        targets,
                        class_names,
                        num_edge_types: data.num_edge_types,
                        first_id: data.first_id,
                        one_hots: data.one_hots.clone(),
                    },
                    data.directed,
                    &data.splits,
                )
            }
            Self::Links(data) => {
                add_nodes(&data.features, &data.node_names);
                writer.slice("link_types", data.links.types());
                data.weights.iter().for_each(|weights| writer.slice("link_weights", weights));
                let (type_names, num_types) = (data.type_names.clone(), data.links.num_types());
                let given = data.negatives.iter().filter(|given| data.splits == [given.0.clone()]);
                given.for_each(|given| add_negatives(&mut writer, &given.1));
                (
                    Task::Links { type_names, num_types, node_types: data.node_types.clone() },
                    data.directed,
                    &data.splits,
                )
            }
            Self::Edges(data) => {
                add_nodes(&data.features, &data.node_names);
                writer.rows("edge_features", data.edge_features.clone().into(), None, data.edge_features.dtype());
                let (targets, class_names) = (add_targets(&mut writer, &data.targets), data.class_names.clone());
                (Task::Edges { targets, class_names, node_types: data.node_types.clone() }, false, &data.splits)
            }
        };
        let (splits, columns) = (add_splits(&mut writer, splits), StoredColumns::add(&mut writer, self.columns()));
        Ok((
            writer,
            Contents {
                graph: layout,
                dataset: Some(StoredDataset { task, directed, splits, columns, metric: self.metric() }),
            },
        ))
    }

    /// Writes all of it to one file, which [`Self::open`] reads back, and whose graph
    /// [`GraphFile::load`](crate::GraphFile::load) reads. A failure leaves an earlier file as it was.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        self.write(path.as_ref(), None)
    }

    /// [`Self::save`] with the nodes' features as `dtype`, converted a few megabytes at a time. f16 halves
    /// their size and keeps three digits; a value that is too large for it is an error.
    pub fn save_as(&self, path: impl AsRef<Path>, dtype: FloatDType) -> Result<()> {
        self.write(path.as_ref(), Some(dtype.into()))
    }

    fn write(&self, path: &Path, dtype: Option<DType>) -> Result<()> {
        let graph = self.stored_graph()?;
        let (mut writer, contents) = self.stored(&graph, dtype)?;
        // Without targets it is for links, which are sampled from the training edges alone.
        if matches!(self, Self::Nodes(data) if data.targets.width() > 0) {
            for (index, relation) in graph.relations().enumerate() {
                add_incoming(&mut writer, &format!("edges.{index}"), relation.edge_list());
            }
        }
        writer.write(path, FORMAT, &contents)
    }

    /// A checksum of the tensors that would be stored.
    pub fn fingerprint(&self) -> Result<u32> {
        Ok(self.stored(&self.stored_graph()?, None)?.0.fingerprint(&self.is_directed()))
    }

    /// A checksum of what decides the split of nodes, graphs or edges: ids, targets and given splits.
    pub fn rows_fingerprint(&self) -> u32 {
        let mut writer = Writer::default();
        let (targets, splits) = match self {
            Self::Nodes(data) => {
                writer.names("ids", &data.node_names);
                (&data.targets, &data.splits)
            }
            Self::Graphs(data) => {
                add_graph_rows(&mut writer, data);
                (&data.targets, &data.splits)
            }
            Self::Edges(data) => {
                writer.names("ids", &data.node_names);
                let ends = data.graph.relations().flat_map(|it| it.edge_list().edges()).flat_map(<[usize; 2]>::from);
                writer.values("ends", ends.map(|node| node as u64));
                (&data.targets, &data.splits)
            }
            Self::Links(_) => return 0,
        };
        let contents = (add_targets(&mut writer, targets), add_splits(&mut writer, splits));
        writer.fingerprint(&contents)
    }
}

/// A graph that was stored by itself has its features in the node field `x`, and its targets in `y`.
fn of_graph(path: &Path, graph: Graph, device: &Device) -> Result<NodeDataset> {
    let (nodes, frame) = (graph.num_nodes(), graph.ndata());
    let features = if frame.contains("x") { frame.get("x")? } else { feature_tensor(Vec::new(), [nodes, 0], device)? };
    let targets = match frame.contains("y").then(|| frame.field("y")).transpose()? {
        Some(y) => targets_of(path, y.width(), &Vec::from_iter(y.into_data().iter::<f64>()), false)?,
        None => Targets::unknown(nodes),
    };
    Ok(NodeDataset::new(graph, features, targets))
}

/// Half types are for storing; models compute in f32.
fn widened(data: TensorData) -> TensorData {
    if matches!(data.dtype(), DType::F16 | DType::BF16) { data.convert_dtype(DType::F32) } else { data }
}

pub(crate) fn read(path: &Path, place: Place) -> Result<Dataset> {
    let (reader, Contents { graph: layout, dataset }) = Reader::open(path, FORMAT)?;
    let graph = layout.read(&reader, place)?;
    check_claimed_nodes(path, graph.num_nodes(), reader.num_bytes())?;
    let Some(StoredDataset { task, directed, splits, columns, metric }) = dataset else {
        return of_graph(path, graph, &place.device()).map(Dataset::Nodes);
    };
    if let Task::Links { num_types: types, .. } | Task::Graphs { num_edge_types: Some(types), .. } = task
        && types > reader.num_bytes().max(BARE_TYPE_LIMIT)
    {
        return Err(Error::format(path, format!("claims {types} types of edges, but has next to no edges")));
    }
    let check = |what: &str, found: usize, expected: usize| match found == expected {
        true => Ok(()),
        false => Err(reader.error(format!("it has {found} {what}, but needs {expected}"))),
    };
    let of_nodes = |rows: usize, columns: Option<StoredColumns>| {
        let features = match place {
            Place::On(device) => DynTensor::from_data(widened(reader.data("features")?), device)?,
            Place::Mapped => reader.mapped("features")?,
        };
        let features: Tensor<2> = features.typed().map_err(|cause| reader.error(cause))?;
        let (names, columns) = (
            reader.names("ids")?,
            columns.map(|columns| columns.read(&reader, [rows, graph.num_edges()])).transpose()?,
        );
        check("rows of features", features.dims()[0], rows)?;
        check("ids", names.len(), if names.is_empty() { 0 } else { rows })?;
        Ok::<_, Error>((features, names, columns.unwrap_or_default()))
    };
    Ok(match task {
        Task::Nodes { targets, class_names, bag_of_words, sparse_width } => {
            let targets = read_targets(&reader, targets)?;
            let rows = targets.num_rows();
            if !graph.node_types().any(|name| graph.num_nodes_of(name).is_ok_and(|count| count == rows)) {
                check("targets", rows, graph.num_nodes())?;
            }
            let ((features, node_names, columns), splits) =
                (of_nodes(rows, columns)?, read_splits(&reader, splits, rows)?);
            let sparse = |width: usize| read_sparse(&reader, path, [rows, width], &place.device());
            Dataset::Nodes(NodeDataset {
                sparse_features: sparse_width.map(sparse).transpose()?,
                graph,
                features,
                bag_of_words,
                targets,
                splits,
                directed,
                node_names,
                class_names,
                columns,
                metric,
            })
        }
        Task::Graphs { targets, class_names, num_edge_types, first_id, one_hots } => {
            let targets = read_targets(&reader, targets)?;
            check("targets", targets.num_rows(), graph.batch_size())?;
            let (graphs, splits) = (graph.unbatch()?, read_splits(&reader, splits, targets.num_rows())?);
            let optional = |name: &str, count: usize| {
                let names = reader.has(&format!("{name}.ends")).then(|| reader.names(name)).transpose()?;
                names.iter().try_for_each(|names| check(name, names.len(), count)).map(|()| names.unwrap_or_default())
            };
            let groups = reader.has("groups").then(|| reader.slice::<u32>("groups")).transpose()?;
            groups.iter().try_for_each(|groups| check("groups", groups.len(), graphs.len()))?;
            let columns = columns.map(|it| it.read(&reader, [graph.num_nodes(), graph.num_edges()])).transpose()?;
            Dataset::Graphs(GraphDataset {
                names: optional("ids", graphs.len())?,
                node_names: optional("node_ids", graph.num_nodes())?,
                groups: groups.unwrap_or_default().into(),
                left_out: Vec::new(),
                columns: columns.unwrap_or_default(),
                graphs,
                targets,
                num_edge_types,
                splits,
                directed,
                class_names,
                first_id: first_id.min(1),
                metric,
                one_hots,
            })
        }
        Task::Links { type_names, num_types, node_types } => {
            let links = TypedEdges::new(&graph, reader.slice::<u32>("link_types")?, num_types)
                .map_err(|cause| reader.error(cause))?;
            let ((features, node_names, columns), splits) =
                (of_nodes(graph.num_nodes(), columns)?, read_splits(&reader, splits, graph.num_edges())?);
            let weights =
                reader.has("link_weights").then(|| reader.slice::<f32>("link_weights")).transpose()?.map(Vec::from);
            weights.iter().try_for_each(|weights| check("weights", weights.len(), graph.num_edges()))?;
            let given = splits.first().filter(|_| reader.has("negatives.test.pairs"));
            let given =
                given.map(|split| read_negatives(&reader, split, graph.num_nodes()).map(|it| (split.clone(), it)));
            let negatives = given.transpose()?.map(Into::into);
            Dataset::Links(LinkDataset {
                links,
                features,
                weights,
                directed,
                splits,
                node_names,
                type_names,
                columns,
                node_types,
                metric,
                negatives,
            })
        }
        Task::Edges { targets, class_names, node_types } => {
            let (targets, edges) = (read_targets(&reader, targets)?, graph.num_edges());
            let edge_features: Tensor<2> =
                reader.placed("edge_features", place)?.typed().map_err(|cause| reader.error(cause))?;
            check("targets", targets.num_rows(), edges)?;
            check("rows of edge features", edge_features.dims()[0], edges)?;
            let ((features, node_names, columns), splits) =
                (of_nodes(graph.num_nodes(), columns)?, read_splits(&reader, splits, edges)?);
            columns
                .table_of(RowsOf::Edges)
                .iter()
                .try_for_each(|table| check("rows of edge columns", table.rows, edges))?;
            Dataset::Edges(EdgeDataset {
                graph,
                features,
                edge_features,
                targets,
                splits,
                node_names,
                node_types,
                class_names,
                columns,
            })
        }
    })
}

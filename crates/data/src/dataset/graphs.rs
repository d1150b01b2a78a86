use burn::tensor::Device;
use embergraph_error::Result;
use embergraph_graph_core::{Graph, TypedEdges};
use embergraph_kernels::{Selection, ops};
use embergraph_tensor::DynTensor;

use crate::{
    Columns, Encoding, Metric, Names, Split, Targets,
    columns::{numeric::feature_tensor, one_hots::OneHots, rule::Scaling, unencoded::RowsOf},
    graph::relations::ROW,
};

/// Many graphs with a target for each.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct GraphDataset {
    /// Each has the node field [`Self::FEATURES`].
    pub graphs: Vec<Graph>,
    /// A row for each graph.
    pub targets: Targets,
    /// With it, each graph has the edge field [`Self::EDGE_TYPE`], whose values are below it.
    pub num_edge_types: Option<usize>,
    /// The splits that come with the data. There may be none.
    pub splits: Vec<Split>,
    /// False once [`Dataset::undirected`](crate::Dataset::undirected) has added the reverse edges.
    pub directed: bool,
    /// Each class's name, or that of each label or value, if the data has names.
    pub class_names: Vec<String>,
    /// The number that the first graph has in its files: 1 in a TUDataset, and else 0.
    pub first_id: usize,
    /// The metric by which its publishers compare results.
    pub metric: Option<Metric>,
    /// Each graph's id, if the data has ids.
    pub names: Names,
    /// Those of the nodes, graph after graph.
    pub node_names: Names,
    /// Empty, or for each graph a number that it shares with those that a drawn split keeps in its part.
    pub groups: Vec<u32>,
    /// For each row of the file that gave no graph, its place and the reason.
    pub left_out: Vec<String>,
    /// The columns of tables, with the nodes graph after graph.
    pub columns: Columns,
    pub(crate) one_hots: Option<OneHots>,
}

impl GraphDataset {
    /// The float field with `[nodes, features]`, and with `[edges, features]` where edges have some.
    pub const FEATURES: &str = "x";
    /// The int field with each edge's type.
    pub const EDGE_TYPE: &str = "type";

    /// A dataset without edge types or a split.
    pub fn new(graphs: Vec<Graph>, targets: Targets) -> Self {
        Self {
            graphs,
            targets,
            num_edge_types: None,
            splits: Vec::new(),
            directed: true,
            class_names: Vec::new(),
            first_id: 0,
            metric: None,
            names: Names::default(),
            node_names: Names::default(),
            groups: Vec::new(),
            left_out: Vec::new(),
            columns: Columns::default(),
            one_hots: None,
        }
    }

    /// Sets [`Self::splits`].
    #[must_use]
    pub fn with_splits(self, splits: impl IntoIterator<Item = Split>) -> Self {
        Self { splits: splits.into_iter().collect(), ..self }
    }

    /// The edges of one of the graphs, or of a batch of them, with their types.
    ///
    /// # Errors
    /// [`MissingField`](embergraph_error::Error::MissingField) or
    /// [`IdOutOfRange`](embergraph_error::Error::IdOutOfRange) for types that are not as [`Self::num_edge_types`] says.
    pub fn typed_edges_of(&self, batch: &Graph) -> Result<TypedEdges> {
        let Some(count) = self.num_edge_types else { return batch.typed_edges() };
        let types: Vec<i64> = match batch.num_edges() {
            0 => Vec::new(),
            _ => DynTensor::from(batch.edata().get_int::<1>(Self::EDGE_TYPE)?).into_data().iter().collect(),
        };
        TypedEdges::new(batch, types, count)
    }

    /// The split for the run with `seed`: one of those given, in turn, or else a random one of the
    /// graphs whose target is known. That of [groups](Self::groups) has a tenth each for validation and the test.
    pub fn split(&self, seed: u64) -> Split {
        match self.splits.is_empty() && !self.groups.is_empty() {
            true => self.grouped_split(seed),
            false => Split::of_rows(&self.splits, &self.targets, seed),
        }
    }

    /// The width of the edges' field [`Self::FEATURES`], or 0.
    pub fn num_edge_features(&self) -> usize {
        self.graphs.iter().find_map(|graph| Some(graph.edata().get::<2>(Self::FEATURES).ok()?.dims()[1])).unwrap_or(0)
    }

    /// That of its tables, with the statistics of the training graphs.
    pub(super) fn table_encoding(&self, seed: u64) -> Encoding {
        let (mut starts, training) = (vec![0], self.split(seed).train);
        self.graphs.iter().for_each(|graph| starts.push(starts[starts.len() - 1] + graph.num_nodes()));
        let training = Vec::from_iter(training.into_iter().filter(|&graph| graph < self.graphs.len()));
        let nodes = Vec::from_iter(training.iter().flat_map(|&graph| starts[graph]..starts[graph + 1]));
        let rows = self.columns.table_of(RowsOf::Edges).map_or(0, |table| table.rows);
        let fields = training.iter().filter_map(|&graph| self.graphs[graph].edata().field(ROW).ok());
        let edges = fields.flat_map(|field| Vec::from_iter(field.into_data().iter::<i64>().map(|row| row as usize)));
        let none =
            feature_tensor(Vec::new(), [starts[starts.len() - 1], 0], &Device::flex()).expect("it has no elements");
        let given = self.graphs.first().and_then(|graph| graph.ndata().field(Self::FEATURES).ok());
        Encoding::fit(&self.columns, &none, Some(&nodes), Scaling::Robust)
            .behind(given.map_or(0, |features| features.width()))
            .with_attached(&self.columns, Some(&Vec::from_iter(edges.filter(|&row| row < rows))))
    }

    pub(super) fn encode_columns(&mut self, encoding: &Encoding) -> Result<()> {
        if encoding.column_names().next().is_some() {
            let mut batch = Graph::batch(&self.graphs)?;
            let features = encoding.apply(&self.columns, batch.ndata().get(Self::FEATURES)?)?;
            if let Some(table) = encoding.apply_to_edges(&self.columns, &features.device())? {
                let rows = batch.edata_mut().pop(ROW)?.into_data();
                let rows = Selection::new("row of the edge table", rows.iter::<i64>(), table.dims()[0])?;
                batch.edata_mut().set(Self::FEATURES, ops::rows::gather(table.into(), &rows)?)?;
            }
            batch.ndata_mut().set(Self::FEATURES, features)?;
            self.graphs = batch.unbatch()?;
        }
        self.columns = self.columns.spent();
        Ok(())
    }
}

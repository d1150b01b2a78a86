//! A graph that this process holds whole, in memory or mapped.

use std::sync::Arc;

use burn::tensor::{Device, Tensor, TensorData};
use embergraph_data::NodeDataset;
use embergraph_error::{Error, Result};
use embergraph_graph_core::{BlockEdges, Graph, Sampling};
use embergraph_sampling::{Block, Layerwise, LoaderConfig, NeighborSampler, NodeLoader, Numbering, fetched};
use embergraph_sparse::SparseMatrix;
use embergraph_tensor::DynTensor;
use embergraph_train::{Encoder, KnownLabels, Lookup, ModelInput, Random, rows_of, to_host};
use rand::RngExt;

use super::source::{Outputs, Sample, Samples, Source};
use crate::{
    Architecture, Network,
    edges::{EdgeValues, Hop, SourceRows},
};

const FEATURES: &str = "features";
const TYPE: &str = "type";
const WEIGHT: &str = "weight";
const DIRECTION: &str = "direction";
const UNSHOWN: u32 = u32::MAX;

/// All nodes and edges as one type, so that a fan-out counts a node's edges of all relations together.
pub(crate) struct Local {
    sampler: NeighborSampler,
    features: Tensor<2>,
    sparse_features: Option<SparseMatrix>,
    edge_fields: Vec<String>,
    num_types: usize,
    device: Device,
    /// With each node's position among them, if it is shown.
    labels: Option<(KnownLabels, Vec<u32>)>,
    /// Whether a step for links updates only the embeddings that it reads.
    takes_lookups: bool,
}

impl Local {
    /// Dense word counts in `input` are yet to be divided by their sums.
    pub fn new(input: &ModelInput, network: &Network, fanouts: &[usize]) -> Result<Self> {
        let (config, mut graph) = (&network.config, Graph::of_topology(input.all_edges()?.clone()));
        input.all_edges()?.check_square("sampling")?;
        graph.ndata_mut().set(FEATURES, input.features.clone())?;
        if config.reads_types() {
            let types = Vec::from_iter(input.typed_edges()?.types().iter().map(|&kind| kind as i32));
            let types = DynTensor::from_data(TensorData::new(types, [graph.num_edges()]), &Device::flex())?;
            graph.edata_mut().set(TYPE, types)?;
        }
        let EdgeValues { weights, directions, features } = network.edge_values(input)?;
        features.into_iter().try_for_each(|rows| graph.edata_mut().set(FEATURES, rows))?;
        for (name, values) in [(WEIGHT, weights), (DIRECTION, directions)] {
            values.into_iter().try_for_each(|values| graph.edata_mut().set(name, values))?;
        }
        let mut sampler = NeighborSampler::new(&graph, fanouts.iter().copied())?;
        if graph.edata().contains(WEIGHT)
            && matches!(config.design.architecture, Architecture::Gcn | Architecture::Lightgcn)
        {
            sampler = sampler.with_edge_weights(WEIGHT)?;
        }
        Ok(Self {
            sampler,
            features: input.features.clone(),
            sparse_features: input.sparse_features.clone(),
            edge_fields: graph.edata().names().map(String::from).collect(),
            num_types: config.sizes.relations,
            device: network.device(),
            labels: None,
            takes_lookups: false,
        })
    }

    pub fn with_lookups(self, takes_lookups: bool) -> Self {
        Self { takes_lookups, ..self }
    }

    /// With those of the `known` labels as inputs whose position `is_shown`. A sample hides those of its seeds.
    pub fn with_labels(self, known: &KnownLabels, is_shown: impl Fn(usize) -> bool) -> Self {
        let mut places = vec![UNSHOWN; self.features.dims()[0]];
        known.nodes.iter().enumerate().filter(|(at, _)| is_shown(*at)).for_each(|(at, &node)| places[node] = at as u32);
        Self { labels: Some((known.clone(), places)), ..self }
    }

    /// Those of the block's sources, without the first `hidden`.
    fn labels_of(&self, block: &Block, hidden: usize, device: &Device) -> Result<Option<Tensor<2>>> {
        let (Some((known, places)), sources) = (&self.labels, block.src_ids()?) else { return Ok(None) };
        let mut values = vec![0.0; sources.len() * known.width];
        for (row, &node) in
            values.chunks_mut(known.width).zip(sources).skip(hidden).filter(|it| places[*it.1 as usize] != UNSHOWN)
        {
            row.copy_from_slice(known.row(places[node as usize] as usize));
        }
        DynTensor::from_data(TensorData::new(values, [sources.len(), known.width]), device)?.typed().map(Some)
    }

    /// For a step that trains on `seeds`.
    pub fn sample_of(&self, seeds: Vec<u32>, random: &mut Random) -> Result<Sample> {
        let config = LoaderConfig::new(usize::MAX).with_shuffle(false).with_prefetch(0).with_seed(random.random());
        let sample = self.samples(&seeds.into(), &config.with_device(&self.device.clone().autodiff()), 0)?.next();
        sample.ok_or(Error::Empty { op: "a batch", what: "link" })?
    }

    /// The input that [`Self::new`] takes for `data`.
    pub fn input_of(data: &NodeDataset) -> Result<ModelInput> {
        let mut counts = data.clone();
        counts.bag_of_words &= data.sparse_features.is_some();
        ModelInput::of_nodes(&counts)
    }

    /// `gathered` are the dense features of the block's sources, on the device that is to have the result.
    fn features_of(&self, block: &Block, gathered: Tensor<2>) -> Result<SourceRows> {
        let Some(matrix) = &self.sparse_features else { return Ok(SourceRows::Dense(gathered)) };
        let rows = matrix.select_rows(block.src_ids()?)?;
        rows.with_values(fetched(rows.values().into(), &gathered.device())?.typed()?).map(SourceRows::Sparse)
    }

    fn hop(&self, block: &Block) -> Result<Hop> {
        let fields = block.graph().edata();
        let types = fields.field(TYPE).ok().map(|types| (types.into_data().iter().collect(), self.num_types));
        let [weights, directions] =
            [WEIGHT, DIRECTION].map(|name| fields.contains(name).then(|| fields.get(name)).transpose());
        Hop::new(
            BlockEdges::of(block)?.expect("a block is sampled"),
            types,
            EdgeValues {
                weights: weights?,
                directions: directions?,
                features: fields.contains(FEATURES).then(|| fields.get(FEATURES)).transpose()?,
            },
        )
    }

    /// The output of the first `depth` layers for all nodes, on the CPU.
    pub fn through(&self, network: &Network, depth: usize) -> Result<Tensor<2>> {
        self.through_to(network, depth, Ok)
    }

    /// The same, with `last` applied to the rows of the last layer as they come.
    pub fn through_to(
        &self,
        network: &Network,
        depth: usize,
        last: impl Fn(Tensor<2>) -> Result<Tensor<2>>,
    ) -> Result<Tensor<2>> {
        let x = network.embeddings.as_ref().map_or_else(|| self.features.clone(), |table| table.val());
        let layerwise = Layerwise::new(&self.sampler, &self.device).with_edge_fields(&self.edge_fields);
        let hops = depth.min(network.config.design.layers);
        layerwise.with_batch_size(network.config.layerwise_batch()).run(x, hops, |layer, block, x| {
            let mut hop = self.hop(block)?;
            hop.labels = if layer == 0 { self.labels_of(block, 0, &self.device)? } else { None };
            let x = if layer == 0 { self.features_of(block, x)? } else { SourceRows::Dense(x) };
            let rows = network.on_hop([layer, depth], &hop, x)?;
            if layer + 1 == hops { last(rows) } else { Ok(rows) }
        })
    }
}

impl Source for Local {
    fn samples<'s>(&'s self, nodes: &Arc<[u32]>, config: &LoaderConfig, epoch: usize) -> Result<Samples<'s>> {
        let config = config.clone().with_inputs([FEATURES]).with_edge_fields(&self.edge_fields);
        let sample = |blocks: Vec<Block>| {
            let seeds = Vec::from(blocks[blocks.len() - 1].dst_ids()?);
            let features = self.features_of(&blocks[0], blocks[0].src_data()?.get(FEATURES)?)?;
            let mut hops: Vec<Hop> = blocks.iter().map(|block| self.hop(block)).collect::<Result<_>>()?;
            hops[0].labels = self.labels_of(&blocks[0], seeds.len(), &features.device())?;
            Ok(Sample { seeds, sources: blocks[0].src_ids()?.into(), features, hops })
        };
        let batches = NodeLoader::new(&self.sampler, nodes.iter(), &config)?.epoch(epoch)?;
        Ok(Box::new(batches.map(move |blocks| blocks.and_then(sample))))
    }

    fn exact(&self, network: &Network, nodes: &[u32]) -> Result<Outputs> {
        let all = self.through(network, network.depth())?;
        Ok(Outputs { nodes: nodes.into(), values: to_host(rows_of(&all, nodes.iter().map(|&node| node as usize))?) })
    }
}

/// The distinct ones among `nodes`, which are below `count`. Each of those becomes its position in the result.
pub(crate) fn renumbered(nodes: &mut dyn Iterator<Item = &mut usize>, count: usize) -> Vec<u32> {
    let places = Vec::from_iter(nodes);
    let mut rows = Vec::from_iter(places.iter().map(|node| **node as u32));
    let mut numbering = Numbering::new(&[], rows.len(), count);
    numbering.renumber(&mut rows);
    places.into_iter().zip(rows).for_each(|(place, row)| *place = row as usize);
    numbering.ids
}

impl Encoder<Network> for Local {
    fn some(
        &self,
        network: &Network,
        nodes: &mut dyn Iterator<Item = &mut usize>,
        random: &mut Random,
    ) -> Result<(Tensor<2>, Option<Lookup>)> {
        let sample = self.sample_of(renumbered(nodes, self.features.dims()[0]), random)?;
        let Some(table) = network.embeddings.as_ref().filter(|_| self.takes_lookups) else {
            return Ok((network.on_sample(sample)?, None));
        };
        let lookup = Lookup::new(table, &sample.sources)?;
        Ok((network.on_sample_from(Some(lookup.rows.clone()), sample)?, Some(lookup)))
    }

    fn all(&self, network: &Network) -> Result<Tensor<2>> {
        fetched(self.through(network, network.depth())?.into(), &self.device)?.typed()
    }
}

//! Neighbours and rows from the ranks that hold them.

use std::sync::Arc;

use burn::{
    optim::GradientsParams,
    tensor::{Device, Tensor, TensorData},
};
use embergraph_error::Result;
use embergraph_graph_core::{BlockEdges, Sampling};
use embergraph_kernels::{
    Degree, Destinations, Endpoint, LentIndex, Loops, Origin, RawIndex, Selection, Topology, ops,
};
use embergraph_sampling::{
    LoaderConfig, Numbering, Rule, Schedule, count_degrees, destinations, edge_ids_at, fetched, runs,
};
use embergraph_store::Spill;
use embergraph_tensor::DynTensor;
use embergraph_train::{rows_of, to_host};

use super::gradients::{flattened, unflattened};
use crate::{
    Architecture, Network, Part,
    edges::{EdgeValues, Hop, SourceRows},
    sampled::source::{Outputs, Sample, Samples, Source},
};

/// A list of nodes, asked of their ranks.
struct Asked {
    /// For each node of the list, the position of its answer.
    places: Vec<u32>,
    /// What the ranks ask of this one: the ids, their rows here, and how many are each rank's.
    ids: Vec<u32>,
    rows: Vec<u32>,
    from_each: Vec<usize>,
}

/// The edges into some nodes.
struct Drawn {
    topology: Topology,
    types: Vec<u32>,
    /// The weights and the directions.
    values: [Option<Vec<f32>>; 2],
}

pub(super) struct Remote<'p> {
    part: &'p Part<'p>,
    fanouts: &'p [usize],
    num_types: Option<usize>,
    /// The weights and the directions, if the network reads them.
    values: [Option<&'p [f32]>; 2],
    /// For a network that reads degrees, the kinds of degree that it asks for, and a column of each.
    degrees: Option<([Degree; 2], Tensor<2>)>,
}

/// The sums of consecutive runs of `values`.
fn sums(mut values: &[u32], lengths: &[usize]) -> Vec<usize> {
    let sum = |&length: &usize| values.split_off(..length).into_iter().flatten().map(|&value| value as usize).sum();
    lengths.iter().map(sum).collect()
}

impl<'p> Remote<'p> {
    pub fn new(part: &'p Part<'p>, network: &Network, fanouts: &'p [usize]) -> Result<Self> {
        let (config, is_weighted) = (&network.config, network.config.preparation.weighted);
        let kinds = [Degree::INCOMING, Degree { end: Endpoint::Dst, loops: Loops::One, weighted: is_weighted }];
        let degrees = || -> Result<_> {
            let [first, second] = kinds
                .map(|kind| count_degrees(&part.edges, kind, part.weights.as_deref(), |row| part.nodes[row] as usize));
            let data = TensorData::new(
                first.into_iter().zip(second).flat_map(<[f32; 2]>::from).collect(),
                [part.nodes.len(), 2],
            );
            Ok((kinds, DynTensor::from_data(data, &Device::flex())?.typed()?))
        };
        let num_types = config.reads_types().then_some(config.sizes.relations);
        let degrees =
            matches!(config.design.architecture, Architecture::Gcn | Architecture::Dirsage | Architecture::Pna)
                .then(degrees)
                .transpose()?;
        let values = [
            part.weights.as_deref().filter(|_| is_weighted),
            part.directions.as_deref().filter(|_| config.reads_directions()),
        ];
        Ok(Self { part, fanouts, num_types, values, degrees })
    }

    fn is_own(&self, node: u32) -> bool {
        usize::from(self.part.owners[node as usize]) == self.part.ranks.rank()
    }

    fn row_of(&self, node: u32) -> u32 {
        self.part.nodes.partition_point(|&other| other < node) as u32
    }

    fn ask(&self, nodes: &[u32]) -> Result<Asked> {
        let owners = Vec::from_iter(nodes.iter().map(|&node| u32::from(self.part.owners[node as usize])));
        let by_owner = Topology::new(self.part.owners.len(), self.part.ranks.count(), nodes, owners)?;
        let (grouped, mut places) = (by_owner.incoming(), vec![0; nodes.len()]);
        grouped.edge_ids.iter().zip(0..).for_each(|(&position, place)| places[position as usize] = place);
        let counts = Vec::from_iter(by_owner.degrees(Endpoint::Dst));
        let (ids, from_each) = self.part.ranks.exchange(grouped.sources, &counts)?;
        Ok(Asked { places, rows: ids.iter().map(|&id| self.row_of(id)).collect(), ids, from_each })
    }

    /// The rows of the nodes that were asked for, from a `table` of each rank's own, on the CPU.
    fn rows(&self, asked: &Asked, table: &Tensor<2>) -> Result<DynTensor> {
        let ([count, width], dtype) = (table.dims(), table.dtype());
        let own = ops::rows::gather(table.clone().into(), &Selection::new("row", &asked.rows, count)?)?.into_data();
        let bytes = Vec::from_iter(asked.from_each.iter().map(|rows| rows * width * dtype.size()));
        let (received, _) = self.part.ranks.exchange(own.as_bytes(), &bytes)?;
        drop(own);
        let received = TensorData::from_bytes_vec(received, [asked.places.len(), width], dtype);
        let places = Selection::new("row", &asked.places, asked.places.len())?;
        ops::rows::gather(DynTensor::from_data(received, &Device::flex())?, &places)
    }

    /// Draws the edges into `nodes`, and adds their new sources to that list.
    fn hop(&self, nodes: &mut Vec<u32>, rule: Rule) -> Result<Drawn> {
        let (Part { ranks, edges, types, owners, .. }, asked) = (self.part, self.ask(nodes)?);
        let drawn = rule.draw(edges, &asked.rows, &asked.ids);
        let ((counts, _), edges_to_each) =
            (ranks.exchange(&drawn.counts, &asked.from_each)?, sums(&drawn.counts, &asked.from_each));
        let starts =
            Vec::from_iter(counts.iter().scan(0, |end, &count| Some(std::mem::replace(end, *end + count as usize))));
        // A word for each edge, from the order of the ranks to that of `nodes`.
        let answers = |words: &[u32]| -> Result<Vec<u32>> {
            let (words, _) = ranks.exchange(words, &edges_to_each)?;
            let of_node = |&place: &u32| &words[starts[place as usize]..][..counts[place as usize] as usize];
            Ok(Vec::from_iter(asked.places.iter().map(of_node)).concat())
        };
        let of_edges = |words: &[u32]| {
            answers(&Vec::from_iter(edge_ids_at(edges, &drawn.places).into_iter().map(|edge| words[edge as usize])))
        };
        let mut sources = answers(&drawn.sources)?;
        let types = match types.as_ref().filter(|_| self.num_types.is_some()) {
            Some(types) => of_edges((**types).as_ref())?,
            None => vec![0; self.num_types.map_or(0, |_| sources.len())],
        };
        let floats = |values: &[f32]| {
            of_edges(bytemuck::cast_slice(values)).map(|words| words.into_iter().map(f32::from_bits).collect())
        };
        let values = [self.values[0].map(floats).transpose()?, self.values[1].map(floats).transpose()?];

        let (num_dst, mut numbering) = (nodes.len(), Numbering::new(nodes, sources.len(), owners.len()));
        numbering.renumber(&mut sources);
        *nodes = numbering.ids;
        let destinations = Arc::new(destinations(&Vec::from_iter(asked.places.iter().map(|&at| counts[at as usize]))));
        Ok(Drawn {
            topology: Topology::lent([nodes.len(), num_dst], [Arc::new(sources), destinations])?,
            types,
            values,
        })
    }

    /// `rules` are for the layers in the order in which they run. The first reads rows of `table`.
    fn sample(&self, seeds: Vec<u32>, rules: &[Rule], table: &Tensor<2>, device: &Device) -> Result<Sample> {
        let mut sources = seeds.clone();
        let hops = rules.iter().rev().map(|&rule| self.hop(&mut sources, rule)).collect::<Result<Vec<Drawn>>>()?;
        let asked = self.ask(&sources)?;
        let features = SourceRows::Dense(fetched(self.rows(&asked, table)?, device)?.typed()?);
        let degrees =
            self.degrees.as_ref().map(|(kinds, table)| self.rows(&asked, table).map(|rows| (*kinds, to_host(rows))));
        let degrees = Arc::new(degrees.transpose()?);
        let input = |Drawn { topology, types, values }: Drawn| {
            let (all, counts) = (degrees.clone(), [topology.num_src(), topology.num_dst()]);
            // The nodes of every layer are the first of `sources`.
            let degrees = Arc::new(move |degree: Degree, end: Endpoint| {
                let found =
                    all.iter().find_map(|(kinds, rows)| Some((kinds.iter().position(|&kind| kind == degree)?, rows)));
                let (column, rows) = found.expect("the degrees that the network's layers divide by were fetched");
                Ok(rows.chunks(2).take(counts[end as usize]).map(|row| row[column]).collect())
            });
            let [weights, directions] = values.map(|values| {
                let data = values.map(|values| TensorData::new(values, [topology.num_edges()]));
                data.map(|data| fetched(DynTensor::from_data(data, &Device::flex())?, device)?.typed()).transpose()
            });
            let edges = BlockEdges::new(topology, Origin { destinations: Destinations::First, degrees, drawn: None });
            Hop::new(
                edges,
                self.num_types.map(|count| (types, count)),
                EdgeValues { weights: weights?, directions: directions?, features: None },
            )
        };
        Ok(Sample { hops: hops.into_iter().rev().map(input).collect::<Result<_>>()?, seeds, sources, features })
    }
}

impl Source for Remote<'_> {
    /// Every rank takes every batch, if only to answer the others.
    fn samples<'s>(&'s self, nodes: &Arc<[u32]>, config: &LoaderConfig, epoch: usize) -> Result<Samples<'s>> {
        let (schedule, device) =
            (Schedule::new(nodes, config, epoch), config.device.clone().unwrap_or_else(Device::flex));
        Ok(Box::new((0..schedule.num_batches()).map(move |index| {
            let (batch, seed) = schedule.batch(index);
            let rules =
                Vec::from_iter((0..).zip(self.fanouts).map(|(layer, &fanout)| Rule::new(fanout, seed, [layer, 0])));
            self.sample(
                batch.iter().copied().filter(|&node| self.is_own(node)).collect(),
                &rules,
                &self.part.features,
                &device,
            )
        })))
    }

    fn exact(&self, network: &Network, nodes: &[u32]) -> Result<Outputs> {
        let (Part { ranks, nodes: own, edges, .. }, device, layers) =
            (self.part, network.device(), network.config.design.layers);
        let (offsets, mut table) = (edges.incoming().offsets, self.part.features.clone());
        let mut runs = runs(own.len(), network.config.layerwise_batch(), |row| 1 + offsets[row + 1] - offsets[row]);
        // A rank with fewer goes on answering.
        runs.resize(ranks.joined(&[runs.len()])?.into_iter().max().unwrap_or(0), 0..0);
        for layer in 0..layers {
            let mut spill = Spill::default();
            for run in &runs {
                let sample =
                    self.sample(own[run.clone()].into(), &[Rule::new(usize::MAX, 0, [0; 2])], &table, &device)?;
                if !run.is_empty() {
                    spill.push(network.on_hop([layer, network.depth()], &sample.hops[0], sample.features)?.into())?;
                }
            }
            table = spill.finish()?;
        }
        let nodes = Vec::from_iter(nodes.iter().copied().filter(|&node| self.is_own(node)));
        Ok(Outputs { values: to_host(rows_of(&table, nodes.iter().map(|&node| self.row_of(node) as usize))?), nodes })
    }

    fn summed(&self, network: &Network, loss: f64, gradients: GradientsParams) -> Result<(f64, GradientsParams)> {
        let mut own = flattened(network, gradients);
        own.push(loss as f32);
        let sums = self.part.ranks.sum(&own)?;
        Ok((sums[own.len() - 1].into(), unflattened(network, &sums)))
    }

    fn joined(&self, own: Outputs) -> Result<Outputs> {
        Ok(Outputs { nodes: self.part.ranks.joined(&own.nodes)?, values: self.part.ranks.joined(&own.values)? })
    }

    fn rank(&self) -> usize {
        self.part.ranks.rank()
    }

    fn bytes_sent(&self) -> u64 {
        self.part.ranks.bytes_sent()
    }
}

//! What the loaders share: which items are in a batch, and the fields that come with it.

use std::sync::Arc;

use burn::tensor::{Device, FloatDType};
use embergraph_error::{Error, Result};
use embergraph_graph_core::{Frame, FrameMut, Graph};
use embergraph_kernels::{Selection, ops};
use embergraph_tensor::{DynTensor, Unchecked};
use rand::{SeedableRng, seq::SliceRandom};

use crate::{Block, Random, draw::key_of, sampler::check_edge_field};

/// The settings of a loader. A batch depends only on them, its epoch and its index, and not on `prefetch`.
#[derive(Debug, Clone)]
#[non_exhaustive]
#[must_use]
pub struct LoaderConfig {
    /// The nodes, links or clusters in a batch. The last one may have fewer.
    pub batch_size: usize,
    /// Whether each epoch takes them in another order. The default is true.
    pub shuffle: bool,
    /// Decides the orders and the samples. The default is 0.
    pub seed: u64,
    /// The most batches that are made ahead, each of which takes memory. The default is 1.
    pub prefetch: usize,
    /// Node fields to gather for the sources of the first block.
    pub inputs: Vec<String>,
    /// Node fields to gather for the destinations of the last block, such as labels.
    pub outputs: Vec<String>,
    /// Edge fields to gather for every block.
    pub edge_fields: Vec<String>,
    /// Where the gathered rows go, with floats in its default dtype. Without one they stay as their field is.
    pub device: Option<Device>,
}

/// Rows as a model on `device` takes them. Half types are widened there, so that fewer bytes are sent.
pub fn fetched(rows: DynTensor, device: &Device) -> Result<DynTensor> {
    let (wanted, is_float): (FloatDType, _) = (device.settings().float_dtype, rows.dtype().is_float());
    let is_sent_as_stored = !is_float || (rows.dtype().size() == 2 && device.supports_dtype(rows.dtype()));
    let rows = if is_sent_as_stored { rows } else { rows.cast(wanted.into())? };
    if !is_float {
        return rows.to_device(&device.clone().without_autodiff());
    }
    let rows = rows.to_device(&device.clone().without_autodiff())?.cast(wanted.into())?;
    Ok(if device.is_autodiff() { rows.map(burn::Tensor::autodiff) } else { rows })
}

/// The rows `ids` of those of the fields `names` that `frame` has.
pub(crate) fn gathered(frame: &Frame, names: &[String], ids: &[u32]) -> Result<Frame> {
    let mut present = names.iter().filter(|name| frame.contains(name)).peekable();
    if present.peek().is_none() {
        return Ok(Frame::new());
    }
    let rows = Selection::new("row", ids, frame.num_rows())?;
    present.map(|name| Ok((name, ops::rows::gather(frame.field(name)?, &rows)?))).collect()
}

macro_rules! names {
    ($($method:ident $field:ident),*) => {$(
        #[doc = concat!("Sets [`Self::", stringify!($field), "`]. Types that lack a field get none.")]
        pub fn $method(self, names: impl IntoIterator<Item: Into<String>>) -> Self {
            Self { $field: names.into_iter().map(Into::into).collect(), ..self }
        }
    )*};
}

impl LoaderConfig {
    /// The defaults, which gather no fields.
    pub fn new(batch_size: usize) -> Self {
        let [inputs, outputs, edge_fields] = Default::default();
        Self { batch_size, shuffle: true, seed: 0, prefetch: 1, inputs, outputs, edge_fields, device: None }
    }

    /// Sets [`Self::shuffle`].
    pub fn with_shuffle(self, shuffle: bool) -> Self {
        Self { shuffle, ..self }
    }

    /// Sets [`Self::seed`].
    pub fn with_seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Sets [`Self::prefetch`].
    pub fn with_prefetch(self, prefetch: usize) -> Self {
        Self { prefetch, ..self }
    }

    /// Sets [`Self::device`].
    pub fn with_device(self, device: &Device) -> Self {
        Self { device: Some(device.clone()), ..self }
    }

    names!(with_inputs inputs, with_outputs outputs, with_edge_fields edge_fields);

    pub(crate) fn check(&self, graph: &Graph) -> Result<()> {
        if self.batch_size == 0 {
            return Err(Error::setting("the batch size", 0, "at least 1"));
        }
        let frames: Vec<&Frame> = graph.node_types().map(|name| graph.ndata_of(name)).collect::<Result<_>>()?;
        let is_missing = |name: &&String| !frames.iter().any(|frame| frame.contains(name));
        if let Some(name) = self.inputs.iter().chain(&self.outputs).find(is_missing) {
            frames.first().map_or(graph.ndata(), |first| first).field(name)?;
        }
        self.edge_fields.iter().try_for_each(|name| check_edge_field(graph, name))
    }

    pub(crate) fn gather(&self, mut blocks: Vec<Block>) -> Result<Vec<Block>> {
        let last = blocks.len() - 1;
        for (layer, Block { graph, whole, nodes, edge_ids }) in blocks.iter_mut().enumerate() {
            for (name, set) in whole.node_types().zip(nodes) {
                let frame = whole.ndata_of(name)?;
                if layer == 0 {
                    graph.src_data_of_mut(name)?.update(gathered(frame, &self.inputs, &set.sources)?)?;
                }
                if layer == last {
                    let fields = gathered(frame, &self.outputs, &set.sources[..set.num_dst])?;
                    graph.dst_data_of_mut(name)?.update(fields)?;
                }
            }
            for (relation, ids) in whole.relations().zip(edge_ids).filter(|_| !self.edge_fields.is_empty()) {
                let fields = gathered(relation.edata(), &self.edge_fields, ids.among(relation.edge_list()))?;
                graph.edata_of_mut(relation.name())?.update(fields)?;
            }
        }
        Ok(blocks)
    }

    /// Sends the fields of `frames` to the device.
    pub(crate) fn deliver<'g>(&self, mut frames: impl Iterator<Item = FrameMut<'g>>) -> Result<()> {
        let Some(device) = &self.device else { return Ok(()) };
        frames.try_for_each(|mut frame| {
            let sent = frame.iter().map(|(name, rows)| Ok((name, fetched(rows, device)?))).collect::<Result<_>>()?;
            frame.update(sent)
        })
    }
}

/// The items of one epoch in their order.
#[derive(Debug)]
pub struct Schedule {
    items: Arc<[u32]>,
    batch_size: usize,
    key: u64,
}

impl Schedule {
    /// The order of `items` in `epoch`.
    pub fn new(items: &Arc<[u32]>, config: &LoaderConfig, epoch: usize) -> Self {
        let (key, mut items) = (key_of(config.seed, epoch), items.clone());
        if config.shuffle {
            Arc::make_mut(&mut items).shuffle(&mut Random::seed_from_u64(key));
        }
        Self { items, batch_size: config.batch_size, key }
    }

    /// The last one may be short.
    pub fn num_batches(&self) -> usize {
        self.items.len().div_ceil(self.batch_size)
    }

    /// A batch's items, and the seed of its sample.
    pub fn batch(&self, index: usize) -> (&[u32], u64) {
        (self.items.chunks(self.batch_size).nth(index).unwrap_or_default(), key_of(self.key, index))
    }
}

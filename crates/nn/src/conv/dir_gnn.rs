//! Rossi et al., "Edge Directionality Improves Learning on Heterophilic Graphs", 2023.

use crate::{kit::*, rowwise::blend};

/// The settings of a [`DirGnnConv`].
#[derive(Config, Debug)]
#[non_exhaustive]
pub struct DirGnnConvConfig {
    /// The width of the input.
    pub d_input: usize,
    /// The width of the output.
    pub d_output: usize,
    /// The share of the outgoing edges, from 0 to 1.
    #[config(default = 0.5)]
    pub alpha: f64,
    /// Whether a node's own input is added, through a weight of its own.
    #[config(default = true)]
    pub root_weight: bool,
    /// The seed of that weight. Without one, `Device::seed` decides.
    pub seed: Option<u64>,
}

impl DirGnnConvConfig {
    /// Makes the layer around one for each direction.
    pub fn init<L: Module + Layer>(&self, [incoming, outgoing]: [L; 2], device: &Device) -> DirGnnConv<L> {
        let root = || Source::new(self.seed, device).linear([self.d_input, self.d_output], true, device);
        let widths = [self.d_input, self.d_output];
        DirGnnConv { incoming, outgoing, root: self.root_weight.then(root), alpha: self.alpha, widths }
    }
}

/// `out = (1 - alpha) * incoming(x) + alpha * outgoing(x) + root(x)`, where `outgoing` runs on the edges turned round.
/// As in PyTorch Geometric, both leave out their added self-loops and their `root_weight`.
///
/// From `[nodes, d_input]` to `[nodes, d_output]`. It takes the edge weights or features that they take, and no sampled
/// block.
///
/// # Errors
/// Those of [every layer](crate#errors).
#[derive(Module, Debug)]
#[doc(alias = "DirGNNConv")]
pub struct DirGnnConv<L: Module> {
    incoming: L,
    outgoing: L,
    root: Option<Linear>,
    alpha: f64,
    widths: [usize; 2],
}

impl<L: Module + Layer> Layer for DirGnnConv<L> {
    fn compute(&self, input: &Inputs) -> Result<Tensor<2>> {
        if !(0.0..=1.0).contains(&self.alpha) {
            return Err(Error::setting("alpha", self.alpha, "from 0 to 1"));
        }
        input.refuse_sampled()?;
        let (x, shape) = (input.single(self.widths[0])?, [input.hop.num_dst(), self.widths[1]]);
        let run = |layer: &L, hop| {
            let mut own = input.clone();
            (own.hop, own.keeps_own_row) = (hop, false);
            input.checked("the inner layer's output", layer.apply(own)?, shape).map(edge)
        };
        let both =
            blend(self.alpha.into(), run(&self.outgoing, input.hop.turned())?, run(&self.incoming, input.hop.clone())?);
        let own = self.root.as_ref().map(|root| x.through(root)).transpose()?;
        per_row(shape[0], own.into_iter().fold(both, |both, own| both + edge(own)))
    }

    fn reads(&self, extra: Extra) -> bool {
        !matches!(extra, Extra::Types | Extra::Focus) && self.incoming.reads(extra)
    }
}

shorthands!(DirGnnConv<L: Module + Layer>: forward, forward_weighted, forward_with_edges);

//! Huang et al., "Combining Label Propagation and Simple Models Out-performs Graph Neural Networks", 2021.

use embergraph_kernels::Labels;

use crate::{
    kit::*,
    label_propagation::LabelPropagation,
    rowwise::{as_edges, blend, is_positive},
};

/// A larger factor would blow up a correction that is next to nothing, which is then taken as it is.
const LARGEST_SCALE: f64 = 1000.0;

/// Improves any model's class probabilities with the known labels, and needs no training. It spreads the model's errors
/// on those labels and adds them, then puts the labels in and spreads the result. Give it only labels that the model
/// may see.
///
/// # Errors
/// Those of [every layer](crate#errors).
#[derive(Module, Debug)]
pub struct CorrectAndSmooth {
    correction: LabelPropagation,
    smoothing: LabelPropagation,
    scale: Option<f64>,
}

impl CorrectAndSmooth {
    /// From the propagations of the two stages. Each node's correction is scaled to the size of the mean error.
    pub fn new(correction: LabelPropagation, smoothing: LabelPropagation) -> Self {
        Self { correction, smoothing, scale: None }
    }

    /// Multiplies all corrections by `scale` instead, and holds the known errors fixed while they spread: PyTorch
    /// Geometric's `autoscale=False`.
    #[must_use]
    pub fn with_scale(self, scale: f64) -> Self {
        Self { scale: Some(scale), ..self }
    }

    /// Both stages, from `[nodes, classes]` to the same shape.
    pub fn forward<G: Edges>(&self, graph: &G, probabilities: Tensor<2>, known: &Labels) -> Result<Tensor<2>> {
        let input = Inputs::new(graph, probabilities)?;
        self.smooth(input.clone().with_nodes(self.correct(input, known)?), known)
    }

    /// The first stage, on the probabilities in `input`, which may have edge weights.
    pub fn correct(&self, input: Inputs, known: &Labels) -> Result<Tensor<2>> {
        let (input, [guess, truth]) = Self::opened(input, known)?;
        let (nodes, is_known) = (input.hop.num_dst(), truth.row_sum());
        let errors = per_row(nodes, (truth - &guess) * &is_known)?;
        if let Some(scale) = self.scale {
            let spread = self.correction.spread(&input, errors.clone(), |y| y * (1.0 - &is_known) + edge(&errors))?;
            return per_row(nodes, guess + edge(spread) * scale);
        }
        let totals = param(edge(&errors).abs().row_sum().concat(is_known).total::<Tensor<2>>(&as_edges(nodes)?)?);
        let spread = edge(self.correction.spread(&input, errors, |y| y.clamp(-1.0, 1.0))?);
        let (mean_error, size) = (totals.slice(0..1) / totals.slice(1..2), spread.abs().row_sum());
        let is_scaled = is_positive(&(&size * LARGEST_SCALE - &mean_error));
        let scale = blend(is_scaled.clone(), mean_error / (size + (1.0 - is_scaled)), 1.0.into());
        per_row(nodes, guess + spread * scale)
    }

    /// The second stage.
    pub fn smooth(&self, input: Inputs, known: &Labels) -> Result<Tensor<2>> {
        let (input, [guess, truth]) = Self::opened(input, known)?;
        let start = per_row(input.hop.num_dst(), guess * (1.0 - truth.row_sum()) + truth)?;
        self.smoothing.apply(input.with_nodes(start))
    }

    /// A node's probabilities, and its label as such a row.
    fn opened(input: Inputs, known: &Labels) -> Result<(Inputs, [Expr; 2])> {
        let input = input.named::<Self>();
        input.refuse_sampled()?;
        input.refuse_unread(|extra| extra == Extra::Weights)?;
        let guess = input.single(input.width())?.dense()?;
        let truth =
            input.checked("the table of labels", known.one_hot((&guess.device(), guess.dtype()))?, guess.dims())?;
        Ok((input, [guess, truth].map(edge)))
    }
}

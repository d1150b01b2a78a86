//! Products with a weight, and all that runs in their passes.
//!
//! A gate before a product is applied as its rows are read, and again in the backward pass, so what passes it is never
//! stored. Its gradient is taken as the product's own is written.

use burn::tensor::Tensor;
use embergraph_error::Result;
use embergraph_tensor::{DynTensor, saved, when};

use super::{
    dense::activate,
    spmm::spread_at,
    steps::{bias_grad, finished, open_some},
};
use crate::{
    Endpoint, Gate, Spread,
    backend::is_on_gpu,
    kernel::{Finish, Form, Kernel, Output, Product},
    tf32::tf32_is_allowed,
};

/// The input of a product: float rows, and a gate that they have yet to pass.
#[derive(Debug, Clone)]
pub struct Gated {
    pub(crate) rows: DynTensor,
    gate: Option<Gate>,
}

impl From<Tensor<2>> for Gated {
    fn from(rows: Tensor<2>) -> Self {
        Self { rows: rows.into(), gate: None }
    }
}

impl Gated {
    /// On a GPU, the rows pass the gate at once.
    pub fn new(rows: Tensor<2>, gate: Gate) -> Result<Self> {
        let own = Self { rows: rows.into(), gate: Some(gate) };
        if is_on_gpu(&own.rows) { own.passed().map(Self::from) } else { Ok(own) }
    }

    /// What it was given.
    pub fn rows(&self) -> &DynTensor {
        &self.rows
    }

    /// The rows after the gate, in their own buffer if nothing else holds it.
    pub fn passed(self) -> Result<Tensor<2>> {
        self.gate.into_iter().try_fold(self.rows, activate)?.typed()
    }
}

/// One product, outside the autodiff graph.
struct Linear {
    /// It is kept only if a gradient needs it.
    input: Option<DynTensor>,
    input_like: Output,
    /// `[heads * inner, columns]`, in the dtype of the input.
    weight: DynTensor,
    weight_like: Output,
    product: Product,
}

impl Linear {
    fn new(input: &Gated, weight: DynTensor, heads: usize, [of_input, of_weight]: [bool; 2]) -> Result<Self> {
        let (Gated { rows, gate }, allows_tf32) = (input, tf32_is_allowed());
        Ok(Self {
            input: (of_weight || of_input && gate.is_some()).then(|| rows.clone()),
            input_like: Output::like(rows),
            weight_like: Output::like(&weight),
            weight: weight.cast(rows.dtype())?,
            product: Product { form: Form::Plain, heads, gate: *gate, allows_tf32, finish: Finish::NONE },
        })
    }

    fn run(product: Product, factors: [DynTensor; 2], finish: Finish<DynTensor>, output: Output) -> Result<DynTensor> {
        finished(&|finish| Kernel::Matmul(Product { finish, ..product }), factors.into(), finish, output)
    }

    fn forward(&self, rows: DynTensor, bias: Option<DynTensor>, addend: Option<DynTensor>) -> Result<DynTensor> {
        let output = Output::new(&[rows.rows(), self.product.heads * self.weight.width()], rows.dtype());
        Self::run(self.product, [rows, self.weight.clone()], Finish { bias, addend, ..Finish::NONE }, output)
    }

    fn weight_grad(&self, grad: &DynTensor) -> Result<DynTensor> {
        let product = Product { form: Form::OfTransposed, ..self.product };
        Self::run(product, [saved(&self.input), grad.clone()], Finish::NONE, self.weight_like.clone())
    }

    /// Adds it to `earlier`, if there is one.
    fn input_grad(&self, grad: DynTensor, earlier: Option<DynTensor>) -> Result<DynTensor> {
        let finish =
            Finish { gate: self.product.gate.map(|gate| (gate, saved(&self.input))), addend: earlier, ..Finish::NONE };
        let product = Product { form: Form::ByTransposed, gate: None, ..self.product };
        Self::run(product, [grad, self.weight.clone()], finish, self.input_like.clone())
    }
}

/// `input * weight + addend + bias`, where the weight has the matrices of the heads one below the other.
pub(crate) fn linear(
    input: Gated,
    (weight, heads): (DynTensor, usize),
    bias: Option<DynTensor>,
    addend: Option<DynTensor>,
) -> Result<DynTensor> {
    let Gated { rows, gate } = input;
    let (tape, [rows, weight, bias, addend]) = open_some([Some(rows), Some(weight), bias, addend])?;
    let (input, bias_like) = (Gated { rows: saved(&rows), gate }, bias.as_ref().map(Output::like));
    let linear = Linear::new(&input, saved(&weight), heads, [tape.tracks(0), tape.tracks(1)])?;
    tape.close(linear.forward(input.rows, bias, addend)?, move |grad, [of_input, of_weight, of_bias, of_addend]| {
        Ok([
            when(of_input, || linear.input_grad(grad.clone(), None))?,
            when(of_weight, || linear.weight_grad(&grad))?,
            bias_grad(of_bias, &grad, &bias_like)?,
            of_addend.then_some(grad),
        ])
    })
}

/// `spread(input * weight) + input * root + bias`. As one step, it adds the input's two gradients where they lie.
pub(crate) fn spread_with_root(
    input: Gated,
    spread: &Spread,
    [weight, root]: [DynTensor; 2],
    bias: Option<DynTensor>,
) -> Result<DynTensor> {
    let (Gated { rows, gate }, spread) = (input, spread.clone());
    let (tape, [rows, weight, root, bias]) = open_some([Some(rows), Some(weight), Some(root), bias])?;
    let (input, bias_like) = (Gated { rows: saved(&rows), gate }, bias.as_ref().map(Output::like));
    let sent = Linear::new(&input, saved(&weight), 1, [tape.tracks(0), tape.tracks(1)])?;
    let own = Linear::new(&input, saved(&root), 1, [tape.tracks(0), tape.tracks(2)])?;
    let received = spread_at(&spread, Endpoint::Dst, sent.forward(input.rows.clone(), None, None)?, None)?;
    tape.close(own.forward(input.rows, bias, Some(received))?, move |grad, [of_input, of_weight, of_root, of_bias]| {
        let (root_grad, bias_grad) =
            (when(of_root, || own.weight_grad(&grad))?, bias_grad(of_bias, &grad, &bias_like)?);
        let own_share = when(of_input, || own.input_grad(grad.clone(), None))?;
        let sent_grad = when(of_input || of_weight, || spread_at(&spread, Endpoint::Src, grad, None))?;
        let weight_grad = when(of_weight, || sent.weight_grad(&saved(&sent_grad)))?;
        Ok([when(of_input, || sent.input_grad(saved(&sent_grad), own_share))?, weight_grad, root_grad, bias_grad])
    })
}

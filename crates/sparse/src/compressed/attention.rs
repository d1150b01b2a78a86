//! Row softmax, and scaled dot-product attention under a sparse mask.

use embergraph_error::{Error, Result};
use embergraph_kernels::{Activation, DropoutMask, Reduce, ops};
use embergraph_tensor::{DynTensor, Features, Unchecked};

use super::{
    dense::scaled,
    kernels::{Blocks, last_axis},
};
use crate::CompressedTensor;

const OP: &str = "attention";

/// The settings of [`CompressedTensor::attention`].
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct AttentionOptions {
    scale: Option<f64>,
    dropout: DropoutMask,
}

/// A scale of `1 / sqrt(width of a query)`, and no dropout.
impl Default for AttentionOptions {
    fn default() -> Self {
        Self { scale: None, dropout: DropoutMask::KEEP_ALL }
    }
}

impl AttentionOptions {
    /// Sets what the dot products are multiplied by.
    pub fn with_scale(self, scale: f64) -> Self {
        Self { scale: Some(scale), ..self }
    }

    /// Drops attention weights after the softmax.
    pub fn with_dropout(self, dropout: DropoutMask) -> Self {
        Self { dropout, ..self }
    }
}

impl CompressedTensor {
    /// The softmax over the stored values of each row, the zeros of a block included. Minus infinity
    /// gets 0, also when a whole row has it.
    pub fn softmax(&self) -> Result<Self> {
        self.check_float("softmax")?;
        let weights = self.grid.softmax(self.blocks().permute(&[0, 2, 1, 3]))?;
        Self::new(self.grid.clone(), weights.permute(&[0, 2, 1, 3]))
    }

    /// `softmax(scale * queries.matmul(keysᵀ) + mask).matmul(values)`, with this tensor as the mask.
    ///
    /// A query sees only the keys at its row's stored cells. Of those, a bool mask hides the false
    /// ones, and a float mask is added to the scores. A query that sees no key gets 0.
    ///
    /// The operands are `[batch.., rows, width]`, `[batch.., columns, width]` and
    /// `[batch.., columns, any]`. A mask without batch axes serves every batch. Time follows the stored
    /// cells. With blocks of at least 4 by 4 and a mask that wants no gradient, it is one pass that keeps no score.
    pub fn attention<T: Features>(&self, queries: T, keys: T, values: T, options: AttentionOptions) -> Result<T> {
        let [queries, keys, values]: [DynTensor; 3] = [queries, keys, values].map(Into::into);
        let queries = ops::check_float(OP, queries)?;
        let (grid, [rows, columns], width) = (self.grid_for(OP, &queries)?, self.form().matrix, last_axis(&queries));
        let expected = [
            ("the tensor of queries", &queries, [rows, width]),
            ("the tensor of keys", &keys, [columns, width]),
            ("the tensor of values", &values, [columns, last_axis(&values)]),
        ];
        for (what, operand, matrix) in expected {
            ops::check_shape(OP, what, operand, &[&grid.form.batch[..], &matrix].concat())?;
            queries.check_compatible(OP, operand)?;
        }
        let scale = options.scale.unwrap_or((width.max(1) as f64).sqrt().recip());
        if !scale.is_finite() {
            return Err(Error::setting("the scale", scale, "finite"));
        }
        let (bias, queries) = (self.bias_for(&queries)?, scaled(queries, scale));
        let operands = [queries.clone(), keys.clone(), values.clone()];
        if let Some(out) = grid.attend(operands, bias.clone(), options.dropout)? {
            return T::from_dyn(out);
        }
        // The blocks stay transposed from here on, as the softmax wants them.
        let (scores, bias) = (grid.transposed().dots(keys, queries)?, bias.permute(&[0, 2, 1, 3]));
        let shape = [grid.form.batches() / self.form().batches().max(1), bias.elements()];
        let scores = ops::add_bias(scores.reshape(&shape).typed()?, bias.reshape(&shape[1..]).typed()?)?;
        let weights = ops::activate(grid.softmax(scores.into())?, Activation::Identity, options.dropout)?;
        T::from_dyn(grid.times(weights, Blocks::Transposed, Reduce::Sum, values)?)
    }

    /// What this mask adds to the scores.
    fn bias_for(&self, queries: &DynTensor) -> Result<DynTensor> {
        let bias = match self.dtype() {
            dtype if dtype.is_float() => self.blocks(),
            dtype if dtype.is_bool() => self.blocks().cast(queries.dtype())?.map(|seen| {
                let hidden = seen.clone().equal_scalar(0.0);
                (seen - 1.0).mask_fill(hidden, f64::NEG_INFINITY)
            }),
            dtype => return Err(Error::kind("the mask of attention", "a float or a bool", dtype)),
        };
        queries.check_compatible(OP, &bias)?;
        Ok(bias)
    }
}

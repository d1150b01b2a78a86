//! Ops on the axes of a row.

use std::ops::Range;

use embergraph_error::{Error, Result};
use embergraph_kernels::program::{Function, Op, Product};

use super::{
    shaped::{Builder, Shaped, checked_width},
    tree::{Expr, Kind, Leaf, Operand, param},
};

/// A type is held as a float.
const TYPE_LIMIT: usize = 1 << 24;

/// The sum or the mean over the axis that has `after` axes behind it. Only the last axis stays, with length 1.
fn along(builder: &mut Builder, x: &Shaped, after: usize, is_mean: bool) -> Result<Shaped> {
    let mut shape = x.with_last(x.term, x.last()).shape;
    let Some(axis) = shape.len().checked_sub(after + 1) else {
        return Err(Error::Axes { what: "a row of heads".into(), found: x.shape.len(), expected: "at least 2" });
    };
    let count = if after == 0 { std::mem::replace(&mut shape[axis], 1) } else { shape.remove(axis) };
    let sum = builder.sum(x.term, [count, shape[axis..].iter().product()], shape.iter().product());
    Ok(Shaped { term: if is_mean { builder.with_number(Function::Div, sum, count as f64) } else { sum }, shape })
}

/// `x` times `weight`, which is a stack of matrices if there are `types`.
fn product(builder: &mut Builder, x: &Shaped, weight: &Shaped, types: Option<&Shaped>) -> Result<Shaped> {
    let (count, inner, columns) = match (types, &weight.shape[..]) {
        (None, &[inner, columns]) => (1, inner, columns),
        (Some(_), &[count, inner, columns]) => (count, inner, columns),
        _ => return Err(Error::Rank { rank: 2 + usize::from(types.is_some()), shape: weight.shape.clone() }),
    };
    if inner != x.last() {
        let expected = [&weight.shape[..weight.shape.len() - 2], &[x.last(), columns]].concat();
        return Err(Error::shape("matmul", "the weight", &expected, &weight.shape));
    }
    let width = checked_width(&x.with_last(x.term, columns).shape)?;
    let term = match builder[weight.term].op.input() {
        Some(weight) => {
            let op = Op::Matmul { weight, product: Product { types: count, inner, columns }, transposed: false };
            builder.apply(op, &Vec::from_iter([Some(x), types].into_iter().flatten().map(|it| it.term)), width)
        }
        None => builder.constant(0.0, width),
    };
    Ok(x.with_last(term, columns))
}

impl Expr {
    /// The sum over the last axis, which stays with length 1.
    pub fn row_sum(&self) -> Self {
        Self::op("row_sum", [self.clone()], |builder, [x]| along(builder, x, 0, false))
    }

    /// The mean over the last axis, which stays with length 1.
    pub fn row_mean(&self) -> Self {
        Self::op("row_mean", [self.clone()], |builder, [x]| along(builder, x, 0, true))
    }

    /// `(self * other).row_sum()`
    pub fn dot(&self, other: impl Into<Self>) -> Self {
        (self * other).row_sum()
    }

    /// Standardises the last axis, with `epsilon` added to its variance. A scale and a shift follow as [`param`]s.
    pub fn layer_norm(&self, epsilon: f64) -> Self {
        let centred = self - self.row_mean();
        &centred * (1.0 / (centred.square().row_mean() + epsilon).sqrt())
    }

    /// Joins both on the last axis. The other axes broadcast.
    pub fn concat(&self, other: impl Into<Self>) -> Self {
        Self::op("concat", [self.clone(), other.into()], |builder, [lhs, rhs]| builder.join(lhs, rhs))
    }

    /// The `columns` of the last axis.
    pub fn slice(&self, columns: Range<usize>) -> Self {
        Self::op("slice", [self.clone()], move |builder, [x]| {
            if columns.start > columns.end || columns.end > x.last() {
                let value = format!("{columns:?} of {}", x.last());
                return Err(Error::setting("the range of columns", value, "ascending and within the last axis"));
            }
            Ok(x.with_last(builder.slice(x.term, x.last(), columns.start, columns.len()), columns.len()))
        })
    }

    /// The same elements in a row of `shape`.
    pub fn reshape(&self, shape: &[usize]) -> Self {
        let shape = shape.to_vec();
        Self::op("reshape", [self.clone()], move |builder, [x]| match checked_width(&shape)? == builder[x.term].width {
            true => Ok(Shaped { term: x.term, shape: shape.clone() }),
            false => Err(Error::shape("reshape", "the row", &shape, &x.shape)),
        })
    }

    /// The row with one axis, which joins its heads.
    pub fn flatten(&self) -> Self {
        Self::op("flatten", [self.clone()], |builder, [x]| {
            Ok(Shaped { term: x.term, shape: vec![builder[x.term].width] })
        })
    }

    /// From `[.., count * width]` to `[.., count, width]`.
    pub fn heads(&self, count: usize) -> Self {
        Self::op("heads", [self.clone()], move |_, [x]| {
            if count == 0 || !x.last().is_multiple_of(count) {
                let value = format!("{count} for a width of {}", x.last());
                return Err(Error::setting("the number of heads", value, "a divisor of the width"));
            }
            let shape = [x.leading(), &[count, x.last() / count]].concat();
            checked_width(&shape).map(|_| Shaped { term: x.term, shape })
        })
    }

    /// From `[.., heads, width]` to their sum, `[.., width]`.
    pub fn sum_heads(&self) -> Self {
        Self::op("sum_heads", [self.clone()], |builder, [x]| along(builder, x, 1, false))
    }

    /// From `[.., heads, width]` to their mean, `[.., width]`.
    pub fn mean_heads(&self) -> Self {
        Self::op("mean_heads", [self.clone()], |builder, [x]| along(builder, x, 1, true))
    }

    /// From `[.., inner]` to `[.., columns]`, by a tensor of `[inner, columns]`.
    pub fn matmul(&self, weight: impl Into<Operand>) -> Self {
        Self::op("matmul", [self.clone(), param(weight)], |builder, [x, weight]| product(builder, x, weight, None))
    }

    /// [`Self::matmul`] by one of `weights`, which is `[types, inner, columns]`. `types` is an int field or tensor with
    /// one number in a row, such as `edge("relation")` or `src("kind")`. It is checked on the host.
    pub fn matmul_by_type(&self, weights: impl Into<Operand>, types: Self) -> Self {
        let weights = weights.into();
        let count = if let Operand::Tensor(weights) = &weights { weights.rows() } else { 0 };
        if count > TYPE_LIMIT {
            return Error::TooMany { what: "types of weights", count, limit: TYPE_LIMIT }.into();
        }
        let Kind::Leaf(leaf) = types.kind() else {
            return Error::unsuited("what chooses the weight", types, "a field or a tensor of ints").into();
        };
        let types = Self::new(Kind::Leaf(Leaf { types: Some(count), ..leaf.clone() }), Vec::new());
        Self::op("matmul_by_type", [self.clone(), param(weights), types], |builder, [x, weights, types]| {
            product(builder, x, weights, Some(types))
        })
    }
}

//! Modules applied to a row.

use burn::nn::Linear;

use super::tree::{Expr, param};

/// A module that can be written as an expression: Burn's `Linear`, an `Mlp`, a `FusedDropout`, or one of yours.
pub trait RowMap {
    /// What it makes of the last axis of `row`.
    fn map_row(&self, row: Expr) -> Expr;
}

impl RowMap for Linear {
    fn map_row(&self, row: Expr) -> Expr {
        self.bias.iter().fold(row.matmul(&self.weight), |product, bias| product + param(bias))
    }
}

/// `None` leaves the row as it is.
impl<M: RowMap> RowMap for Option<M> {
    fn map_row(&self, row: Expr) -> Expr {
        match self {
            Some(module) => module.map_row(row),
            None => row,
        }
    }
}

impl Expr {
    /// Applies `module` to the last axis.
    pub fn through(&self, module: &(impl RowMap + ?Sized)) -> Self {
        module.map_row(self.clone())
    }
}

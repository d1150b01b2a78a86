//! Rows with axes, over the flat rows of a program.

use std::ops::{Deref, DerefMut};

use embergraph_error::{Error, Result};
use embergraph_kernels::program::{Function, Program, Term};

/// A value and the shape of its row.
#[derive(Debug, Clone)]
pub(crate) struct Shaped {
    pub term: Term,
    pub shape: Vec<usize>,
}

impl Shaped {
    /// The length of the last axis. One number counts as an axis of length 1.
    pub fn last(&self) -> usize {
        self.shape.last().copied().unwrap_or(1)
    }

    pub fn leading(&self) -> &[usize] {
        &self.shape[..self.shape.len().saturating_sub(1)]
    }

    /// `term`, with this one's axes but for the length of the last.
    pub fn with_last(&self, term: Term, last: usize) -> Self {
        Self { term, shape: [self.leading(), &[last]].concat() }
    }

    pub fn like(&self, term: Term) -> Self {
        Self { term, shape: self.shape.clone() }
    }
}

/// The program that an expression becomes.
pub(crate) struct Builder {
    pub program: Program,
    /// Whether the tensors are on an autodiff device.
    pub is_training: bool,
}

impl Deref for Builder {
    type Target = Program;

    fn deref(&self) -> &Program {
        &self.program
    }
}

impl DerefMut for Builder {
    fn deref_mut(&mut self) -> &mut Program {
        &mut self.program
    }
}

/// The most elements in a row.
const WIDTH_LIMIT: usize = u32::MAX as usize;

/// Refuses a row that is too long to count its elements in.
pub(super) fn checked_width(shape: &[usize]) -> Result<usize> {
    match shape.iter().fold(1usize, |all, &axis| all.saturating_mul(axis.max(1))) {
        ..=WIDTH_LIMIT => Ok(shape.iter().product()),
        count => Err(Error::TooMany { what: "elements in a row", count, limit: WIDTH_LIMIT }),
    }
}

fn padded(shape: &[usize], rank: usize) -> Vec<usize> {
    [&vec![1; rank - shape.len()], shape].concat()
}

/// The shape that both broadcast to, from the right.
pub(super) fn common_shape(lhs: &[usize], rhs: &[usize]) -> Option<Vec<usize>> {
    let rank = lhs.len().max(rhs.len());
    let axis = |lengths| match lengths {
        (1, length) | (length, 1) => Some(length),
        (left, right) => (left == right).then_some(left),
    };
    padded(lhs, rank).into_iter().zip(padded(rhs, rank)).map(axis).collect()
}

pub(super) fn no_broadcast(op: &'static str, lhs: &Shaped, rhs: &Shaped) -> Error {
    Error::Broadcast { op, lhs: lhs.shape.clone(), rhs: rhs.shape.clone() }
}

impl Builder {
    /// `x` in rows of `shape`, to which it broadcasts. The last axes are repeated last, so that a product absorbs that.
    pub(super) fn broadcast(&mut self, x: &Shaped, shape: &[usize]) -> Result<Term> {
        checked_width(shape)?;
        let (own, mut term, mut axis) = (padded(&x.shape, shape.len()), x.term, 0);
        for run in own.chunk_by(|&a, &b| a == 1 && b == 1) {
            let end = axis + run.len();
            if run[0] == 1 {
                term = self.repeat(term, shape[axis..end].iter().product(), own[end..].iter().product());
            }
            axis = end;
        }
        Ok(term)
    }

    pub(super) fn zip(&mut self, op: &'static str, function: Function, lhs: &Shaped, rhs: &Shaped) -> Result<Shaped> {
        let shape = common_shape(&lhs.shape, &rhs.shape).ok_or_else(|| no_broadcast(op, lhs, rhs))?;
        let operands = [self.broadcast(lhs, &shape)?, self.broadcast(rhs, &shape)?];
        Ok(Shaped { term: self.map(function, &operands), shape })
    }

    /// Joins two rows on the last axis. The other axes broadcast.
    pub fn join(&mut self, lhs: &Shaped, rhs: &Shaped) -> Result<Shaped> {
        let leading = common_shape(lhs.leading(), rhs.leading()).ok_or_else(|| no_broadcast("concat", lhs, rhs))?;
        let with_last = |last: usize| [&leading[..], &[last]].concat();
        let mut part = |x: &Shaped| self.broadcast(x, &with_last(x.last())).map(|term| (term, x.last()));
        let (left, right, shape) = (part(lhs)?, part(rhs)?, with_last(lhs.last() + rhs.last()));
        checked_width(&shape)?;
        Ok(Shaped { term: self.concat(left, right), shape })
    }
}

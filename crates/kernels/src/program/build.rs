//! Short ways to add nodes, for callers whose widths fit.

use super::{
    op::{Function, Node, Op, Product, Term},
    store::Program,
};
use crate::{DropoutMask, Reduce};

impl Program {
    /// `function` of operands of one width.
    pub fn map(&mut self, function: Function, operands: &[Term]) -> Term {
        let width = self[operands[0]].width;
        if let (Function::Mul, &[a, b]) = (function, operands) {
            for (wide, narrow) in [(a, b), (b, a)] {
                let narrow = &self[self.unspread(narrow)];
                if let Op::Repeat { count, inner: 1 } = narrow.op {
                    return self.apply(Op::Scale { count }, &[wide, narrow.operands[0]], width);
                }
            }
        }
        self.apply(Op::Map(function), operands, width)
    }

    /// `function` of `x` and a number.
    pub fn with_number(&mut self, function: Function, x: Term, number: f64) -> Term {
        let number = self.constant(number, self[x].width);
        self.map(function, &[x, number])
    }

    /// [`Op::Repeat`]
    pub fn repeat(&mut self, x: Term, count: usize, inner: usize) -> Term {
        self.apply(Op::Repeat { count, inner }, &[x], self[x].width * count)
    }

    /// [`Op::Sum`], whose result has `width` elements.
    pub fn sum(&mut self, x: Term, [count, inner]: [usize; 2], width: usize) -> Term {
        match self[self.unspread(x)].clone() {
            Node { op: Op::Map(Function::Mul), operands, .. } if inner == 1 && count > 1 => {
                self.apply(Op::Dot { count }, &operands, width)
            }
            _ => self.apply(Op::Sum { count, inner }, &[x], width),
        }
    }

    /// [`Op::Slice`]
    pub fn slice(&mut self, x: Term, of: usize, start: usize, length: usize) -> Term {
        self.apply(Op::Slice { of, start, length }, &[x], self[x].width / of.max(1) * length)
    }

    /// [`Op::Concat`]
    pub fn concat(&mut self, (x, left): (Term, usize), (y, right): (Term, usize)) -> Term {
        self.apply(Op::Concat { left, right }, &[x, y], self[x].width + self[y].width)
    }

    /// [`Op::Matmul`] with one matrix, which has rows.
    pub fn matmul(&mut self, x: Term, weight: usize, [inner, columns]: [usize; 2]) -> Term {
        let product = Product { types: 1, inner, columns };
        self.apply(Op::Matmul { weight, product, transposed: false }, &[x], self[x].width / inner * columns)
    }

    /// [`Op::Dropout`]
    pub fn dropout(&mut self, x: Term, mask: DropoutMask) -> Term {
        if !mask.drops_any() {
            return x;
        }
        let (DropoutMask { keys, threshold, scale }, width) = (mask, self[x].width);
        let scale = self.constant(scale, width);
        self.apply(Op::Dropout { keys, threshold }, &[x, scale], width)
    }

    /// Reduces `x` over each destination's edges.
    pub fn reduce(&mut self, reduce: Reduce, x: Term) -> Term {
        let width = self[x].width;
        if !reduce.is_a_moment() {
            return self.apply(Op::Reduce(reduce), &[x], width);
        }
        let mean = self.reduce(Reduce::Mean, x);
        let centred = self.map(Function::Sub, &[x, mean]);
        let squares = self.map(Function::Mul, &[centred, centred]);
        let variance = self.reduce(Reduce::Mean, squares);
        if reduce == Reduce::Variance {
            return variance;
        }
        // The root of 0 would have no finite gradient.
        let [zero, one] = [0.0, 1.0].map(|number| self.constant(number, width));
        let positive = self.map(Function::IfAtMost, &[variance, zero, one, variance]);
        let root = self.map(Function::Sqrt, &[positive]);
        self.map(Function::Gate, &[root, variance])
    }

    /// `x` divided by the destination's number of edges.
    pub(super) fn per_degree(&mut self, x: Term) -> Term {
        let degree = self.apply(Op::Degree, &[], self[x].width);
        self.map(Function::Div, &[x, degree])
    }
}

//! The backward pass of a program, as more nodes of it. What it needs of the forward pass, it computes again.

use std::f64::consts::FRAC_2_SQRT_PI;

use super::{
    op::{Function::*, Node, Op, Product, Term},
    store::Program,
};
use crate::Reduce;

impl Program {
    /// The stores of the gradients of the `wanted` inputs, given that of `root`. They write the outputs from 0 on,
    /// and each comes with its input, which may have several or none.
    pub(crate) fn gradients(&mut self, root: Term, upstream: Term, wanted: &[bool]) -> Vec<(Term, usize)> {
        let order = self.reach(&[root]);
        let mut varies = vec![false; self.terms().len()];
        for &term in &order {
            let Node { op, operands, .. } = &self[term];
            let reads_one = op.input().is_some_and(|input| wanted[input]);
            varies[term.0] = *op != Op::Detach && (reads_one || operands.iter().any(|operand| varies[operand.0]));
        }

        let (mut grads, mut stores) = (vec![None; varies.len()], Vec::new());
        grads[root.0] = Some(upstream);
        for &term in order.iter().rev().filter(|term| varies[term.0]) {
            let Some(grad) = grads[term.0] else { continue };
            let Node { op, operands, .. } = self[term].clone();
            if let Some(input) = op.input().filter(|&input| wanted[input]) {
                stores.push((self.store_gradient(term, grad, stores.len()), input));
            }
            for (index, operand) in operands.into_iter().enumerate().filter(|(_, operand)| varies[operand.0]) {
                let Some(share) = self.share(term, index, grad) else { continue };
                grads[operand.0] = Some(grads[operand.0].map_or(share, |earlier| self.map(Add, &[earlier, share])));
            }
        }
        stores
    }

    fn store_gradient(&mut self, term: Term, grad: Term, output: usize) -> Term {
        let Node { op, mut operands, .. } = self[term].clone();
        operands.insert(operands.len().min(1), grad);
        match op {
            Op::Load(place, _) => self.apply(Op::Store(place, output), &operands, 0),
            Op::Matmul { product, .. } => self.apply(Op::StoreProduct(product, output), &operands, 0),
            _ => unreachable!("no other op reads an input"),
        }
    }

    /// What `term`, whose gradient is `grad`, adds to that of its operand at `index`.
    fn share(&mut self, term: Term, index: usize, grad: Term) -> Option<Term> {
        let Node { op, operands, width, .. } = self[term].clone();
        let (x, operand_width) = (operands[0], self[operands[index]].width);
        Some(match (op, index) {
            (Op::Map(_), _) => return self.slope(term, index, grad),
            (Op::Spread, _) => self.reduce(Reduce::Sum, grad),
            (Op::Reduce(Reduce::Sum), _) => grad,
            (Op::Reduce(Reduce::Mean), _) => self.per_degree(grad),
            (Op::Reduce(extreme), _) => {
                let winners = self.apply(Op::Winners(extreme), &[x], 2 * width);
                self.apply(Op::Won, &[grad, winners], width)
            }
            (Op::Softmax, _) => {
                let weighted = self.map(Mul, &[grad, term]);
                let total = self.reduce(Reduce::Sum, weighted);
                let centred = self.map(Sub, &[grad, total]);
                self.map(Mul, &[centred, term])
            }
            (Op::Repeat { count, inner }, _) => self.sum(grad, [count, inner], operand_width),
            (Op::Sum { count, inner }, _) => self.repeat(grad, count, inner),
            (Op::Scale { .. }, 0) | (Op::Dropout { .. }, 0) => self.apply(op, &[grad, operands[1]], width),
            (Op::Scale { count }, _) => self.apply(Op::Dot { count }, &[grad, x], operand_width),
            (Op::Dot { count }, _) => self.apply(Op::Scale { count }, &[operands[1 - index], grad], operand_width),
            (Op::Slice { of, start, length }, _) => {
                let mut zeros = |length: usize| (self.constant(0.0, operand_width / of * length), length);
                let (before, after) = (zeros(start), zeros(of - start - length));
                let rest = self.concat((grad, length), after);
                self.concat(before, (rest, of - start))
            }
            (Op::Concat { left, right }, _) => self.slice(grad, left + right, index * left, [left, right][index]),
            (Op::Matmul { weight, product, transposed }, 0) => {
                let product = Product { inner: product.columns, columns: product.inner, ..product };
                let operands = [&[grad], &operands[1..]].concat();
                self.apply(Op::Matmul { weight, product, transposed: !transposed }, &operands, operand_width)
            }
            _ => unreachable!("the operand is a constant, or the op is of a backward pass"),
        })
    }

    /// [`Self::share`] for a function of single elements.
    fn slope(&mut self, term: Term, index: usize, grad: Term) -> Option<Term> {
        let Node { op: Op::Map(function), operands, width, .. } = self[term].clone() else { return None };
        let x = operands[0];
        let times = |program: &mut Self, function| {
            let factor = program.map(function, &[x]);
            program.map(Mul, &[grad, factor])
        };
        Some(match (function, index) {
            (Add, _) | (Sub, 0) => grad,
            (Neg | Sub, _) => self.map(Neg, &[grad]),
            (Mul, 0) if operands[1] == x => {
                let twice = self.map(Add, &[grad, grad]);
                self.map(Mul, &[twice, x])
            }
            (Mul, _) if operands[1] == x => return None,
            (Mul, _) => self.map(Mul, &[grad, operands[1 - index]]),
            (Div, 0) => self.map(Div, &[grad, operands[1]]),
            (Div, _) => {
                let quotient = self.map(Div, &[grad, operands[1]]);
                let product = self.map(Mul, &[quotient, term]);
                self.map(Neg, &[product])
            }
            (Abs, _) => times(self, Sign),
            (Exp, _) => times(self, Exp),
            (Sin, _) => times(self, Cos),
            (Softplus, _) => times(self, Sigmoid),
            (Cos, _) => {
                let product = times(self, Sin);
                self.map(Neg, &[product])
            }
            (Log, _) => self.map(Div, &[grad, x]),
            (Sqrt, _) => {
                let twice = self.map(Add, &[term, term]);
                self.map(Div, &[grad, twice])
            }
            (Tanh, _) => self.map(TanhSlope, &[grad, term]),
            (Sigmoid, _) => self.map(SigmoidSlope, &[grad, term]),
            (Erf, _) => {
                let square = self.map(Mul, &[x, x]);
                let negated = self.map(Neg, &[square]);
                let (bell, scaled) = (self.map(Decay, &[negated]), self.with_number(Mul, grad, FRAC_2_SQRT_PI));
                self.map(Mul, &[scaled, bell])
            }
            (Gate | Leaky, 0) => self.map(function, &[&[grad], &operands[1..]].concat()),
            (IfAtMost, 2 | 3) => {
                let zero = self.constant(0.0, width);
                let [then, otherwise] = if index == 2 { [grad, zero] } else { [zero, grad] };
                self.map(IfAtMost, &[x, operands[1], then, otherwise])
            }
            (Gate | Leaky | IfAtMost | Sign, _) => return None,
            (Decay | TanhSlope | SigmoidSlope, _) => unreachable!("the function is of a backward pass"),
        })
    }
}

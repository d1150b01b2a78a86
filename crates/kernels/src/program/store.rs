//! The list of nodes, in which each is made once, and the ways through it.

use std::{collections::HashMap, ops::Index};

use super::op::{Node, Op, Place, Reads, Term};

/// Nodes are only ever added, so a rewrite gives new terms and leaves the old ones valid.
#[derive(Debug, Clone, Default)]
pub struct Program {
    nodes: Vec<Node>,
    known: HashMap<(Op, Vec<Term>, usize), Term>,
}

impl Index<Term> for Program {
    type Output = Node;

    fn index(&self, term: Term) -> &Node {
        &self.nodes[term.0]
    }
}

impl Program {
    pub(crate) fn terms(&self) -> impl DoubleEndedIterator<Item = Term> + ExactSizeIterator + use<> {
        (0..self.nodes.len()).map(Term)
    }

    /// The node for `op`. It is computed for each destination, unless the op or an operand needs the edge.
    pub fn apply(&mut self, op: Op, operands: &[Term], width: usize) -> Term {
        let mut operands = Vec::from_iter(operands.iter().map(|&operand| self.unspread(operand)));
        if let Some(simpler) = self.simplified(op, &operands, width) {
            return simpler;
        }
        let own = match op {
            Op::Load(Place::Src, _) => Reads::SRC,
            Op::Load(Place::Dst, _) | Op::Degree => Reads::DST,
            Op::Load(Place::Edge, _) | Op::Store(Place::Src | Place::Edge, _) => Reads::EDGE,
            Op::Softmax | Op::Dropout { .. } | Op::Won | Op::Reduce(_) | Op::Winners(_) => Reads::EDGE,
            _ => Reads::default(),
        };
        let reads = operands.iter().fold(own, |reads, &operand| reads.and(self[operand].reads));
        let per_edge = reads.src || reads.edge;
        if per_edge {
            operands.iter_mut().for_each(|operand| *operand = self.spread(*operand));
        }
        self.intern(match op.folds() {
            true => Node { op, operands, width, per_edge: false, reads: Reads::DST },
            false => Node { op, operands, width, per_edge, reads },
        })
    }

    fn simplified(&mut self, op: Op, operands: &[Term], width: usize) -> Option<Term> {
        let empty = operands.iter().position(|&operand| self[operand].width == 0);
        match (op, empty) {
            (Op::Constant(_) | Op::Store(..) | Op::StoreProduct(..), _) => None,
            _ if width == 0 => Some(self.constant(0.0, 0)),
            (Op::Concat { .. }, Some(empty)) => Some(operands[1 - empty]),
            (_, Some(_)) => Some(self.constant(0.0, width)),
            (Op::Spread, _) => Some(operands[0]),
            (Op::Repeat { .. } | Op::Sum { .. } | Op::Slice { .. }, _) if self[operands[0]].width == width => {
                Some(operands[0])
            }
            (Op::Repeat { .. }, _) => self.number(operands[0]).map(|number| self.constant(number, width)),
            _ => None,
        }
    }

    fn intern(&mut self, node: Node) -> Term {
        *self.known.entry((node.op, node.operands.clone(), node.width)).or_insert_with(|| {
            self.nodes.push(node);
            Term(self.nodes.len() - 1)
        })
    }

    fn spread(&mut self, term: Term) -> Term {
        match self[term] {
            Node { per_edge: true, .. } => term,
            Node { width, reads, .. } => {
                self.intern(Node { op: Op::Spread, operands: vec![term], width, per_edge: true, reads })
            }
        }
    }

    /// The destination's value behind a spread, or else `term` itself.
    pub fn unspread(&self, term: Term) -> Term {
        if self[term].op == Op::Spread { self[term].operands[0] } else { term }
    }

    /// `number` in each of `width` columns.
    pub fn constant(&mut self, number: f64, width: usize) -> Term {
        self.apply(Op::Constant(number.to_bits()), &[], width)
    }

    /// The value of a constant.
    pub fn number(&self, term: Term) -> Option<f64> {
        let Op::Constant(bits) = self[self.unspread(term)].op else { return None };
        Some(f64::from_bits(bits))
    }

    /// `roots` and all that they are computed from, with operands first.
    pub fn reach(&self, roots: &[Term]) -> Vec<Term> {
        self.reach_through(roots, |_| true)
    }

    /// [`Self::reach`], which goes on to the operands of only those terms that `enters` accepts.
    pub fn reach_through(&self, roots: &[Term], enters: impl Fn(Term) -> bool) -> Vec<Term> {
        let (mut seen, mut order) = (vec![false; self.nodes.len()], Vec::new());
        let mut pending = Vec::from_iter(roots.iter().rev().map(|&root| (root, false)));
        while let Some((term, is_ready)) = pending.pop() {
            if is_ready {
                order.push(term);
            } else if !std::mem::replace(&mut seen[term.0], true) {
                pending.push((term, true));
                if enters(term) {
                    pending.extend(self[term].operands.iter().rev().map(|&operand| (operand, false)));
                }
            }
        }
        order
    }

    /// How often each term is an operand: one of the edges in `sweep`, and one of the destinations anywhere, since that
    /// outlives the sweep.
    pub(crate) fn uses(&self, sweep: impl IntoIterator<Item = Term>) -> Vec<usize> {
        let mut uses = vec![0; self.nodes.len()];
        let mut count = |term: Term, per_edge: bool| {
            let own = self[term].operands.iter().filter(|&&operand| self[operand].per_edge == per_edge);
            own.for_each(|operand| uses[operand.0] += 1);
        };
        self.terms().for_each(|term| count(term, false));
        sweep.into_iter().for_each(|term| count(term, true));
        uses
    }

    /// Builds the terms of `order` anew, and returns what `roots` became. `change` sees each term with its new
    /// operands, and may give what stands for it.
    pub fn rewrite_in(
        &mut self,
        order: &[Term],
        roots: &[Term],
        mut change: impl FnMut(&mut Self, Term, &[Term]) -> Option<Term>,
    ) -> Vec<Term> {
        let mut became = Vec::from_iter(self.terms());
        for &term in order {
            let (Node { op, width, .. }, operands) = (self[term].clone(), &self[term].operands);
            let operands = Vec::from_iter(operands.iter().map(|operand| became[operand.0]));
            became[term.0] = change(self, term, &operands).unwrap_or_else(|| self.apply(op, &operands, width));
        }
        roots.iter().map(|root| became[root.0]).collect()
    }

    /// [`Self::rewrite_in`] all that `root` is computed from.
    pub fn rewrite(&mut self, root: Term, change: impl FnMut(&mut Self, Term, &[Term]) -> Option<Term>) -> Term {
        self.rewrite_in(&self.reach(&[root]), &[root], change)[0]
    }

    /// A program of just what `roots` need, and their terms in it. `renumber` gives the inputs their new numbers.
    pub(crate) fn extract(&self, roots: &[Term], mut renumber: impl FnMut(usize) -> usize) -> (Self, Vec<Term>) {
        let (mut program, mut became) = (Self::default(), Vec::from_iter(self.terms()));
        for term in self.reach(roots) {
            let mut node = self[term].clone();
            node.operands.iter_mut().for_each(|operand| *operand = became[operand.0]);
            if let Some(input) = node.op.input_mut() {
                *input = renumber(*input);
            }
            became[term.0] = program.intern(node);
        }
        (program, roots.iter().map(|root| became[root.0]).collect())
    }
}

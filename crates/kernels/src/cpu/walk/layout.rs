//! From groups of terms to the steps that run them.

use std::ops::Range;

use super::{
    ahead::{Needs, Request, requests},
    links::{Action, Link, Places, links},
    operand::{BLOCK, Base, By, Operand, Stored},
    schedule::{Group, Schedule, Shape, WIDEST},
};
use crate::{
    Topology,
    program::{Node, Op, Pass, Place, Product, Term},
};

pub(super) enum Work {
    /// If it `is_flat`, all its operands are packed rows or constants, and it takes them as one run of blocks.
    Chain {
        links: Vec<Link>,
        is_flat: bool,
    },
    One(Single),
}

pub(super) struct Single {
    /// A view stands for the copy that packs its only operand.
    pub op: Op,
    pub operands: Vec<Operand>,
    /// In the scratch, and no operand's.
    pub out: Range<usize>,
    /// For a product: whether the gradient in it is mostly zeros.
    pub is_sparse: bool,
    /// Where its first matrix is among the weights.
    pub weights: usize,
}

pub(super) struct Step {
    pub work: Work,
    pub width: usize,
    /// Whether it runs on the tile's edges, or else on its destinations.
    pub walks: bool,
    /// Where its requests are among those of all steps.
    pub requests: Range<usize>,
}

impl Step {
    pub fn adds_at_sources(&self) -> bool {
        let Work::Chain { links, .. } = &self.work else { return false };
        links.iter().flat_map(Link::rows).any(|operand| matches!(operand.base, Base::Pending(_)))
    }
}

/// What all lists of steps share.
pub(super) struct Layout<'a> {
    pub pass: &'a Pass,
    /// Of each input.
    pub lengths: Vec<usize>,
    /// For each slot its rows, and a few for a value that no other step reads.
    pub slots: Vec<[Range<usize>; 2]>,
    /// For each term, its constant's range or its first weight.
    pub extras: Vec<Range<usize>>,
    pub schedule: Schedule<'a>,
    pub element_bytes: usize,
}

/// Roughly the cycles for 8 rows.
fn cycles(work: &Work, width: usize) -> usize {
    match work {
        Work::Chain { links, .. } => {
            let steps = |link: &Link| match link.action {
                Action::Product => link.size,
                Action::Long(_) => 14,
                _ => link.rows().count(),
            };
            links.iter().map(|link| width * steps(link) / 2 + 32).sum()
        }
        Work::One(Single { op, operands, is_sparse, .. }) => {
            let width = operands.first().map_or(width, |first| first.width.max(width));
            24 + match op {
                Op::Matmul { product, .. } | Op::StoreProduct(product, _) => {
                    operands[0].width * product.columns.max(8) / if *is_sparse { 8 } else { 2 }
                }
                Op::Dropout { .. } => 10 * width,
                _ => 2 * width,
            }
        }
    }
}

/// A chain in its list of steps.
struct InChain<'a> {
    layout: &'a Layout<'a>,
    of: &'a [Option<usize>],
    /// Its terms that only it reads.
    local: Vec<Term>,
}

impl Places for InChain<'_> {
    fn place(&self, term: Term) -> Operand {
        let operand = self.layout.operand(term, self.of);
        match self.of[term.0] {
            Some(slot) if self.local.contains(&term) => {
                Operand { range: self.layout.slots[slot][1].clone(), by: By::Held, ..operand }
            }
            _ => operand,
        }
    }

    fn viewed(&self, term: Term) -> Operand {
        self.layout.viewed(term, self.of)
    }

    fn weights(&self, term: Term) -> usize {
        self.layout.extras[term.0].start
    }

    fn is_read_outside(&self, term: Term) -> bool {
        !self.local.contains(&term)
    }
}

impl Layout<'_> {
    /// Where a view's rows are before any copy.
    pub fn viewed(&self, term: Term, of: &[Option<usize>]) -> Operand {
        let Node { op, ref operands, width, .. } = self.pass.program[term];
        match op {
            Op::Load(place, input) => {
                let by = [By::Neighbor, By::Node, By::EdgeId, By::Position][place as usize];
                let stride = if place == Place::Shared { 0 } else { width };
                Operand { base: Base::Input(input), range: 0..self.lengths[input], by, stride, width }
            }
            Op::Spread => {
                let is_view = self.pass.program[operands[0]].op.is_view();
                let own = if is_view { self.viewed(operands[0], of) } else { self.operand(operands[0], of) };
                Operand { by: if own.by == By::Node { By::OwnerNode } else { By::Owner }, ..own }
            }
            _ => {
                Operand { base: Base::Scratch, range: self.extras[term.0].clone(), by: By::Position, stride: 0, width }
            }
        }
    }

    /// That of a store is its output.
    fn operand(&self, term: Term, of: &[Option<usize>]) -> Operand {
        let Node { op, ref operands, .. } = self.pass.program[term];
        if let Op::Store(place, output) = op {
            let (base, by) = match place {
                Place::Src => (Base::Pending(output), By::Position),
                _ => (Base::Output(output), if place == Place::Dst { By::Node } else { By::EdgeId }),
            };
            let width = self.pass.program[operands[0]].width;
            return Operand { base, range: 0..0, by, stride: width, width };
        }
        let Some(slot) = of[term.0] else { return self.viewed(term, of) };
        let width = self.pass.program[term].width;
        Operand { base: Base::Scratch, range: self.slots[slot][0].clone(), by: By::Position, stride: width, width }
    }

    fn single(&self, term: Term, of: &[Option<usize>]) -> Single {
        let Node { op, ref operands, .. } = self.pass.program[term];
        let operands = match op.is_view() {
            true => vec![self.viewed(term, of)],
            false => operands.iter().map(|&operand| self.operand(operand, of)).collect(),
        };
        let out = of[term.0].map_or(0..0, |slot| self.slots[slot][0].clone());
        Single { op, operands, out, is_sparse: self.schedule.is_sparse(term), weights: self.extras[term.0].start }
    }

    /// `reads` counts how often the terms are read in this list, or for those of the destinations in any.
    fn chain(&self, group: &Group, Shape { width, .. }: Shape, reads: &[usize], of: &[Option<usize>]) -> Work {
        let program = &self.pass.program;
        let operands = Vec::from_iter(group.terms.iter().flat_map(|&term| &program[term].operands));
        let is_local = |term: &Term| {
            !program[*term].op.folds() && operands.iter().filter(|&&it| it == term).count() == reads[term.0]
        };
        let local = group.terms.iter().copied().filter(is_local).collect();
        let mut links = links(program, group, &InChain { layout: self, of, local });
        links.iter_mut().flat_map(|link| &mut link.add_to).for_each(|sums| sums.by = By::Owner);
        let is_packed = |rows: &Operand| match rows.base {
            Base::Scratch | Base::Pending(_) => matches!(rows.by, By::Position | By::Held) || rows.stride == 0,
            _ => false,
        };
        let knows_rows =
            |link: &Link| matches!(link.action, Action::Won | Action::Repeat | Action::Scale | Action::Product);
        let is_flat =
            !width.is_multiple_of(BLOCK) && links.iter().all(|link| !knows_rows(link) && link.rows().all(is_packed));
        assert!(is_flat || width.is_multiple_of(WIDEST), "rows that are not whole vectors are packed");
        Work::Chain { links, is_flat }
    }

    fn needs(&self, group: &Group, step: &Step, of: &[Option<usize>]) -> Needs {
        let is_store = |term: &&Term| matches!(self.pass.program[**term].op, Op::Store(Place::Edge, _));
        let mut rows = Vec::from_iter(group.terms.iter().filter(is_store).map(|&term| self.operand(term, of)));
        match &step.work {
            Work::Chain { links, .. } => rows.extend(links.iter().flat_map(Link::rows).cloned()),
            Work::One(single) => rows.extend(single.operands.iter().cloned()),
        }
        rows.retain(|it| it.width > 0 && matches!(it.by, By::Neighbor | By::EdgeId));
        let is_flat = matches!(step.work, Work::Chain { is_flat: true, .. });
        Needs { rows, cycles: (step.walks && !is_flat).then(|| cycles(&step.work, step.width)) }
    }

    /// `of` has the slots of the terms. The steps' requests are added to `all`.
    pub fn steps(&self, (groups, of): &(Vec<Group>, Vec<Option<usize>>), all: &mut Vec<Request>) -> Vec<Step> {
        let program = &self.pass.program;
        let reads = program.uses(groups.iter().flat_map(|group| group.terms.iter().copied()));
        let step = |group: &Group| {
            let first = group.terms[0];
            let (work, Shape { width, walks }) = match group.chain {
                Some(shape) => (self.chain(group, shape, &reads, of), shape),
                None => {
                    let shape = Shape { width: program[first].width, walks: self.pass.walks(first) };
                    (Work::One(self.single(first, of)), shape)
                }
            };
            Step { work, width, walks, requests: 0..0 }
        };
        let mut steps = Vec::from_iter(groups.iter().map(step));
        let needs = Vec::from_iter(groups.iter().zip(&steps).map(|(group, step)| self.needs(group, step, of)));
        for (step, own) in steps.iter_mut().zip(requests(&needs, self.element_bytes)) {
            step.requests = all.len()..all.len() + own.len();
            all.extend(own);
        }
        steps
    }

    pub fn outputs(&self, topology: &Topology) -> (Vec<Stored>, usize) {
        let (mut shared_elements, mut tables) = (0, 0);
        let stored = |&term: &Term| {
            let Node { op: store, ref operands, .. } = self.pass.program[term];
            let width = self.pass.program[operands[0]].width;
            let [rows, width] = match store {
                Op::StoreProduct(Product { types, inner, columns }, _) => [types, inner * columns],
                Op::Store(place, _) => {
                    [[topology.num_src(), topology.num_dst(), topology.num_edges(), 1][place as usize], width]
                }
                _ => unreachable!("the term is a store"),
            };
            let is_transposed = self.schedule.is_sparse(term);
            let mut stored = Stored { store, rows, width, at: 0, is_transposed };
            if store.is_total() {
                (stored.at, shared_elements) = (shared_elements, shared_elements + rows * width);
            } else if let Op::Store(Place::Src, _) = store {
                (stored.at, tables) = (tables, tables + 1);
            }
            stored
        };
        (self.pass.stores.iter().map(stored).collect(), shared_elements)
    }
}

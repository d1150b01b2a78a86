//! A chain's ops as what each does to the values in the registers.

use super::{operand::Operand, schedule::Group};
use crate::program::{Function, Node, Op, Program, Term};

/// `a` is in the registers and takes the result, and the link's operands are `b`, `c` and `d`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Action {
    Keep,
    Neg,
    Abs,
    Sign,
    Square,
    Relu,
    Add,
    Sub,
    /// `b - a`
    SubFrom,
    Mul,
    Div,
    Gate,
    /// 0 where `a <= 0`, and else `b`.
    GateOf,
    Leaky,
    IfAtMost,
    TanhSlope,
    SigmoidSlope,
    Won,
    /// One of many instructions, such as `exp`.
    Long(Function),
    /// One element of `b` for each run of 2 to the power of the link's `size` columns.
    Repeat,
    /// `a` times such an element.
    Scale,
    /// The row `b` times the link's matrix, which has `size` rows.
    Product,
}

/// Its parts take place in this order. A jump to an action costs as much as the action, so the others are none.
pub(super) struct Link {
    pub load: Option<Operand>,
    pub action: Action,
    pub operands: Vec<Operand>,
    pub store: Option<Operand>,
    pub add_to: Option<Operand>,
    pub size: usize,
    /// Where its matrix is among the weights.
    pub weights: usize,
}

impl Link {
    pub fn rows(&self) -> impl Iterator<Item = &Operand> {
        self.load.iter().chain(&self.operands).chain(&self.store).chain(&self.add_to)
    }
}

/// What a chain needs to know of the layout.
pub(super) trait Places {
    /// Where the chain reads the value of `term`, or writes it. That of a store is its output.
    fn place(&self, term: Term) -> Operand;
    /// Where the rows of a view lie.
    fn viewed(&self, term: Term) -> Operand;
    fn weights(&self, term: Term) -> usize;
    fn is_read_outside(&self, term: Term) -> bool;
}

/// The action, the operand that it wants in the registers, and its other operands. `held` is there already.
fn action_for(Node { op, operands, .. }: &Node, held: Option<Term>) -> (Action, Option<Term>, Vec<Term>) {
    let Some((&first, rest)) = operands.split_first().filter(|_| !op.is_view()) else {
        return (Action::Keep, None, Vec::new());
    };
    let holds_second = held != Some(first) && held == rest.first().copied();
    let action = match *op {
        Op::Map(Function::Mul) if rest == [first] => return (Action::Square, Some(first), Vec::new()),
        Op::Map(Function::Gate) if rest == [first] => return (Action::Relu, Some(first), Vec::new()),
        Op::Map(Function::Add) if holds_second => return (Action::Add, held, vec![first]),
        Op::Map(Function::Sub) if holds_second => return (Action::SubFrom, held, vec![first]),
        Op::Map(Function::Mul) if holds_second => return (Action::Mul, held, vec![first]),
        Op::Map(Function::Gate) if holds_second => return (Action::GateOf, held, vec![first]),
        Op::Repeat { .. } => return (Action::Repeat, None, vec![first]),
        Op::Matmul { .. } => return (Action::Product, None, vec![first]),
        Op::Map(Function::Neg) => Action::Neg,
        Op::Map(Function::Abs) => Action::Abs,
        Op::Map(Function::Sign) => Action::Sign,
        Op::Map(Function::Add) => Action::Add,
        Op::Map(Function::Sub) => Action::Sub,
        Op::Map(Function::Mul) => Action::Mul,
        Op::Map(Function::Div) => Action::Div,
        Op::Map(Function::Gate) => Action::Gate,
        Op::Map(Function::Leaky) => Action::Leaky,
        Op::Map(Function::IfAtMost) => Action::IfAtMost,
        Op::Map(Function::TanhSlope) => Action::TanhSlope,
        Op::Map(Function::SigmoidSlope) => Action::SigmoidSlope,
        Op::Map(function) => Action::Long(function),
        Op::Won => Action::Won,
        Op::Scale { .. } => Action::Scale,
        Op::Store(..) | Op::Reduce(_) => Action::Keep,
        _ => unreachable!("no chain has this op"),
    };
    (action, Some(first), rest.to_vec())
}

pub(super) fn links(program: &Program, group: &Group, places: &impl Places) -> Vec<Link> {
    let (mut planned, mut held) = (Vec::new(), None);
    for &term in &group.terms {
        let (action, wanted, others) = action_for(&program[term], held);
        planned.push((term, wanted.filter(|_| wanted != held), action, others));
        held = if let Op::Store(..) | Op::Reduce(_) = program[term].op { wanted } else { Some(term) };
    }
    let is_read = |term: Term| planned.iter().any(|(_, load, _, others)| *load == Some(term) || others.contains(&term));

    let mut links = Vec::<Link>::new();
    for &(term, load, action, ref others) in &planned {
        let (op, own) = (program[term].op, places.place(term));
        let load = if op.is_view() { Some(places.viewed(term)) } else { load.map(|load| places.place(load)) };
        let is_stored = matches!(op, Op::Store(..)) || places.is_read_outside(term) || is_read(term);
        let (store, add_to) = if op.folds() { (None, Some(own)) } else { (is_stored.then_some(own), None) };
        match links.last_mut().filter(|_| action == Action::Keep && load.is_none()) {
            Some(last) if add_to.is_some() && last.add_to.is_none() => last.add_to = add_to,
            Some(last) if store.is_some() && last.store.is_none() => last.store = store,
            _ => {
                let size = match op {
                    Op::Scale { count } | Op::Repeat { count, .. } => count.next_power_of_two().ilog2() as usize,
                    Op::Matmul { product, .. } => product.inner,
                    _ => 0,
                };
                let operands = others.iter().map(|&operand| places.place(operand)).collect();
                links.push(Link { load, action, operands, store, add_to, size, weights: places.weights(term) });
            }
        }
    }
    links
}

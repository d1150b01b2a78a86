//! Puts the ops of a pass in an order, with those on single elements in chains that keep a row in registers.

use crate::{
    Reduce,
    program::{Node, Op, Pass, Place, Term},
};

/// The elements of the widest vector. Rows of a multiple of it are read where they lie, and others are packed first.
pub(super) const WIDEST: usize = 16;
/// A matrix with more elements is multiplied with more rows at once, since it would not stay in the first cache.
const CHAINED_WEIGHT: usize = 4096;

/// The terms of a chain have rows of one width, for each edge or for each destination.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Shape {
    pub width: usize,
    pub walks: bool,
}

/// A chain, or else one term.
pub(super) struct Group {
    pub chain: Option<Shape>,
    pub terms: Vec<Term>,
}

/// A pass, and what is known of its edges.
#[derive(Clone, Copy)]
pub(super) struct Schedule<'a> {
    pub pass: &'a Pass,
    /// Whether a destination has several edges on average, most of which then lose in each column.
    pub winners_are_few: bool,
}

impl Schedule<'_> {
    /// Whether `term` is a product with the gradient of a max or min, which is mostly zeros.
    pub fn is_sparse(&self, term: Term) -> bool {
        let Node { op, operands, .. } = &self.pass.program[term];
        let gradient = match op {
            Op::Matmul { .. } => operands[0],
            Op::StoreProduct(..) => operands[1],
            _ => return false,
        };
        self.winners_are_few && self.pass.program[gradient].op == Op::Won
    }

    /// Whether each term is run, and has a slot if it has a value.
    pub fn kept(&self) -> Vec<bool> {
        let program = &self.pass.program;
        let is_kept = |term: Term| match program[term] {
            Node { op, width, .. } if op.is_view() => program.number(term).is_none() && !width.is_multiple_of(WIDEST),
            _ => true,
        };
        let mut kept = Vec::from_iter(program.terms().map(is_kept));
        for term in program.terms() {
            let multiplies = matches!(program[term].op, Op::Matmul { .. } | Op::StoreProduct(..));
            let needs_packed = multiplies && self.chain_for(term, false).is_none();
            program[term].operands.iter().for_each(|operand| kept[operand.0] |= needs_packed);
        }
        kept
    }

    /// The chains that `term` may join. A sum over a hub's chunk is none of their links, since it is added as a whole.
    fn chain_for(&self, term: Term, is_hub: bool) -> Option<Shape> {
        let pass = self.pass;
        let Node { op, ref operands, width, .. } = pass.program[term];
        let width = if let Op::Store(..) = op { pass.program[operands[0]].width } else { width };
        let joins = match op {
            Op::Map(_) | Op::Store(Place::Src, _) => true,
            _ if !width.is_multiple_of(WIDEST) => false,
            Op::Load(..) | Op::Constant(_) | Op::Spread | Op::Won | Op::Store(Place::Dst | Place::Edge, _) => true,
            Op::Reduce(Reduce::Sum) => !is_hub,
            Op::Scale { count } | Op::Repeat { count, inner: 1 } => {
                count == width || count >= WIDEST && count.is_power_of_two()
            }
            Op::Matmul { product, .. } => {
                let is_plain = operands.len() == 1 && product.columns == width && !self.is_sparse(term);
                is_plain && width > WIDEST && product.inner * width <= CHAINED_WEIGHT
            }
            _ => false,
        };
        (joins && width > 0).then_some(Shape { width, walks: pass.walks(term) })
    }

    /// The groups of those terms of `order` that are run. What is on the edges stays as late as it is, so that its values
    /// are short-lived, and what is at the destinations comes as early as it can, so that it breaks no chain.
    pub fn grouped(&self, order: &[Term], is_run: impl Fn(Term) -> bool, is_hub: bool) -> Vec<Group> {
        let (pass, program, mut groups) = (self.pass, &self.pass.program, Vec::<Group>::new());
        for &term in order.iter().filter(|&&term| is_run(term)) {
            let (Node { op, operands, .. }, chain) = (&program[term], self.chain_for(term, is_hub));
            let reads = |earlier: &Term| operands.iter().any(|&it| it == *earlier || program.unspread(it) == *earlier);
            // A link sees only the columns that the chain is at, and a sum only when the chain is done.
            let needs_whole = |earlier: &Term| matches!(op, Op::Matmul { .. }) || program[*earlier].op.folds();
            let first = groups.iter().rposition(|group| group.terms.iter().any(reads)).map_or(0, |last| {
                let Group { chain: own, terms } = &groups[last];
                last + usize::from(
                    chain.is_none() || *own != chain || terms.iter().any(|it| reads(it) && needs_whole(it)),
                )
            });
            let mut fitting = (first..groups.len()).filter(|&at| chain.is_some() && groups[at].chain == chain);
            let ends_a_value = matches!(op, Op::Store(..) | Op::Reduce(_));
            let joined = match pass.walks(term) {
                true if ends_a_value => fitting.next(),
                true => fitting.next_back(),
                false => fitting.next().filter(|&at| groups[first..at].iter().all(|it| !pass.walks(it.terms[0]))),
            };
            match joined.map(|at| &mut groups[at].terms) {
                Some(terms) => {
                    let after_operand = terms.iter().rposition(reads).filter(|_| ends_a_value);
                    terms.insert(after_operand.map_or(terms.len(), |at| at + 1), term);
                }
                None => groups
                    .insert(if pass.walks(term) { groups.len() } else { first }, Group { chain, terms: vec![term] }),
            }
        }
        groups
    }
}

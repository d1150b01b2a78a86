//! One op on one tile.

use std::ops::Range;

use pulp::{Simd, WithSimd};

use super::{
    super::{
        simd::{Real, Vector},
        tasks::dispatch,
    },
    ahead::Ahead,
    chain::{Bound, BoundRows, Chain},
    code::Code,
    layout::{Single, Step, Work},
    links::{Action, Link},
    operand::{BLOCK, Base, By, Operand},
    products::Typed,
    rows::{InRows, Rows},
    sums::Pending,
    tile::Tile,
};
use crate::{
    Reduce,
    memory::Scattered,
    program::{Op, Place},
};

/// The tile is within the capacity of the code, whose scratch this is. No other thread has its destinations.
pub(super) struct Call<'a, T> {
    pub code: &'a Code<'a, T>,
    pub step: &'a Step,
    pub tile: &'a Tile<'a>,
    pub scratch: &'a mut [T],
    pub ahead: Ahead<'a>,
    /// Room for a chain's links.
    pub bound: &'a mut Vec<Bound<T>>,
    pub pending: &'a mut Pending<T>,
    /// The outputs with a row for each destination or edge.
    pub written: &'a [Scattered<'a, T>],
}

/// The scratch without one slot.
struct Around<'a, T> {
    before: &'a [T],
    after: &'a [T],
    end: usize,
}

impl<'a, T> Around<'a, T> {
    #[inline(always)]
    fn split(scratch: &'a mut [T], slot: Range<usize>) -> (Self, &'a mut [T]) {
        let (before, rest) = scratch.split_at_mut(slot.start);
        let (out, after) = rest.split_at_mut(slot.len());
        (Self { before, after, end: slot.end }, out)
    }

    #[inline(always)]
    fn at(&self, range: Range<usize>) -> &'a [T] {
        if range.start < self.end { &self.before[range] } else { &self.after[range.start - self.end..][..range.len()] }
    }
}

impl<T: Real> Call<'_, T> {
    /// Each kind of step is compiled by itself, which leaves its loops all registers.
    pub fn run(self) {
        match &self.step.work {
            Work::Chain { links, is_flat } => self.run_chain(links, *is_flat),
            Work::One(single @ Single { op: Op::Matmul { .. } | Op::StoreProduct(..), .. }) => {
                dispatch(OnRows::<T, true>(self, single))
            }
            Work::One(single) => dispatch(OnRows::<T, false>(self, single)),
        }
    }

    fn run_chain(self, links: &[Link], is_flat: bool) {
        let Self { code, step, tile, scratch, ahead, bound, pending, written } = self;
        let count = tile.ids(By::Position, step.walks).len();
        let (rows, length) = if is_flat { ((count * step.width).div_ceil(BLOCK), BLOCK) } else { (count, step.width) };
        for sums in links.iter().flat_map(|link| &link.add_to) {
            scratch[sums.range.start..][..tile.nodes.len() * sums.width].fill(T::zero());
        }
        let scratch = scratch.as_mut_ptr();
        let mut bind = |operand: Option<&Operand>| {
            let Some(&Operand { base, ref range, by, stride, width }) = operand else { return BoundRows::NONE };
            let data = match base {
                Base::Scratch => scratch.wrapping_add(range.start),
                Base::Input(input) => code.inputs[input].data.as_ptr().cast_mut(),
                Base::Output(output) => written[output].address(),
                Base::Pending(output) => {
                    assert!(tile.span.start >= pending.first && tile.span.end <= pending.first + pending.capacity);
                    let terms = pending.at_sources[code.outputs[output].at].start();
                    terms.wrapping_add((tile.span.start - pending.first) * width)
                }
            };
            let ids = if stride == 0 || is_flat && by == By::Position {
                tile.positions(rows)
            } else {
                &tile.ids(by, step.walks)[..rows]
            };
            let stride = if is_flat && stride > 0 { BLOCK } else { stride };
            BoundRows { data, ids: ids.as_ptr(), row_bytes: stride * size_of::<T>() }
        };
        bound.clear();
        for &Link { ref load, action, ref operands, ref store, ref add_to, size, weights } in links {
            let mut own = [BoundRows::NONE; 3];
            own.iter_mut().zip(operands).for_each(|(own, operand)| *own = bind(Some(operand)));
            if action == Action::Product {
                let panels = &code.weights[weights];
                (own[1].data, own[1].row_bytes) = (panels.at(0, 0).as_ptr().cast_mut(), panels.stride * size_of::<T>());
            }
            let (load, store, add_to) = (bind(load.as_ref()), bind(store.as_ref()), bind(add_to.as_ref()));
            let size = if action == Action::Won { tile.span.start } else { size };
            bound.push(Bound { load, action, operands: own, store, add_to, size });
        }
        dispatch(BoundChain(Chain { links: bound, rows, length }, ahead));
    }
}

struct BoundChain<'a, T>(Chain<'a, T>, Ahead<'a>);

impl<T: Real> WithSimd for BoundChain<'_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        // SAFETY: only `run_chain` makes one. Slots, constants and pending terms have room for whole blocks. Other rows
        // are whole vectors, and the code has checked that there is one for each id. No input is written, and a
        // destination, and so each of its edges, belongs to one task.
        unsafe { self.0.run(simd, self.1) }
    }
}

struct OnRows<'a, T, const MULTIPLIES: bool>(Call<'a, T>, &'a Single);

impl<T: Real, const MULTIPLIES: bool> WithSimd for OnRows<'_, T, MULTIPLIES> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self(Call { code, step, tile, scratch, ahead, pending, written, .. }, single) = self;
        let ((others, out), width) = (Around::split(scratch, single.out.clone()), step.width);
        let operand = |index: usize| {
            let Operand { base, ref range, by, stride, width } = single.operands[index];
            let data = if let Base::Input(input) = base { code.inputs[input].data } else { others.at(range.clone()) };
            Rows { data, ids: tile.ids(by, step.walks), stride, width }
        };
        if single.op == Op::Degree {
            for (out, &node) in out.chunks_exact_mut(width).zip(&tile.nodes) {
                out.fill(T::of(code.rows.span(node as usize).len() as f64));
            }
            return;
        }
        let x = operand(0);
        let typed = |product, types: usize| Typed {
            x,
            types: (types < single.operands.len()).then(|| operand(types)),
            product,
            is_sparse: single.is_sparse,
        };
        if MULTIPLIES {
            return match single.op {
                Op::Matmul { product, .. } => {
                    typed(product, 1).times(simd, &code.weights[single.weights..], out, ahead);
                }
                Op::StoreProduct(product, output) => {
                    let totals = (&mut pending.totals[code.outputs[output].at..], &mut pending.touched[output][..]);
                    typed(product, 2).add_outer(simd, operand(1), totals, ahead);
                }
                _ => unreachable!("the op is a product"),
            };
        }
        let mut rows = InRows { simd, out, width, ahead };
        match single.op {
            Op::Load(..) | Op::Constant(_) | Op::Spread => rows.slice(x, width, 0, width),
            Op::Slice { of, start, length } => rows.slice(x, of, start, length),
            Op::Concat { left, right } => rows.concat((x, left), (operand(1), right)),
            Op::Repeat { count, inner } => rows.repeat(x, count, inner),
            Op::Sum { count, inner: 1 } => rows.dot(x, None, count),
            Op::Sum { count, inner } => rows.sum(x, count, inner),
            Op::Dot { count } => rows.dot(x, Some(operand(1)), count),
            Op::Scale { count } => rows.scale(x, operand(1), count),
            Op::Dropout { .. } => {
                let mask = single.op.mask(operand(1).data[0].widened()).expect("the op is a dropout");
                rows.dropout(x, mask, tile.ids(By::EdgeId, true));
            }
            Op::Reduce(Reduce::Sum) => rows.add_up(x, tile),
            Op::Reduce(extreme) => rows.extreme::<false>(x, extreme, tile),
            Op::Winners(extreme) => rows.extreme::<true>(x, extreme, tile),
            Op::Won => rows.won(x, operand(1), tile),
            Op::Store(Place::Shared, output) => {
                pending.touched[output][0] = true;
                for row in 0..x.ids.len() {
                    rows.ahead.ask(row);
                    let totals = &mut pending.totals[code.outputs[output].at..];
                    totals.iter_mut().zip(x.row(row)).for_each(|(total, &value)| *total += value);
                }
            }
            Op::Store(place, output) => {
                let ids = tile.ids(if place == Place::Edge { By::EdgeId } else { By::Node }, step.walks);
                for (row, &id) in ids.iter().enumerate() {
                    rows.ahead.ask(row);
                    // SAFETY: a destination, and so each of its edges, belongs to one task.
                    let out = unsafe { written[output].run(id as usize * x.width, x.width) };
                    for (column, out) in (0..).step_by(Vector::<T, S>::LANES).zip(out.chunks_mut(Vector::<T, S>::LANES))
                    {
                        Vector::load(simd, x.data, x.start(row) + column).store(out);
                    }
                }
            }
            _ => unreachable!("no pass has this op here"),
        }
    }
}

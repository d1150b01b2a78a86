//! One op on one tile.

use std::ops::Range;

use pulp::{Simd, WithSimd};

use super::{
    super::{lookahead::Advance, simd::Real},
    ahead::Ahead,
    code::{BLOCK, Base, By, Code, Operand, Step},
    maps::{Map, Source},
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
    pub ahead: &'a mut Ahead,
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

/// A [`Call`] of a function of single elements, compiled apart from the other ops.
pub(super) struct MapCall<'a, T>(pub Call<'a, T>);

impl<T: Real> WithSimd for MapCall<'_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Call { code, step, tile, scratch, ahead, .. } = self.0;
        let (Op::Map(function), count) = (step.op, tile.ids(By::Position, step.walks).len()) else { return };
        let (rows, length) =
            if step.is_flat { ((count * step.width).div_ceil(BLOCK), BLOCK) } else { (count, step.width) };
        let scratch = scratch.as_mut_ptr();
        let mut sources = [Source { data: scratch.cast_const(), ids: None, stride: 0 }; 4];
        for (source, Operand { base, range, by, stride, .. }) in sources.iter_mut().zip(&step.operands) {
            let data = match *base {
                Base::Scratch => scratch.wrapping_add(range.start).cast_const(),
                Base::Input(input) => code.inputs[input].data.as_ptr(),
            };
            let ids = (*by != By::Position && *stride > 0).then(|| tile.ids(*by, step.walks)[..count].as_ptr());
            *source = Source { data, ids, stride: if *stride == 0 { 0 } else { length } };
        }
        ahead.spread(step.share, rows);
        // SAFETY: slots and constants have room for whole blocks, and other operands' rows are whole vectors, of which
        // the code has checked that there is one for each id.
        unsafe { Map { sources, out: scratch.wrapping_add(step.out.start), rows, length }.run(simd, function, ahead) }
    }
}

impl<T: Real> WithSimd for Call<'_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { code, step, tile, scratch, ahead, pending, written } = self;
        let ((others, out), width) = (Around::split(scratch, step.out.clone()), step.width);
        let operand = |index: usize| {
            let Operand { base, ref range, by, stride, width } = step.operands[index];
            let data = if let Base::Input(input) = base { code.inputs[input].data } else { others.at(range.clone()) };
            Rows { data, ids: tile.ids(by, step.walks), stride, width }
        };
        if step.op == Op::Degree {
            for (out, &node) in out.chunks_exact_mut(width).zip(&tile.nodes) {
                out.fill(T::of(code.rows.span(node as usize).len() as f64));
            }
            return;
        }
        let x = operand(0);
        let typed = |product, types: usize| Typed {
            x,
            types: (types < step.operands.len()).then(|| operand(types)),
            product,
            is_sparse: step.is_sparse,
        };
        ahead.spread(step.share, x.ids.len());
        let mut rows = InRows { simd, out, width, ahead };
        match step.op {
            Op::Load(..) | Op::Constant(_) | Op::Spread => rows.slice(x, width, 0, width),
            Op::Slice { of, start, length } => rows.slice(x, of, start, length),
            Op::Concat { left, right } => rows.concat((x, left), (operand(1), right)),
            Op::Repeat { count, inner } => rows.repeat(x, count, inner),
            Op::Sum { count, inner: 1 } => rows.dot(x, None, count),
            Op::Sum { count, inner } => rows.sum(x, count, inner),
            Op::Dot { count } => rows.dot(x, Some(operand(1)), count),
            Op::Scale { count } => rows.scale(x, operand(1), count),
            Op::Dropout { .. } => {
                let mask = step.op.mask(operand(1).data[0].widened()).expect("the op is a dropout");
                rows.dropout(x, mask, tile.ids(By::EdgeId, true));
            }
            Op::Reduce(Reduce::Sum) => rows.add_up(x, tile),
            Op::Reduce(extreme) => rows.extreme::<false>(x, extreme, tile),
            Op::Winners(extreme) => rows.extreme::<true>(x, extreme, tile),
            Op::Won => rows.won(x, operand(1), tile),
            Op::Matmul { product, .. } => {
                typed(product, 1).times(simd, &code.weights[step.weights..], rows.out, (rows.ahead, step.share));
            }
            Op::StoreProduct(product, output) => {
                let totals = (&mut pending.totals[code.outputs[output].at..], &mut pending.touched[output][..]);
                typed(product, 2).add_outer(simd, operand(1), totals, (rows.ahead, step.share));
            }
            Op::Store(Place::Src, output) => {
                let out =
                    &mut pending.at_sources[code.outputs[output].at][(tile.span.start - pending.first) * x.width..];
                InRows { out, width: x.width, ..rows }.slice(x, x.width, 0, x.width);
            }
            Op::Store(Place::Shared, output) => {
                pending.touched[output][0] = true;
                for row in 0..x.ids.len() {
                    let totals = &mut pending.totals[code.outputs[output].at..];
                    totals.iter_mut().zip(x.row(row)).for_each(|(total, &value)| *total += value);
                }
            }
            Op::Store(place, output) => {
                let ids = tile.ids(if place == Place::Edge { By::EdgeId } else { By::Node }, step.walks);
                for (row, &id) in ids.iter().enumerate() {
                    rows.ahead.advance(1);
                    // SAFETY: a destination, and so each of its edges, belongs to one task.
                    unsafe { written[output].run(id as usize * x.width, x.width) }.copy_from_slice(x.row(row));
                }
            }
            Op::Map(_) | Op::Degree | Op::Softmax | Op::Detach => unreachable!("no pass has this op here"),
        }
    }
}

//! Builtins equal their user-written forms, in values and gradients, in every call.

use embergraph::{Id, Result, prelude::*};

use crate::{plain, support::*};

const TARGETS: [Target; 3] = [Target::Src, Target::Dst, Target::Edge];
const NODES: usize = 7;

#[derive(Debug, Clone, Copy)]
enum Call {
    UpdateAll,
    Pull,
    Push,
    SendAndRecv,
    Between,
    Prop,
    Multi,
}

const CALLS: [Call; 7] =
    [Call::UpdateAll, Call::Pull, Call::Push, Call::SendAndRecv, Call::Between, Call::Prop, Call::Multi];

/// The first operand, and the op and second operand if there is one.
type Form = (Target, Option<(Binary, Target)>);

fn forms() -> impl Iterator<Item = Form> {
    let pairs = TARGETS.into_iter().flat_map(|lhs| TARGETS.map(|rhs| (lhs, rhs))).filter(|(lhs, rhs)| lhs != rhs);
    [(Target::Src, None), (Target::Edge, None)]
        .into_iter()
        .chain(pairs.flat_map(|(lhs, rhs)| OPS.map(|op| (lhs, Some((op, rhs))))))
}

fn name(target: Target) -> &'static str {
    ["u", "v", "e"][target as usize]
}

fn builtin((lhs, rest): Form) -> Message<'static> {
    Message::from(match rest {
        Some((op, rhs)) => message::binary(op, (lhs, name(lhs)), (rhs, name(rhs)), "m"),
        None if lhs == Target::Src => message::copy_src("u", "m"),
        None => message::copy_edge("e", "m"),
    })
}

/// Any field as `[rows, a, b]`, which keeps how it broadcasts.
fn as_rank_3(field: DynTensor) -> Tensor<3> {
    match field.shape()[..] {
        [rows] => field.typed::<1, _>().map(|field: Tensor<1>| field.reshape([rows, 1, 1])),
        [rows, width] => field.typed::<2, _>().map(|field: Tensor<2>| field.reshape([rows, 1, width])),
        _ => field.typed(),
    }
    .unwrap()
}

fn user_message((lhs, rest): Form) -> Message<'static> {
    message::custom(move |edges| {
        let read = |target| edges.field(target, name(target)).map(as_rank_3);
        let first = read(lhs)?;
        Ok(Frame::of("m", if let Some((op, rhs)) = rest { plain::combine(op, first, read(rhs)?) } else { first }))
    })
}

fn user_reducer(how: Reduce) -> Reducer<'static> {
    reduce::custom(move |nodes| {
        let (mailbox, shape) = (nodes.mailbox_field("m")?, [nodes.batch_size() as i32, nodes.degree() as i32, -1]);
        let mailbox = match mailbox.shape().len() {
            4 => nodes.mailbox::<4>("m")?.reshape(shape),
            3 => nodes.mailbox::<3>("m")?,
            _ => nodes.mailbox::<2>("m")?.reshape(shape),
        };
        Ok(Frame::of("y", plain::along(how, 1, mailbox)))
    })
}

fn call<I: Id>(g: &mut Graph, call: Call, id: fn(usize) -> I, message: Message, reducer: Reducer) -> Result<()> {
    let (src, dst): (Vec<usize>, Vec<usize>) = g.find_edges([4, 0, 9])?.into_iter().unzip();
    match call {
        Call::UpdateAll => g.update_all(message, reducer),
        Call::Pull => g.pull([NODES - 1, dst[0], 1].map(id), message, reducer),
        Call::Push => g.push([src[0], src[1]].map(id), message, reducer),
        Call::SendAndRecv => g.send_and_recv([11, 2, 7, 3, 0].map(id), message, reducer),
        Call::Between => g.send_and_recv_between(src.into_iter().map(id), dst.into_iter().map(id), message, reducer),
        Call::Prop => g.prop_nodes([[NODES - 1, 0].map(id), [dst[0], 2].map(id)], message, reducer),
        Call::Multi => g.multi_update_all([((), message, reducer)], Cross::Sum),
    }
}

/// `variant` picks the shapes, the id type, and whether the graph has zero-degree nodes or was changed.
fn graph_with_fields(variant: usize, device: &Device) -> (Graph, [Tensor<3>; 3]) {
    let mut random = Random::new(variant as u64);
    let mut g = random.graph(NODES, 14, 0);
    if variant / 9 % 2 == 1 {
        g = g.add_self_loops().unwrap();
    }
    if variant / 18 % 2 == 1 {
        g.ndata_mut().set("u", Tensor::<1>::ones([NODES], device)).unwrap();
        g.update_all(message::copy_u("u", "m"), user_reducer(Reduce::Sum)).unwrap();
        g.ndata_mut().pop("y").unwrap();
        g.remove_edges([1, 5]).unwrap();
        g.add_edges([3, 4, 0], [0, 0, 2]).unwrap();
    }
    let node_row = [&[][..], &[4], &[5, 5]][variant % 3];
    let edge_row = [&[][..], &[1], node_row][variant / 3 % 3];
    let leaves = [(Target::Src, node_row), (Target::Dst, node_row), (Target::Edge, edge_row)].map(|(target, row)| {
        let rows = if target == Target::Edge { g.num_edges() } else { NODES };
        let full =
            leaf(&random.tensor([rows, if row.len() == 2 { 5 } else { 1 }, row.last().copied().unwrap_or(1)]), device);
        let field: DynTensor = match row.len() {
            0 => full.clone().flatten::<1>(0, 2).into(),
            1 => full.clone().flatten::<2>(1, 2).into(),
            _ => full.clone().into(),
        };
        if target == Target::Edge { g.edata_mut() } else { g.ndata_mut() }.set(name(target), field).unwrap();
        full
    });
    (g, leaves)
}

fn outcome(variant: usize, device: &Device, run: impl FnOnce(&mut Graph) -> Result<DynTensor>) -> Vec<Vec<f64>> {
    let (mut g, leaves) = graph_with_fields(variant, device);
    with_gradients(as_rank_3(run(&mut g).unwrap()).flatten::<1>(0, 2), &leaves)
}

#[test]
fn builtins_equal_user_functions_in_every_reducing_call() {
    let pairs = Vec::from_iter(forms().flat_map(|form| REDUCERS.map(|how| (form, how))));
    for device in devices() {
        // Each new shape compiles kernels on a GPU, so there each pair gets one variant of one call.
        let rounds = if is_gpu(&device) { 1 } else { 2 * CALLS.len() };
        for (number, round) in (0..pairs.len()).flat_map(|number| (0..rounds).map(move |round| (number, round))) {
            let ((form, how), which, variant) = (pairs[number], CALLS[(number + round) % 7], number * 5 + round);
            let run = |device: &Device, message: Message, reducer: Reducer| {
                outcome(variant, device, |g| {
                    match variant % 2 {
                        0 => call(g, which, |id| id as i32, message, reducer),
                        _ => call(g, which, |id| id as i64, message, reducer),
                    }?;
                    g.ndata().field("y")
                })
            };
            let (expected, fused) =
                (run(&cpu(), user_message(form), user_reducer(how)), || reduce::by(how, "m", "y").into());
            for (message, reducer) in
                [(builtin(form), fused()), (builtin(form), user_reducer(how)), (user_message(form), fused())]
            {
                let context = format!("{message:?} {reducer:?} {how:?} in {which:?}, variant {variant}, {device:?}");
                assert_close(&run(&device, message, reducer), &expected, context);
            }
        }
    }
}

#[test]
fn builtins_equal_user_functions_in_apply_edges() {
    for (device, (number, form)) in
        devices().flat_map(|device| forms().enumerate().map(move |form| (device.clone(), form)))
    {
        for variant in (number..).take(if is_gpu(&device) { 1 } else { 18 }) {
            let run = |device: &Device, function: Message| {
                outcome(variant, device, |g| {
                    if variant % 2 == 0 { g.apply_edges(function) } else { g.apply_edges_at([8, 1, 4], function) }?;
                    g.edata().field("m")
                })
            };
            assert_close(&run(&device, builtin(form)), &run(&cpu(), user_message(form)), (form, variant, &device));
        }
    }
}

//! Runs a program on tiles of edges that stay in the cache, one op after the other.
//!
//! A tile has all edges of a few destinations, so a softmax or a variance needs no second gather, and a backward pass
//! needs one walk too. A hub that no tile holds is swept in chunks. `schedule` joins ops into
//! chains, `layout` and `code` find the steps their memory, `worker` cuts tasks into tiles, `step` runs one step on a
//! tile, and `sums` adds up what several tasks contribute to.

mod ahead;
mod chain;
mod code;
mod folds;
mod layout;
mod links;
mod operand;
mod products;
mod rows;
mod schedule;
mod step;
mod sums;
mod tile;
mod worker;

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use self::{
    ahead::{Request, Table},
    code::Code,
    operand::{Base, By},
    sums::Sums,
    worker::Worker,
};
use super::{
    matrix::Matrix,
    simd::Real,
    tasks::{of_edges, zeros},
};
use crate::{
    Endpoint, Topology,
    memory::Scattered,
    program::{Op, Pass, Place},
    threads::share_out,
};

fn requested<'a, T: Real>(code: &Code<'a, T>, outputs: &[Vec<T>]) -> Vec<Table<'a>> {
    let table = |request: &Request| {
        let start = match request.rows.base {
            Base::Input(input) => code.inputs[input].data.as_ptr(),
            Base::Output(output) => outputs[output].as_ptr(),
            Base::Scratch | Base::Pending(_) => unreachable!("these are written in order"),
        };
        Table::new(
            start,
            if request.rows.by == By::EdgeId { code.rows.edge_ids() } else { code.rows.neighbors() },
            request,
        )
    };
    code.requests.iter().map(table).collect()
}

pub(super) fn run<T: Real>(topology: &Topology, pass: &Pass, inputs: &[Matrix<T>]) -> Vec<Vec<T>> {
    let code = Code::new(topology, pass, inputs);
    let tasks = of_edges(topology.adjacency(Endpoint::Dst), code.task_edges);
    let mut outputs = Vec::from_iter(code.outputs.iter().map(|output| zeros::<T>(output.rows * output.width)));
    let tables = requested(&code, &outputs);
    let (mut written, mut at_sources) = (Vec::new(), Vec::new());
    for (buffer, output) in outputs.iter_mut().zip(&code.outputs) {
        match output.store {
            Op::Store(Place::Src, _) => {
                at_sources.push((&mut buffer[..], output.width));
                written.push(Scattered::new(&mut []));
            }
            _ => written.push(Scattered::new(buffer)),
        }
    }

    let (threads, next) = (rayon::current_num_threads().min(tasks.len()), AtomicUsize::new(0));
    let sums = Sums::new(topology, at_sources, code.shared_elements, threads);
    share_out(vec![(); threads], &|()| {
        let (mut worker, _guard) = (None, sums.guard());
        while let number = next.fetch_add(1, Relaxed)
            && let Some(rows) = tasks.get(number)
        {
            worker.get_or_insert_with(|| Worker::new(&code, &written, &sums, &tables)).run(number, rows.clone());
        }
    });
    let totals = sums.finish();
    for (buffer, output) in outputs.iter_mut().zip(&code.outputs) {
        output.copy_total(&totals, buffer);
    }
    outputs
}

//! Frees the steps of forward passes that no backward pass follows.
//!
//! Burn frees what no tensor leads to only after a backward pass in the same graph, and a model's parameters keep
//! their graph alive. So a new leaf is joined to that graph from time to time, and a pass is run from it alone.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use burn::tensor::{Device, Tensor};

use crate::DynTensor;

/// What may pile up, beyond twice what the last sweep left. A step counts for at least `LEAST_BYTES`.
const SLACK_BYTES: usize = 1 << 25;
const LEAST_BYTES: usize = SLACK_BYTES / 256;

static HELD: AtomicUsize = AtomicUsize::new(0);
static LEFT: AtomicUsize = AtomicUsize::new(0);

/// Counts a step's result for as long as Burn keeps the step.
pub(crate) struct Held(usize);

impl Held {
    pub fn of(result: &DynTensor) -> Self {
        let bytes = LEAST_BYTES.max(result.shape().iter().product::<usize>() * result.dtype().size());
        HELD.fetch_add(bytes, Relaxed);
        Self(bytes)
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        LEFT.fetch_min(HELD.fetch_sub(self.0, Relaxed) - self.0, Relaxed);
    }
}

/// `join` puts a leaf into the graph to sweep.
pub(crate) fn sweep_if_due(join: impl FnOnce(DynTensor)) {
    let held = HELD.load(Relaxed);
    if held <= SLACK_BYTES + 2 * LEFT.load(Relaxed) {
        return;
    }
    LEFT.store(held, Relaxed);
    let leaf = Tensor::<1>::zeros([1], &Device::flex().autodiff()).require_grad();
    join(leaf.clone().into());
    // Burn walks the graph by recursion. Without a thread, the sweep waits for its next turn.
    let thread = std::thread::Builder::new().stack_size((held / LEAST_BYTES).clamp(256, 1 << 15) << 13);
    _ = thread.spawn(move || drop(leaf.backward())).map(|thread| thread.join());
}

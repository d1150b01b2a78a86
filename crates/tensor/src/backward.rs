//! Two things that Burn's backward pass lacks: errors, and freeing a forward pass that none follows.

use std::{
    cell::Cell,
    panic::{AssertUnwindSafe, catch_unwind, resume_unwind},
    sync::atomic::{AtomicUsize, Ordering},
};

use burn::tensor::{Device, Tensor};
use embergraph_error::{Error, Result};

/// The bytes of results after which abandoned steps are freed. A step counts for at least a 256th of it.
const SWEEP_BYTES: usize = 1 << 25;

static RECORDED: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    static IS_CAUGHT: Cell<bool> = const { Cell::new(false) };
}

/// Burn frees the steps that no tensor leads to only at the end of a backward pass, whichever that is.
pub(crate) fn sweep_after(bytes: usize) {
    if RECORDED.fetch_add(bytes.max(SWEEP_BYTES / 256), Ordering::Relaxed) >= SWEEP_BYTES {
        RECORDED.store(0, Ordering::Relaxed);
        Tensor::<1>::zeros([1], &Device::flex().autodiff()).require_grad().backward();
    }
}

/// Leaves a backward pass, which has no way to return an error.
pub(crate) fn fail(error: Error) -> ! {
    if IS_CAUGHT.get() { resume_unwind(Box::new(error)) } else { panic!("in the backward pass: {error}") }
}

/// Runs a `backward` pass, and returns the error of a kernel in it.
pub fn fallible<T>(backward: impl FnOnce() -> T) -> Result<T> {
    RECORDED.store(0, Ordering::Relaxed);
    let was_caught = IS_CAUGHT.replace(true);
    let outcome = catch_unwind(AssertUnwindSafe(backward));
    IS_CAUGHT.set(was_caught);
    outcome.map_err(|payload| *payload.downcast::<Error>().unwrap_or_else(|other| resume_unwind(other)))
}

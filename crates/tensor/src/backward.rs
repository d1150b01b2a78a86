//! Errors from a backward pass, which in Burn cannot return one.

use std::{
    cell::Cell,
    panic::{AssertUnwindSafe, catch_unwind, resume_unwind},
};

use embergraph_error::{Error, Result};

thread_local! {
    static IS_CAUGHT: Cell<bool> = const { Cell::new(false) };
}

/// Leaves a backward pass, which has no way to return an error.
pub(crate) fn fail(error: Error) -> ! {
    if IS_CAUGHT.get() { resume_unwind(Box::new(error)) } else { panic!("in the backward pass: {error}") }
}

/// Runs a `backward` pass, and returns the error of a kernel in it.
pub fn fallible<T>(backward: impl FnOnce() -> T) -> Result<T> {
    let was_caught = IS_CAUGHT.replace(true);
    let outcome = catch_unwind(AssertUnwindSafe(backward));
    IS_CAUGHT.set(was_caught);
    outcome.map_err(|payload| *payload.downcast::<Error>().unwrap_or_else(|other| resume_unwind(other)))
}

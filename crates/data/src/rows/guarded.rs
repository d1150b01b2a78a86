//! Libraries that panic on some damaged files.

use std::{cell::Cell, panic, sync::Once};

thread_local! {
    static IS_GUARDED: Cell<bool> = const { Cell::new(false) };
}

#[cfg(any(feature = "parquet", feature = "xlsx"))]
pub(super) const DAMAGED: &str = "the file is damaged";

/// Turns a panic in `read` into the error `otherwise`, and prints nothing of it. Other panics are reported as before.
pub(crate) fn guarded<T>(otherwise: &str, read: impl FnOnce() -> Result<T, String>) -> Result<T, String> {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !IS_GUARDED.get() {
                report(panic);
            }
        }));
    });
    let before = IS_GUARDED.replace(true);
    let outcome = panic::catch_unwind(panic::AssertUnwindSafe(read));
    IS_GUARDED.set(before);
    outcome.unwrap_or_else(|_| Err(otherwise.into()))
}

//! Whether the products that this thread starts may round their factors.

use std::cell::Cell;

thread_local! {
    static ALLOWS_TF32: Cell<bool> = const { Cell::new(false) };
}

pub(crate) fn tf32_is_allowed() -> bool {
    ALLOWS_TF32.get()
}

/// Runs `forward`, in which products of f32 and their gradients may use a GPU's tensor cores. Those round each factor to
/// TF32, which has three digits. Other devices keep full precision.
pub fn with_tf32<T>(forward: impl FnOnce() -> T) -> T {
    struct Restore(bool);

    impl Drop for Restore {
        fn drop(&mut self) {
            ALLOWS_TF32.set(self.0);
        }
    }

    let _restore = Restore(ALLOWS_TF32.replace(true));
    forward()
}

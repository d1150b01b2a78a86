//! Shares a kernel's work out among rayon's threads.
#![allow(unsafe_code, reason = "the kernels' threads borrow from their caller")]

use std::{
    any::Any,
    panic::{AssertUnwindSafe, catch_unwind, resume_unwind},
    sync::{Arc, Mutex, PoisonError, RwLock},
    time::{Duration, Instant},
};

/// About the time of one task. To wait that long awake costs less than to be woken.
const SPIN: Duration = Duration::from_micros(200);

/// Work that helpers may join for as long as it is there.
struct Offer {
    work: RwLock<Option<&'static (dyn Fn() + Sync)>>,
    panic: Mutex<Option<Box<dyn Any + Send>>>,
}

impl Offer {
    fn join(&self) {
        // The lock is refused only once the caller has run out of work.
        if let Ok(work) = self.work.try_read()
            && let Some(Err(payload)) = work.map(|work| catch_unwind(AssertUnwindSafe(work)))
        {
            *self.panic.lock().unwrap_or_else(PoisonError::into_inner) = Some(payload);
        }
    }

    /// Returns when those who joined have finished.
    fn withdraw(&self) {
        let start = Instant::now();
        while self.work.try_write().is_err() && start.elapsed() < SPIN {
            std::hint::spin_loop();
        }
        *self.work.write().unwrap_or_else(PoisonError::into_inner) = None;
    }
}

/// Runs `work` here, and on those of `helpers` threads that wake before it is done. Rayon's `scope` would wait for the
/// others too, which takes longer than a small kernel.
fn with_helpers(helpers: usize, work: &(dyn Fn() + Sync)) {
    if helpers == 0 {
        return work();
    }
    // SAFETY: it is used only under the lock, and `withdraw` takes it out before this call returns or unwinds.
    let lent = unsafe { std::mem::transmute::<&(dyn Fn() + Sync), &'static (dyn Fn() + Sync)>(work) };
    let offer = Arc::new(Offer { work: RwLock::new(Some(lent)), panic: Mutex::default() });
    let own = catch_unwind(AssertUnwindSafe(|| {
        std::iter::repeat_n(offer.clone(), helpers).for_each(|offer| rayon::spawn(move || offer.join()));
        work()
    }));
    offer.withdraw();
    if let Some(payload) = own.err().or_else(|| offer.panic.lock().unwrap_or_else(PoisonError::into_inner).take()) {
        resume_unwind(payload);
    }
}

/// Each thread calls `work` once, with the `parts` that fall to it. They are handed out in order.
pub(crate) fn take_turns<P: Send>(parts: Vec<P>, work: &(dyn Fn(&mut dyn Iterator<Item = P>) + Sync)) {
    let helpers = parts.len().min(rayon::current_num_threads()).saturating_sub(1);
    let parts = Mutex::new(parts.into_iter());
    with_helpers(helpers, &|| {
        work(&mut std::iter::from_fn(|| parts.lock().unwrap_or_else(PoisonError::into_inner).next()))
    });
}

/// Calls `work` with each of `parts`.
pub(crate) fn share_out<P: Send>(parts: Vec<P>, work: &(dyn Fn(P) + Sync)) {
    take_turns(parts, &|own| own.for_each(work));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_part_is_done_once_and_a_panic_reaches_the_caller() {
        rayon::ThreadPoolBuilder::new().num_threads(4).build().unwrap().install(|| {
            for count in (0..40).cycle().take(400) {
                let mut done = vec![0; count];
                share_out(done.iter_mut().collect(), &|own| share_out(vec![own], &|own| *own += 1));
                assert_eq!(done, vec![1; count]);
            }
            let fail = |part: usize| if part == 7 { resume_unwind(Box::new(part)) } else { std::thread::sleep(SPIN) };
            let payload = catch_unwind(|| share_out((0..16).collect(), &fail)).unwrap_err();
            assert_eq!(payload.downcast_ref(), Some(&7usize));
        });
    }
}

//! Makes batches ahead of the training step.

use std::{
    collections::VecDeque,
    fmt,
    ops::Range,
    panic::{AssertUnwindSafe, catch_unwind, resume_unwind},
    sync::{
        Arc,
        mpsc::{Receiver, sync_channel},
    },
    thread,
};

use embergraph_error::{Error, Result};
use rayon::{ThreadPool, ThreadPoolBuilder};

type Make<T> = Arc<dyn Fn(usize) -> Result<T> + Send + Sync>;

/// The batches of one epoch, in order. Threads of its own make the next few while you work on one.
pub struct Batches<T> {
    make: Make<T>,
    /// What the thread that asks for a batch does to it.
    finish: Box<dyn Fn(T) -> Result<T> + Send + Sync>,
    unstarted: Range<usize>,
    started: VecDeque<Receiver<thread::Result<Result<T>>>>,
    /// Not rayon's global pool, all of whose threads might be the ones that wait for a batch.
    pool: Option<ThreadPool>,
}

impl<T: Send + 'static> Batches<T> {
    /// With `ahead` at 0, each is made when it is asked for.
    pub(crate) fn new(
        count: usize,
        ahead: usize,
        make: impl Fn(usize) -> Result<T> + Send + Sync + 'static,
        finish: impl Fn(T) -> Result<T> + Send + Sync + 'static,
    ) -> Result<Self> {
        let threads = ThreadPoolBuilder::new().num_threads(rayon::current_num_threads());
        let pool = (ahead > 0)
            .then(|| threads.build())
            .transpose()
            .map_err(Error::system("starting the threads that prefetch"))?;
        let (make, finish) = (Arc::new(make), Box::new(finish));
        let mut batches = Self { make, finish, unstarted: 0..count, started: VecDeque::new(), pool };
        (0..ahead.min(count)).for_each(|_| batches.start_one());
        Ok(batches)
    }

    fn start_one(&mut self) {
        if let Some(pool) = &self.pool
            && let Some(index) = self.unstarted.next()
        {
            let ((sender, receiver), make) = (sync_channel(1), self.make.clone());
            pool.spawn_fifo(move || drop(sender.send(catch_unwind(AssertUnwindSafe(|| make(index))))));
            self.started.push_back(receiver);
        }
    }
}

impl<T: Send + 'static> Iterator for Batches<T> {
    type Item = Result<T>;

    fn next(&mut self) -> Option<Result<T>> {
        let made = match self.started.pop_front() {
            Some(next) => next.recv().expect("each task sends").unwrap_or_else(|panic| resume_unwind(panic)),
            None => (self.make)(self.unstarted.next()?),
        };
        self.start_one();
        Some(made.and_then(&self.finish))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let left = self.unstarted.len() + self.started.len();
        (left, Some(left))
    }
}

impl<T: Send + 'static> ExactSizeIterator for Batches<T> {}

impl<T> fmt::Debug for Batches<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Batches({} left)", self.unstarted.len() + self.started.len())
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

    use super::*;

    #[test]
    fn batches_come_in_order_and_no_more_than_the_queue_are_made_ahead() {
        for ahead in [0, 1, 3, 50] {
            let made = Arc::new(AtomicUsize::new(0));
            let counter = made.clone();
            let make = move |index| {
                counter.fetch_add(1, SeqCst);
                Ok(index)
            };
            let batches = Batches::new(20, ahead, make, Ok).unwrap();
            assert_eq!(batches.len(), 20);
            for (index, batch) in batches.enumerate() {
                assert_eq!(batch.unwrap(), index);
                assert!(made.load(SeqCst) <= index + 1 + ahead);
            }
            assert_eq!(made.load(SeqCst), 20);
        }
    }
}

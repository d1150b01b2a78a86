//! The processes of one MPI job.

use std::{
    cell::{Cell, OnceCell},
    fmt,
};

use bytemuck::Pod;
use embergraph_error::{Error, Result};
use mpi::{
    Count, Threading,
    collective::SystemOperation,
    datatype::{Partition, PartitionMut},
    environment::Universe,
    topology::SimpleCommunicator,
    traits::{Communicator, CommunicatorCollectives, Root},
};

/// The most bytes of an error that are sent.
const MESSAGE_LIMIT: usize = 4096;

/// The processes that `mpirun` started. It needs the feature `mpi`.
///
/// Each exchange starts with the ranks telling each other how much they send, or that they have failed.
/// So an error on one rank, once it is passed to [`Self::settle`], is returned on all, and none waits for ever.
///
/// # Errors
/// [`System`](embergraph_error::Error::System) if MPI cannot be started, and
/// [`Ranks`](embergraph_error::Error::Ranks) with the message of the first rank that failed.
pub struct Ranks {
    world: SimpleCommunicator,
    universe: Option<Universe>,
    local_rank: usize,
    /// What all ranks have agreed went wrong. Nothing is exchanged after that.
    failure: OnceCell<String>,
    is_settled: Cell<bool>,
    bytes_sent: Cell<u64>,
}

fn starts(counts: &[Count]) -> Vec<Count> {
    counts.iter().scan(0, |end, &count| Some(std::mem::replace(end, *end + count))).collect()
}

/// An empty slice of bytes may have the address 1, which Open MPI takes for `MPI_IN_PLACE`.
fn bytes_of<T: Pod>(values: &[T]) -> &[u8] {
    static SOMEWHERE: [u8; 1] = [0];
    if values.is_empty() { &SOMEWHERE[..0] } else { bytemuck::cast_slice(values) }
}

/// A buffer to receive into. It is allocated even if it is empty, for the reason at [`bytes_of`].
fn room_for<T: Pod>(counts: &[Count]) -> Vec<T> {
    let mut room = vec![T::zeroed(); counts.iter().sum::<Count>() as usize / size_of::<T>() + 1];
    room.pop();
    room
}

impl Ranks {
    /// Starts MPI, which a process can do once. Without `mpirun` there is one rank.
    pub fn start() -> Result<Self> {
        let started = mpi::initialize_with_threading(Threading::Funneled);
        let (universe, granted) = started.ok_or("it was started already").map_err(Error::system("starting MPI"))?;
        // The standard lets a library grant less than is asked for, and the kernels run on threads.
        if granted < Threading::Funneled {
            return Err(Error::system("starting MPI")("it is built without MPI_THREAD_FUNNELED"));
        }
        let (failure, is_settled, bytes_sent) = Default::default();
        let local_rank = universe.world().split_shared(0).rank() as usize;
        Ok(Self { world: universe.world(), local_rank, universe: Some(universe), failure, is_settled, bytes_sent })
    }

    /// This process's number, from 0.
    pub fn rank(&self) -> usize {
        self.world.rank() as usize
    }

    /// Its number among those on its machine, by which it takes a GPU.
    pub fn local_rank(&self) -> usize {
        self.local_rank
    }

    /// The number of processes.
    pub fn count(&self) -> usize {
        self.world.size() as usize
    }

    /// Every rank calls this with how its own work went. If any failed, each gets the first one's error.
    ///
    /// Call it last, too: MPI is finalised only after it, and `mpirun` ends a job of which a rank leaves without that.
    pub fn settle<T>(&self, outcome: std::result::Result<T, impl fmt::Display>) -> Result<T> {
        let message = outcome.as_ref().err().map(ToString::to_string);
        self.announce(&vec![0; self.count()], message.as_deref())?;
        self.is_settled.set(true);
        outcome.map_err(|cause| Error::ranks(cause.to_string()))
    }

    /// For fuzzing, where one process meets many failures and can start MPI only once.
    #[cfg(fuzzing)]
    pub fn forget_failure(&mut self) {
        self.failure.take();
    }

    pub(super) fn bytes_sent(&self) -> u64 {
        self.bytes_sent.get()
    }

    /// Tells how many bytes go to each rank, and returns how many come from each.
    fn announce(&self, bytes: &[usize], failure: Option<&str>) -> Result<Vec<Count>> {
        if let Some(agreed) = self.failure.get() {
            return Err(Error::ranks(agreed.clone()));
        }
        self.is_settled.set(false);
        let own = Vec::from_iter(bytes.iter().map(|&bytes| bytes as u64).chain([u64::from(failure.is_some())]));
        let (mut all, count) = (vec![0u64; own.len() * self.count()], self.count());
        self.world.all_gather_into(&own[..], &mut all[..]);
        let rows = || all.chunks(own.len());
        let sent = rows().map(|row| row[..count].iter().sum::<u64>());
        let largest = sent.chain((0..count).map(|to| rows().map(|row| row[to]).sum())).max().unwrap_or(0);
        let agreed = match rows().position(|row| row[count] != 0) {
            Some(first) => self.message_of(first, failure.unwrap_or_default(), rows().all(|row| row[count] != 0)),
            None if largest <= Count::MAX as u64 => return Ok(rows().map(|row| row[self.rank()] as Count).collect()),
            None => {
                format!("a rank has {largest} bytes to exchange at once, but MPI takes under 2^31; try a smaller batch")
            }
        };
        Err(Error::ranks(self.failure.get_or_init(|| agreed).clone()))
    }

    /// The message of the rank `first`, which is named unless `all_failed`.
    fn message_of(&self, first: usize, own: &str, all_failed: bool) -> String {
        let mut text = own.as_bytes().to_vec();
        text.resize(MESSAGE_LIMIT, 0);
        self.world.process_at_rank(first as Count).broadcast_into(&mut text[..]);
        let text = String::from_utf8_lossy(&text);
        let text = text.trim_end_matches('\0');
        if all_failed { text.into() } else { format!("rank {first}: {text}") }
    }

    /// All-to-all: rank after rank gets the next `counts[rank]` of `values`. Returns the same of what came.
    pub(super) fn exchange<T: Pod>(&self, values: &[T], counts: &[usize]) -> Result<(Vec<T>, Vec<usize>)> {
        let bytes = Vec::from_iter(counts.iter().map(|count| count * size_of::<T>()));
        let (coming, going) = (self.announce(&bytes, None)?, Vec::from_iter(bytes.iter().map(|&bytes| bytes as Count)));
        self.bytes_sent.update(|sent| sent + (size_of_val(values) - bytes[self.rank()]) as u64);
        let counts = Vec::from_iter(coming.iter().map(|&bytes| bytes as usize / size_of::<T>()));
        let mut received = room_for::<T>(&coming);
        self.world.all_to_all_varcount_into(
            &Partition::new(bytes_of(values), &going[..], starts(&going)),
            &mut PartitionMut::new(bytemuck::cast_slice_mut::<T, u8>(&mut received), &coming[..], starts(&coming)),
        );
        Ok((received, counts))
    }

    /// The values of all ranks, one rank after another.
    pub(super) fn joined<T: Pod>(&self, own: &[T]) -> Result<Vec<T>> {
        let coming = self.announce(&vec![size_of_val(own); self.count()], None)?;
        let mut all = room_for::<T>(&coming);
        let mut places = PartitionMut::new(bytemuck::cast_slice_mut::<T, u8>(&mut all), &coming[..], starts(&coming));
        self.world.all_gather_varcount_into(bytes_of(own), &mut places);
        Ok(all)
    }

    /// All-reduce. Each rank gives equally many values.
    pub(super) fn sum(&self, own: &[f32]) -> Result<Vec<f32>> {
        self.announce(&vec![0; self.count()], None)?;
        // What a ring sends. MPI chooses the algorithm.
        self.bytes_sent.update(|sent| sent + (2 * size_of_val(own) * (self.count() - 1) / self.count()) as u64);
        let mut sums = vec![0.0; own.len()];
        self.world.all_reduce_into(own, &mut sums[..], SystemOperation::sum());
        Ok(sums)
    }
}

impl Drop for Ranks {
    fn drop(&mut self) {
        // Finalising waits for the other ranks, which may be waiting for this one in an exchange.
        if std::thread::panicking() || !(self.is_settled.get() || self.failure.get().is_some()) {
            std::mem::forget(self.universe.take());
        }
    }
}

impl fmt::Debug for Ranks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Ranks({} of {})", self.rank(), self.count())
    }
}

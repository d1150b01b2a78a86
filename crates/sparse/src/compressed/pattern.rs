//! Where a compressed tensor's entries are. The batches lie along the diagonal of one large matrix.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use embergraph_kernels::{BlockTerms, Error, Result, Topology, cached, checked_count};
use rayon::slice::ParallelSliceMut;

use super::form::{Cell, Form};

#[derive(Clone)]
pub(super) struct Pattern {
    pub form: Form,
    /// Shared with the transpose, and with other dense axes.
    index: Arc<Index>,
}

struct Index {
    /// An edge from each entry's plain index to its line, in sorted order; then the same reversed.
    topologies: [Topology; 2],
    terms: OnceLock<Result<BlockTerms>>,
    /// For a layout by columns, then for one by rows.
    block_columns: [OnceLock<Result<Topology>>; 2],
    last_repeated: Mutex<Option<(usize, Arc<Index>)>>,
}

/// The list of [`Pattern::terms`] that names the entries.
pub(super) const ENTRIES: usize = 0;

/// Refuses batches with different numbers of entries. `owners` has each entry's line, in order.
fn check_even(form: &Form, owners: &[u32]) -> Result<()> {
    let (Some(&first), [lines, _]) = (owners.first(), form.lines()) else { return Ok(()) };
    let start = |batch: usize| owners.partition_point(|&line| (line as usize) < batch * lines);
    let (count, expected) = (|batch: usize| start(batch + 1) - start(batch), start(1));
    match (first as usize / lines..form.batches()).find(|&batch| count(batch) != expected) {
        Some(batch) => Err(Error::uneven_batches(batch, count(batch), expected)),
        None => Ok(()),
    }
}

impl Pattern {
    /// `lines` is as [`Self::lines`] gives it.
    pub fn new(form: Form, lines: Topology) -> Result<Self> {
        check_even(&form, lines.dst())?;
        let index = Index {
            topologies: [lines.clone(), lines.reversed()],
            terms: OnceLock::new(),
            block_columns: Default::default(),
            last_repeated: Mutex::default(),
        };
        Ok(Self { form, index: Arc::new(index) })
    }

    /// From [`Form::key`]s in ascending order.
    pub fn of_keys(form: Form, keys: &[u64]) -> Result<Self> {
        let (lines, plains) = keys.iter().map(|&key| ((key >> 32) as u32, key as u32)).unzip();
        let counts = form.lines().map(|count| count * form.batches());
        Self::new(form, Topology::of_entries(counts, lines, plains)?)
    }

    /// The fewest entries that hold all `cells`, and their keys.
    pub fn covering(form: Form, cells: impl Iterator<Item = Cell>) -> Result<(Self, Vec<u64>)> {
        let mut last = None;
        let mut keys = Vec::from_iter(cells.map(|cell| form.key(cell)).filter(|&key| last.replace(key) != Some(key)));
        keys.par_sort_unstable();
        keys.dedup();
        Ok((Self::of_keys(form, &keys)?, keys))
    }

    /// [`Self::covering`], and the entry that holds each cell.
    pub fn of_entries_at(form: Form, cells: impl Iterator<Item = Cell> + Clone) -> Result<(Self, Vec<u32>)> {
        let (pattern, keys) = Self::covering(form, cells.clone())?;
        let entries =
            cells.map(|cell| pattern.form.key(cell)).map(|key| keys.partition_point(|&other| other < key) as u32);
        let entries = entries.collect();
        Ok((pattern, entries))
    }

    /// The same entries, for a form with the same batches, lines and blocks.
    pub fn with_form(&self, form: Form) -> Self {
        Self { form, index: self.index.clone() }
    }

    pub fn transposed(&self) -> Self {
        self.with_form(self.form.transposed())
    }

    /// The entries as edges into their lines, in sorted order without repeats.
    pub fn lines(&self) -> &Topology {
        &self.index.topologies[0]
    }

    /// The entries as edges from their columns to their rows.
    pub fn matrix(&self) -> &Topology {
        &self.index.topologies[usize::from(!self.form.layout.by_rows())]
    }

    /// The entries of all batches.
    pub fn entries(&self) -> usize {
        self.lines().num_edges()
    }

    /// The entries of one batch.
    pub fn nnz(&self) -> usize {
        self.entries() / self.form.batches().max(1)
    }

    /// The top left cell of each entry.
    pub fn corners(&self) -> impl Iterator<Item = Cell> + Clone + '_ {
        let ([rows, columns], [height, width]) = (self.form.grid(), self.form.layout.block_size());
        self.matrix().edges().map(move |(column, row)| [row / rows, row % rows * height, column % columns * width])
    }

    /// The first cell of each run of `length` stored columns, in the order of the values.
    pub fn runs(&self, length: usize) -> impl Iterator<Item = Cell> + Clone + '_ {
        let [height, width] = self.form.layout.block_size();
        self.corners().flat_map(move |[batch, top, left]| {
            (top..top + height)
                .flat_map(move |row| (left..left + width).step_by(length).map(move |at| [batch, row, at]))
        })
    }

    /// The number of runs of `length`, if they can be indexed.
    pub fn count_runs(&self, length: usize) -> Result<usize> {
        let [height, width] = self.form.layout.block_size();
        checked_count("stored cells", self.entries() * height * (width / length))
    }

    /// A term for each entry, and the lists of the terms that name its row and its column.
    pub fn terms(&self) -> Result<(BlockTerms, [usize; 2])> {
        let terms = cached(&self.index.terms, || {
            let lines = self.lines();
            let lists = [Vec::from_iter(0..self.entries() as u32), lines.dst().to_vec(), lines.src().to_vec()];
            BlockTerms::new(lists, [self.entries(), lines.num_dst(), lines.num_src()])
        });
        Ok((terms.clone()?, self.form.layout.oriented([1, 2])))
    }

    /// An edge from each column of each entry to the entry's row of blocks.
    pub fn block_columns(&self) -> Result<Topology> {
        let (matrix, [_, width]) = (self.matrix(), self.form.layout.block_size());
        if width == 1 {
            return Ok(matrix.clone());
        }
        let grouped = || {
            checked_count("columns of blocks", self.entries() * width)?;
            let rows = matrix.dst().iter().flat_map(|&row| std::iter::repeat_n(row, width));
            Topology::of_groups(rows.collect(), matrix.num_dst())
        };
        cached(&self.index.block_columns[usize::from(self.form.layout.by_rows())], grouped).clone()
    }

    /// The entries of the `chosen` batches, as those of `form`.
    pub fn of_batches(&self, form: Form, chosen: impl Iterator<Item = usize>) -> Result<Self> {
        checked_count("entries", form.batches() * self.nnz())?;
        let (own, [lines, plains], nnz) = (self.lines(), form.lines(), self.nnz());
        let place = |entry: usize| [own.dst()[entry] as usize % lines, own.src()[entry] as usize % plains];
        let batches = chosen.take(form.batches() * nnz.min(1)).enumerate();
        let entries = batches.flat_map(|(batch, from)| (from * nnz..(from + 1) * nnz).map(move |entry| (batch, entry)));
        let keys = Vec::from_iter(entries.map(|(batch, entry)| form.key_of_entry(batch, place(entry))));
        Self::of_keys(form, &keys)
    }

    /// This pattern if it has the axes `batch`, and else its one matrix for each of them.
    pub fn for_batch(&self, batch: &[usize]) -> Result<Self> {
        if self.form.batch == batch {
            return Ok(self.clone());
        }
        let form = Form::new(self.form.layout, &[batch, &self.form.shape()].concat(), self.form.dense.len())?;
        let last = || self.index.last_repeated.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, index)) = last().clone().filter(|(batches, _)| *batches == form.batches()) {
            return Ok(Self { form, index });
        }
        let repeated = self.of_batches(form, std::iter::repeat(0))?;
        *last() = Some((repeated.form.batches(), repeated.index.clone()));
        Ok(repeated)
    }
}

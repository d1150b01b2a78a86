//! Where a compressed tensor's entries are. The batches lie along the diagonal of one large matrix.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use embergraph_error::{Error, Result};
use embergraph_kernels::{BlockTerms, Topology, cached, checked_count};

use super::form::{Cell, Form};
use crate::entries::Pattern;

#[derive(Clone)]
pub(super) struct Grid {
    pub form: Form,
    /// Shared with the transpose, and with other dense axes.
    index: Arc<Index>,
}

struct Index {
    /// With a row for each line, in row-major order without repeats; then its transpose.
    patterns: [Pattern; 2],
    terms: OnceLock<Result<BlockTerms>>,
    /// For a layout by columns, then for one by rows.
    block_columns: [OnceLock<Result<Topology>>; 2],
    last_repeated: Mutex<Option<(usize, Arc<Index>)>>,
}

/// The list of [`Grid::terms`] that names the entries.
pub(super) const ENTRIES: usize = 0;

/// Refuses batches with different numbers of entries. `owners` has each entry's line, in order.
fn check_even(form: &Form, owners: &[u32]) -> Result<()> {
    let (Some(&first), [lines, _]) = (owners.first(), form.lines()) else { return Ok(()) };
    let start = |batch: usize| owners.partition_point(|&line| (line as usize) < batch * lines);
    let (count, expected) = (|batch: usize| start(batch + 1) - start(batch), start(1));
    match (first as usize / lines..form.batches()).find(|&batch| count(batch) != expected) {
        Some(batch) => Err(Error::UnevenBatches { batch, found: count(batch), expected }),
        None => Ok(()),
    }
}

impl Grid {
    /// `lines` has a row for each line, and is in row-major order without repeats.
    pub fn new(form: Form, lines: Pattern) -> Result<Self> {
        check_even(&form, lines.topology.dst())?;
        let index = Index {
            patterns: [lines.clone(), lines.transposed()],
            terms: OnceLock::new(),
            block_columns: Default::default(),
            last_repeated: Mutex::default(),
        };
        Ok(Self { form, index: Arc::new(index) })
    }

    /// From [`Form::key`]s in ascending order.
    pub fn of_keys(form: Form, keys: &[u64]) -> Result<Self> {
        let lines = Pattern::of_keys(form.all_lines(), keys.iter().copied())?;
        Self::new(form, lines)
    }

    /// The fewest entries that hold all `cells`.
    pub fn covering(form: Form, cells: impl Iterator<Item = Cell>) -> Result<Self> {
        let lines = Pattern::covering(form.all_lines(), cells.map(|cell| form.key(cell)))?;
        Self::new(form, lines)
    }

    /// [`Self::covering`], and the entry that holds each cell.
    pub fn of_entries_at(form: Form, cells: impl Iterator<Item = Cell>) -> Result<(Self, Vec<u32>)> {
        let (lines, entries) = Pattern::holding(form.all_lines(), cells.map(|cell| form.key(cell)))?;
        Ok((Self::new(form, lines)?, entries))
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
        &self.by_lines().topology
    }

    pub fn by_lines(&self) -> &Pattern {
        &self.index.patterns[0]
    }

    /// The entries as edges from their columns to their rows.
    pub fn matrix(&self) -> &Topology {
        &self.by_rows().topology
    }

    pub fn by_rows(&self) -> &Pattern {
        &self.index.patterns[usize::from(!self.form.layout.by_rows())]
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
        let ([rows, columns], [height, width]) = (self.form.grid_shape(), self.form.layout.block_size());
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

//! Linear systems. They are solved on the host in f64, with faer. It needs the feature `solvers`.

use embergraph_error::{Error, Result};
use embergraph_kernels::ops;
use embergraph_tensor::{DynTensor, Features, Unchecked};
use faer::{
    Conj, Mat, MatMut, Par,
    dyn_stack::{MemBuffer, MemStack},
    sparse::{
        SparseColMat, Triplet,
        linalg::{
            LuError,
            lu::{NumericLu, factorize_symbolic_lu},
            triangular_solve::{solve_lower_triangular_in_place, solve_upper_triangular_in_place},
        },
    },
};

use super::kernels::last_axis;
use crate::CompressedTensor;

/// With a larger condition number, rounding in f64 leaves hardly a digit of the solution.
const WORST_CONDITION: f64 = 1e14;

/// Which part of a matrix [`CompressedTensor::solve_triangular`] reads, and how.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Triangle {
    upper: bool,
    unit_diagonal: bool,
    transpose: bool,
}

impl Triangle {
    /// The diagonal and what is below it.
    pub const LOWER: Self = Self { upper: false, unit_diagonal: false, transpose: false };
    /// The diagonal and what is above it.
    pub const UPPER: Self = Self { upper: true, ..Self::LOWER };

    /// Whether the diagonal counts as ones, whatever is stored there.
    pub fn with_unit_diagonal(self, unit_diagonal: bool) -> Self {
        Self { unit_diagonal, ..self }
    }

    /// Whether the system is that of the triangle's transpose.
    pub fn with_transpose(self, transpose: bool) -> Self {
        Self { transpose, ..self }
    }
}

type Entry = Triplet<usize, usize, f64>;

/// One batch's matrix, by its values other than 0.
struct System {
    batch: usize,
    size: usize,
    entries: Vec<Entry>,
}

fn failed(error: impl std::fmt::Debug) -> Error {
    Error::Solver { reason: format!("{error:?}") }
}

impl System {
    fn matrix(&self) -> Result<SparseColMat<usize, f64>> {
        SparseColMat::try_new_from_triplets(self.size, self.size, &self.entries).map_err(failed)
    }

    fn check_finite(&self) -> Result<()> {
        let Some(Entry { row, col, val }) = self.entries.iter().find(|entry| !entry.val.is_finite()) else {
            return Ok(());
        };
        Err(Error::not_finite(
            "a value of the matrix",
            *val,
            format!("at row {row} and column {col} of batch {}", self.batch),
        ))
    }

    fn solve_triangular(mut self, triangle: Triangle, rhs: MatMut<f64>) -> Result<()> {
        let is_read = |entry: &Entry| match entry.row == entry.col {
            true => !triangle.unit_diagonal,
            false => (entry.row < entry.col) == triangle.upper,
        };
        self.entries.retain(is_read);
        self.check_finite()?;
        if triangle.unit_diagonal {
            self.entries.extend((0..self.size).map(|row| Entry::new(row, row, 1.0)));
        }
        let mut has_pivot = vec![false; self.size];
        for entry in &mut self.entries {
            has_pivot[entry.row] |= entry.row == entry.col;
            if triangle.transpose {
                std::mem::swap(&mut entry.row, &mut entry.col);
            }
        }
        if let Some(row) = has_pivot.iter().position(|&found| !found) {
            return Err(Error::singular(self.batch, format!("its diagonal is 0 in row {row}")));
        }
        match triangle.upper == triangle.transpose {
            true => solve_lower_triangular_in_place(self.matrix()?.as_ref(), Conj::No, rhs, Par::Seq),
            false => solve_upper_triangular_in_place(self.matrix()?.as_ref(), Conj::No, rhs, Par::Seq),
        }
        Ok(())
    }

    /// Divides each row, or each column, by a power of two near its largest value, and returns those.
    fn balance(&mut self, what: &str, line: fn(&Entry) -> usize) -> Result<Vec<f64>> {
        let mut largest = vec![0f64; self.size];
        self.entries.iter().for_each(|entry| largest[line(entry)] = largest[line(entry)].max(entry.val.abs()));
        if let Some(empty) = largest.iter().position(|&value| value == 0.0) {
            return Err(Error::singular(self.batch, format!("{what} {empty} has only zeros")));
        }
        let scales = Vec::from_iter(largest.iter().map(|value| value.log2().floor().min(1023.0).exp2()));
        self.entries.iter_mut().for_each(|entry| entry.val /= scales[line(entry)]);
        Ok(scales)
    }

    fn solve(mut self, mut rhs: MatMut<f64>) -> Result<()> {
        self.check_finite()?;
        // After this, only a matrix that is close to singular has a large inverse.
        let (rows, columns) = (self.balance("row", |entry| entry.row)?, self.balance("column", |entry| entry.col)?);
        let (matrix, mut numeric) = (self.matrix()?, NumericLu::new());
        let symbolic = factorize_symbolic_lu(matrix.symbolic(), Default::default()).map_err(failed)?;
        let scratch = symbolic.factorize_numeric_lu_scratch::<f64>(Par::Seq, Default::default());
        let scratch = scratch.or(symbolic.solve_in_place_scratch::<f64>(rhs.ncols().max(1), Par::Seq));
        let mut scratch = MemBuffer::try_new(scratch).map_err(failed)?;
        let stack = MemStack::new(&mut scratch);
        let dependent = || Error::singular(self.batch, "its rows depend on each other, to within rounding");
        let factors =
            match symbolic.factorize_numeric_lu(&mut numeric, matrix.as_ref(), Par::Seq, stack, Default::default()) {
                Err(LuError::SymbolicSingular { .. }) => return Err(dependent()),
                factors => factors.map_err(failed)?,
            };

        // Rounding seldom leaves a pivot of exactly 0. One round of inverse iteration measures the inverse.
        let mut probe = Mat::from_fn(self.size, 1, |row, _| (row as f64).sin() + 0.5);
        factors.solve_in_place_with_conj(Conj::No, probe.as_mut(), Par::Seq, stack);
        let length = probe.norm_l2();
        factors.solve_transpose_in_place_with_conj(Conj::No, probe.as_mut(), Par::Seq, stack);
        if !(0.0..WORST_CONDITION).contains(&(probe.norm_l2() / length)) {
            return Err(dependent());
        }

        let divide = |rhs: MatMut<f64>, scales: &[f64]| {
            rhs.col_iter_mut()
                .for_each(|column| column.iter_mut().zip(scales).for_each(|(value, scale)| *value /= scale))
        };
        divide(rhs.as_mut(), &rows);
        factors.solve_in_place_with_conj(Conj::No, rhs.as_mut(), Par::Seq, stack);
        divide(rhs, &columns);
        Ok(())
    }
}

impl CompressedTensor {
    /// The `x` for which this square matrix times `x` is `rhs`, by a sparse LU factorisation. `rhs` is
    /// `[batch.., rows]` or `[batch.., rows, width]`.
    ///
    /// It runs on the host in f64 and passes no gradients. A matrix that is singular to within that
    /// precision is refused. It needs the feature `solvers`.
    ///
    /// ```
    /// use embergraph::prelude::*;
    ///
    /// let device = Device::flex();
    /// let a = CompressedTensor::from_dense(Layout::Csr, 0, Tensor::<2>::from_data([[2.0, 0.0], [1.0, 4.0]], &device))?;
    /// let x = a.solve(Tensor::<1>::ones([2], &device))?;
    /// assert!((a.matmul(x)? - 1.0).abs().max().into_scalar::<f32>() < 1e-5);
    /// # Ok::<_, embergraph::Error>(())
    /// ```
    pub fn solve<T: Features>(&self, rhs: T) -> Result<T> {
        T::from_dyn(self.solve_each("solve", rhs.into(), &System::solve)?)
    }

    /// As [`Self::solve`] for one triangle of this matrix, by substitution. The other values are not read.
    pub fn solve_triangular<T: Features>(&self, rhs: T, triangle: Triangle) -> Result<T> {
        T::from_dyn(
            self.solve_each("solve_triangular", rhs.into(), &|system, rhs| system.solve_triangular(triangle, rhs))?,
        )
    }

    fn solve_each(
        &self,
        op: &'static str,
        rhs: DynTensor,
        solve: &dyn Fn(System, MatMut<f64>) -> Result<()>,
    ) -> Result<DynTensor> {
        self.check_float(op)?;
        let (batch, [size, _]) = (&self.form().batch[..], self.form().matrix);
        if self.shape() != [batch, &[size, size]].concat() {
            return Err(Error::shape(op, "the sparse operand", &[batch, &[size, size]].concat(), &self.shape()));
        }
        let width = (rhs.shape().len() > batch.len() + 1).then(|| last_axis(&rhs));
        ops::check_shape(op, "the right side", &rhs, &[batch, &[size], width.as_slice()].concat())?;
        self.values.check_compatible(op, &rhs)?;
        if rhs.elements() == 0 {
            return Ok(rhs);
        }
        let (width, values) = (width.unwrap_or(1), self.values.clone().into_data());
        let mut cells = self.grid.runs(1).zip(values.iter::<f64>()).filter(|&(_, value)| value != 0.0).peekable();
        let mut solutions = Vec::from_iter(rhs.clone().into_data().iter::<f64>());
        for (batch, solution) in solutions.chunks_mut(size * width).enumerate() {
            let own = std::iter::from_fn(|| cells.next_if(|(cell, _)| cell[0] == batch));
            let entries = own.map(|([_, row, column], value)| Entry::new(row, column, value)).collect();
            solve(System { batch, size, entries }, MatMut::from_row_major_slice_mut(solution, size, width))?;
        }
        rhs.values_like(&rhs.shape(), solutions)
    }
}

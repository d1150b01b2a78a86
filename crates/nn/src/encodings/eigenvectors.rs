//! The leading eigenvectors of a sparse symmetric matrix, by subspace iteration with a Chebyshev filter. Unlike one
//! Krylov sequence, it finds each copy of a repeated eigenvalue, which every graph in several pieces has.

use embergraph_error::{Error, Result};
use faer::{Mat, Side};
use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus};
use rayon::prelude::*;

/// The columns and values of each row. Its eigenvalues are from -1 to 1.
pub(super) type Symmetric = Vec<Vec<(usize, f64)>>;

/// Up to this size, the subspace is the whole space, and one round is exact.
const DENSE_ROWS: usize = 128;
const MOST_ROUNDS: usize = 500;
const TOLERANCE: f64 = 1e-8;
/// The filter raises no direction more than this over another, which would drown it in rounding.
const MOST_GROWTH: f64 = 1e6;
const HIGHEST_DEGREE: f64 = 400.0;
/// The least distance from the wanted eigenvalues down to those that the filter holds back.
const MARGIN: f64 = 1e-4;

fn times<'a>(matrix: &'a Symmetric, vector: &'a [f64]) -> impl Iterator<Item = f64> + 'a {
    matrix.iter().map(|row| row.iter().map(|&(column, value)| value * vector[column]).sum())
}

/// Raises the parts of `vector` whose eigenvalues are above `cutoff`.
fn filter(matrix: &Symmetric, cutoff: f64, vector: &mut [f64]) {
    let (centre, radius) = ((cutoff - 1.0) / 2.0, (cutoff + 1.0) / 2.0);
    let degree = (MOST_GROWTH.acosh() / ((1.0 - centre) / radius).acosh()).clamp(1.0, HIGHEST_DEGREE);
    let (mut lower, mut higher) = (vec![0.0; vector.len()], vector.to_vec());
    for step in 0..degree as usize {
        let factor = if step == 0 { 1.0 } else { 2.0 } / radius;
        for ((lower, own), sent) in lower.iter_mut().zip(&higher).zip(times(matrix, &higher)) {
            *lower = factor * (sent - centre * own) - *lower;
        }
        std::mem::swap(&mut lower, &mut higher);
    }
    vector.copy_from_slice(&higher);
}

fn of_columns(columns: &[Vec<f64>]) -> Mat<f64> {
    Mat::from_fn(columns[0].len(), columns.len(), |row, column| columns[column][row])
}

/// The eigenvectors with the `count` largest eigenvalues, from the largest down. `count` is at most the size.
pub(super) fn leading(matrix: &Symmetric, count: usize) -> Result<Vec<Vec<f64>>> {
    let rows = matrix.len();
    if count == 0 {
        return Ok(Vec::new());
    }
    let (size, mut random) =
        (if rows <= DENSE_ROWS { rows } else { rows.min(2 * count + 8) }, Xoshiro256PlusPlus::seed_from_u64(0));
    let mut vectors =
        Vec::from_iter((0..size).map(|_| Vec::from_iter((0..rows).map(|_| random.random::<f64>() - 0.5))));
    for _ in 0..MOST_ROUNDS {
        let basis = of_columns(&vectors).qr().compute_thin_Q();
        let sent = Vec::from_iter((0..size).map(|at| times(matrix, basis.col_as_slice(at)).collect()));
        let Ok(inside) = (basis.transpose() * of_columns(&sent)).self_adjoint_eigen(Side::Lower) else { break };
        let best = basis * inside.U();
        let values = Vec::from_iter(inside.S().column_vector().iter().rev().copied());
        vectors = (0..size).rev().map(|at| best.col_as_slice(at).to_vec()).collect();
        let is_exact = |(vector, value): (&Vec<f64>, &f64)| {
            times(matrix, vector).zip(vector).map(|(sent, own)| (sent - value * own).powi(2)).sum::<f64>().sqrt()
                < TOLERANCE
        };
        if vectors.iter().zip(&values).take(count).all(is_exact) {
            vectors.truncate(count);
            return Ok(vectors);
        }
        let cutoff = values[size - 1].min(values[count - 1] - MARGIN).max(MARGIN - 1.0);
        vectors.par_iter_mut().for_each(|vector| filter(matrix, cutoff, vector));
    }
    Err(Error::unsuited("the graph", "one whose eigenvectors do not settle", "one whose first eigenvalues lie apart"))
}

//! Times scatter, both segment forms and SpMM over the rows of any matrix file.

mod timing;

use std::{hint::black_box, path::PathBuf};

use clap::Parser;
use embergraph::{burn::tensor::Distribution, data::read_matrix, prelude::*};
use timing::{Machine, Outcome, first_and_median_ms};

#[global_allocator]
static ALLOCATOR: embergraph::Allocator = embergraph::Allocator::new();

#[derive(Parser)]
struct Arguments {
    /// Matrix Market, SciPy or MATLAB files, such as those of the SuiteSparse collection
    files: Vec<PathBuf>,
    /// The widths of the dense operand
    #[arg(long, value_delimiter = ',', default_value = "1,2,4,8,16,32,64,128,256,512")]
    widths: Vec<usize>,
    /// Leave out an operation whose dense operand would have more megabytes than this
    #[arg(long, default_value_t = 4096)]
    most_mb: usize,
    #[command(flatten)]
    machine: Machine,
}

fn table(matrix: &SparseMatrix, arguments: &Arguments, device: &Device) -> Outcome<()> {
    let ([rows, cols], nnz, in_file_order) = (matrix.shape(), matrix.nnz(), matrix.coo().0);
    let mut sorted = in_file_order.to_vec();
    sorted.sort_unstable();
    let indices = [
        ScatterIndex::new(in_file_order, 0, Some(rows))?,
        ScatterIndex::from_sorted(sorted, Some(rows))?,
        ScatterIndex::from_indptr(matrix.csr().indptr, Some(nnz))?,
    ];
    println!("| Width | scatter | segment_coo | segment_csr | spmm |\n|--:|--:|--:|--:|--:|");
    for &width in &arguments.widths {
        let operand = |rows: usize| {
            let fits = rows.saturating_mul(width) <= arguments.most_mb.saturating_mul(1 << 18);
            fits.then(|| Tensor::<2>::random([rows, width], Distribution::Default, device))
        };
        let cell = |x: &Option<Tensor<2>>, call: &dyn Fn(Tensor<2>) -> embergraph::Result<Tensor<2>>| {
            let Some(x) = x else { return Ok("too large".into()) };
            let mut step = || call(x.clone()).map(|out| drop(black_box(out)));
            first_and_median_ms(&mut step, device, 300.0).map(|[_, ms]| format!("{ms:.3}"))
        };
        let per_entry = operand(nnz);
        let mut cells =
            Vec::from_iter(indices.iter().map(|index| cell(&per_entry, &|x| index.reduce(Reduction::Sum, x))));
        cells.push(cell(&operand(cols), &|x| matrix.spmm(x)));
        println!("| {width} | {} |", cells.into_iter().collect::<Outcome<Vec<String>>>()?.join(" | "));
    }
    Ok(())
}

fn main() -> Outcome<()> {
    let arguments = Arguments::parse();
    let device = arguments.machine.open()?;
    if arguments.files.is_empty() {
        eprintln!("name a matrix file: cargo bench --bench matrix -- FILE");
    }
    for file in &arguments.files {
        let matrix = read_matrix(file, &device).map_err(|error| error.to_string())?;
        println!("{file:?}: {:?} with {} entries; milliseconds for a sum\n", matrix.shape(), matrix.nnz());
        table(&matrix, &arguments, &device)?;
    }
    Ok(())
}

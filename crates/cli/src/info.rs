//! `embergraph info`

use std::{error::Error, io::Write, path::PathBuf};

use embergraph::{burn::tensor::DType, data::read_matrix, prelude::Device};

#[derive(clap::Args)]
pub struct Arguments {
    /// A Matrix Market file (also .gz or .bz2), a SciPy sparse .npz, or a MATLAB 5 .mat
    file: PathBuf,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: &Arguments) -> Result<(), Box<dyn Error>> {
    let matrix = read_matrix(&arguments.file, (&Device::flex(), DType::F64))?;
    let ([rows, cols], nnz) = (matrix.shape(), matrix.nnz());
    let report = match arguments.json {
        true => serde_json::json!({"rows": rows, "cols": cols, "nnz": nnz}).to_string(),
        false => format!("rows {rows}\ncols {cols}\nnnz  {nnz}"),
    };
    Ok(writeln!(std::io::stdout(), "{report}")?)
}

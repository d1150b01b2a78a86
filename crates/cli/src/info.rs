//! `embergraph info`

use std::{error::Error, io::Write, path::PathBuf};

use embergraph::{
    burn::tensor::DType,
    data::{Dataset, read_matrix},
    prelude::Device,
};
use serde_json::Value;

use crate::summary::Summary;

#[derive(clap::Args)]
pub struct Arguments {
    /// A dataset as `train --data` takes it, a Matrix Market file (also .gz or .bz2), a SciPy sparse
    /// .npz, or a MATLAB 5 .mat
    path: PathBuf,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(Arguments { path, json }: &Arguments) -> Result<(), Box<dyn Error>> {
    let counts = if Dataset::is_at(path) {
        Summary::of(&Dataset::open(path, &Device::flex())?)?.counts()
    } else {
        let matrix = read_matrix(path, (&Device::flex(), DType::F64))?;
        vec![("rows", matrix.shape()[0]), ("cols", matrix.shape()[1]), ("nnz", matrix.nnz())]
    };
    let width = counts.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
    let report = match json {
        true => Value::from_iter(counts).to_string(),
        false => Vec::from_iter(counts.iter().map(|(name, count)| format!("{name:width$} {count}"))).join("\n"),
    };
    Ok(writeln!(std::io::stdout(), "{report}")?)
}

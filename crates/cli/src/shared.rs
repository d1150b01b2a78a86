//! What the commands have in common.

use std::{error::Error, path::PathBuf, process::ExitCode};

use clap::{Args, value_parser};
use embergraph::{DeviceName, burn::tensor::FloatDType, data::Dataset, open_device, prelude::Device};
use serde_json::{Value, json};

pub type Outcome<T = ()> = Result<T, Box<dyn Error>>;

#[derive(Args)]
#[command(next_help_heading = "Running")]
pub struct Running {
    /// The number of threads; it does not change the result [default: all cores]
    #[arg(long, value_name = "T", value_parser = value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    /// cpu, ndarray, wgpu or cuda
    #[arg(long, default_value = "cpu")]
    pub device: DeviceName,
    /// Print one JSON object
    #[arg(long)]
    pub json: bool,
}

impl Running {
    pub fn start(&self) -> Outcome<Device> {
        rayon::ThreadPoolBuilder::new().num_threads(self.threads.map_or(0, usize::from)).build_global()?;
        Ok(open_device(self.device)?)
    }
}

#[derive(Args)]
pub struct Stored {
    /// Store the features as 16-bit floats: half the size, three digits, and at most 65,504
    #[arg(long)]
    f16: bool,
}

impl Stored {
    pub fn dtype(&self) -> FloatDType {
        if self.f16 { FloatDType::F16 } else { FloatDType::F32 }
    }
}

pub fn exit_code(outcome: Outcome) -> ExitCode {
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    // In one write, so that the lines of several ranks stay apart.
    eprint!("{}", format!("error: {error}\n").as_str());
    ExitCode::FAILURE
}

/// Refuses, before any work, an output that could not be written or would replace another file of the command.
pub fn check_outputs<'p>(outputs: impl IntoIterator<Item = &'p PathBuf>, inputs: Vec<&PathBuf>) -> Outcome {
    let mut taken = Vec::from_iter(inputs.into_iter().filter_map(|path| path.canonicalize().ok()));
    for path in outputs {
        let folder = std::path::absolute(path)?.with_file_name("").canonicalize();
        let folder = folder.map_err(|cause| format!("cannot write {path:?}: its folder: {cause}"))?;
        let whole = path.canonicalize().unwrap_or_else(|_| folder.join(path.file_name().unwrap_or_default()));
        if whole.is_dir() {
            Err(format!("cannot write {path:?}: it is a folder"))?;
        }
        if taken.contains(&whole) {
            Err(format!("cannot write {path:?}: the command also reads it, or writes something else to it"))?;
        }
        taken.push(whole);
    }
    Ok(())
}

/// Users' text on one line, and without codes that a terminal would obey.
pub fn shown(text: &str) -> String {
    text.chars()
        .map(|letter| if letter.is_control() { letter.escape_debug().to_string() } else { letter.into() })
        .collect()
}

/// Lines of a name and a value, with the values one above the other.
pub fn aligned(rows: impl IntoIterator<Item = (String, String)>) -> Vec<String> {
    let rows = Vec::from_iter(rows.into_iter().map(|(name, value)| (shown(&name), shown(&value))));
    let width = rows.iter().map(|(name, _)| name.chars().count()).max().unwrap_or(0).min(40);
    rows.into_iter().map(|(name, value)| format!("{name:width$} {value}")).collect()
}

/// What was done with each column of the tables.
pub fn column_lines(data: &Dataset) -> Vec<String> {
    aligned(data.columns().notes().map(|(name, note)| (format!("column {name:?}"), note.into())))
}

pub fn column_json(data: &Dataset) -> Value {
    data.columns().notes().map(|(name, note)| json!({"name": name, "use": note})).collect()
}

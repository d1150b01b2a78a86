//! What a command writes to, and how it ends.

use std::{
    fmt::Display,
    io::{self, Write},
    path::{Path, PathBuf},
    process::ExitCode,
};

use embergraph::Error;

pub type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

/// What a shell reports for a process that SIGPIPE has ended.
const CLOSED_PIPE: u8 = 141;

pub fn print(text: impl Display) -> Outcome {
    Ok(writeln!(io::stdout(), "{text}").map_err(Error::write(Path::new("standard output")))?)
}

/// A line on the standard error, where a failure has nobody to be told to.
pub fn tell(text: impl Display) {
    // In one write, so that the lines of several ranks stay apart.
    _ = io::stderr().write_all(format!("{text}\n").as_bytes());
}

pub fn exit_code(outcome: Outcome) -> ExitCode {
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    if matches!(error.downcast_ref(), Some(Error::Write { cause, .. }) if cause.kind() == io::ErrorKind::BrokenPipe) {
        return CLOSED_PIPE.into();
    }
    tell(format!("error: {error}"));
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

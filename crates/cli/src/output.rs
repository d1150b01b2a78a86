//! What a command writes to, and how it ends.

use std::{
    fmt::Display,
    io::{self, Write},
    path::Path,
    process::ExitCode,
};

use embergraph::Error;

pub type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

/// What a shell reports for a process that SIGPIPE has ended.
const CLOSED_PIPE: u8 = 141;

/// A training that ran to its end, and whose model is of no use.
#[derive(Debug)]
pub struct NoGain(pub String);

impl Display for NoGain {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for NoGain {}

const NO_GAIN: u8 = 3;

pub fn to_standard_output(write: impl FnOnce(io::Stdout) -> io::Result<()>) -> Outcome {
    // What is written may be read or computed meanwhile, and its errors come inside the writer's.
    let own = |cause: io::Error| cause.downcast().unwrap_or_else(Error::write(Path::new("standard output")));
    Ok(write(io::stdout()).map_err(own)?)
}

pub fn print(text: impl Display) -> Outcome {
    to_standard_output(|mut out| writeln!(out, "{text}"))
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
    if error.is::<NoGain>() { NO_GAIN.into() } else { ExitCode::FAILURE }
}

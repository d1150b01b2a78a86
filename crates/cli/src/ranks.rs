//! `embergraph train` on the parts of a graph, under `mpirun`.

use std::process::ExitCode;

use embergraph::train::holds_parts;

use crate::{output::exit_code, train::Arguments};

/// Whether the data is in parts, or several processes were started, which would each train alone.
pub fn are_needed(arguments: &Arguments) -> bool {
    let has_others = std::env::var("OMPI_COMM_WORLD_SIZE").is_ok_and(|count| count != "1");
    has_others || arguments.source.path().is_some_and(holds_parts)
}

#[cfg(not(feature = "mpi"))]
pub fn train(_: &Arguments) -> ExitCode {
    exit_code(Err("training on parts or under mpirun needs a build with the feature mpi".into()))
}

#[cfg(feature = "mpi")]
pub fn train(arguments: &Arguments) -> ExitCode {
    match embergraph::train::Ranks::start() {
        // Each rank prints its error before any can leave, since mpirun then ends the rest.
        Ok(ranks) => exit_code(ranks.settle(on_part(arguments, &ranks)).map_err(Into::into)),
        Err(error) => exit_code(Err(error.into())),
    }
}

#[cfg(feature = "mpi")]
fn on_part(arguments: &Arguments, ranks: &embergraph::train::Ranks) -> crate::output::Outcome {
    use embergraph::train::Part;

    let is_first = ranks.rank() == 0;
    let folder = arguments.source.path().filter(|path| holds_parts(path) || !path.exists());
    let folder = folder.ok_or("several ranks need --data with a folder from embergraph partition")?;
    if let Some(flag) = arguments.flag_for_whole_graphs() {
        Err(format!("{flag} is not for a graph in parts"))?;
    }
    let (device, part) = (arguments.computing.start_on(Some(ranks.local_rank()))?, Part::open(folder, ranks)?);
    if is_first {
        arguments.check()?;
        if !arguments.computing.running.json {
            crate::output::print(&part)?;
        }
    }
    let architecture = if is_first { arguments.architecture()? } else { None };
    let defaults = part.recipe(part.architecture_of_rank_0(architecture)?);
    arguments.train_runs((None, Vec::new()), is_first, |seed, progress| {
        let recipe = arguments.recipe(defaults.clone(), &device, seed);
        progress.follow(recipe.training.epochs, |on_event| part.train(&recipe, on_event))
    })
}

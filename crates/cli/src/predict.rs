//! `embergraph predict` and `embergraph embed`

use std::path::PathBuf;

use embergraph::{data::Dataset, train::Network};
use serde_json::json;

use crate::{
    flags::Computing,
    output::{Outcome, check_outputs, print},
    source::Source,
    text::label,
};

#[derive(clap::Args)]
pub struct Arguments {
    /// A file from `train --save`
    #[arg(long, value_name = "FILE")]
    model_file: PathBuf,
    /// The CSV file to write; embeddings can also go to a .npy file
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    computing: Computing,
}

impl Arguments {
    fn open(&self) -> Outcome<(Network, Dataset)> {
        check_outputs([&self.out], [self.source.files(), vec![&self.model_file]].concat())?;
        let device = self.computing.start()?;
        let network = Network::load(&self.model_file, &device)?;
        let data = self.source.map_verified(Some(network.encoding()))?;
        Ok((network, data))
    }

    /// A model of the built-in graph needs no data, but for any other that is an oversight.
    fn explained<T>(&self, outcome: embergraph::Result<T>) -> Outcome<T> {
        match outcome {
            Err(_) if !self.source.is_given() => {
                Err("the model needs its graph; name it with --data or --edges".into())
            }
            outcome => Ok(outcome?),
        }
    }
}

pub fn predict(arguments: &Arguments) -> Outcome {
    let (network, data) = arguments.open()?;
    let predictions = arguments.explained(network.predict(&data))?;
    predictions.save(&arguments.out)?;
    let rows = predictions.num_rows();
    let (mut object, mut lines) =
        (json!({"rows": rows}), vec![format!("wrote {rows} predictions to {:?}", arguments.out)]);
    let test = predictions.split().map(|split| ("test_", "test rows", predictions.metrics(split.test.iter().copied())));
    for (prefix, name, metrics) in test.into_iter().chain([("", "all labelled rows", predictions.metrics(0..rows))]) {
        metrics.iter().for_each(|(metric, value)| object[format!("{prefix}{metric}")] = value.into());
        let figures = Vec::from_iter(metrics.iter().map(|(metric, value)| format!("{} {value:.3}", label(metric))));
        lines.extend((!figures.is_empty()).then(|| format!("{name}: {}", figures.join(", "))));
    }
    print(if arguments.computing.running.json { object.to_string() } else { lines.join("\n") })
}

pub fn embed(arguments: &Arguments) -> Outcome {
    let (network, data) = arguments.open()?;
    let embeddings = arguments.explained(network.embed(&data))?;
    embeddings.save(&arguments.out)?;
    let (rows, width) = (embeddings.rows().len(), embeddings.width);
    let report = match arguments.computing.running.json {
        true => json!({"rows": rows, "width": width}).to_string(),
        false => format!("wrote {rows} embeddings of width {width} to {:?}", arguments.out),
    };
    print(report)
}

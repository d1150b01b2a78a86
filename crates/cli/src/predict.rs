//! `embergraph predict` and `embergraph embed`

use std::path::{Path, PathBuf};

use embergraph::{
    data::{Dataset, Molecules},
    prelude::Device,
    train::{Embeddings, Metrics, Network, Predictions},
};
use serde_json::json;

use crate::{
    database::model_and_files,
    flags::Computing,
    links::Asking,
    output::{Outcome, print, tell, to_standard_output},
    source::Source,
    text::{label, rival, warning_line},
};

const WITHOUT_LABELS: &str = "this is not the graph of its training, so the model predicts without that graph's labels \
                              and may score lower than in its test; for other graphs, train with --inputs degrees";
const WITHOUT_EDGES: &str = "the edges of its training are not here, so the model predicts without their labels and may \
                             score lower than in its test; put the new edges below the old ones";

#[derive(clap::Args)]
pub struct Arguments {
    /// A file from `train --save`
    #[arg(long, value_name = "FILE")]
    model_file: PathBuf,
    /// The .csv or .tsv file to write, or - for standard output; embeddings can also go to a .npy file
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    computing: Computing,
}

#[derive(clap::Args)]
pub struct Predicting {
    #[command(flatten)]
    common: Arguments,
    #[command(flatten)]
    asking: Asking,
}

impl Arguments {
    /// The file to write, or none for standard output.
    fn file(&self) -> Option<&Path> {
        Some(self.out.as_path()).filter(|path| path.as_os_str() != "-")
    }

    /// `beside` is a second file that is written, and `asked` one more that is read.
    fn start(&self, formats: &[&str], beside: Option<PathBuf>, asked: Option<&PathBuf>) -> Outcome<Device> {
        let mut guard = self.source.guard_beside_model(&Vec::from_iter(asked.into_iter().chain([&self.model_file])))?;
        self.file().into_iter().chain(beside.as_deref()).try_for_each(|path| guard.claim(path, formats))?;
        self.computing.start()
    }

    fn screen(&self, network: &Network, table: &Molecules) -> Outcome {
        if let Some(flag) = self.source.flag_for_targets() {
            Err(format!("{flag} is for training; predict reads only the SMILES and their ids"))?;
        }
        let (screening, mut counts) = (network.screen(table)?, [0; 2]);
        match self.file() {
            Some(path) => counts = screening.save(path)?,
            None => to_standard_output(|out| screening.write_csv(out).map(|found| counts = found))?,
        }
        let [rows, failed] = counts;
        let warning =
            (failed > 0).then(|| format!("rows without a prediction: {failed}; the column \"error\" says why"));
        let lines =
            [format!("wrote {rows} rows to {:?}", self.out)].into_iter().chain(warning.as_deref().map(warning_line));
        self.report(match self.computing.running.json {
            true => json!({"rows": rows, "failed": failed, "warnings": Vec::from_iter(&warning)}).to_string(),
            false => Vec::from_iter(lines).join("\n"),
        })
    }

    /// Writes the predictions, and reports them with `warnings` and a `note`.
    fn deliver(&self, predictions: &Predictions, warnings: &[String], note: Option<String>) -> Outcome {
        match self.file() {
            Some(path) => predictions.save(path)?,
            None => to_standard_output(|out| predictions.write_csv(out))?,
        }
        let rows = predictions.num_rows();
        let (mut object, mut lines) =
            (json!({"rows": rows}), vec![format!("wrote {rows} predictions to {:?}", self.out)]);
        if !warnings.is_empty() {
            object["warnings"] = warnings.into();
        }
        lines.extend(warnings.iter().map(|warning| warning_line(warning)).chain(note));
        let test =
            predictions.split().map(|split| ("test_", "test rows", predictions.metrics(split.test.iter().copied())));
        for (prefix, name, metrics) in test.into_iter().chain([("", "all labelled rows", predictions.metrics(0..rows))])
        {
            metrics.iter().for_each(|(metric, value)| object[format!("{prefix}{metric}")] = value.into());
            lines.extend(metrics.iter().next().map(|_| format!("{name}: {}", figures(&metrics))));
        }
        if let Some(baseline) = predictions.baseline(0..rows) {
            baseline.metrics.iter().for_each(|(metric, value)| object[format!("baseline_{metric}")] = value.into());
            lines.push(format!("baseline, {}: {}", rival(&baseline), figures(&baseline.metrics)));
        }
        self.report(if self.computing.running.json { object.to_string() } else { lines.join("\n") })
    }

    /// Where standard output has the rows, it has nothing else.
    fn report(&self, text: String) -> Outcome {
        match self.file() {
            Some(_) => print(text)?,
            None => tell(text),
        }
        Ok(())
    }
}

fn figures(metrics: &Metrics) -> String {
    Vec::from_iter(metrics.iter().map(|(metric, value)| format!("{} {value:.3}", label(metric)))).join(", ")
}

pub fn predict(Predicting { common: arguments, asking }: &Predicting) -> Outcome {
    let device = arguments.start(Predictions::FORMATS, None, asking.file())?;
    if let Some((network, files)) = model_and_files(&arguments.model_file, &arguments.source, &device)? {
        if let Some(flag) = asking.flag() {
            Err(format!("{flag} needs a model for links, but this one is for a database"))?;
        }
        let data = files.read()?;
        return arguments.deliver(&network.predict(&data)?, data.database.warnings(), None);
    }
    let network = Network::load(&arguments.model_file, &device)?;
    if let Some(flag) = asking.flag().filter(|_| network.scorer().is_none()) {
        Err(format!("{flag} needs a model for links, but this one is for {}s", network.task()))?;
    }
    if let Some(table) = arguments.source.molecules() {
        return arguments.screen(&network, &table);
    }
    let data = arguments.source.map(Some(network.encoding()))?;
    if network.scorer().is_some() {
        let (object, what) = asking.answer(network, data, arguments.file())?;
        let is_json = arguments.computing.running.json;
        return arguments.report(if is_json {
            object.to_string()
        } else {
            format!("wrote {what} to {:?}", arguments.out)
        });
    }
    let predictions = network.predict(&data)?;
    let task = network.task();
    match [predictions.num_known_labels(), network.num_known_labels()] {
        [_, 0] => arguments.deliver(&predictions, &[], None),
        [0, _] => {
            arguments.deliver(&predictions, &[if task == "edge" { WITHOUT_EDGES } else { WITHOUT_LABELS }.into()], None)
        }
        [found, all] => {
            let note = format!("used the labels of {found} of its {all} training {task}s, and never the {task}'s own");
            arguments.deliver(&predictions, &[], Some(note))
        }
    }
}

pub fn embed(arguments: &Arguments) -> Outcome {
    let device = arguments.start(Embeddings::FORMATS, Embeddings::ids_path(&arguments.out), None)?;
    let embeddings = if let Some((network, files)) = model_and_files(&arguments.model_file, &arguments.source, &device)?
    {
        let data = files.read()?;
        data.database.warnings().iter().for_each(|warning| tell(warning_line(warning)));
        network.embed(&data)?
    } else {
        let network = Network::load(&arguments.model_file, &device)?;
        let data = arguments.source.map(Some(network.encoding()))?;
        if let Dataset::Graphs(data) = &data {
            data.left_out.iter().for_each(|row| tell(warning_line(row)));
        }
        network.embed(&data)?
    };
    match arguments.file() {
        Some(path) => embeddings.save(path)?,
        None => to_standard_output(|out| embeddings.write_csv(out))?,
    }
    let (rows, width) = (embeddings.rows().len(), embeddings.width);
    let report = match arguments.computing.running.json {
        true => json!({"rows": rows, "width": width}).to_string(),
        false => format!("wrote {rows} embeddings of width {width} to {:?}", arguments.out),
    };
    arguments.report(report)
}

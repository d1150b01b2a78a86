//! `embergraph train`

use std::{error::Error, io::Write, path::PathBuf};

use clap::{Args, ValueEnum, value_parser};
use embergraph::{
    DeviceName,
    data::NodeDataset,
    open_device,
    train::{Architecture, Epoch, TrainConfig, train},
};
use indicatif::{ProgressBar, ProgressStyle};
use serde_json::json;

#[derive(Clone, Copy, ValueEnum)]
enum Model {
    Gcn,
    Gat,
}

#[derive(Args)]
pub struct Arguments {
    /// A Planetoid folder or a folder of .npy files [default: Zachary's karate club]
    #[arg(long, value_name = "PATH")]
    data: Option<PathBuf>,
    /// The kind of layer
    #[arg(long, default_value = "gcn", ignore_case = true)]
    model: Model,
    /// Run exactly this many epochs [default: gcn 200; gat up to 1000, until 100 bring no gain]
    #[arg(long, value_name = "N")]
    epochs: Option<usize>,
    /// The width between layers; gat shares it among up to 8 heads [default: gcn 16, gat 64]
    #[arg(long, value_name = "N")]
    hidden: Option<usize>,
    /// The number of layers [default: 2]
    #[arg(long, value_name = "N")]
    layers: Option<usize>,
    /// The learning rate [default: gcn 0.01, gat 0.005]
    #[arg(long, value_name = "X", allow_negative_numbers = true)]
    lr: Option<f64>,
    /// The chance that an input of a layer is dropped [default: gcn 0.5, gat 0.6]
    #[arg(long, value_name = "X", allow_negative_numbers = true)]
    dropout: Option<f64>,
    /// Train this many times, with the seeds from S on
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u32).range(1..))]
    runs: u32,
    /// Decides the initial weights and the dropout masks
    #[arg(long, value_name = "S", default_value_t = 0)]
    seed: u64,
    /// The number of threads; it does not change the result [default: all cores]
    #[arg(long, value_name = "T", value_parser = value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    /// cpu, ndarray, wgpu or cuda
    #[arg(long, default_value = "cpu")]
    device: DeviceName,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

impl Arguments {
    fn config(&self) -> TrainConfig {
        let mut config = TrainConfig::new(match self.model {
            Model::Gcn => Architecture::Gcn,
            Model::Gat => Architecture::Gat,
        });
        if let Some(epochs) = self.epochs {
            config = config.with_epochs(epochs).with_patience(None);
        }
        config.hidden = self.hidden.unwrap_or(config.hidden);
        config.heads = (1..=config.heads).rfind(|&heads| config.hidden.is_multiple_of(heads)).unwrap_or(1);
        config.layers = self.layers.unwrap_or(config.layers);
        config.learning_rate = self.lr.unwrap_or(config.learning_rate);
        config.dropout = self.dropout.unwrap_or(config.dropout);
        config
    }
}

pub fn run(arguments: &Arguments) -> Result<(), Box<dyn Error>> {
    rayon::ThreadPoolBuilder::new().num_threads(arguments.threads.map_or(0, usize::from)).build_global()?;
    let device = open_device(arguments.device)?;
    let data = match &arguments.data {
        Some(folder) => NodeDataset::open(folder, &device)?,
        None => NodeDataset::karate_club(&device),
    };
    let (config, mut out) = (arguments.config(), std::io::stdout());
    let style = ProgressStyle::with_template("{prefix} {bar:30} epoch {pos}/{len} {msg}")?;
    if !arguments.json {
        let (nodes, edges, features) = (data.graph.num_nodes(), data.graph.num_edges(), data.features.dims()[1]);
        writeln!(out, "{nodes} nodes, {edges} edges, {features} features, {} classes", data.num_classes)?;
    }

    let (mut runs, mut accuracies, mut milliseconds) = (Vec::new(), Vec::new(), Vec::new());
    for run in 1..=arguments.runs {
        let seed = arguments.seed.wrapping_add(u64::from(run - 1));
        let bar = ProgressBar::new(config.epochs as u64)
            .with_style(style.clone())
            .with_prefix(format!("run {run}/{}", arguments.runs));
        let mut losses = Vec::new();
        let outcome = train(&data, &config.clone().with_seed(seed), |epoch| {
            bar.set_message(format!("loss {:.3}, validation accuracy {:.3}", epoch.train_loss, epoch.val_accuracy));
            bar.inc(1);
            losses.push(epoch.train_loss);
            milliseconds.push(epoch.duration.as_secs_f64() * 1e3);
        });
        bar.finish_and_clear();
        let trained = outcome?;
        let (Epoch { number, val_accuracy, .. }, test) = (trained.best, trained.test_accuracy);
        if !arguments.json {
            writeln!(
                out,
                "seed {seed}: best epoch {number}, validation accuracy {val_accuracy:.3}, test accuracy {test:.3}"
            )?;
        }
        accuracies.push(test);
        runs.push(json!({
            "seed": seed,
            "best_epoch": number,
            "val_accuracy": val_accuracy,
            "test_accuracy": test,
            "train_loss": losses,
            "weights_sha256": trained.model.weights_sha256(),
        }));
    }

    let count = f64::from(arguments.runs);
    let mean = accuracies.iter().sum::<f64>() / count;
    let deviation = (accuracies.iter().map(|accuracy| (accuracy - mean).powi(2)).sum::<f64>() / count).sqrt();
    milliseconds.sort_by(f64::total_cmp);
    let epoch_ms = milliseconds[milliseconds.len() / 2];
    let summary = match arguments.json {
        false => {
            format!("test accuracy {mean:.3} ± {deviation:.3}, {epoch_ms:.2} ms per epoch on {}", arguments.device)
        }
        true => json!({
            "test_accuracy_mean": mean,
            "test_accuracy_std": deviation,
            "epoch_ms": epoch_ms,
            "weights_sha256": runs[0]["weights_sha256"],
            "runs": runs,
        })
        .to_string(),
    };
    Ok(writeln!(out, "{summary}")?)
}

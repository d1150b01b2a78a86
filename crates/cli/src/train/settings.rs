//! The flags that choose a network and its training.

use std::time::Duration;

use clap::{
    Args,
    builder::{PossibleValuesParser, TypedValueParser},
};
use embergraph::{
    data::Dataset,
    nn::Norm,
    sampling::TemporalStrategy,
    train::{Architecture, DatabaseRecipe, ExtraInput, Metric, Precision, Recipe, ScorerKind, TrainConfig},
};

use crate::{designs::NORMS, flags::first_given, output::Outcome};

#[derive(Clone, Copy, PartialEq)]
pub enum Choice {
    Auto,
    Named(Architecture),
}

fn models() -> impl TypedValueParser<Value = Choice> {
    let names = ["auto"].into_iter().chain(Architecture::ALL.iter().map(|kind| kind.name()));
    PossibleValuesParser::new(names).map(|name| name.parse().map_or(Choice::Auto, Choice::Named))
}

fn precisions() -> impl TypedValueParser<Value = Precision> {
    PossibleValuesParser::new(Precision::ALL.iter().map(|kind| kind.name())).try_map(|name| name.parse())
}

fn scorers() -> impl TypedValueParser<Value = ScorerKind> {
    PossibleValuesParser::new(ScorerKind::ALL.iter().map(|kind| kind.name())).try_map(|name| name.parse())
}

fn norms() -> impl TypedValueParser<Value = Norm> {
    let named =
        |name: String| NORMS.iter().find(|(own, _)| own.eq_ignore_ascii_case(&name)).map_or(Norm::None, |it| it.1);
    PossibleValuesParser::new(NORMS.map(|(name, _)| name)).map(named)
}

fn inputs() -> impl TypedValueParser<Value = Option<ExtraInput>> {
    PossibleValuesParser::new(ExtraInput::ALL.iter().map(|input| input.name()).chain(["none"]))
        .map(|name| name.parse().ok())
}

fn strategies() -> impl TypedValueParser<Value = TemporalStrategy> {
    let named = |name: String| {
        if name.eq_ignore_ascii_case("latest") { TemporalStrategy::Latest } else { TemporalStrategy::Uniform }
    };
    PossibleValuesParser::new(["latest", "uniform"]).map(named)
}

/// DGL and PyTorch Geometric write all as -1.
fn fanout(text: &str) -> Result<usize, &'static str> {
    match text.trim() {
        text if text == "-1" || text.eq_ignore_ascii_case("all") => Ok(usize::MAX),
        text => text.parse().map_err(|_| "a fan-out is a number of neighbours, or all"),
    }
}

/// A bare number is seconds.
fn time(text: &str) -> Result<Duration, &'static str> {
    let text = text.trim().to_lowercase();
    let seconds = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    let time = seconds.or_else(|| humantime::parse_duration(&text).ok());
    time.filter(|time| !time.is_zero()).ok_or("a time is above 0, and written as 90s, 5m or 1h30m")
}

#[derive(Args)]
#[command(next_help_heading = "Network")]
pub struct Settings {
    /// The kind of layer, or auto for a race of several [default: auto; gine for molecules; one that suits the data for links and with --fanout or --ensemble]
    #[arg(long, ignore_case = true, value_parser = models())]
    pub model: Option<Choice>,
    /// How a link is scored from its ends [default: dot; for triples complex, or distmult behind layers]
    #[arg(long, ignore_case = true, value_parser = scorers())]
    scorer: Option<ScorerKind>,
    /// The most work for the race, as its time on two cores, such as 30s or 5m
    #[arg(long, value_name = "TIME", value_parser = time)]
    pub time: Option<Duration>,
    /// The width between layers; attention shares it among up to 8 heads
    #[arg(long, value_name = "N")]
    hidden: Option<usize>,
    /// The number of layers
    #[arg(long, value_name = "N")]
    layers: Option<usize>,
    /// Add each layer's input to its output
    #[arg(long)]
    residual: bool,
    /// Do not, even where the model usually does
    #[arg(long, conflicts_with = "residual")]
    no_residual: bool,
    /// What follows each layer
    #[arg(long, ignore_case = true, value_parser = norms())]
    norm: Option<Norm>,
    /// What the network gets besides the features: bins of their quantiles, degrees, the training nodes' labels
    #[arg(long, value_name = "INPUT,...", value_delimiter = ',', ignore_case = true, value_parser = inputs())]
    inputs: Option<Vec<Option<ExtraInput>>>,
    /// The chance that an input of a layer is dropped
    #[arg(long, value_name = "X", allow_negative_numbers = true)]
    dropout: Option<f64>,
    /// Run this many epochs, and stop early only with --patience
    #[arg(long, value_name = "N")]
    pub epochs: Option<usize>,
    /// Stop when this many epochs bring no gain on the validation data
    #[arg(long, value_name = "N")]
    patience: Option<usize>,
    /// The validation metric that picks the epoch, such as accuracy, macro_f1, roc_auc, mae, rmse, mrr or recall_at_20
    #[arg(long, value_name = "NAME")]
    metric: Option<Metric>,
    /// The learning rate
    #[arg(long, value_name = "X", allow_negative_numbers = true)]
    lr: Option<f64>,
    /// The share by which it falls after each epoch
    #[arg(long, value_name = "X", allow_negative_numbers = true)]
    lr_decay: Option<f64>,
    /// Train this many networks on the one split and average them; predict then writes their spread
    #[arg(long, value_name = "N")]
    pub ensemble: Option<usize>,
    /// The L2 penalty on all parameters
    #[arg(long, value_name = "X", allow_negative_numbers = true)]
    weight_decay: Option<f64>,
    /// The weight of a loss by which classes are also learned from nodes without labels
    #[arg(long, value_name = "X", allow_negative_numbers = true)]
    consistency: Option<f64>,
    /// For links, the weight of the penalty on the cubes of the embeddings of a step
    #[arg(long, value_name = "X", allow_negative_numbers = true)]
    n3: Option<f64>,
    /// What the layers compute in; weights and sums stay f32
    #[arg(long, ignore_case = true, default_value = "f32", value_parser = precisions())]
    precision: Precision,
    /// Train on samples: the most neighbours of a node in each layer, from the input on, or all
    #[arg(long, value_name = "N,...", value_delimiter = ',', allow_hyphen_values = true, value_parser = fanout)]
    pub fanout: Option<Vec<usize>>,
    /// In a database, which of the rows before a question's time are taken [default: latest]
    #[arg(long, value_name = "WAY", ignore_case = true, value_parser = strategies())]
    pub sampling: Option<TemporalStrategy>,
    /// The graphs, links, sources, questions or sampled nodes in a step [default with --fanout: 1024]
    #[arg(long, value_name = "N")]
    batch_size: Option<usize>,
}

impl Settings {
    pub fn check(&self) -> Outcome {
        match &self.inputs {
            Some(inputs) if inputs.len() > 1 && inputs.contains(&None) => Err("--inputs has none beside others")?,
            _ => Ok(()),
        }
    }

    /// The default for `data` where there is no race. For links it has only what the flags need.
    pub fn usual_model(&self, data: &Dataset) -> Architecture {
        let has_blocks = self.residual
            || self.norm.is_some_and(|norm| norm != Norm::None)
            || self.inputs.iter().flatten().any(Option::is_some);
        let has_layers = self.layers.is_some_and(|count| count > 0) || self.fanout.is_some() || data.has_weights();
        match data {
            Dataset::Links(_) if has_blocks || self.precision == Precision::Bf16 => Architecture::default_for(data),
            Dataset::Links(_) if has_layers => Architecture::Lightgcn,
            Dataset::Links(links) => Architecture::for_links(links),
            _ => Architecture::default_for(data),
        }
    }

    /// `recipe` with all flags but the fan-outs.
    pub fn applied(&self, recipe: Recipe) -> Recipe {
        let mut recipe = self.scorer.into_iter().fold(recipe, Recipe::with_scorer);
        recipe.hidden = self.hidden.unwrap_or(recipe.hidden);
        recipe.heads = (1..=recipe.heads).rfind(|&heads| recipe.hidden.is_multiple_of(heads)).unwrap_or(1);
        recipe.layers = self.layers.unwrap_or(recipe.layers);
        recipe.residual = self.residual || recipe.residual && !self.no_residual;
        recipe.norm = self.norm.unwrap_or(recipe.norm);
        recipe.inputs = self.inputs.as_ref().map_or(recipe.inputs, |inputs| inputs.iter().flatten().copied().collect());
        recipe.dropout = self.dropout.unwrap_or(recipe.dropout);
        self.apply_to(&mut recipe.training);
        recipe.with_precision(self.precision).with_ensemble(self.ensemble.unwrap_or(1))
    }

    /// One that was given, and that the network for a database has no use for.
    pub fn flag_for_graphs(&self) -> Option<&'static str> {
        first_given([
            ("--model", self.model.is_some()),
            ("--scorer", self.scorer.is_some()),
            ("--time", self.time.is_some()),
            ("--residual", self.residual),
            ("--no-residual", self.no_residual),
            ("--norm", self.norm.is_some()),
            ("--inputs", self.inputs.is_some()),
            ("--consistency", self.consistency.is_some()),
            ("--n3", self.n3.is_some()),
            ("that --precision", self.precision != Precision::F32),
        ])
    }

    /// `recipe` with all other flags.
    pub fn applied_to_database(&self, recipe: DatabaseRecipe) -> DatabaseRecipe {
        let mut recipe = self.fanout.clone().into_iter().fold(recipe, DatabaseRecipe::with_fanouts);
        recipe.hidden = self.hidden.unwrap_or(recipe.hidden);
        recipe.layers = self.layers.unwrap_or(recipe.layers);
        recipe.dropout = self.dropout.unwrap_or(recipe.dropout);
        self.apply_to(&mut recipe.training);
        recipe.with_strategy(self.sampling.unwrap_or_default()).with_ensemble(self.ensemble)
    }

    fn apply_to(&self, training: &mut TrainConfig) {
        training.epochs = self.epochs.unwrap_or(training.epochs);
        training.patience = self.patience.or(training.patience.filter(|_| self.epochs.is_none()));
        training.learning_rate = self.lr.unwrap_or(training.learning_rate);
        training.rate_decay = self.lr_decay.unwrap_or(training.rate_decay);
        training.weight_decay = self.weight_decay.unwrap_or(training.weight_decay);
        training.consistency = self.consistency.unwrap_or(training.consistency);
        training.n3 = self.n3.unwrap_or(training.n3);
        training.metric = self.metric.or(training.metric);
        training.batch_size = self.batch_size.or(training.batch_size);
    }
}

#[test]
fn a_time_has_a_unit_or_is_seconds() {
    let seconds = |text: &str| time(text).ok().map(|time| time.as_secs_f64());
    assert_eq!(["90", "1.5m", "90S", "1m30s", " 1m 30s"].map(seconds), [Some(90.0); 5]);
    assert_eq!(["0", "0s", "-1", "soon", "inf", ""].map(seconds), [None; 6]);
}

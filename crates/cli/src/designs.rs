//! A network's settings as JSON, as rows of a table and as flags.

use embergraph::{
    nn::Norm,
    prelude::Module,
    train::{DatabaseNetwork, DatabaseRecipe, Design, Network, TrainConfig},
};
use serde_json::{Map, Value, json};

pub const NORMS: [(&str, Norm); 3] = [("none", Norm::None), ("layer", Norm::Layer), ("batch", Norm::Batch)];

fn fanouts_json(fanouts: &Option<Vec<usize>>) -> Option<Value> {
    let fanout = |&count: &usize| if count == usize::MAX { json!("all") } else { json!(count) };
    fanouts.as_ref().map(|counts| counts.iter().map(fanout).collect())
}

fn training_json(it: &TrainConfig) -> Value {
    json!({
        "epochs": it.epochs, "patience": it.patience, "lr": it.learning_rate, "weight_decay": it.weight_decay,
        "batch_size": it.batch_size, "metric": it.metric, "lr_decay": Some(it.rate_decay).filter(|&share| share > 0.0),
    })
}

/// The keys of all `objects`. A later one's count.
pub fn merged(objects: impl IntoIterator<Item = Value>) -> Map<String, Value> {
    objects.into_iter().filter_map(|part| part.as_object().cloned()).flatten().collect()
}

/// Under the names of the flags, with `_` for `-`.
pub fn design_json(design: &Design) -> Map<String, Value> {
    let Design { architecture, hidden, layers, heads, dropout, residual, norm, inputs, fanouts, scorer, .. } = design;
    let own = json!({
        "model": architecture, "hidden": hidden, "layers": layers, "heads": heads, "dropout": dropout, "residual": residual,
        "norm": norm, "inputs": inputs, "scorer": scorer, "fanout": fanouts_json(fanouts),
    });
    let training = design.training.iter().flat_map(|it| {
        let n3 = scorer.map(|_| it.n3).or(Some(it.n3).filter(|&weight| weight > 0.0));
        [training_json(it), json!({"negatives": it.negatives, "consistency": it.consistency, "n3": n3})]
    });
    merged([own].into_iter().chain(training).chain(design.factor.map(|factor| json!({"factor": factor}))))
}

/// What the reports say of any kind of model.
pub trait Described: Module {
    fn run_seed(&self) -> u64;

    /// The settings of each network in the average.
    fn networks(&self) -> Vec<Map<String, Value>>;

    fn is_sampled(&self) -> bool;

    /// What it is, in words.
    fn described(&self) -> String;
}

impl Described for Network {
    fn run_seed(&self) -> u64 {
        self.seed()
    }

    fn networks(&self) -> Vec<Map<String, Value>> {
        self.designs().map(design_json).collect()
    }

    fn is_sampled(&self) -> bool {
        self.designs().any(|design| design.fanouts.is_some())
    }

    fn described(&self) -> String {
        match &Vec::from_iter(self.designs().map(Design::to_string))[..] {
            [only] => only.clone(),
            [first, others @ ..] if others.iter().all(|other| other == first) => {
                format!("the average of {} networks, each {first}", 1 + others.len())
            }
            all => format!("the average of {} networks: {}", all.len(), all.join("; ")),
        }
    }
}

impl Described for DatabaseNetwork {
    fn run_seed(&self) -> u64 {
        self.recipe().training.seed
    }

    /// They are all alike, so one stands for them.
    fn networks(&self) -> Vec<Map<String, Value>> {
        let DatabaseRecipe { hidden, layers, fanouts, strategy, dropout, training, .. } = self.recipe();
        let own = json!({
            "hidden": hidden, "layers": layers, "fanout": fanouts_json(fanouts), "sampling": strategy, "dropout": dropout,
            "ensemble": self.num_members(),
        });
        vec![merged([own, training_json(training)])]
    }

    fn is_sampled(&self) -> bool {
        true
    }

    fn described(&self) -> String {
        let (members, paths) = (self.num_members(), self.paths().len());
        let what = if members > 1 { format!("the average of {members} networks") } else { "a network".into() };
        format!("{what} of width {} along {paths} paths", self.recipe().hidden)
    }
}

/// A setting as a flag takes it. One that is not set is empty.
pub fn plain(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(items) if items.is_empty() => "none".into(),
        Value::Array(items) => Vec::from_iter(items.iter().map(plain)).join(","),
        Value::Object(fields) => {
            Vec::from_iter(fields.iter().map(|(key, it)| format!("{} {}", plain(it), key.replace('_', " ")))).join(", ")
        }
        other => other.to_string(),
    }
}

/// Those that train this one network.
pub fn flags_of(design: &Design) -> String {
    let all = design_json(design);
    let flag = |key: &str| match all.get(key)? {
        Value::Null => None,
        Value::Bool(is_on) => Some(format!("--{}{key}", if *is_on { "" } else { "no-" })),
        value => Some(format!("--{} {}", key.replace('_', "-"), plain(value))),
    };
    let keys = "model scorer layers hidden residual norm inputs dropout lr lr_decay weight_decay consistency n3 epochs patience metric fanout batch_size";
    Vec::from_iter(keys.split(' ').filter_map(flag)).join(" ")
}

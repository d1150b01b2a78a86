//! A network's settings as JSON, as rows of a table and as flags.

use embergraph::{
    nn::Norm,
    train::{Design, Network},
};
use serde_json::{Map, Value, json};

pub const NORMS: [(&str, Norm); 3] = [("none", Norm::None), ("layer", Norm::Layer), ("batch", Norm::Batch)];

/// Under the names of the flags, with `_` for `-`.
pub fn design_json(design: &Design) -> Map<String, Value> {
    let Design { architecture, hidden, layers, heads, dropout, residual, norm, inputs, fanouts, scorer, .. } = design;
    let fanout = |&count: &usize| if count == usize::MAX { json!("all") } else { json!(count) };
    let own = json!({
        "model": architecture, "hidden": hidden, "layers": layers, "heads": heads, "dropout": dropout, "residual": residual,
        "norm": norm, "inputs": inputs, "scorer": scorer, "fanout": fanouts.as_ref().map(|counts| Value::from_iter(counts.iter().map(fanout))),
    });
    let training = design.training.as_ref().map(|it| {
        json!({
            "epochs": it.epochs, "patience": it.patience, "lr": it.learning_rate, "weight_decay": it.weight_decay,
            "batch_size": it.batch_size, "metric": it.metric, "negatives": it.negatives, "consistency": it.consistency,
            "lr_decay": Some(it.rate_decay).filter(|&share| share > 0.0),
            "n3": scorer.map(|_| it.n3).or(Some(it.n3).filter(|&weight| weight > 0.0)),
        })
    });
    let factor = design.factor.map(|factor| json!({"factor": factor}));
    [Some(own), training, factor].into_iter().flatten().filter_map(|part| part.as_object().cloned()).flatten().collect()
}

/// One for each network in the average.
pub fn networks_json(network: &Network) -> Value {
    network.designs().map(design_json).collect()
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

/// What it is, in words.
pub fn described(network: &Network) -> String {
    match &Vec::from_iter(network.designs().map(Design::to_string))[..] {
        [only] => only.clone(),
        [first, others @ ..] if others.iter().all(|other| other == first) => {
            format!("the average of {} networks, each {first}", 1 + others.len())
        }
        all => format!("the average of {} networks: {}", all.len(), all.join("; ")),
    }
}

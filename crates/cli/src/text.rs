//! Users' names, laid out for a terminal or for JSON.

use embergraph::{
    data::{Dataset, TargetKind},
    train::{Baseline, Metric, Reasons},
};
use serde_json::{Value, json};

pub const KNOWN_LABELS: &str = "(labels of training nodes)";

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
    note_lines(data.columns().notes())
}

pub fn column_json(data: &Dataset) -> Value {
    notes_json(data.columns().notes())
}

pub fn note_lines<T: AsRef<str>>(notes: impl IntoIterator<Item = (T, T)>) -> Vec<String> {
    aligned(notes.into_iter().map(|(name, note)| (format!("column {:?}", name.as_ref()), note.as_ref().into())))
}

pub fn notes_json<T: AsRef<str>>(notes: impl IntoIterator<Item = (T, T)>) -> Value {
    notes.into_iter().map(|(name, note)| json!({"name": name.as_ref(), "use": note.as_ref()})).collect()
}

/// A metric as a person reads it.
pub fn label(metric: Metric) -> String {
    match metric {
        Metric::MacroF1 => "macro F1".into(),
        Metric::RocAuc => "ROC AUC".into(),
        Metric::Mae => "MAE".into(),
        Metric::R2 => "R²".into(),
        Metric::Rmse => "RMSE".into(),
        Metric::AveragePrecision => "average precision".into(),
        Metric::Mrr => "MRR".into(),
        Metric::HitsAt(k) => format!("Hits@{k}"),
        Metric::RecallAt(k) => format!("recall@{k}"),
        Metric::NdcgAt(k) => format!("NDCG@{k}"),
        other => other.to_string(),
    }
}

pub fn warning_line(warning: &str) -> String {
    format!("warning: {}", shown(warning))
}

/// Whom the model is held against.
pub fn rival(baseline: &Baseline) -> &'static str {
    match [Metric::Mae, Metric::Accuracy, Metric::RecallAt(20)].map(|metric| baseline.metrics.get(metric)) {
        [Some(_), ..] => "the median",
        [_, Some(_), _] => "the commonest class",
        [.., Some(_)] => "the most popular",
        _ => "chance",
    }
}

/// What is explained, and what is left of it without edges or columns.
pub fn reasons_in_words(subject: &str, kind: Option<TargetKind>, reasons: &Reasons) -> String {
    let Reasons { output, prediction, nearby, without_edges, without_columns, edges, .. } = reasons;
    let what = match kind {
        Some(TargetKind::Class) => format!("the probability of {output:?}"),
        Some(TargetKind::Labels) => format!("the probability of label {output}"),
        _ => format!("value {output}"),
    };
    let is_cut = (nearby - prediction).abs() > 0.01 * prediction.abs().max(1.0);
    let cut = if is_cut {
        format!(", and {nearby:.3} on the nearest nodes, which is what is explained")
    } else {
        String::new()
    };
    let without = format!("{without_edges:.3} without the {} edges that were weighed", edges.len());
    format!(
        "for {subject}, {what} is {prediction:.3}{cut}; it is {without}, and {without_columns:.3} without the columns"
    )
}

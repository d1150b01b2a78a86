//! What a network predicts for the rows of a dataset.

use std::{
    collections::HashMap,
    io::{self, Write},
    path::Path,
};

use embergraph_data::{Names, Split, TargetKind, Targets, folded};
use embergraph_error::{Error, Result};
use embergraph_train::{Baseline, Metrics, first_highest, measure_classes, measure_columns, measure_rows};

use super::csv_file::{Rows, as_text};

/// With more classes, a column for each would make most of the file.
pub(super) const LISTED_CLASSES: usize = 64;

/// Refuses outputs that are no numbers. `names` are those of their rows.
pub(crate) fn check_finite(outputs: &[f32], width: usize, names: &Names) -> Result<()> {
    outputs.iter().position(|value| !value.is_finite()).map_or(Ok(()), |at| {
        Err(Error::NotFinite {
            what: "the model's output",
            value: outputs[at].into(),
            place: format!("for {:?}", names.or_number(at / width)),
            advice: Some("are the features far beyond those of training?"),
        })
    })
}

/// A class, labels or values for each node, edge or graph, from [`Network::predict`](crate::Network::predict).
///
/// # Errors
/// [`Write`](embergraph_error::Error::Write) for a file that the system refuses.
#[derive(Debug, Clone)]
pub struct Predictions {
    pub(crate) ids: Names,
    /// For edges and for questions about a database, the columns that a file has in place of the id.
    pub(crate) ends: Vec<(String, Names)>,
    pub(crate) kind: TargetKind,
    pub(crate) width: usize,
    /// Logits or values, row after row.
    pub(crate) outputs: Vec<f32>,
    /// Else a row of `outputs` is only the likeliest class and its probability.
    pub(crate) keeps_all: bool,
    /// What the logits have had added. It moves the choice of a class, and not its probability.
    pub(crate) offsets: Vec<f32>,
    pub(crate) class_names: Vec<String>,
    /// The columns that the targets came from, if they are named.
    pub(crate) target_names: Vec<String>,
    /// For an ensemble, one for each of `outputs`.
    pub(crate) spreads: Option<Vec<f32>>,
    pub(crate) split: Option<Split>,
    /// In the model's numbering. Classes that it does not know come after its own.
    pub(crate) truth: Option<Targets>,
    pub(crate) known_labels: usize,
}

impl Predictions {
    /// The formats that [`Self::save`] writes, by the file's name.
    pub const FORMATS: &[&str] = &["csv", "tsv"];

    /// Of rows of which nothing else is known.
    pub(crate) fn new(kind: TargetKind, class_names: Vec<String>, outputs: Vec<f32>, offsets: Vec<f32>) -> Self {
        Self {
            ids: Names::default(),
            ends: Vec::new(),
            kind,
            width: class_names.len(),
            outputs,
            keeps_all: true,
            offsets,
            class_names,
            target_names: Vec::new(),
            spreads: None,
            split: None,
            truth: None,
            known_labels: 0,
        }
    }

    /// `names` are those of the classes of `targets`.
    pub(crate) fn with_truth(self, targets: &Targets, names: &[String]) -> Self {
        let mut classes: HashMap<String, usize> = self.class_names.iter().cloned().zip(0..).collect();
        let alike: HashMap<String, usize> =
            self.class_names.iter().enumerate().rev().map(|(at, name)| (folded(name), at)).collect();
        let mut next = self.class_names.len()..;
        let mut renumber = |class: usize| {
            let name = names.get(class).cloned().unwrap_or_else(|| class.to_string());
            *classes
                .entry(name)
                .or_insert_with_key(|name| alike.get(&folded(name)).copied().or_else(|| next.next()).unwrap_or(0))
        };
        let truth = match targets.kind() {
            kind if kind != self.kind || targets.num_rows() != self.num_rows() => None,
            TargetKind::Class => {
                Some(Targets::classes((0..self.num_rows()).map(|row| targets.class(row).map(&mut renumber))))
            }
            _ => (targets.width() == self.width).then(|| targets.clone()),
        };
        Self { truth, ..self }
    }

    /// From rows that have the outputs of `count` networks side by side, each a `count`th of its own.
    pub(crate) fn of_members(self, count: usize) -> Self {
        let (width, mut outputs, mut spreads) = (self.width, Vec::new(), Vec::new());
        for row in self.outputs.chunks_exact(width * count) {
            outputs.extend((0..width).map(|at| row[at..].iter().step_by(width).sum::<f32>()));
            let alone = |(member, own): (usize, &[f32])| {
                let offset = |at: usize| self.offsets.get(at).filter(|_| member == 0).unwrap_or(&0.0);
                own.iter().enumerate().map(|(at, part)| (part - offset(at)) * count as f32).collect()
            };
            spreads.extend(self.spread_of(row.chunks(width).enumerate().map(alone)));
        }
        Self { outputs, spreads: Some(spreads), ..self }
    }

    /// That of one row, from each member's logits or values.
    pub(crate) fn spread_of(&self, members: impl Iterator<Item = Vec<f32>>) -> Vec<f32> {
        let members = Vec::from_iter(members.map(|own| self.linked(own)));
        let of_output = |at: usize| {
            let (values, count) = (|| members.iter().map(|own| f64::from(own[at])), members.len() as f64);
            let mean = values().sum::<f64>() / count;
            (values().map(|value| (value - mean).powi(2)).sum::<f64>() / (count - 1.0)).sqrt() as f32
        };
        (0..self.width).map(of_output).collect()
    }

    /// For an [ensemble](crate::Recipe::ensemble), the standard deviation over its networks of each number of [`Self::row`].
    pub fn spread(&self, row: usize) -> Option<&[f32]> {
        self.spreads.as_ref()?.chunks_exact(self.width).nth(row)
    }

    /// The number of nodes, edges or graphs.
    pub fn num_rows(&self) -> usize {
        self.outputs.len() / if self.keeps_all { self.width } else { 2 }
    }

    /// Each row's id. It is empty if the data has none.
    pub fn ids(&self) -> &Names {
        &self.ids
    }

    /// The name of each class, or else its number.
    pub fn class_names(&self) -> &[String] {
        &self.class_names
    }

    /// The class of `row` and its probability, if there is such a row and it has a class. It is the likeliest, unless
    /// a rare one passes its threshold.
    pub fn class(&self, row: usize) -> Option<(usize, f32)> {
        if !self.keeps_all {
            return self.outputs.as_chunks().0.get(row).map(|&[class, probability]| (class as usize, probability));
        }
        let class =
            first_highest(self.outputs.chunks_exact(self.width).nth(row).filter(|_| self.kind == TargetKind::Class)?);
        Some((class, self.row(row)?[class]))
    }

    /// The probability of each class or label of `row`, or its values. Of more than 64 classes, the probabilities are
    /// kept only while those of all rows are at most 2^26.
    pub fn row(&self, row: usize) -> Option<Vec<f32>> {
        let mut outputs = self.outputs.chunks_exact(self.width).nth(row).filter(|_| self.keeps_all)?.to_vec();
        outputs.iter_mut().zip(&self.offsets).for_each(|(logit, offset)| *logit -= offset);
        Some(self.linked(outputs))
    }

    /// From logits to probabilities.
    fn linked(&self, outputs: Vec<f32>) -> Vec<f32> {
        match self.kind {
            TargetKind::Class => {
                let highest = outputs[first_highest(&outputs)];
                let shares = outputs.iter().map(|logit| (logit - highest).exp());
                let sum: f32 = shares.clone().sum();
                shares.map(|share| share / sum).collect()
            }
            TargetKind::Labels => outputs.iter().map(|logit| 1.0 / (1.0 + (-logit).exp())).collect(),
            _ => outputs,
        }
    }

    /// How many of the network's [known labels](crate::Network::num_known_labels) it used: those whose ids are in the
    /// data, or none if their features and neighbours show that it is another graph. The data's labels are never inputs.
    pub fn num_known_labels(&self) -> usize {
        self.known_labels
    }

    /// The split that the network was trained with, if these are the rows and labels it was trained on.
    pub fn split(&self) -> Option<&Split> {
        self.split.as_ref()
    }

    /// The metrics of those of `rows` that have a label in the data. With none, there are no metrics.
    pub fn metrics(&self, rows: impl IntoIterator<Item = usize>) -> Metrics {
        let Some(truth) = &self.truth else { return Metrics::default() };
        if !self.keeps_all {
            let pairs = rows.into_iter().filter_map(|row| Some([self.class(row)?.0, truth.class(row)?]));
            return measure_classes(pairs, self.width.max(truth.width()));
        }
        let rows = rows.into_iter().filter_map(|row| Some((row, self.outputs.chunks_exact(self.width).nth(row)?)));
        measure_rows(rows, truth, self.width)
    }

    /// The same for each label or value by itself, in the order of [`Self::class_names`]. Classes have none.
    pub fn metrics_by_target(&self, rows: impl IntoIterator<Item = usize>) -> Vec<Metrics> {
        let rows = rows.into_iter().filter_map(|row| Some((row, self.outputs.chunks_exact(self.width).nth(row)?)));
        self.truth.as_ref().map(|truth| measure_columns(rows, truth)).unwrap_or_default()
    }

    /// The same for always giving the commonest class or the median of those rows.
    pub fn baseline(&self, rows: impl IntoIterator<Item = usize>) -> Option<Baseline> {
        let truth = self.truth.as_ref()?;
        let known = Vec::from_iter(rows.into_iter().filter(|&row| truth.is_known(row)));
        Some(Baseline::of(&truth.select(&known).ok().filter(|_| !known.is_empty())?))
    }

    /// Writes CSV with the columns `id`, `class`, that class's `probability`, and for up to 64 classes
    /// `probability_NAME` for each. Labels have `probability_0` and so on, and values `value`. Text that a spreadsheet
    /// would run as a formula gets a `'` before it. Edges have `source` and `destination` in place of `id`, and questions
    /// about a database their own columns of keys and times.
    ///
    /// For many graphs from tables, the class, the labels and the values are named after their columns. An ensemble adds
    /// `NAME_std` for each column of numbers but `probability`.
    pub fn write_csv(&self, mut out: impl Write) -> io::Result<()> {
        self.table().write(&mut out, b',')
    }

    /// Writes [CSV](Self::write_csv), with tabs for `.tsv`. A name that says another format is refused.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        self.table().save(path.as_ref(), Self::FORMATS)
    }

    pub(super) fn table(&self) -> Rows<'_> {
        let numbered = |stem: &str| (0..self.width).map(|column| format!("{stem}_{column}")).collect();
        let listed = if self.kind == TargetKind::Class && self.width > LISTED_CLASSES { 0 } else { self.width };
        let named = Vec::from_iter(self.target_names.iter().cloned().map(as_text));
        let numbers: Vec<String> = match self.kind {
            TargetKind::Class => self.class_names[..listed].iter().map(|name| format!("probability_{name}")).collect(),
            _ if named.len() == self.width => named.clone(),
            TargetKind::Labels => numbered("probability"),
            _ if self.width == 1 => vec!["value".into()],
            _ => numbered("value"),
        };
        let class = (self.kind == TargetKind::Class)
            .then(|| [named.first().cloned().unwrap_or("class".into()), "probability".into()]);
        let spreads = numbers.iter().filter(|_| self.spreads.is_some()).map(|name| format!("{name}_std"));
        let header = class.into_iter().flatten().chain(numbers.clone()).chain(spreads).collect();
        let cells = move |row: usize| {
            let mut cells = Vec::new();
            if let Some((class, probability)) = self.class(row) {
                cells.extend([as_text(self.class_names[class].clone()), probability.to_string()]);
            }
            if listed > 0 {
                cells.extend(
                    self.row(row).iter().flatten().chain(self.spread(row).unwrap_or_default()).map(f32::to_string),
                );
            }
            cells
        };
        let ends = Vec::from_iter(self.ends.iter().map(|(name, ids)| (&**name, ids)));
        Rows {
            header,
            keys: if ends.is_empty() { vec![("id", &self.ids)] } else { ends },
            count: self.num_rows(),
            cells: Box::new(cells),
        }
    }
}

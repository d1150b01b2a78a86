//! An explanation in the user's ids and column names, and its file.

use std::{
    io::{self, Write},
    path::Path,
};

use embergraph_error::Result;
use embergraph_train::Importance;

use super::csv_file::{as_text, save_records, write_records};

/// Why a network predicts what it does for one node or graph, from [`Network::explain`](crate::Network::explain).
///
/// # Errors
/// [`Write`](embergraph_error::Error::Write) for a file that the system refuses.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Reasons {
    /// The name of the class that is explained, or the number of the label or value.
    pub output: String,
    /// Its probability, or the value, as it is predicted.
    pub prediction: f64,
    /// The same on the part of the graph that was looked at. It differs if the network reaches further.
    pub nearby: f64,
    /// The same without `edges`.
    pub without_edges: f64,
    /// The same with each number at its mean and nothing else known of any node.
    pub without_columns: f64,
    /// The ends of `edges`, each with its id and any predicted class. A node that is explained is the first.
    pub nodes: Vec<(String, Option<usize>)>,
    /// Positions among `nodes`, the most important first. One stands for all edges between the two, either way.
    pub edges: Vec<([usize; 2], Importance)>,
    /// Those that matter at all, in any node nearby, the most important first.
    pub columns: Vec<(String, Importance)>,
    /// That of the training nodes' labels, if the network takes them.
    pub known_labels: Option<Importance>,
}

impl Reasons {
    /// The formats that [`Self::save`] writes, by the file's name.
    pub const FORMATS: &[&str] = &["csv", "tsv"];

    fn records(&self) -> impl Iterator<Item = Vec<String>> {
        let record = |kind: &str, names: [&str; 3], it: &Importance| {
            let (names, numbers) = (
                names.map(|name| as_text(name.into())),
                [it.size(), it.gradient, it.mask].map(|it| (it as f32).to_string()),
            );
            [kind.into()].into_iter().chain(names).chain(numbers).collect()
        };
        let edges = self
            .edges
            .iter()
            .map(move |([src, dst], it)| record("edge", [&self.nodes[*src].0, &self.nodes[*dst].0, ""], it));
        let columns = self.columns.iter().map(move |(name, it)| record("column", ["", "", name], it));
        let labels = self.known_labels.iter().map(move |it| record("known_labels", [""; 3], it));
        let header =
            ["kind", "source", "destination", "column", "importance", "gradient", "mask"].map(String::from).into();
        std::iter::once(header).chain(edges).chain(columns).chain(labels)
    }

    /// Writes CSV with the columns `kind` (`edge`, `column` or `known_labels`), `source`, `destination`, `column`,
    /// `importance`, which is the size of the `gradient`, and `mask`.
    pub fn write_csv(&self, mut out: impl Write) -> io::Result<()> {
        write_records(&mut out, b',', self.records())
    }

    /// Writes [CSV](Self::write_csv), with tabs for `.tsv`. A name that says another format is refused.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        save_records(path.as_ref(), Self::FORMATS, self.records())
    }
}

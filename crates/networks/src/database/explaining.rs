//! The rows and columns that the predictions for a database rest on.

use std::collections::HashMap;

use burn::{module::Module, tensor::Tensor};
use embergraph_data::{Checksums, DatabaseDataset, NO_ROW};
use embergraph_error::{Error, Result};
use embergraph_kernels::checked_ids;
use embergraph_train::{ExplainConfig, Gates};

use super::{
    DatabaseNetwork,
    inputs::{About, Feeder, Inputs},
    network::Gating,
    paths::spread,
};
use crate::{
    Reasons,
    predict::explaining::{ROWS_RANKED, output_among},
};

/// Numbers things as they first come.
struct Numbered<T>(HashMap<T, usize>, Vec<T>);

impl<T: Clone + Eq + std::hash::Hash> Numbered<T> {
    fn new() -> Self {
        Self(HashMap::new(), Vec::new())
    }

    fn number(&mut self, thing: T) -> usize {
        *self.0.entry(thing).or_insert_with_key(|thing| {
            self.1.push(thing.clone());
            self.1.len() - 1
        })
    }
}

/// The names of the columns, and which of them each feature is of.
fn columns(feeder: &Feeder) -> (Vec<String>, [Vec<Vec<usize>>; 2]) {
    let (tables, mut names) = (feeder.walker.data.database.tables(), Numbered::new());
    let column = |table: usize, name: &str| format!("{}.{name}", tables[table].name);
    let mut of_tables = Vec::new();
    for (table, encoder) in feeder.encoders.iter().enumerate() {
        let features = encoder.columns().flat_map(|(name, width)| vec![names.number(column(table, name)); width]);
        of_tables.push(features.collect());
    }
    let of_path = |(path, scales): (usize, &Vec<(usize, f32, f32)>)| {
        let (abouts, table) = (feeder.abouts(path), feeder.plan.tables[path]);
        let name = |about: About| match about {
            About::Question => "(the question's time)".into(),
            About::Age => column(table, "(age)"),
            About::Date(at) => column(table, feeder.encoders[table].columns().nth(at).map_or("", |it| it.0)),
            About::Count(other) => column(other, "(count)"),
        };
        scales.iter().map(|scale| names.number(name(abouts[scale.0]))).collect()
    };
    let of_paths = feeder.plan.scales.iter().enumerate().map(of_path).collect();
    (names.1, [of_tables, of_paths])
}

/// The number of factors, and what a [`Gating`] has for columns or for rows.
type Gated<'g> = (usize, Option<&'g [Vec<Vec<usize>>; 2]>, Option<&'g [Vec<usize>]>);

/// A table and a row of it.
type Row = (usize, u32);

/// The edges to weigh, and which of them leads to each row of each path. Those past the first hop are `most` at most.
fn edges(feeder: &Feeder, inputs: &Inputs, most: usize) -> (Vec<[Row; 2]>, Vec<Vec<usize>>) {
    let (plan, mut edges, mut further) = (feeder.plan, Numbered::new(), Vec::new());
    let mut factors = Vec::from_iter(inputs.paths.iter().map(|path| vec![usize::MAX; path.places.len()]));
    let row = |path: usize, at: u32| (plan.tables[path], inputs.paths[path].reached.rows[at as usize]);
    for (path, step) in (1..).zip(&plan.steps) {
        let reached = &inputs.paths[path].reached;
        let mut is_new = vec![true; reached.rows.len()];
        // A row that several refer to is weighed once, with the latest of them.
        let firsts =
            reached.sources.iter().zip(&reached.owners).filter(|(at, _)| std::mem::take(&mut is_new[**at as usize]));
        further
            .extend(firsts.map(|(&at, &owner)| (step.parent > 0, at, path, [row(path, at), row(step.parent, owner)])));
    }
    further.sort_unstable();
    let own = further.iter().filter(|it| !it.0).count();
    for (_, at, path, ends) in further.into_iter().take(own + most) {
        factors[path][at as usize] = edges.number(ends);
    }
    factors.iter_mut().flatten().for_each(|factor| *factor = edges.1.len().min(*factor));
    (edges.1, factors)
}

impl DatabaseNetwork {
    fn gated<T>(
        &self,
        inputs: &Inputs,
        (count, columns, rows): Gated,
        weigh: impl FnOnce(Gates) -> Result<T>,
    ) -> Result<T> {
        let network = self.clone().train().freeze();
        let forward =
            |factors: Tensor<2>| network.mean_of(network.of_members(inputs, Some(&Gating { factors, columns, rows }))?);
        weigh(Gates { count, device: &network.device(), forward: &forward })
    }

    /// The number of the class with this name.
    pub fn output_named(&self, name: &str) -> Result<usize> {
        output_among(self.class_names(), name)
    }

    /// Why it predicts what it does for the question at this position. A node is called `table:key`, or `table:#line`, and
    /// a column `table.column`. `table.(age)` and `table.(count)` stand for when its rows came and how many they are. An
    /// edge stands for what its source's cells add, so the counts stay when edges go.
    pub fn explain(&self, data: &DatabaseDataset, question: usize, config: &ExplainConfig) -> Result<Reasons> {
        checked_ids("question", [question], data.rows.len())?;
        let config = &config.clone().with_kind(self.config.kind);
        self.fed(data, |feeder| {
            let (predictions, inputs) =
                (self.predictions(feeder, &[question])?, feeder.inputs(&[question], self.draw())?);
            let class = predictions.class(0).map(|it| it.0);
            let output = config.output.or(class).unwrap_or(0);
            checked_ids("output", [output], predictions.width)?;
            let prediction = predictions.row(0).map_or(f64::NAN, |row| row[output].into());

            let ((names, features), (ends, factors)) = (columns(feeder), edges(feeder, &inputs, config.edges));
            let weigh = |gates: Gates| gates.weigh(output, config);
            let (without_columns, of_columns) = self.gated(&inputs, (names.len(), Some(&features), None), weigh)?;
            let (without_edges, of_edges) = self.gated(&inputs, (ends.len(), None, Some(&factors)), weigh)?;
            let mut nodes = Numbered::new();
            nodes.number((data.entity, data.rows[question]));
            let mut edges =
                Vec::from_iter(ends.into_iter().map(|ends| ends.map(|end| nodes.number(end))).zip(of_edges));
            let mut columns = Vec::from_iter(names.into_iter().zip(of_columns).filter(|(_, it)| it.gradient != 0.0));
            edges.sort_by(|a, b| b.1.size().total_cmp(&a.1.size()));
            columns.sort_by(|a, b| b.1.size().total_cmp(&a.1.size()));
            let named = |(at, (table, row)): (usize, Row)| {
                let table = &feeder.walker.data.database.tables()[table];
                let key = if row == NO_ROW { data.keys[0].1.or_number(question) } else { table.name_of(row as usize) };
                (format!("{}:{key}", table.name), class.filter(|_| at == 0))
            };
            let (output, nodes) =
                (self.class_names()[output].clone(), nodes.1.into_iter().enumerate().map(named).collect());
            Ok(Reasons {
                output,
                prediction,
                nearby: prediction,
                without_edges,
                without_columns,
                nodes,
                edges,
                columns,
                known_labels: None,
            })
        })
    }

    /// What each column adds to the mean probability of the right answer, or takes from the mean error, on up to 500
    /// validation questions of `data`, which is that of its training. The highest comes first.
    pub fn rank_columns(&self, data: &DatabaseDataset) -> Result<Vec<(String, f64)>> {
        let split = data.split.as_ref().filter(|_| data.fingerprint() == self.config.fingerprint);
        let split =
            split.ok_or_else(|| Error::unsuited("the data", "new to the model", "the questions of its training"))?;
        let questions = spread(&split.val, ROWS_RANKED);
        self.fed(data, |feeder| {
            let ((names, features), inputs) = (columns(feeder), feeder.inputs(&questions, self.draw())?);
            let gains = |gates: Gates| gates.gains(&data.targets.select(&questions)?);
            let gains = self.gated(&inputs, (names.len(), Some(&features), None), gains)?;
            let mut all = Vec::from_iter(names.into_iter().zip(gains));
            all.sort_by(|a, b| b.1.total_cmp(&a.1));
            Ok(all)
        })
    }
}

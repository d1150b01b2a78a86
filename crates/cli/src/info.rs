//! `embergraph info`

use std::path::PathBuf;

use embergraph::{
    burn::{module::Module, tensor::DType},
    data::{DatabaseFiles, Dataset, Stats, TargetKind, read_matrix},
    prelude::Device,
    train::{DatabaseNetwork, DatabaseRecipe, Network},
};
use serde_json::{Value, json};

use crate::{
    database::{database_json, drawing, notes},
    designs::{Described, flags_of, plain},
    output::{Outcome, print},
    page,
    source::{Source, located},
    summary::Summary,
    text::{aligned, column_json, column_lines, note_lines, shown, warning_line},
};

/// The most classes, types or relations that the text lists.
const LISTED: usize = 30;
const NO_DATABASE: [&str; 4] = ["path", "data", "edges", "smiles"];

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("input").args(["path", "data", "edges", "smiles", "tables"]).required(true))]
pub struct Arguments {
    /// What --data takes, a model, or a Matrix Market file (also .gz or .bz2), a SciPy sparse .npz, or a MATLAB 5 .mat
    path: Option<PathBuf>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    /// Write what was found in a database as a file to correct, for --schema
    #[arg(long, value_name = "FILE.toml", conflicts_with_all = NO_DATABASE)]
    save_schema: Option<PathBuf>,
    /// Write a page that draws a database's schema
    #[arg(long, value_name = "FILE.html", conflicts_with_all = NO_DATABASE)]
    report: Option<PathBuf>,
    #[command(flatten)]
    source: Source,
}

/// The same facts for a person and for a program.
struct Facts {
    rows: Vec<(String, String)>,
    notes: Vec<String>,
    object: Value,
}

impl Facts {
    fn of_counts(counts: Vec<(&str, usize)>) -> Self {
        let rows = counts.iter().map(|(name, count)| (name.to_string(), count.to_string())).collect();
        Self { rows, notes: Vec::new(), object: Value::from_iter(counts) }
    }

    fn add(&mut self, key: &str, value: impl Into<Value>, text: String) {
        self.object[key] = value.into();
        self.rows.push((key.replace('_', " "), text));
    }

    fn add_shares(&mut self, key: &str, each: &str, counts: &[(String, usize)]) {
        self.object[key] = Value::from_iter(counts.iter().cloned());
        let all = counts.iter().map(|(_, count)| count).sum::<usize>().max(1) as f64;
        for (name, count) in counts.iter().take(LISTED) {
            self.rows.push((format!("{each} {name:?}"), format!("{count} ({:.1}%)", 100.0 * *count as f64 / all)));
        }
        self.rows.extend(
            (counts.len() > LISTED).then(|| (format!("{each} ..."), format!("{} more", counts.len() - LISTED))),
        );
    }

    fn add_names(&mut self, key: &str, names: Vec<String>) {
        let more = if names.len() > LISTED { format!(" and {} more", names.len() - LISTED) } else { String::new() };
        let text =
            format!("{}{more}", Vec::from_iter(names.iter().take(LISTED).map(|name| format!("{name:?}"))).join(", "));
        self.object[key] = names.clone().into();
        self.rows.extend((!names.is_empty()).then(|| (key.replace('_', " "), text)));
    }

    fn of_model(model: &Network) -> Self {
        let mut facts = Self::of_counts(vec![("features", model.num_features()), ("parameters", model.num_params())]);
        let own = [
            ("task", json!(model.task())),
            ("targets", json!(model.target_kind())),
            ("outputs", json!(model.target_kind().map(|_| model.class_names().len()))),
            ("directed", json!(model.is_directed())),
            ("weighted", json!(model.is_weighted())),
            ("known_labels", json!(model.num_known_labels())),
            ("precision", json!(model.precision())),
            ("seed", json!(model.seed())),
        ];
        own.into_iter()
            .filter(|(_, value)| !value.is_null())
            .for_each(|(key, value)| facts.add(key, value.clone(), plain(&value)));
        let has_classes = model.target_kind() == Some(TargetKind::Class);
        facts.add_names("class_names", if has_classes { model.class_names() } else { Vec::new() });
        facts.add_names("target_names", model.encoding().target_names().into());
        facts.add_names("relation_names", model.relation_names().into());
        facts.add_names("column_names", model.encoding().column_names().map(String::from).collect());
        facts.object["networks"] = model.networks().into();
        for (number, design) in (1..).zip(model.designs()) {
            facts.rows.extend([(format!("network {number}"), design.to_string()), (String::new(), flags_of(design))]);
        }
        facts
    }

    fn of_database_model(model: &DatabaseNetwork) -> Self {
        let (encoding, mut facts) = (model.encoding(), Self::of_counts(vec![("parameters", model.num_params())]));
        let own = [
            ("task", json!("database")),
            ("entity", json!(encoding.entity())),
            ("label", json!(encoding.label())),
            ("targets", json!(model.target_kind())),
            ("known_labels", json!(model.num_known_labels())),
            ("seed", json!(model.run_seed())),
        ];
        own.into_iter().for_each(|(key, value)| facts.add(key, value.clone(), plain(&value)));
        facts.add_names(
            "class_names",
            if model.target_kind() == TargetKind::Class { model.class_names().into() } else { Vec::new() },
        );
        facts.add_names("column_names", encoding.column_names().collect());
        facts.add("networks", model.networks(), model.described());
        facts.object["paths"] = model.paths().into();
        facts.rows.extend(model.paths().iter().map(|path| ("path".into(), path.clone())));
        facts
    }

    /// It also writes the files that `arguments` ask for.
    fn of_database(files: &DatabaseFiles, Arguments { save_schema, report, source, .. }: &Arguments) -> Outcome<Self> {
        let mut guard = source.guard(&[]);
        save_schema.iter().try_for_each(|path| guard.claim(path, &["toml"]))?;
        report.iter().try_for_each(|path| guard.claim(path, page::FORMATS))?;
        let questions = match source.has_questions() {
            true => Some(files.read()?),
            false => source.check_without_questions().map(|()| None)?,
        };
        let database = questions.as_ref().map_or_else(|| files.read_tables(), |it| Ok(it.database.clone()))?;
        let leaks = questions.iter().filter(|it| it.split.is_some()).map(|it| DatabaseRecipe::new(it).leaks(it)).next();
        let warnings = [database.warnings(), &leaks.transpose()?.unwrap_or_default()].concat();
        save_schema.iter().try_for_each(|path| database.save_schema(path))?;
        report
            .iter()
            .try_for_each(|path| page::database::write_schema(path, &database, questions.as_ref(), &warnings))?;

        let mut object = database_json(&database, questions.as_ref());
        (object["warnings"], object["doubts"]) = (warnings.clone().into(), database.doubts().into());
        object["schema"] = database.schema().into();
        let mut lines = [note_lines(notes(&database, questions.as_ref())), drawing(&database)].concat();
        lines.extend(warnings.iter().map(|warning| warning_line(warning)));
        lines.extend(database.doubts().iter().map(|doubt| format!("question: {}", shown(doubt))));
        lines.push(match save_schema {
            Some(path) => format!("wrote the schema to {path:?}; correct it, and pass it as --schema"),
            None => "--save-schema FILE.toml writes this as a file to correct, for --schema".into(),
        });
        Ok(Self { rows: Vec::new(), notes: lines, object })
    }

    fn of_dataset(data: &Dataset) -> Outcome<Self> {
        let (summary, mut stats) = (Summary::of(data)?, Stats::of(data)?);
        let mut facts = Self::of_counts(summary.counts());
        for (key, each, counts) in
            [("node_types", "node type", &stats.node_types), ("relation_edges", "relation", &stats.relations)]
        {
            facts.add_shares(key, each, if counts.len() > 1 { counts } else { &[] });
        }
        for (key, degrees) in ["in_degree", "out_degree"].into_iter().zip(&mut stats.degrees) {
            degrees.sort_unstable();
            let [min, median, max] =
                [0, degrees.len() / 2, degrees.len().saturating_sub(1)].map(|at| degrees.get(at).copied().unwrap_or(0));
            let mean = degrees.iter().map(|&degree| f64::from(degree)).sum::<f64>() / degrees.len().max(1) as f64;
            let value = json!({"min": min, "median": median, "mean": mean, "max": max});
            facts.add(key, value, format!("min {min}, median {median}, mean {mean:.2}, max {max}"));
        }
        let counts =
            [("isolated_nodes", stats.isolated), ("self_loops", stats.self_loops), ("repeated_edges", stats.repeated)];
        for (key, count) in counts.into_iter().chain(stats.labelled.map(|count| ("labelled", count))) {
            facts.add(key, count, count.to_string());
        }
        facts.add_shares("class_counts", "class", &stats.classes);
        if let Some([share, chance]) = stats.homophily {
            facts.add("homophily", share, format!("{share:.3} ({chance:.3} by chance)"));
        }
        let warnings = stats.warnings(summary.features);
        facts.notes = [column_lines(data), warnings.iter().map(|warning| warning_line(warning)).collect()].concat();
        (facts.object["columns"], facts.object["warnings"]) = (column_json(data), warnings.into());
        Ok(facts)
    }
}

pub fn run(arguments @ Arguments { path, json, source, .. }: &Arguments) -> Outcome {
    let device = Device::flex();
    let facts = match path.as_deref().map(located).transpose()? {
        None if let Some(files) = source.database() => Facts::of_database(&files, arguments)?,
        None => Facts::of_dataset(&source.map(None)?)?,
        Some(path) if DatabaseNetwork::is_at(&path) => Facts::of_database_model(&DatabaseNetwork::load(path, &device)?),
        Some(path) if Network::is_at(&path) => Facts::of_model(&Network::load(path, &device)?),
        Some(path) if Dataset::is_at(&path) => Facts::of_dataset(&Dataset::map_sparse(path)?)?,
        Some(path) => {
            let matrix = read_matrix(path, (&device, DType::F64))?;
            Facts::of_counts(vec![("rows", matrix.shape()[0]), ("cols", matrix.shape()[1]), ("nnz", matrix.nnz())])
        }
    };
    let report = if *json { facts.object.to_string() } else { [aligned(facts.rows), facts.notes].concat().join("\n") };
    print(report)
}

//! Reads the table of questions.

use embergraph_error::{Error, Result};
use embergraph_store::Names;

use super::{
    DatabaseDataset, DatabaseFiles,
    dataset::Asked,
    fields::Clock,
    sources::{remarks, whole_table},
    split::split_of,
    subject::{Subject, named, only},
    times::is_of_years,
};
use crate::{
    TargetKind, Targets,
    columns::{
        column::Column,
        labels::{Labels, labels_of},
    },
    graph::feature_columns::Read,
    rows::{Batch, Header},
};

impl DatabaseFiles {
    fn trained(&self) -> Option<&Asked> {
        self.encoding.as_ref().map(|it| &it.asked)
    }

    fn check_as_trained(&self) -> Result<()> {
        let Some(Asked { are_values, horizon, .. }) = self.trained() else { return Ok(()) };
        let differences = [
            ("--regression", self.regression && !are_values),
            ("--horizon", self.horizon.is_some_and(|own| Some(own.as_secs_f64()) != *horizon)),
        ];
        differences.into_iter().find(|(_, differs)| *differs).map_or(Ok(()), |(flag, _)| {
            Err(Error::mismatch(
                format!("the model and {flag}"),
                "that of its training",
                "another; leave it out, or train again",
            ))
        })
    }

    /// The tables with the questions of [`Self::with_targets`].
    pub fn read(&self) -> Result<DatabaseDataset> {
        let missing = || Error::setting("the table of targets", "not given", "named with --targets");
        self.with_questions(whole_table(self.targets.as_deref().ok_or_else(missing)?)?)
    }

    /// The tables with one question, for the row with `key` at a date such as `2024-12-31`.
    pub fn read_one(&self, key: &str, time: &str) -> Result<DatabaseDataset> {
        let names = self.trained().map_or(["id", "time"].map(String::from), |it| [it.key.clone(), it.time.clone()]);
        let cells = [key, time].map(|cell| [cell.trim()].into_iter().collect());
        let all = Batch::of_texts(vec![1], cells.into());
        let header = Header::new("the question".as_ref(), names.into(), "row");
        self.with_questions(Read { header, used: vec![0, 1], all })
    }

    /// The column of times, which is one of the `free` ones unless it is named, with its clock and its seconds.
    fn times<'r>(&self, read: &'r Read, free: &[usize]) -> Result<(Column<'r>, Clock, Vec<f64>)> {
        let among_free = || {
            let dated = |takes_years: bool| {
                let is_it = |column: Column| Clock::of(column, takes_years && is_of_years(column.name())).is_some();
                Vec::from_iter(free.iter().copied().filter(|&at| is_it(read.column(at))))
            };
            let found = Some(dated(false)).filter(|it| !it.is_empty()).unwrap_or_else(|| dated(true));
            only(&read.header, found, "dates", "--time-column")
        };
        let time = read
            .column(named(&read.header, &self.time, self.trained().map(|it| &it.time))?.map_or_else(among_free, Ok)?);
        let clock = match Clock::of(time, true).ok_or_else(|| time.error(0, "is no date, such as 2024-12-31"))? {
            Clock::Dates(None) => Clock::Dates(self.trained().and_then(|it| it.is_day_first)),
            clock => clock,
        };
        let times = clock.read(time)?;
        match times.iter().position(|time| time.is_nan()) {
            Some(row) => Err(time.error(row, "is no time, but every question needs one")),
            None => Ok((time, clock, times)),
        }
    }

    fn labels(&self, column: Column) -> Result<Labels> {
        let has_classes = self.has_classes(column.name());
        if has_classes && self.regression {
            return Err(column.header.error("has a label that --categorical makes classes, and --regression values"));
        }
        let stated = (self.regression || has_classes).then_some(self.regression);
        labels_of(column, self.trained().map(|it| it.are_values).or(stated), None, true)
    }

    fn with_questions(&self, read: Read) -> Result<DatabaseDataset> {
        self.check_as_trained()?;
        let (header, trained) = (&read.header, self.trained());
        if read.all.lines.is_empty() {
            return Err(header.error("has no questions"));
        }
        let split = header.named(&self.split)?.or(header.position("split"));
        let label = named(header, &self.label, trained.map_or(Some("label".into()), |it| it.label.clone()).as_ref())?;
        let is_free = |&column: &usize| !header.names[column].is_empty() && ![split, label].contains(&Some(column));
        let mut free = Vec::from_iter((0..header.names.len()).filter(is_free));
        let (time, clock, times) = self.times(&read, &free)?;
        free.retain(|&column| column != time.index);

        let mut database = self.tables_beside(&header.names)?;
        if let [first, ..] = &database.doubts[..] {
            let advice = "info --save-schema writes a file in which to answer, for --schema";
            return Err(Error::format(&self.tables, format!("leaves a question: {first} {advice}")));
        }
        let Subject { key, entity, rows, warnings } = self.subject(&database, &read, &free, &times)?;
        database.warnings.extend(remarks(&read).chain(warnings));
        free.retain(|&column| column != key);
        let label = label.or(if let ([only], None) = (&free[..], trained) { Some(*only) } else { None });

        let mut notes = Vec::from_iter(header.names.iter().map(|name| (name.clone(), "left out".to_owned())));
        (notes[key].1, notes[time.index].1) =
            (format!("the key of {}", database.tables[entity].name), "the time".into());
        let (mut targets, mut class_names) = (Targets::unknown(rows.len()), Vec::new());
        if let Some(column) = label {
            Labels { targets, class_names, note: notes[column].1 } = self.labels(read.column(column))?;
        }
        let asked = trained.cloned().unwrap_or_else(|| Asked {
            entity: database.tables[entity].name.clone(),
            key: header.names[key].clone(),
            time: time.name().into(),
            is_day_first: if let Clock::Dates(known) = clock { known } else { None },
            label: label.map(|at| header.names[at].clone()),
            are_values: targets.kind() == TargetKind::Values,
            horizon: self.horizon.map(|horizon| horizon.as_secs_f64()),
        });
        let spelled = |column: Column| (column.name().to_owned(), Names::from(column.cells.names().into_owned()));
        let keys = [read.column(key), time].map(spelled);
        let mut data =
            DatabaseDataset { database, entity, rows, times, keys, targets, class_names, split: None, notes, asked };
        match (0..data.rows.len())
            .any(|row| data.targets.is_known(row))
            .then(|| split_of(&data, split.map(|at| read.column(at)), time))
        {
            Some(Ok(found)) => {
                let what = if split.is_some() { "the split" } else { "the time, which splits" };
                let [train, val, test] = [&found.train, &found.val, &found.test].map(Vec::len);
                data.notes[split.unwrap_or(time.index)].1 = format!("{what}: {train} train, {val} val, {test} test");
                data.split = Some(found);
            }
            // A prediction needs no split.
            Some(Err(error)) if trained.is_none() => return Err(error),
            _ => {}
        }
        Ok(data)
    }
}

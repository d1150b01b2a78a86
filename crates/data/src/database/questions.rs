//! Questions about a database's rows, each at its own time.

use std::{cell::OnceCell, sync::Arc};

use embergraph_error::{Error, Result};
use embergraph_store::{Names, Writer};
use serde::{Deserialize, Serialize};

use super::{
    Database, DatabaseFiles, DatabaseTable,
    fields::Clock,
    index::{Index, NO_ROW},
    keys::{Keyed, are_numbered, referred},
    sources::{remarks, whole_table},
    times::is_of_years,
};
use crate::{
    Split, TargetKind, Targets, canonical_id,
    columns::{
        column::Column,
        labels::labels_of,
        split_names::{NO_PART, part_of},
    },
    graph::{feature_columns::Read, time_split::last_tenths},
    rows::{Batch, Header, dates, plain_name},
};

/// How the questions of a training were read.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Asked {
    pub entity: String,
    pub key: String,
    pub time: String,
    pub is_day_first: Option<bool>,
    pub label: Option<String>,
    pub are_values: bool,
    /// In seconds.
    pub horizon: Option<f64>,
}

/// A database, and questions about the rows of one of its tables. [`DatabaseFiles::read`] makes one.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct DatabaseDataset {
    /// The tables.
    pub database: Database,
    /// The position of the one that the questions are about.
    pub entity: usize,
    /// Each question's row there. It is `u32::MAX` if there is none, or none yet at the question's time.
    pub rows: Vec<u32>,
    /// Each question's time, in seconds since 1970.
    pub times: Vec<f64>,
    /// The columns of keys and of times, with their cells.
    pub keys: [(String, Names); 2],
    /// Those without a label are unknown.
    pub targets: Targets,
    /// The name of each class.
    pub class_names: Vec<String>,
    /// That of the labelled questions, unless they were read for a trained model.
    pub split: Option<Split>,
    /// Each of the questions' columns, and in words what is done with it.
    pub notes: Vec<(String, String)>,
    pub(crate) asked: Asked,
}

fn keyed(table: &Arc<DatabaseTable>) -> Option<Keyed<'_>> {
    let (is_numbered, make_index) = (are_numbered(table.keys.iter()), Box::new(|| Index::of(table.keys.iter())));
    Some(Keyed { table: &table.name, key: table.key.as_ref()?, is_numbered, make_index, index: OnceCell::new() })
}

/// The column that the user names, or else the one of a trained model if it is there.
fn named(header: &Header, own: &Option<String>, trained: Option<&String>) -> Result<Option<usize>> {
    Ok(header.named(own)?.or_else(|| header.position(trained?)))
}

fn only(header: &Header, found: Vec<usize>, what: &str, flag: &str) -> Result<usize> {
    let names = Vec::from_iter(found.iter().map(|&column| &header.names[column]));
    match found[..] {
        [only] => Ok(only),
        [] => Err(header.error(format!("has no column of {what} among {:?}; name it with {flag}", header.names))),
        _ => Err(header.error(format!("may have its {what} in any of {names:?}; name the column with {flag}"))),
    }
}

/// The given parts. One that is missing is the latest tenth of the training questions.
fn split_of(data: &DatabaseDataset, given: Option<Column>, time: Column) -> Result<Split> {
    let (cells, mut parts) = (given.map(|column| column.cells.names()), [(); 3].map(|()| Vec::new()));
    for row in 0..data.rows.len() {
        let part = cells.as_ref().map_or(Some(0), |cells| part_of(cells.at(row)));
        let part = part.ok_or_else(|| given.unwrap_or(time).error(row, NO_PART))?;
        parts.get_mut(part as usize).filter(|_| data.targets.is_known(row)).into_iter().for_each(|it| it.push(row));
    }
    let times = |rows: &[usize]| Vec::from_iter(rows.iter().map(|&row| data.times[row]));
    let too_few = || {
        let advice = "too few different times with labels to split by time; add a column of train, val and test";
        time.header.error(format!("column {:?} has {advice}", time.name()))
    };
    let starts = match [1, 2].map(|part| parts[part].is_empty()) {
        [true, true] => last_tenths::<2>(times(&parts[0])).ok_or_else(too_few)?.map(Some),
        [false, false] => [None; 2],
        missing => {
            let [start] = last_tenths(times(&parts[0])).ok_or_else(too_few)?;
            missing.map(|is_it| is_it.then_some(start))
        }
    };
    for (part, start) in [2, 1].into_iter().filter_map(|part| Some((part, starts[part - 1]?))) {
        parts[part] = parts[0].extract_if(.., |row| data.times[*row] >= start).collect();
    }
    // These labels tell of the time that is held out.
    if let Some((horizon, start)) = data.asked.horizon.zip(starts.into_iter().flatten().next()) {
        parts[0].retain(|&row| data.times[row] + horizon <= start);
    }
    let [train, val, test] = parts;
    Ok(Split::new(train, val, test))
}

impl DatabaseFiles {
    /// The column of keys, and the table that they are of.
    fn subject(
        &self,
        read: &Read,
        tables: &[Option<Keyed>],
        free: &[usize],
        entity: Option<usize>,
    ) -> Result<[usize; 2]> {
        let header = &read.header;
        let stated = named(header, &self.id, self.encoding.as_ref().map(|it| &it.asked.key))?;
        let (columns, is_only) =
            (stated.map_or(free.to_vec(), |column| vec![column]), stated.is_some() || free.len() == 1);
        if let (Some(entity), &[column]) = (entity, &columns[..]) {
            return Ok([column, entity]);
        }
        let of_column = |&column: &usize| {
            let found = referred((&header.names[column], read.column(column).cells), tables, None, is_only);
            found.into_iter().filter(|&table| entity.is_none_or(|it| it == table)).map(move |table| [column, table])
        };
        let pairs = Vec::from_iter(columns.iter().flat_map(of_column));
        let mut columns = Vec::from_iter(pairs.iter().map(|pair| pair[0]));
        columns.dedup();
        let flags = if is_only { "--id, and the table with --entity" } else { "--id" };
        let column = only(header, columns, "a table's keys", flags)?;
        let names = Vec::from_iter(pairs.iter().filter_map(|pair| Some(tables[pair[1]].as_ref()?.table)));
        let doubt =
            format!("column {:?} may hold the keys of any of {names:?}; say which with --entity", header.names[column]);
        if pairs.len() == 1 { Ok(pairs[0]) } else { Err(header.error(doubt)) }
    }

    /// The position of the table that the questions are said to be about.
    fn stated_entity(&self, database: &Database) -> Result<Option<usize>> {
        let trained = self.encoding.as_ref().map(|it| &it.asked.entity);
        let Some(name) = trained.or(self.entity.as_ref()) else { return Ok(None) };
        if let Some(other) = self.entity.as_ref().filter(|other| plain_name(other) != plain_name(name)) {
            return Err(Error::mismatch("the tables that the model and --entity are about", name, other));
        }
        let keyed = || database.tables.iter().enumerate().filter(|(_, table)| table.key.is_some());
        let found = keyed().find(|(_, table)| plain_name(&table.name) == plain_name(name)).map(|(at, _)| Some(at));
        found.ok_or_else(|| {
            Error::unknown_type("table with a key", name.clone(), keyed().map(|it| it.1.name.clone()).collect())
        })
    }

    fn check_as_trained(&self) -> Result<()> {
        let Some(Asked { are_values, horizon, .. }) = self.encoding.as_ref().map(|it| &it.asked) else { return Ok(()) };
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
        let names = self
            .encoding
            .as_ref()
            .map_or(["id", "time"].map(String::from), |it| [it.asked.key.clone(), it.asked.time.clone()]);
        let cells = [key, time].map(|cell| [cell.trim()].into_iter().collect());
        let all = Batch::of_texts(vec![1], cells.into());
        let header = Header::new("the question".as_ref(), names.into(), "row");
        self.with_questions(Read { header, used: vec![0, 1], all })
    }

    fn with_questions(&self, read: Read) -> Result<DatabaseDataset> {
        self.check_as_trained()?;
        let (header, trained) = (&read.header, self.encoding.as_ref().map(|it| &it.asked));
        if read.all.lines.is_empty() {
            return Err(header.error("has no questions"));
        }
        let mut free = Vec::from_iter((0..header.names.len()).filter(|&column| !header.names[column].is_empty()));
        let mut taken = |column: Option<usize>| column.inspect(|column| free.retain(|other| other != column));
        let split = taken(header.named(&self.split)?.or(header.position("split")));
        let usual = trained.map_or(Some("label".into()), |it| it.label.clone());
        let label = taken(named(header, &self.label, usual.as_ref())?);
        let time = match named(header, &self.time, trained.map(|it| &it.time))? {
            Some(column) => column,
            None => {
                let dated = |is_expected: bool| {
                    Vec::from_iter(free.iter().copied().filter(|&at| {
                        Clock::of(read.column(at), is_expected && is_of_years(&header.names[at])).is_some()
                    }))
                };
                only(
                    header,
                    Some(dated(false)).filter(|it| !it.is_empty()).unwrap_or_else(|| dated(true)),
                    "dates",
                    "--time-column",
                )?
            }
        };
        free.retain(|&column| column != time);
        let time = read.column(time);
        let clock = match Clock::of(time, true).ok_or_else(|| time.error(0, "is no date, such as 2024-12-31"))? {
            Clock::Dates(None) => Clock::Dates(trained.and_then(|it| it.is_day_first)),
            clock => clock,
        };
        let times = clock.read(time)?;
        if let Some(row) = times.iter().position(|time| time.is_nan()) {
            return Err(time.error(row, "is no time, but every question needs one"));
        }

        let mut database = self.tables_beside(&header.names, label.map(|at| &*header.names[at]))?;
        if let [first, ..] = &database.doubts[..] {
            let advice = "info --save-schema writes a file in which to answer, for --schema";
            return Err(Error::format(&self.tables, format!("leaves a question: {first} {advice}")));
        }
        let tables = Vec::from_iter(database.tables.iter().map(keyed));
        let [key, entity] = self.subject(&read, &tables, &free, self.stated_entity(&database)?)?;
        free.retain(|&column| column != key);
        let label = label.or(if let ([only], None) = (&free[..], trained) { Some(*only) } else { None });
        let (key, table) = (read.column(key), &database.tables[entity]);
        let (keys, index) = (key.cells.names(), tables[entity].as_ref().expect("it has a key").index());
        if let Some(row) = index.repeat {
            return Err(Error::format(
                &self.tables,
                format!("has the key {:?} twice in {:?}", table.name_of(row), table.name),
            ));
        }
        if let Some(row) = keys.iter().position(str::is_empty) {
            return Err(key.error(row, "is no key, but every question needs one"));
        }
        let (mut rows, _) = index.rows_of(&keys);
        let unknown = Vec::from_iter((0..rows.len()).filter(|&at| rows[at] == NO_ROW));
        if unknown.len() == rows.len() && trained.is_none() {
            return Err(key.error(0, format!("is no key of {:?}, and nor is any below it", table.name)));
        }
        // A question may be about a row at the very time of that row.
        let is_later = |&at: &usize| {
            rows[at] != NO_ROW && !table.is_known_before(rows[at] as usize, (times[at] + table.delay).next_up())
        };
        let early = Vec::from_iter((0..rows.len()).filter(is_later));
        early.iter().for_each(|&at| rows[at] = NO_ROW);
        let mut warnings = Vec::new();
        for (found, what) in [(unknown, "that is not in"), (early, "that is dated after them in")] {
            warnings.extend(found.first().map(|&first| {
                let (count, place) = (found.len(), header.place(key.lines[first]));
                let first = format!("the first is {:?} in {place}", keys.at(first));
                format!(
                    "{count} of {} questions are about a row {what} {:?}, and get to see nothing; {first}",
                    rows.len(),
                    table.name
                )
            }));
        }

        let mut notes = vec!["left out".to_owned(); header.names.len()];
        (notes[key.index], notes[time.index]) = (format!("the key of {}", table.name), "the time".into());
        let (mut targets, mut class_names) = (Targets::unknown(rows.len()), Vec::new());
        if let Some(column) = label.map(|at| read.column(at)) {
            let has_classes = self.has_classes(column.name());
            if has_classes && self.regression {
                return Err(header.error("has a label that --categorical makes classes, and --regression values"));
            }
            let are_values =
                trained.map(|it| it.are_values).or((self.regression || has_classes).then_some(self.regression));
            let labels = labels_of(column, are_values, None, true)?;
            (targets, class_names, notes[column.index]) = (labels.targets, labels.class_names, labels.note);
        }
        let asked = trained.cloned().unwrap_or_else(|| Asked {
            entity: table.name.clone(),
            key: key.name().into(),
            time: time.name().into(),
            is_day_first: if let Clock::Dates(known) = clock { known } else { None },
            label: label.map(|at| header.names[at].clone()),
            are_values: targets.kind() == TargetKind::Values,
            horizon: self.horizon.map(|horizon| horizon.as_secs_f64()),
        });
        let spelled = |column: Column| (column.name().to_owned(), Names::from(column.cells.names().into_owned()));
        drop(tables);
        database.warnings.extend(remarks(&read).chain(warnings));
        let keys = [key, time].map(spelled);
        let mut data = DatabaseDataset {
            database,
            entity,
            rows,
            times,
            keys,
            targets,
            class_names,
            split: None,
            notes: Vec::new(),
            asked,
        };
        if trained.is_none() && (0..data.rows.len()).any(|row| data.targets.is_known(row)) {
            let found = split_of(&data, split.map(|at| read.column(at)), time)?;
            let counts = format!("{} train, {} val, {} test", found.train.len(), found.val.len(), found.test.len());
            notes[split.unwrap_or(time.index)] =
                format!("{}: {counts}", if split.is_some() { "the split" } else { "the time, which splits" });
            data.split = Some(found);
        }
        data.notes = header.names.iter().cloned().zip(notes).collect();
        Ok(data)
    }
}

impl DatabaseDataset {
    /// The latest question about the row with `key`, or the one at the date `time`.
    ///
    /// # Errors
    /// [`Setting`](Error::Setting) if there is none.
    pub fn question(&self, key: &str, time: Option<&str>) -> Result<usize> {
        let (wanted, seconds) =
            (canonical_id(key.trim()), time.map(|time| dates::seconds(time.trim(), self.asked.is_day_first)));
        let is_it = |&at: &usize| {
            self.keys[0].1.get(at) == Some(&wanted)
                && (seconds.is_none_or(|it| it == Some(self.times[at])) || self.keys[1].1.get(at) == time)
        };
        let found = (0..self.rows.len()).filter(is_it).max_by(|&a, &b| self.times[a].total_cmp(&self.times[b]));
        let asked = time.map_or(format!("{key:?}"), |time| format!("{key:?} at {time:?}"));
        found.ok_or_else(|| Error::setting("the question", asked, "one in the table of targets"))
    }

    /// A checksum of the questions and their labels.
    pub fn fingerprint(&self) -> u32 {
        let mut writer = Writer::default();
        writer.names("keys", &self.keys[0].1);
        writer.slice("times", &self.times);
        crate::add_targets(&mut writer, &self.targets);
        writer.fingerprint(&self.class_names)
    }

    /// One of the tables and the split too.
    pub fn checksum(&self) -> u32 {
        let mut writer = Writer::default();
        for (at, table) in self.database.tables.iter().enumerate() {
            writer.slice(format!("{at}"), table.times.as_deref().unwrap_or_default());
            table.fields.iter().enumerate().for_each(|(own, field)| field.add_to(&mut writer, &format!("{at}.{own}")));
        }
        self.database.references.iter().enumerate().for_each(|(at, it)| writer.slice(format!("to.{at}"), &it.rows));
        let parts = self.split.as_ref().map(|split| [&split.train, &split.val, &split.test]);
        writer.fingerprint(&(self.fingerprint(), parts, self.entity))
    }
}

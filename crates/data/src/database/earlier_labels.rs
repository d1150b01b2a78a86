//! The labels of questions as one more table, whose rows date from when they became known.

use std::sync::Arc;

use embergraph_error::Result;
use embergraph_store::{Names, Reader, Texts, Writer};
use hashbrown::HashMap;

use super::{
    DatabaseDataset, DatabaseTable, Reference,
    fields::{Field, FieldKind},
    index::Index,
};
use crate::{
    columns::column::Column,
    folded,
    rows::{Header, Values, dates},
};

const NAME: &str = "(earlier labels)";

/// Those that a model keeps from its training.
#[derive(Debug, Clone, Default)]
pub struct EarlierLabels {
    keys: Names,
    times: Vec<f64>,
    labels: Names,
}

impl EarlierLabels {
    /// These and the labels of `data`, which replace any for the same question. There are none without a horizon.
    pub fn with_those_of(&self, data: &DatabaseDataset) -> Self {
        let label = |at: usize| match data.targets.class(at) {
            Some(class) => Some(folded(&data.class_names[class])),
            None => Some(data.targets.row(at)?[0].to_string()),
        };
        let own = self.keys.iter().zip(&self.times).zip(self.labels.iter().map(|label| Some(label.to_owned())));
        let new = data.keys[0].1.iter().zip(&data.times).zip((0..).map(label)).filter(|_| data.asked.horizon.is_some());
        let all: HashMap<_, _> =
            own.chain(new).filter_map(|((key, time), label)| Some(((key, time.to_bits()), label?))).collect();
        let mut all = Vec::from_iter(all);
        all.sort_unstable();
        Self {
            keys: all.iter().map(|((key, _), _)| key).collect(),
            times: all.iter().map(|((_, time), _)| f64::from_bits(*time)).collect(),
            labels: all.iter().map(|(_, label)| label).collect(),
        }
    }

    /// How many there are.
    pub fn count(&self) -> usize {
        self.times.len()
    }

    /// `data` with these as its last table, if it has a horizon.
    pub fn shown_in(&self, data: &DatabaseDataset) -> Result<DatabaseDataset> {
        let (mut data, Some(horizon)) = (data.clone(), data.asked.horizon) else { return Ok(data.clone()) };
        let header = Header::new(NAME.as_ref(), vec![data.asked.label.clone().unwrap_or_default()], "row");
        let (cells, lines) = (Values::Text(self.labels.iter().collect()), Vec::from_iter(1..=self.count() as u64));
        let kind = if data.asked.are_values { FieldKind::Numbers(None) } else { FieldKind::Categories };
        let label = Field::read(Column { header: &header, index: 0, lines: &lines, cells: &cells }, kind, None)?;
        // A label that is known at the very time of a question counts, but never that question's own.
        let times = Some(self.times.iter().map(|&time| (time + horizon).next_down().max(time)).collect());
        let keys = self.times.iter().map(|&time| dates::printed(time)).collect();
        let table = DatabaseTable {
            name: NAME.into(),
            rows: self.count(),
            keys,
            times,
            fields: vec![label],
            ..Default::default()
        };
        let database = &mut data.database;
        let (rows, dangling) =
            Index::of(database.tables[data.entity].keys.iter()).rows_of(&Texts::from_iter(self.keys.iter()));
        let (from, column) = (database.tables.len(), data.asked.key.clone());
        database.references.push(Arc::new(Reference { from, column, to: data.entity, rows, dangling }));
        database.tables.push(Arc::new(table));
        Ok(data)
    }

    /// For a model's file.
    pub fn add_to<'l>(&'l self, writer: &mut Writer<'l>) {
        writer.names("earlier.keys", &self.keys);
        writer.slice("earlier.times", &self.times);
        writer.names("earlier.labels", &self.labels);
    }

    /// What [`Self::add_to`] stored.
    pub fn read(reader: &Reader) -> Result<Self> {
        let (keys, labels) = (reader.names("earlier.keys")?, reader.names("earlier.labels")?);
        let times = Vec::from(reader.slice::<f64>("earlier.times")?);
        match [keys.len(), labels.len()] == [times.len(); 2] {
            true => Ok(Self { keys, times, labels }),
            false => Err(reader.error("its earlier labels do not fit their questions")),
        }
    }
}

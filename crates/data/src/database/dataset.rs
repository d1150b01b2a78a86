//! A database with questions about its rows, each at its own time.

use easy_ext::ext;
use embergraph_error::{Error, Result};
use embergraph_store::{Names, Writer};
use serde::{Deserialize, Serialize};

use super::Database;
use crate::{Split, Targets, add_targets, canonical_id, rows::dates};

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

/// A database, and questions about the rows of one of its tables. [`DatabaseFiles::read`](crate::DatabaseFiles::read) makes one.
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
    /// That of the labelled questions, if they have one.
    pub split: Option<Split>,
    /// Each of the questions' columns, and in words what is done with it.
    pub notes: Vec<(String, String)>,
    pub(crate) asked: Asked,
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
}

/// `embergraph` does not export it.
#[ext(Checksums)]
pub impl DatabaseDataset {
    /// That of the questions, their labels and their split.
    fn fingerprint(&self) -> u32 {
        let mut writer = Writer::default();
        writer.names("keys", &self.keys[0].1);
        writer.slice("times", &self.times);
        add_targets(&mut writer, &self.targets);
        writer.fingerprint(&(&self.class_names, self.split.as_ref().map(|it| [&it.train, &it.val, &it.test])))
    }

    /// That of the tables too.
    fn checksum(&self) -> u32 {
        let mut writer = Writer::default();
        for (at, table) in self.database.tables.iter().enumerate() {
            writer.slice(format!("{at}"), table.times.as_deref().unwrap_or_default());
            table.fields.iter().enumerate().for_each(|(own, field)| field.add_to(&mut writer, &format!("{at}.{own}")));
        }
        self.database.references.iter().enumerate().for_each(|(at, it)| writer.slice(format!("to.{at}"), &it.rows));
        writer.fingerprint(&(self.fingerprint(), self.entity))
    }
}

//! What is settled about a database's tables, as a TOML file that a user can correct.

use std::{collections::BTreeMap, path::Path};

use embergraph_error::{Error, Result};
use serde::{Deserialize, Serialize};

use crate::rows::plain_name;

const VERSION: u32 = 1;
/// Between the names of a key's columns.
pub(super) const JOINT: &str = " + ";
const LEGEND: &str = "\
# Correct this file and pass it as --schema. What it does not state is found from names and contents.
#   skip         true leaves the table out
#   key          the column that names each row, or \"\"
#   time         the column that says when a row became known, or \"\"
#   time_from    the references whose rows give it that time; the first must be filled
#   ignore       columns to leave out
#   categorical  columns that are categories, even if they hold numbers
#   references   all columns that refer to a \"table\" or a \"table.column\"; a list is a question to you
#                a key of several columns is written \"a + b\" = \"table.a + b\"

";

/// What a column refers to.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "the name of a table")]
pub(crate) enum Referred {
    One(String),
    Among(Vec<String>),
}

/// `None` is still to be found.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct TableSchema {
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub skip: bool,
    pub key: Option<String>,
    pub time: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub time_from: Vec<String>,
    pub ignore: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub categorical: Vec<String>,
    pub references: Option<BTreeMap<String, Referred>>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Schema {
    version: u32,
    pub tables: BTreeMap<String, TableSchema>,
}

impl Default for Schema {
    fn default() -> Self {
        Self { version: VERSION, tables: BTreeMap::new() }
    }
}

impl Schema {
    pub fn read(path: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            version: Option<u32>,
        }
        let text = std::fs::read_to_string(path).map_err(Error::read(path))?;
        let refused = |cause: toml::de::Error| {
            let line = 1 + text.bytes().take(cause.span().map_or(0, |it| it.start)).filter(|&it| it == b'\n').count();
            Error::format(path, format!("line {line}: {}", cause.message()))
        };
        match toml::from_str::<Versioned>(&text).map_err(refused)?.version {
            None | Some(VERSION) => toml::from_str(&text).map_err(refused),
            Some(other) => Err(Error::format(path, format!("has version {other}, but this release reads {VERSION}"))),
        }
    }

    pub fn to_toml(&self) -> String {
        LEGEND.to_owned() + &toml::to_string(self).expect("it has only texts, lists and tables")
    }

    /// Whatever the letter case and punctuation.
    pub fn table(&self, name: &str) -> Option<&TableSchema> {
        self.tables.iter().find(|(own, _)| plain_name(own) == plain_name(name)).map(|(_, table)| table)
    }
}

impl TableSchema {
    /// Whether all that it states is so in `settled`.
    pub fn agrees_with(&self, settled: &Self) -> bool {
        let holds = |own: &Option<String>, theirs: &Option<String>| {
            own.as_ref().is_none_or(|own| plain_name(own) == plain_name(theirs.as_deref().unwrap_or_default()))
        };
        let within = |own: &[String], theirs: &[String]| {
            own.iter().all(|own| theirs.iter().any(|other| plain_name(own) == plain_name(other)))
        };
        let pairs = |table: &Self| {
            Vec::from_iter(table.references.iter().flatten().map(|(column, to)| format!("{column} {to:?}")))
        };
        let (own, theirs) = (pairs(self), pairs(settled));
        self.skip == settled.skip
            && (self.skip
                || holds(&self.key, &settled.key)
                    && holds(&self.time, &settled.time)
                    && within(&self.time_from, &settled.time_from)
                    && within(&self.ignore, &settled.ignore)
                    && within(&self.categorical, &settled.categorical)
                    && (self.references.is_none() || own.len() == theirs.len() && within(&own, &theirs)))
    }
}

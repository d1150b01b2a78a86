//! Short ways to make the common variants, also for your own layers and readers.

use std::{io, path::Path};

use burn::tensor::DType;

use crate::error::{Error, one_line};

/// A message may quote a cell of any length. Its place comes before that, and the advice behind it.
fn shortened(text: String) -> String {
    const KEPT_AT_EACH_END: usize = 400;
    match text.len().checked_sub(KEPT_AT_EACH_END).filter(|&end| end > KEPT_AT_EACH_END) {
        Some(end) => {
            format!(
                "{} … {}",
                &text[..text.floor_char_boundary(KEPT_AT_EACH_END)],
                &text[text.ceil_char_boundary(end)..]
            )
        }
        None => text,
    }
}

impl Error {
    /// Wraps your own error, so that a message, reduce or apply function can return it.
    pub fn user(error: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        Self::User(error.into().into())
    }

    /// [`Self::Setting`]
    pub fn setting(what: &'static str, value: impl ToString, expected: &'static str) -> Self {
        Self::Setting { what, value: shortened(value.to_string()), expected }
    }

    /// [`Self::Unsorted`]
    pub fn unsorted(what: &'static str, position: usize, [previous, value]: [u32; 2]) -> Self {
        Self::Unsorted { what, position, previous: previous as usize, value: value as usize }
    }

    /// [`Self::Element`]
    pub fn element(what: &'static str, position: usize, value: impl Into<i128>, expected: impl ToString) -> Self {
        Self::Element { what, position, value: value.into(), expected: expected.to_string() }
    }

    /// [`Self::NotFinite`], without advice. `place` starts with its preposition.
    pub fn not_finite(what: &'static str, value: impl Into<f64>, place: String) -> Self {
        Self::NotFinite { what, value: value.into(), place, advice: None }
    }

    /// [`Self::LayerInput`]
    pub fn layer_input(layer: &'static str, given: impl ToString, needed: &'static str) -> Self {
        Self::LayerInput { layer, given: given.to_string(), needed }
    }

    /// [`Self::Unsuited`]
    pub fn unsuited(what: &'static str, found: impl ToString, needed: &'static str) -> Self {
        Self::Unsuited { what, found: shortened(found.to_string()), needed }
    }

    /// [`Self::Singular`]
    pub fn singular(batch: usize, reason: impl ToString) -> Self {
        Self::Singular { batch, reason: reason.to_string() }
    }

    /// [`Self::Kind`]
    pub fn kind(op: &'static str, expected: &'static str, found: DType) -> Self {
        Self::Kind { op, expected, found }
    }

    /// [`Self::Shape`]
    pub fn shape(op: &'static str, what: &'static str, expected: &[usize], found: &[usize]) -> Self {
        Self::Shape { op, what, expected: expected.to_vec(), found: found.to_vec() }
    }

    /// Wraps an error in [`Self::InField`], for `map_err`.
    pub fn in_fields(names: &[&str]) -> impl FnOnce(Self) -> Self {
        move |cause| {
            let quoted: Vec<String> = names.iter().map(|name| format!("field {name:?}")).collect();
            Self::InField { fields: quoted.join(" and "), cause: cause.into() }
        }
    }

    /// This error in [`Self::InRelation`].
    pub fn in_relation(self, relation: String) -> Self {
        Self::InRelation { relation, cause: self.into() }
    }

    /// [`Self::MissingField`]
    pub fn missing_field(name: &str, frame: &str, known: Vec<String>) -> Self {
        Self::MissingField { name: name.into(), frame: frame.into(), known }
    }

    /// [`Self::FieldRows`]
    pub fn field_rows(name: &str, frame: &str, expected: usize, shape: Vec<usize>) -> Self {
        Self::FieldRows { name: name.into(), frame: frame.into(), expected, shape }
    }

    /// [`Self::Mismatch`]
    pub fn mismatch(what: impl Into<String>, first: impl Into<String>, second: impl Into<String>) -> Self {
        Self::Mismatch { what: what.into(), first: shortened(first.into()), second: shortened(second.into()) }
    }

    /// [`Self::UnknownType`]
    pub fn unknown_type(kind: &'static str, name: String, known: Vec<String>) -> Self {
        Self::UnknownType { kind, name, known }
    }

    /// [`Self::DuplicateType`]
    pub fn duplicate(kind: &'static str, name: String) -> Self {
        Self::DuplicateType { kind, name }
    }

    /// For a lookup that found none or several.
    pub fn not_one(kind: &'static str, candidates: Vec<String>) -> Self {
        match candidates.is_empty() {
            true => Self::unknown_type(kind, "at all".into(), candidates),
            false => Self::Ambiguous { kind, candidates },
        }
    }

    /// `successors` are all those of `src`.
    pub fn no_such_edge(src: usize, dst: usize, successors: &[u32]) -> Self {
        const LISTED: usize = 16;
        let first = successors.iter().take(LISTED).map(|&node| node as usize).collect();
        Self::NoSuchEdge { src, dst, out_degree: successors.len(), successors: first }
    }

    /// [`Self::Batched`]
    pub fn batched(what: impl Into<String>) -> Self {
        Self::Batched { what: what.into() }
    }

    /// [`Self::Read`], for `map_err`.
    pub fn read(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Read { path: path.into(), cause: cause.into() }
    }

    /// [`Self::Write`], for `map_err`.
    pub fn write(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Write { path: path.into(), cause: cause.into() }
    }

    /// [`Self::Format`], with the reason on one line.
    pub fn format(path: &Path, reason: impl ToString) -> Self {
        Self::Format { path: path.into(), reason: shortened(one_line(reason)) }
    }

    /// [`Self::Format`] for a file of complex numbers.
    pub fn complex(path: &Path) -> Self {
        Self::format(path, "has complex values, for which Burn has no dtype")
    }

    /// [`Self::System`], for `map_err`.
    pub fn system<E: ToString>(what: &'static str) -> impl FnOnce(E) -> Self {
        move |cause| Self::System { what, reason: cause.to_string() }
    }

    /// [`Self::Ranks`]
    pub fn ranks(reason: impl ToString) -> Self {
        Self::Ranks { reason: reason.to_string() }
    }
}

//! How the other crates make the variants, which are closed to them.

use std::{io, path::Path, sync::Arc};

use burn::tensor::DType;

use super::{Error, Misshapen, one_line};

#[doc(hidden)]
impl Error {
    pub fn setting(what: &'static str, value: impl ToString, expected: &'static str) -> Self {
        Self::Setting { what, value: value.to_string(), expected }
    }

    pub fn unsorted(what: &'static str, position: usize, [previous, value]: [u32; 2]) -> Self {
        Self::Unsorted { what, position, previous: previous as usize, value: value as usize }
    }

    pub fn element(what: &'static str, position: usize, value: impl Into<i128>, expected: impl ToString) -> Self {
        Self::Element { what, position, value: value.into(), expected: expected.to_string() }
    }

    pub fn block_sizes(op: &'static str, lhs: [usize; 2], rhs: [usize; 2]) -> Self {
        Self::BlockSizes { op, lhs, rhs }
    }

    pub fn uneven_batches(batch: usize, found: usize, expected: usize) -> Self {
        Self::UnevenBatches { batch, found, expected }
    }

    pub fn singular(batch: usize, reason: impl ToString) -> Self {
        Self::Singular { batch, reason: reason.to_string() }
    }

    pub fn kind(op: &'static str, expected: &'static str, found: DType) -> Self {
        Self::Kind { op, expected, found }
    }

    pub fn shape(op: &'static str, what: &'static str, expected: &[usize], found: &[usize]) -> Self {
        Self::Shape { op, what, expected: expected.to_vec(), found: found.to_vec() }
    }

    pub fn too_many(what: &'static str, count: usize, limit: usize) -> Self {
        Self::TooMany { what, count, limit }
    }

    pub fn in_fields(names: &[&str]) -> impl FnOnce(Self) -> Self {
        move |cause| {
            let quoted: Vec<String> = names.iter().map(|name| format!("field {name:?}")).collect();
            Self::InField { fields: quoted.join(" and "), cause: cause.into() }
        }
    }

    pub fn in_relation(self, relation: String) -> Self {
        Self::InRelation { relation, cause: self.into() }
    }

    pub fn missing_field(name: &str, frame: &str, known: Vec<String>) -> Self {
        Self::MissingField { name: name.into(), frame: frame.into(), known }
    }

    pub fn field_rows(name: &str, frame: &str, expected: usize, shape: Vec<usize>) -> Self {
        Self::FieldRows { name: name.into(), frame: frame.into(), expected, shape }
    }

    pub fn mismatch(what: impl Into<String>, first: impl Into<String>, second: impl Into<String>) -> Self {
        Self::Mismatch { what: what.into(), first: first.into(), second: second.into() }
    }

    pub fn unknown_type(kind: &'static str, name: String, known: Vec<String>) -> Self {
        Self::UnknownType { kind, name, known }
    }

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

    pub fn between_types(op: &'static str, relations: Vec<String>) -> Self {
        Self::BetweenTypes { op, relations }
    }

    pub fn cycle(node: usize) -> Self {
        Self::Cycle { node }
    }

    pub fn batched(what: impl Into<String>) -> Self {
        Self::Batched { what: what.into() }
    }

    pub fn read(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Read { path: path.into(), cause: cause.into() }
    }

    pub fn write(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Write { path: path.into(), cause: cause.into() }
    }

    pub fn format(path: &Path, reason: impl ToString) -> Self {
        Self::Format { path: path.into(), reason: one_line(reason) }
    }

    pub fn complex(path: &Path) -> Self {
        Self::format(path, "has complex values, for which Burn has no dtype")
    }

    pub fn download(file: &str, cause: Arc<io::Error>, advice: String) -> Self {
        Self::Download { file: file.into(), cause, advice }
    }

    pub fn weights(path: &Path, missing: Vec<String>, extra: Vec<String>, misshapen: Vec<Misshapen>) -> Self {
        Self::Weights { path: path.into(), missing, extra, misshapen }
    }

    pub fn system<E: ToString>(what: &'static str) -> impl FnOnce(E) -> Self {
        move |cause| Self::System { what, reason: cause.to_string() }
    }

    pub fn ranks(reason: impl ToString) -> Self {
        Self::Ranks { reason: reason.to_string() }
    }
}

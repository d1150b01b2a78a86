//! Named tensors with one row for each node or edge.

mod column;
mod edit;
mod initializer;
mod reshape;

use std::{collections::BTreeMap, fmt, sync::Arc};

use burn::tensor::{Bool, Device, Int, Tensor, kind::Basic};
use column::Column;
pub use column::check_alike;
use easy_ext::ext;
pub use edit::{FrameMut, FrameWrites};
use embergraph_error::{Error, Result};
use embergraph_kernels::{Id, Selection, ops};
use embergraph_tensor::{DynTensor, Unchecked};
pub use initializer::Initializer;

/// Named float, int or bool tensors of any rank whose first axis is the node or the edge.
///
/// A graph has one for each node type and relation, and user functions return one. A clone shares
/// the tensors.
///
/// ```
/// use embergraph::prelude::*;
///
/// let frame = Frame::of("h", Tensor::<3>::zeros([5, 2, 4], &Device::flex()));
/// assert_eq!(frame.get_rows("h", [4, 0])?.shape(), [2, 2, 4]);
/// assert!(frame.get::<2>("h").is_err());
/// # Ok::<_, embergraph::Error>(())
/// ```
///
/// # Errors
/// [`MissingField`](embergraph_error::Error::MissingField) for an unknown name, and
/// [`InField`](embergraph_error::Error::InField) for another rank or kind than is asked for, or an id that is no
/// row.
#[derive(Clone, Default)]
pub struct Frame {
    owner: Owner,
    /// Enforced only in a graph. Others are checked when they are written to one.
    rows: usize,
    columns: BTreeMap<String, Column>,
    initializers: BTreeMap<String, Initializer>,
}

#[derive(Clone, Default)]
enum Owner {
    #[default]
    None,
    /// What errors call the rows.
    Named(Arc<str>),
    /// Stands in where a graph has no single frame of this kind, and refuses every access.
    Ambiguous(&'static str, Vec<String>),
}

impl Frame {
    /// A frame without fields.
    pub fn new() -> Self {
        Self::default()
    }

    /// A frame with one field.
    pub fn of(name: impl Into<String>, tensor: impl Into<DynTensor>) -> Self {
        Self::new().with(name, tensor)
    }

    /// Adds or replaces a field.
    pub fn with(mut self, name: impl Into<String>, tensor: impl Into<DynTensor>) -> Self {
        self.columns.insert(name.into(), Column::new(tensor.into()));
        self
    }

    /// The number of nodes or edges, in a graph's frame.
    pub fn num_rows(&self) -> usize {
        self.rows
    }

    /// The names of the fields, sorted.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.columns.keys().map(String::as_str)
    }

    /// The fields, sorted by name.
    pub fn iter(&self) -> impl Iterator<Item = (&str, DynTensor)> {
        self.columns.iter().map(|(name, column)| (name.as_str(), column.tensor().clone()))
    }

    /// Whether there is a field of that name.
    pub fn contains(&self, name: &str) -> bool {
        self.columns.contains_key(name)
    }

    /// A field of any kind and rank.
    pub fn field(&self, name: &str) -> Result<DynTensor> {
        self.column(name).map(|column| column.tensor().clone())
    }

    /// A float field of rank `D`.
    pub fn get<const D: usize>(&self, name: &str) -> Result<Tensor<D>> {
        self.typed(name)
    }

    /// An int field of rank `D`.
    pub fn get_int<const D: usize>(&self, name: &str) -> Result<Tensor<D, Int>> {
        self.typed(name)
    }

    /// A bool field of rank `D`.
    pub fn get_bool<const D: usize>(&self, name: &str) -> Result<Tensor<D, Bool>> {
        self.typed(name)
    }

    /// The rows of a field with the given ids, in that order.
    pub fn get_rows(&self, name: &str, ids: impl IntoIterator<Item: Id>) -> Result<DynTensor> {
        let field = self.field(name)?;
        let chosen = Selection::new("row", ids, field.rows());
        chosen.and_then(|chosen| ops::rows::gather(field, &chosen)).map_err(Error::in_fields(&[name]))
    }

    /// The same fields on `device`.
    pub fn to_device(&self, device: &Device) -> Result<Self> {
        self.map(self.rows, |field| field.to_device(device))
    }

    fn typed<const D: usize, K: Basic>(&self, name: &str) -> Result<Tensor<D, K>> {
        self.field(name)?.typed().map_err(Error::in_fields(&[name]))
    }

    fn column(&self, name: &str) -> Result<&Column> {
        self.check_unambiguous()?;
        self.columns.get(name).ok_or_else(|| self.missing(name, self.names()))
    }

    fn label(&self) -> &str {
        match &self.owner {
            Owner::Named(label) => label,
            _ => "the frame",
        }
    }

    pub(crate) fn ambiguous(kind: &'static str, candidates: Vec<String>) -> Self {
        Self { owner: Owner::Ambiguous(kind, candidates), ..Self::default() }
    }

    pub(crate) fn device(&self) -> Option<Device> {
        self.columns.values().next().map(|column| column.like().device())
    }

    fn initializer(&self, name: &str) -> Initializer {
        self.initializers.get(name).cloned().unwrap_or_default()
    }

    fn check_rows(&self, name: &str, field: &DynTensor, expected: usize) -> Result<()> {
        if field.rows() == expected {
            return Ok(());
        }
        Err(Error::field_rows(name, self.label(), expected, field.shape()))
    }
}

/// Frames with a number of rows and a name for errors, as message passing makes them.
#[ext(FrameRows)]
#[allow(missing_docs, reason = "`embergraph` does not export it")]
pub impl Frame
where
    Self: Sized,
{
    fn blank(rows: usize) -> Self {
        Self { rows, ..Self::default() }
    }

    /// Each field changed by a function that keeps its rows.
    fn mapped(&self, change: fn(DynTensor) -> DynTensor) -> Result<Self> {
        self.map(self.rows, |field| Ok(change(field)))
    }

    /// `label` says in errors what the rows are.
    fn labelled(self, label: &str) -> Self {
        Self { owner: Owner::Named(label.into()), ..self }
    }

    /// Names the frame, and checks that each field has `rows` rows.
    fn checked(self, label: &str, rows: usize) -> Result<Self> {
        self.check_unambiguous()?;
        let frame = Self { rows, ..self.labelled(label) };
        frame.iter().try_for_each(|(name, field)| frame.check_rows(name, &field, rows))?;
        Ok(frame)
    }

    fn missing<'a>(&self, name: &str, known: impl Iterator<Item = &'a str>) -> Error {
        Error::missing_field(name, self.label(), known.map(String::from).collect())
    }

    fn check_unambiguous(&self) -> Result<()> {
        match &self.owner {
            Owner::Ambiguous(kind, candidates) => Err(Error::not_one(kind, candidates.clone())),
            _ => Ok(()),
        }
    }

    /// `rows` rows shaped as those of `like`, from the initializer of `name`.
    fn initial_rows(&self, name: &str, like: &DynTensor, rows: usize) -> Result<DynTensor> {
        self.initializer(name).rows(name, like, rows)
    }

    /// Joins the rows of frames with the same fields. A frame without rows needs no fields.
    /// `between` says in errors where the frames come from.
    fn concat(frames: &[&Self], between: &str) -> Result<Self> {
        let filled: Vec<&Self> = frames.iter().copied().filter(|frame| frame.rows > 0).collect();
        let Some(first) = filled.first() else {
            return Ok(frames
                .iter()
                .max_by_key(|frame| frame.columns.len())
                .map_or_else(Self::new, |&frame| frame.clone()));
        };
        if let Some(other) = filled.iter().find(|other| !other.names().eq(first.names())) {
            let [first, other] = [first, other].map(|frame| format!("{:?}", frame.columns.keys()));
            return Err(Error::mismatch(format!("the fields of {between}"), first, other));
        }
        first.names().try_fold(first.emptied(filled.iter().map(|frame| frame.rows).sum()), |joined, name| {
            let parts: Vec<DynTensor> = filled.iter().map(|frame| frame.field(name)).collect::<Result<_>>()?;
            parts.iter().try_for_each(|part| check_alike(name, between, &parts[0], part))?;
            let shape = parts[0].shape_with_rows(joined.rows);
            parts[0].check_constant(&shape, 0.0).map_err(Error::in_fields(&[name]))?;
            Ok(joined.with(name, DynTensor::cat(parts)))
        })
    }
}

impl<N: Into<String>, T: Into<DynTensor>> FromIterator<(N, T)> for Frame {
    fn from_iter<I: IntoIterator<Item = (N, T)>>(fields: I) -> Self {
        fields.into_iter().fold(Self::new(), |frame, (name, tensor)| frame.with(name, tensor))
    }
}

impl fmt::Debug for Frame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}

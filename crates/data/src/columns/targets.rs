use embergraph_error::{Error, Result};
use embergraph_kernels::{Labels, checked_ids};

/// What kind of thing is predicted for each node or graph.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum TargetKind {
    /// One of several classes.
    Class,
    /// Any number of several labels.
    Labels,
    /// Real numbers.
    Values,
}

/// What a model is to predict, with a row for each node or graph. A row may be unknown.
///
/// # Errors
/// [`Setting`](embergraph_error::Error::Setting) for values that are infinite or do not fill their rows, and for
/// a chosen row that is unknown. [`IdOutOfRange`](embergraph_error::Error::IdOutOfRange) for one that is not
/// there.
#[derive(Debug, Clone, PartialEq)]
pub struct Targets {
    width: usize,
    rows: Rows,
}

#[derive(Debug, Clone, PartialEq)]
enum Rows {
    Classes(Vec<Option<usize>>),
    Dense(TargetKind, Vec<f32>),
}

impl Targets {
    /// A class for each row, or `None`.
    pub fn classes(classes: impl IntoIterator<Item: Into<Option<usize>>>) -> Self {
        let classes: Vec<Option<usize>> = classes.into_iter().map(Into::into).collect();
        let width = classes.iter().flatten().max().map_or(0, |largest| largest.saturating_add(1));
        Self { width, rows: Rows::Classes(classes) }
    }

    /// Row after row, whether it has each of `width` labels.
    pub fn labels(width: usize, has_label: impl IntoIterator<Item = bool>) -> Result<Self> {
        Self::dense(TargetKind::Labels, width, has_label.into_iter().map(f32::from).collect())
    }

    /// Row after row, `width` numbers. A row with a NaN is unknown.
    pub fn values(width: usize, values: impl IntoIterator<Item = f32>) -> Result<Self> {
        let mut values = Vec::from_iter(values);
        let partial = values.chunks_mut(width.max(1)).filter(|row| row.iter().any(|value| value.is_nan()));
        partial.for_each(|row| row.fill(f32::NAN));
        Self::dense(TargetKind::Values, width, values)
    }

    pub(crate) fn dense(kind: TargetKind, width: usize, values: Vec<f32>) -> Result<Self> {
        if width == 0 || !values.len().is_multiple_of(width) {
            let given = format!("{width} for {} values", values.len());
            return Err(Error::setting("the targets' width", given, "a divisor of their number"));
        }
        match values.iter().position(|value| value.is_infinite()) {
            Some(at) => Err(Error::not_finite("a target as an f32", values[at], format!("in row {}", at / width))),
            None => Ok(Self { width, rows: Rows::Dense(kind, values) }),
        }
    }

    pub(crate) fn unknown(rows: usize) -> Self {
        Self::classes(vec![None; rows])
    }

    /// With that many unknown rows before and behind its own.
    pub(crate) fn padded(&self, [before, behind]: [usize; 2]) -> Self {
        let blank = |rows: usize| vec![f32::NAN; rows * self.width];
        let rows = match &self.rows {
            Rows::Classes(own) => Rows::Classes([&vec![None; before][..], own, &vec![None; behind]].concat()),
            Rows::Dense(kind, own) => Rows::Dense(*kind, [&blank(before)[..], own, &blank(behind)].concat()),
        };
        Self { width: self.width, rows }
    }

    /// With at least `count` classes, if it has classes.
    pub fn with_classes(self, count: usize) -> Self {
        Self { width: if self.kind() == TargetKind::Class { self.width.max(count) } else { self.width }, ..self }
    }

    /// All labels or values, row after row.
    pub(crate) fn dense_values(&self) -> Option<&[f32]> {
        if let Rows::Dense(_, values) = &self.rows { Some(values) } else { None }
    }

    /// One of its labels or values alone, if it has that many.
    pub fn column(&self, column: usize) -> Option<Self> {
        let values = self.dense_values().filter(|_| column < self.width)?.iter().skip(column).step_by(self.width);
        Some(Self { width: 1, rows: Rows::Dense(self.kind(), values.copied().collect()) })
    }

    /// The kind of all rows.
    pub fn kind(&self) -> TargetKind {
        match self.rows {
            Rows::Classes(_) => TargetKind::Class,
            Rows::Dense(kind, _) => kind,
        }
    }

    /// The number of rows.
    pub fn num_rows(&self) -> usize {
        match &self.rows {
            Rows::Classes(classes) => classes.len(),
            Rows::Dense(_, values) => values.len() / self.width,
        }
    }

    /// The outputs that a model needs: the number of labels or values, or one more than the largest class.
    pub fn width(&self) -> usize {
        self.width
    }

    /// The class of `row`, if it has one.
    pub fn class(&self, row: usize) -> Option<usize> {
        if let Rows::Classes(classes) = &self.rows { *classes.get(row)? } else { None }
    }

    /// The values of `row`, or its labels as 0 and 1, if it has any. A file may leave some of them blank,
    /// and those are NaN.
    pub fn row(&self, row: usize) -> Option<&[f32]> {
        let Rows::Dense(_, values) = &self.rows else { return None };
        values.chunks_exact(self.width).nth(row).filter(|row| row.iter().any(|value| !value.is_nan()))
    }

    /// Whether there is such a row, and it is known.
    pub fn is_known(&self, row: usize) -> bool {
        self.class(row).is_some() || self.row(row).is_some()
    }

    /// The classes of `rows`, for `ops::cross_entropy` on logits with a row for each row here.
    pub fn to_labels(&self, rows: &[usize]) -> Result<Labels> {
        checked_ids("row", rows, self.num_rows())?;
        let class = |&row: &usize| self.class(row).ok_or(Error::Unlabelled { row, what: "class" });
        Labels::new([self.num_rows(), self.width], rows, rows.iter().map(class).collect::<Result<Vec<_>, _>>()?)
    }

    /// The chosen rows, which are known, with the same kind and width.
    pub fn select(&self, rows: &[usize]) -> Result<Self> {
        checked_ids("row", rows, self.num_rows())?;
        if let Some(row) = rows.iter().find(|&&row| !self.is_known(row)) {
            return Err(Error::Unlabelled { row: *row, what: "label or value" });
        }
        let rows = match self.kind() {
            TargetKind::Class => Rows::Classes(rows.iter().map(|&row| self.class(row)).collect()),
            kind => Rows::Dense(kind, rows.iter().filter_map(|&row| self.row(row)).flatten().copied().collect()),
        };
        Ok(Self { width: self.width, rows })
    }
}

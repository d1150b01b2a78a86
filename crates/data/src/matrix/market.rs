//! The variants of the Matrix Market format, which its first line names.

pub(super) const BANNER: &str = "%%MatrixMarket";

/// How a Matrix Market file lists its values.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Default)]
pub enum MarketLayout {
    /// A row, a column and a value for each stored entry.
    #[default]
    Coordinate,
    /// Every value, column by column.
    Array,
}

/// What the values of a Matrix Market file are.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Default)]
#[non_exhaustive]
pub enum MarketField {
    /// Any numbers.
    #[default]
    Real,
    /// Whole numbers.
    Integer,
    /// None are listed, and each entry reads as 1.
    Pattern,
}

/// How a matrix's upper triangle follows from its lower one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Default)]
#[non_exhaustive]
pub enum Symmetry {
    /// It does not.
    #[default]
    General,
    /// It is the transpose.
    Symmetric,
    /// It is the negated transpose.
    SkewSymmetric,
}

pub(super) const LAYOUTS: [(MarketLayout, &str); 2] =
    [(MarketLayout::Coordinate, "coordinate"), (MarketLayout::Array, "array")];
pub(super) const FIELDS: [(MarketField, &str); 5] = [
    (MarketField::Real, "real"),
    (MarketField::Integer, "integer"),
    (MarketField::Pattern, "pattern"),
    (MarketField::Real, "double"),
    (MarketField::Integer, "unsigned-integer"),
];
/// For real values, Hermitian is symmetric.
pub(super) const SYMMETRIES: [(Symmetry, &str); 4] = [
    (Symmetry::General, "general"),
    (Symmetry::Symmetric, "symmetric"),
    (Symmetry::SkewSymmetric, "skew-symmetric"),
    (Symmetry::Symmetric, "hermitian"),
];

impl Symmetry {
    /// What an entry is multiplied by to give its mirror image, if it has one.
    pub(super) fn mirror_sign(self) -> Option<f64> {
        match self {
            Self::General => None,
            Self::Symmetric => Some(1.0),
            Self::SkewSymmetric => Some(-1.0),
        }
    }
}

/// A variant of the Matrix Market format to [`write`](Self::write) in. The default is coordinate,
/// real and general.
///
/// # Errors
/// [`Write`](embergraph_error::Error::Write) for a file that the system refuses, and
/// [`Format`](embergraph_error::Error::Format) for a matrix that does not fit the variant.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Default)]
#[must_use]
pub struct MatrixMarket {
    pub(super) layout: MarketLayout,
    pub(super) field: MarketField,
    pub(super) symmetry: Symmetry,
}

impl MatrixMarket {
    /// Sets how the values are listed.
    pub fn with_layout(self, layout: MarketLayout) -> Self {
        Self { layout, ..self }
    }

    /// Sets what the values are.
    pub fn with_field(self, field: MarketField) -> Self {
        Self { field, ..self }
    }

    /// Sets the symmetry. With one, only the lower triangle is written.
    pub fn with_symmetry(self, symmetry: Symmetry) -> Self {
        Self { symmetry, ..self }
    }

    /// Says why a matrix of this shape cannot be in this variant.
    pub(super) fn check(&self, [rows, cols]: [usize; 2]) -> Result<(), String> {
        match (self.field, self.layout, self.symmetry) {
            (MarketField::Pattern, MarketLayout::Array, _) => Err("a pattern cannot be an array".into()),
            (MarketField::Pattern, _, Symmetry::SkewSymmetric) => Err("a pattern cannot be skew-symmetric".into()),
            (.., Symmetry::General) => Ok(()),
            _ if rows != cols => Err(format!("a matrix of {rows} rows and {cols} columns has no symmetry")),
            _ => Ok(()),
        }
    }

    /// The row and the column, from 0, of each value of an array.
    pub(super) fn cells(&self, [rows, cols]: [usize; 2]) -> impl Iterator<Item = [usize; 2]> + use<> {
        let symmetry = self.symmetry;
        (0..if rows == 0 { 0 } else { cols }).flat_map(move |col| {
            let first = match symmetry {
                Symmetry::General => 0,
                Symmetry::Symmetric => col,
                Symmetry::SkewSymmetric => col + 1,
            };
            (first..rows).map(move |row| [row, col])
        })
    }
}

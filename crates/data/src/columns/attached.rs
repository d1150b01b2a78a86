//! The features from tables other than that of all nodes: one for each side, and that of the edges.

use burn::tensor::{Device, Tensor};
use embergraph_error::{Error, Result};

use super::{
    numeric::feature_tensor,
    rule::Scaling,
    unencoded::{Attached, RowsOf},
};
use crate::{Columns, Encoding};

/// The features of [`EdgeDataset::as_nodes`](crate::EdgeDataset::as_nodes) that follow those of nodes and edges.
pub(crate) const STRUCTURE: [&str; 3] = ["(being an edge)", "(edges from a node)", "(edges into a node)"];

impl Encoding {
    /// With those of the tables that are attached to `columns`. `edges` are the rows whose statistics count, if not all.
    pub(crate) fn with_attached(mut self, columns: &Columns, edges: Option<&[usize]>) -> Self {
        let fit = |table: &Attached| {
            let none = feature_tensor(Vec::new(), [table.rows, 0], &Device::flex()).expect("it has no elements");
            let rows = edges.filter(|_| table.rows_of == RowsOf::Edges);
            (table.rows_of, Self::fit(&table.columns, &none, rows, Scaling::Robust))
        };
        self.attached = columns.attached().iter().map(fit).collect();
        self
    }

    /// The same for a model that reads no features of edges.
    #[must_use]
    pub fn without_edges(mut self) -> Self {
        self.attached.retain(|(rows_of, _)| *rows_of != RowsOf::Edges);
        self
    }

    pub(crate) fn of_table(&self, rows_of: RowsOf) -> Option<&Self> {
        self.attached.iter().find(|(own, _)| *own == rows_of).map(|(_, encoding)| encoding)
    }

    pub(super) fn sides(&self) -> impl Iterator<Item = &(RowsOf, Self)> {
        self.attached.iter().filter(|(rows_of, _)| *rows_of != RowsOf::Edges)
    }

    /// The number of features that it gives an edge from the columns of its table.
    pub fn edge_width(&self) -> usize {
        self.of_table(RowsOf::Edges).map_or(0, Self::own_width)
    }

    pub(super) fn attached_column_of(&self, feature: usize) -> Option<String> {
        let mut place = feature.checked_sub(self.own_width())?;
        for table in self.sides().map(|(_, side)| side).chain(self.of_table(RowsOf::Edges)) {
            match place.checked_sub(table.own_width()) {
                Some(later) => place = later,
                None => return Some(table.column_of(place)),
            }
        }
        STRUCTURE.get(place).filter(|_| self.roles.edge_label.is_some()).map(|name| name.to_string())
    }

    fn encode_attached<'c>(&self, columns: &'c Columns, rows_of: RowsOf) -> Result<(Vec<f32>, &'c Attached)> {
        let needed = || format!("{:?} from {}", Vec::from_iter(self.column_names().take(50)), rows_of.flag());
        let missing = || Error::mismatch("the columns of the model and of the data", needed(), "none from there");
        let table = columns.table_of(rows_of).ok_or_else(missing)?;
        Ok((self.encode(&table.columns, [table.rows, self.own_width()], 0)?, table))
    }

    /// Fills the rows of `values` from `start` on. A node that a side's table lacks keeps its zeros.
    pub(super) fn place_sides(&self, columns: &Columns, values: &mut [f32], mut start: usize) -> Result<()> {
        let width = start + self.width() - self.own_width();
        for (rows_of, side) in self.sides().filter(|(_, side)| side.own_width() > 0) {
            let (rows, table) = side.encode_attached(columns, *rows_of)?;
            for (row, &node) in rows.chunks(side.own_width()).zip(&table.nodes) {
                values[node as usize * width + start..][..row.len()].copy_from_slice(row);
            }
            start += side.own_width();
        }
        Ok(())
    }

    /// A row for each row of the edge table, if it has features.
    pub(crate) fn apply_to_edges(&self, columns: &Columns, device: &Device) -> Result<Option<Tensor<2>>> {
        let Some(edges) = self.of_table(RowsOf::Edges).filter(|edges| edges.own_width() > 0) else { return Ok(None) };
        let (values, table) = edges.encode_attached(columns, RowsOf::Edges)?;
        feature_tensor(values, [table.rows, edges.own_width()], device).map(Some)
    }
}

//! A dataset as a run saw it whose checkpoint has version 1.

use std::sync::Arc;

use easy_ext::ext;
use embergraph_error::Result;

use crate::{
    Columns, Dataset, Encoding, LinkDataset, NodeDataset, Tables,
    columns::{
        numbering::Numbering,
        rule::Scaling,
        unencoded::{Cells, Contents},
    },
};

fn in_lower_case(columns: &Columns) -> Columns {
    let lowered = |(name, cells): &(String, Cells)| match cells {
        Cells::Numbers(values) => (name.clone(), Cells::Numbers(values.clone())),
        Cells::Categories(names, codes) => {
            let mut lower = Numbering::default();
            let places = Vec::from_iter(names.iter().map(|name| lower.number(&name.to_lowercase())));
            (
                name.clone(),
                Cells::Categories(lower.texts.into(), codes.iter().map(|&code| places[code as usize]).collect()),
            )
        }
    };
    let cells = || columns.cells().iter().map(lowered).collect();
    let contents = |all: &Arc<Contents>| Contents {
        roles: columns.roles(),
        notes: all.notes.clone(),
        cells: cells(),
        attached: Vec::new(),
        is_spent: all.is_spent,
    };
    Columns(columns.0.as_ref().map(contents).map(Arc::new))
}

/// `embergraph` does not export it.
#[ext(FirstVersion)]
pub impl Dataset {
    /// The data, and its encoding in the run with `seed`.
    fn as_in_version_1(&self, seed: u64) -> Result<(Dataset, Encoding)> {
        let mut data = self.clone().dense()?;
        match &mut data {
            Self::Nodes(data) => {
                *data = NodeDataset { columns: in_lower_case(&data.columns), ..data.clone().without_directions() }
            }
            Self::Links(LinkDataset { columns, weights, .. }) => (*columns, *weights) = (in_lower_case(columns), None),
            Self::Graphs(_) | Self::Edges(_) => {}
        }
        let encoding = data.encoding_with(seed, Scaling::Linear);
        Ok((data, encoding))
    }
}

/// `embergraph` does not export it.
#[ext(FirstTables)]
pub impl Tables {
    /// With ends by position, one set of nodes, and only numbers and categories.
    fn read_as_version_1(self) -> Tables {
        Tables { has_first_rules: true, ..self }
    }
}

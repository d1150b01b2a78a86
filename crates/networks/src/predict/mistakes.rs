//! Where predictions go wrong.

use embergraph_data::TargetKind;
use embergraph_train::Tally;

use crate::Predictions;

/// The output of a row that is furthest from the truth.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Mistake {
    /// The node or graph.
    pub row: usize,
    /// The class that was predicted, or the label or value.
    pub output: usize,
    /// Its probability, or the value.
    pub predicted: f32,
    /// The true class, a 1 or a 0 for a label, or the true value.
    pub truth: f32,
}

/// Each of these reads those of `rows` that have a label in the data.
impl Predictions {
    /// The probability or value of each output of a row, with its truth.
    fn cells(&self, row: usize) -> impl Iterator<Item = (usize, (f32, f32))> {
        let truths = self.truth.as_ref().and_then(|truth| truth.row(row)).unwrap_or_default();
        let cells = self.row(row).unwrap_or_default().into_iter().zip(truths.iter().copied());
        cells.enumerate().filter(|(_, (_, truth))| !truth.is_nan())
    }

    fn true_class(&self, row: usize) -> Option<usize> {
        self.truth.as_ref()?.class(row)
    }

    /// One for each class or label. Values have none.
    pub fn tallies(&self, rows: &[usize]) -> Vec<Tally> {
        let mut tallies = vec![Tally::default(); if self.kind == TargetKind::Values { 0 } else { self.width }];
        for &row in rows.iter().filter(|_| self.kind != TargetKind::Values) {
            self.cells(row).for_each(|(label, (chance, has))| tallies[label].count(has == 1.0, chance > 0.5));
            if let Some((truth, (class, _))) = self.true_class(row).zip(self.class(row)) {
                tallies[class].count(truth == class, true);
                tallies.get_mut(truth).filter(|_| truth != class).into_iter().for_each(|it| it.count(true, false));
            }
        }
        tallies
    }

    /// The tally of a class or label at each threshold on its probability, from the highest down. ROC and
    /// precision-recall curves go through them, and the last has predicted all rows.
    pub fn sweep(&self, rows: &[usize], output: usize) -> Vec<Tally> {
        let scored = |&row: &usize| match self.kind {
            TargetKind::Class => Some((*self.row(row)?.get(output)?, self.true_class(row)? == output)),
            TargetKind::Labels => {
                self.cells(row).find(|cell| cell.0 == output).map(|(_, (chance, has))| (chance, has == 1.0))
            }
            _ => None,
        };
        let mut scored = Vec::from_iter(rows.iter().filter_map(scored));
        scored.sort_by(|a, b| b.0.total_cmp(&a.0));
        let mut tally = Tally::default();
        tally.actual = scored.iter().filter(|it| it.1).count();
        let lowered = |tied: &[(f32, bool)]| {
            (tally.predicted, tally.right) =
                (tally.predicted + tied.len(), tally.right + tied.iter().filter(|it| it.1).count());
            tally
        };
        scored.chunk_by(|a, b| a.0 == b.0).map(lowered).collect()
    }

    /// The rows that are wrong, the most confident or furthest first.
    pub fn mistakes(&self, rows: &[usize]) -> Vec<Mistake> {
        let size =
            |it: &Mistake| if self.kind == TargetKind::Class { it.predicted } else { (it.predicted - it.truth).abs() };
        let of_row = |&row: &usize| match self.true_class(row).zip(self.class(row)) {
            Some((truth, (output, predicted))) => {
                (truth != output).then_some(Mistake { row, output, predicted, truth: truth as f32 })
            }
            None => {
                let cells =
                    self.cells(row).map(|(output, (predicted, truth))| Mistake { row, output, predicted, truth });
                let least = if self.kind == TargetKind::Labels { 0.5 } else { 0.0 };
                cells.max_by(|a, b| size(a).total_cmp(&size(b))).filter(|it| size(it) > least)
            }
        };
        let mut all = Vec::from_iter(rows.iter().filter_map(of_row));
        all.sort_by(|a, b| size(b).total_cmp(&size(a)));
        all
    }
}

//! Whether short texts say anything of the targets, or are names by which a network would only learn its rows by heart.

use super::{rule::Rule, unencoded::Cells};
use crate::{Columns, Encoding, Targets};

/// With fewer words in the mean, texts may be mere names.
const WORDS_OF_PROSE: usize = 4;
/// In standard errors.
const LEAST_EVIDENCE: f64 = 3.0;
const MOST_CLASSES: usize = 32;

pub(super) fn is_prose(cells: &Cells) -> bool {
    let Cells::Categories(names, _) = cells else { return false };
    names.iter().map(|text| text.split_whitespace().count()).sum::<usize>() >= WORDS_OF_PROSE * names.len()
}

/// Whether what the features say of the targets of half of `rows` holds for the other half.
fn tells(rule: &Rule, cells: &Cells, (targets, rows): (&Targets, &[usize])) -> bool {
    let mut features = vec![Vec::new(); targets.num_rows()];
    rule.apply(cells, |row, place, value| features.get_mut(row).into_iter().for_each(|all| all.push((place, value))));
    let mut agreements = vec![0.0; rows.len() / 2];
    for output in 0..targets.width().min(MOST_CLASSES) {
        let truth = |row: usize| match targets.row(row) {
            Some(values) => {
                if values[output].is_nan() {
                    0.0
                } else {
                    f64::from(values[output])
                }
            }
            None => f64::from(targets.class(row) == Some(output)),
        };
        let mean = rows.iter().map(|&row| truth(row)).sum::<f64>() / rows.len() as f64;
        let mut weights = vec![0.0; rule.width()];
        for &[row, _] in rows.as_chunks().0 {
            features[row].iter().for_each(|&(place, value)| weights[place] += f64::from(value) * (truth(row) - mean));
        }
        for (agreement, &[_, row]) in agreements.iter_mut().zip(rows.as_chunks().0) {
            let guess: f64 = features[row].iter().map(|&(place, value)| f64::from(value) * weights[place]).sum();
            *agreement += guess * (truth(row) - mean);
        }
    }
    agreements.iter().sum::<f64>() > LEAST_EVIDENCE * agreements.iter().map(|it| it * it).sum::<f64>().sqrt()
}

impl Encoding {
    /// Without short texts that say nothing of the targets of the `training` rows. Where nodes have no targets, such texts
    /// go only if they would replace the learned embeddings.
    pub(crate) fn without_mere_names(mut self, columns: &Columns, training: Option<(&Targets, &[usize])>) -> Self {
        let is_name = |((_, rule), (_, cells)): (&(String, Rule), &(String, Cells))| {
            matches!(rule, Rule::Text(_)) && !is_prose(cells) && training.is_none_or(|rows| !tells(rule, cells, rows))
        };
        let names = Vec::from_iter(self.columns.iter().zip(columns.cells()).map(is_name));
        let are_all = self.given == 0 && self.width() == self.own_width() && !names.contains(&false);
        for at in (0..names.len()).rev().filter(|&at| names[at] && (training.is_some() || are_all)) {
            self.columns.remove(at);
            self.blank.remove(at);
        }
        self
    }
}

//! All that makes a network for a database, apart from its weights.

use embergraph_data::TargetKind;
use serde::{Deserialize, Serialize};

use super::{DatabaseRecipe, inputs::Plan};
use crate::scale::Scale;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Config {
    pub recipe: DatabaseRecipe,
    pub members: usize,
    pub plan: Plan,
    /// Those of the plan, in words.
    pub paths: Vec<String>,
    pub kind: TargetKind,
    pub class_names: Vec<String>,
    /// For values, the mean and the deviation.
    pub moments: Option<[f32; 2]>,
    pub scale: Scale,
    pub factor: Option<f32>,
    /// That of the training questions.
    pub fingerprint: u32,
}

impl Config {
    /// The shapes of the weights of each table, and of the features of time of each path.
    pub fn input_shapes(&self) -> [Vec<[usize; 2]>; 2] {
        let shape = |width: usize| [width.max(1), self.members * self.recipe.hidden];
        [
            self.plan.encoding.widths().into_iter().map(shape).collect(),
            self.plan.scales.iter().map(|it| shape(it.len() + 1)).collect(),
        ]
    }

    /// The number of weights, apart from the head's biases.
    pub fn parameters(&self) -> usize {
        let inner = self.plan.tables.len().saturating_mul(self.recipe.hidden).saturating_add(self.class_names.len());
        let rows = self.input_shapes().iter().flatten().fold(inner, |rows, shape| rows.saturating_add(shape[0]));
        rows.saturating_mul(self.members * self.recipe.hidden)
    }

    /// Whether its parts fit each other.
    pub fn is_sound(&self) -> bool {
        let Self { recipe, members, plan, class_names, .. } = self;
        let tables = plan.encoding.widths().len();
        *members == recipe.members()
            && [plan.tables.len(), plan.scales.len(), self.paths.len()] == [plan.steps.len() + 1; 3]
            && plan.steps.iter().enumerate().all(|(at, step)| step.parent <= at)
            && plan.tables.iter().all(|&table| table < tables)
            && self.scale.fits(class_names.len())
            && if self.kind == TargetKind::Class { class_names.len() > 1 } else { class_names.len() == 1 }
    }
}

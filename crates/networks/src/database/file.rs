//! A network for a database in a file.

use std::path::Path;

use burn::{module::Module, tensor::Device};
use embergraph_data::{EarlierLabels, TargetKind};
use embergraph_error::Result;
use embergraph_store::{Format, Reader, Writer};
use embergraph_train::{add_weights, with_weights};

use super::{DatabaseNetwork, network::Config};

const FORMAT: Format = Format("database model", 1);

impl Config {
    /// Whether its parts fit each other, and its weights a file of that many bytes.
    fn is_sound(&self, bytes: usize) -> bool {
        let Self { recipe, members, plan, class_names, .. } = self;
        let ([tables, paths], count) = (self.input_shapes(), plan.steps.len() + 1);
        let inner = count.saturating_mul(recipe.hidden).saturating_add(class_names.len());
        let rows = tables.iter().chain(&paths).fold(inner, |rows, shape| rows.saturating_add(shape[0]));
        [plan.tables.len(), plan.scales.len(), self.paths.len()] == [count; 3]
            && plan.steps.iter().enumerate().all(|(at, step)| step.parent <= at)
            && plan.tables.iter().all(|&table| table < tables.len())
            && rows.saturating_mul(members * recipe.hidden) <= bytes
            && self.scale.fits(class_names.len())
            && if self.kind == TargetKind::Class { class_names.len() > 1 } else { class_names.len() == 1 }
    }
}

impl DatabaseNetwork {
    /// Writes the schema, the encoding, the paths and the weights to one safetensors file. A failure leaves an earlier
    /// file as it was.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let mut writer = Writer::default();
        add_weights(&mut writer, "weights", self);
        self.earlier.add_to(&mut writer);
        writer.write(path.as_ref(), FORMAT, &*self.config)
    }

    /// Whether `path` is a file of such a network, of any version.
    pub fn is_at(path: impl AsRef<Path>) -> bool {
        Reader::open::<serde::de::IgnoredAny>(path.as_ref(), Format(FORMAT.0, u32::MAX)).is_ok()
    }

    /// Reads what [`Self::save`] wrote, in evaluation mode. A file that is damaged, cut short or from a later release is
    /// refused.
    pub fn load(path: impl AsRef<Path>, device: &Device) -> Result<Self> {
        let (reader, config) = Reader::open::<Config>(path.as_ref(), FORMAT)?;
        config.recipe.check().map_err(|cause| reader.error(cause))?;
        if config.members != config.recipe.members() || !config.is_sound(reader.num_bytes()) {
            return Err(reader.error("its paths, tables and outputs do not fit each other"));
        }
        with_weights(Self::new(config, EarlierLabels::read(&reader)?, device).valid(), &reader, "weights")
    }
}

//! A network for a database in a file.

use std::path::Path;

use burn::{module::Module, tensor::Device};
use embergraph_data::EarlierLabels;
use embergraph_error::Result;
use embergraph_store::{Format, Reader, Writer};
use embergraph_train::{add_weights, with_weights};

use super::{DatabaseNetwork, config::Config};

const FORMAT: Format = Format("database model", 1);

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
        if !config.is_sound() || config.parameters() > reader.num_bytes() {
            return Err(reader.error("its paths, tables and outputs do not fit each other"));
        }
        with_weights(Self::new(config, EarlierLabels::read(&reader)?, device).valid(), &reader, "weights")
    }
}

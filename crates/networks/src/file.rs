//! A trained network in a file.

use std::path::Path;

use burn::{module::Module, tensor::Device};
use embergraph_error::Result;
use embergraph_store::{Format, Reader, Writer};
use embergraph_train::{add_weights, with_weights};

use crate::{Network, config::NetworkConfig};

const FORMAT: Format = Format("model", 2);

impl Network {
    /// Writes the architecture, the weights, the class names and the encoding of the columns to one
    /// safetensors file. A failure leaves an earlier file as it was.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let mut writer = Writer::default();
        add_weights(&mut writer, "weights", self);
        writer.names("ids", &self.config.preparation.node_names);
        writer.write(path.as_ref(), FORMAT, &*self.config)
    }

    /// Reads what [`Self::save`] wrote, in evaluation mode. A file that is damaged, cut short or from a
    /// later release is refused.
    pub fn load(path: impl AsRef<Path>, device: &Device) -> Result<Self> {
        let (reader, mut config) = Reader::open::<NetworkConfig>(path.as_ref(), FORMAT)?;
        config.check().map_err(|cause| reader.error(cause))?;
        if config.least_parameters() > reader.num_bytes() {
            return Err(reader.error(format!("it claims {} parameters", config.least_parameters())));
        }
        config.preparation.node_names = reader.names("ids")?;
        let NetworkConfig { sizes, preparation, .. } = &config;
        if ![0, sizes.nodes].contains(&preparation.node_names.len())
            || (1..sizes.outputs).contains(&preparation.class_names.len())
        {
            return Err(reader.error("it lacks the names of nodes or of classes"));
        }
        with_weights(Self::new(config, device).valid(), &reader, "weights")
    }
}

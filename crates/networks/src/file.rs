//! A trained network in a file.

use std::{path::Path, sync::Arc};

use burn::{module::Module, tensor::Device};
use embergraph_error::Result;
use embergraph_store::{Format, Reader, Writer};
use embergraph_train::{add_weights, with_weights};

use crate::{
    Network,
    config::{MOST_MEMBERS, NetworkConfig, Purpose},
    remembered::Remembered,
};

const FORMAT: Format = Format("model", 2);

impl Network {
    /// Writes the architecture, the weights, the class names and the encoding of the columns to one
    /// safetensors file. A failure leaves an earlier file as it was.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let mut writer = Writer::default();
        add_weights(&mut writer, "weights", self);
        writer.names("ids", &self.config.preparation.node_names);
        self.remembered.iter().for_each(|labels| labels.add_to(&mut writer));
        writer.write(path.as_ref(), FORMAT, &*self.config)
    }

    /// Whether `path` is a file of a model, of any version, and not one of a dataset.
    pub fn is_at(path: impl AsRef<Path>) -> bool {
        Reader::open::<serde::de::IgnoredAny>(path.as_ref(), Format(FORMAT.0, u32::MAX)).is_ok()
    }

    /// Reads what [`Self::save`] wrote, in evaluation mode. A file that is damaged, cut short or from a
    /// later release is refused.
    pub fn load(path: impl AsRef<Path>, device: &Device) -> Result<Self> {
        let (reader, mut config) = Reader::open::<NetworkConfig>(path.as_ref(), FORMAT)?;
        if config.others.len() >= MOST_MEMBERS || !config.others.is_empty() && config.sizes.purpose == Purpose::Links {
            return Err(reader.error(format!("it claims {} more networks", config.others.len())));
        }
        config.is_ensemble &= !config.others.is_empty();
        let members = Vec::from_iter(config.members());
        members.iter().try_for_each(NetworkConfig::check).map_err(|cause| reader.error(cause))?;
        let parameters: usize = members.iter().map(NetworkConfig::least_parameters).sum();
        if parameters > reader.num_bytes() {
            return Err(reader.error(format!("it claims {parameters} parameters")));
        }
        let labels = members.iter().map(|member| member.encoder_widths()[2]).find(|&width| width > 0);
        let remembered = labels.map(|width| Remembered::read(&reader, width)).transpose()?.map(Arc::new);
        config.preparation.node_names = reader.names("ids")?;
        let NetworkConfig { sizes, preparation, .. } = &config;
        if ![0, sizes.nodes].contains(&preparation.node_names.len())
            || ![0, 1, sizes.outputs].contains(&preparation.encoding.target_names().len())
            || (1..sizes.outputs).contains(&preparation.class_names.len())
        {
            return Err(reader.error("it lacks the names of nodes or of classes"));
        }
        let mut network = with_weights(Self::new(config, device).valid(), &reader, "weights")?;
        network.remembered = remembered;
        Ok(network)
    }
}

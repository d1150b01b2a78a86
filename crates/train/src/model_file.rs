//! A trained network in a file.

use std::path::Path;

use burn::{module::Module, tensor::Device};
use embergraph_data::internal::{Format, Reader, Writer};
use embergraph_kernels::Result;

use crate::{
    Network,
    blueprint::Blueprint,
    weights::{add_weights, with_weights},
};

const FORMAT: Format = Format("model", 1);

impl Network {
    /// Writes the architecture, the weights, the class names and the encoding of the columns to one
    /// safetensors file. A failure leaves an earlier file as it was.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let mut writer = Writer::default();
        add_weights(&mut writer, "weights", self);
        writer.names("ids", &self.blueprint.origin.node_names);
        writer.write(path.as_ref(), FORMAT, &*self.blueprint)
    }

    /// Reads what [`Self::save`] wrote, in evaluation mode. A file that is damaged, cut short or from a
    /// later release is refused.
    pub fn load(path: impl AsRef<Path>, device: &Device) -> Result<Self> {
        let (reader, mut blueprint) = Reader::open::<Blueprint>(path.as_ref(), FORMAT)?;
        blueprint.check().map_err(|cause| reader.error(cause))?;
        if blueprint.least_parameters() > reader.num_bytes() {
            return Err(reader.error(format!("it claims {} parameters", blueprint.least_parameters())));
        }
        blueprint.origin.node_names = reader.names("ids")?;
        let Blueprint { sizes, origin, .. } = &blueprint;
        if ![0, sizes.nodes].contains(&origin.node_names.len())
            || (1..sizes.outputs).contains(&origin.class_names.len())
        {
            return Err(reader.error("it lacks the names of nodes or of classes"));
        }
        with_weights(Self::new(blueprint, device).valid(), &reader, "weights")
    }
}

//! Whose degrees a layer normalises by, where PyTorch Geometric and DGL differ.

use burn::{
    module::{
        Content, Devices, Flag, Module, ModuleDisplay, ModuleDisplayDefault, ModuleMapper, ModuleVisitor, Param,
        ParamId,
    },
    tensor::Device,
};
use embergraph_error::Result;
use embergraph_kernels::Endpoint;

use crate::{inputs::Inputs, propagate::Propagation};

/// A setting that the loading of DGL's weights can switch on. A mapper is the one way into a
/// user's module, so it is offered a flag, and may answer with [`Convention::dgl_flag`].
#[derive(Clone, Copy, Debug)]
pub(crate) struct Convention {
    pub is_dgl: bool,
}

/// Mappers that freeze or thaw a module set every flag, so it is the id that tells.
const DGL_ID: u64 = u64::from_le_bytes(*b"dgl-norm");

impl Convention {
    pub const CONTAINER: &str = "Convention";

    /// `by` is that of [`Propagation::as_in_dgl`].
    pub fn propagation(self, input: &Inputs, by: Endpoint, add_self_loops: bool) -> Result<Propagation> {
        match self.is_dgl {
            true => Propagation::as_in_dgl(input, by, add_self_loops),
            false => Propagation::normalized(input, add_self_loops),
        }
    }

    pub fn dgl_flag() -> Param<Flag> {
        Param::initialized(ParamId::from(DGL_ID), Flag::new(true))
    }
}

impl Module for Convention {
    fn visit<V: ModuleVisitor>(&self, _: &mut V) {}

    fn map<M: ModuleMapper>(self, mapper: &mut M) -> Self {
        mapper.enter_module("is_dgl", Self::CONTAINER);
        let answer = mapper.map_flag(Param::from_bool(false));
        mapper.exit_module("is_dgl", Self::CONTAINER);
        Self { is_dgl: self.is_dgl || answer.id == ParamId::from(DGL_ID) }
    }

    fn collect_devices(&self, devices: Devices) -> Devices {
        devices
    }

    fn fork(self, _: &Device) -> Self {
        self
    }

    fn to_device(self, _: &Device) -> Self {
        self
    }

    fn train(self) -> Self {
        self
    }

    fn valid(&self) -> Self {
        *self
    }

    fn materialize(self) -> Self {
        self
    }
}

impl ModuleDisplayDefault for Convention {
    fn content(&self, content: Content) -> Option<Content> {
        content.add_formatted(&if self.is_dgl { "DGL" } else { "PyG" }).optional()
    }
}

impl ModuleDisplay for Convention {}

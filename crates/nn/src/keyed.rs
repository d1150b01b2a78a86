//! A module for each node type or relation. Their names become part of the parameters' paths.

use burn::{
    module::{Content, Devices, Module, ModuleDisplay, ModuleDisplayDefault, ModuleMapper, ModuleVisitor},
    tensor::Device,
};
use embergraph_error::{Error, Result};
use embergraph_graph_core::{Graph, Relation};

/// What a visitor is told that each part of a key is inside of.
pub(crate) const KEY: &str = "Key";

#[derive(Debug, Clone)]
pub(crate) struct Keyed<M>(Vec<(Vec<String>, M)>);

impl<M> Keyed<M> {
    pub fn by_node_type(graph: &Graph, mut make: impl FnMut(&str) -> M) -> Self {
        Self(graph.node_types().map(|name| (vec![name.into()], make(name))).collect())
    }

    pub fn by_relation(graph: &Graph, mut make: impl FnMut(Relation) -> Option<M>) -> Self {
        let key = |relation: Relation| <[&str; 3]>::from(relation.name()).map(String::from).into();
        Self(graph.relations().filter_map(|relation| Some((key(relation), make(relation)?))).collect())
    }

    pub fn iter(&self) -> impl Iterator<Item = &(Vec<String>, M)> {
        self.0.iter()
    }

    /// The position of `key`, and its module.
    pub fn get(&self, key: &[&str]) -> Result<(usize, &M)> {
        let position = self.iter().position(|(known, _)| known == key).ok_or_else(|| {
            let known = Vec::from_iter(self.iter().map(|(known, _)| known));
            Error::mismatch("the types of the graph and of the layer", format!("{key:?}"), format!("{known:?}"))
        })?;
        Ok((position, &self.0[position].1))
    }

    fn each(self, mut change: impl FnMut(&[String], M) -> M) -> Self {
        Self(self.0.into_iter().map(|(key, module)| (key.clone(), change(&key, module))).collect())
    }
}

impl<M: Module> Module for Keyed<M> {
    fn visit<V: ModuleVisitor>(&self, visitor: &mut V) {
        for (key, module) in self.iter() {
            key.iter().for_each(|part| visitor.enter_module(part, KEY));
            module.visit(visitor);
            key.iter().rev().for_each(|part| visitor.exit_module(part, KEY));
        }
    }

    fn map<P: ModuleMapper>(self, mapper: &mut P) -> Self {
        self.each(|key, module| {
            key.iter().for_each(|part| mapper.enter_module(part, KEY));
            let mapped = module.map(mapper);
            key.iter().rev().for_each(|part| mapper.exit_module(part, KEY));
            mapped
        })
    }

    fn collect_devices(&self, devices: Devices) -> Devices {
        self.iter().fold(devices, |devices, (_, module)| module.collect_devices(devices))
    }

    fn fork(self, device: &Device) -> Self {
        self.each(|_, module| module.fork(device))
    }

    fn to_device(self, device: &Device) -> Self {
        self.each(|_, module| module.to_device(device))
    }

    fn train(self) -> Self {
        self.each(|_, module| module.train())
    }

    fn valid(&self) -> Self {
        self.clone().each(|_, module| module.valid())
    }

    fn materialize(self) -> Self {
        self.each(|_, module| module.materialize())
    }
}

impl<M: ModuleDisplay> ModuleDisplayDefault for Keyed<M> {
    fn content(&self, content: Content) -> Option<Content> {
        let with_entry = |content: Content, (key, module): &(Vec<String>, M)| content.add(&key.join(" "), module);
        self.iter().fold(content, with_entry).set_top_level_type("Keyed").optional()
    }
}

impl<M: ModuleDisplay> ModuleDisplay for Keyed<M> {}

//! Pairs a module's parameters with a file's tensors. Nothing is changed until all of them fit.

use std::collections::BTreeSet;

use burn::{
    module::{Module, ModuleMapper, ModuleVisitor, Param},
    tensor::{Tensor, TensorData},
};
use embergraph_error::{Error, Result};
use embergraph_tensor::DynTensor;

use super::{
    StateDict,
    names::{Layout, Peer, Step, translate},
};

/// A parameter, and the tensors that hold its parts in order.
struct Pair {
    parameter: DynTensor,
    parts: Vec<String>,
    transposed: bool,
}

struct Matcher<'d> {
    dict: &'d StateDict,
    peer: Peer,
    path: Vec<Step>,
    stored: Vec<&'d str>,
    unused: BTreeSet<&'d str>,
    pairs: Vec<Pair>,
    missing: Vec<String>,
    misshapen: Vec<(String, Vec<usize>, Vec<usize>)>,
}

impl Matcher<'_> {
    /// The first of `names` that the file has. Else, to report as missing, the one most like those it has.
    fn choose(&self, names: &[String]) -> String {
        let likeness = |name: &&String| {
            let shared = |stored: &&str| stored.split('.').zip(name.split('.')).take_while(|(a, b)| a == b).count();
            self.stored.iter().filter(|&stored| stored != name).map(shared).max()
        };
        let present = names.iter().find(|name| self.unused.contains(name.as_str()));
        present.or_else(|| names.iter().rev().max_by_key(likeness)).cloned().unwrap_or_default()
    }

    fn add(&mut self, parameter: DynTensor) {
        let ((layout, names), shape) = (translate(self.peer, &self.path, &self.stored), parameter.shape());
        let (name, (&last, front)) = (self.choose(&names), shape.split_last().expect("a tensor has an axis"));
        let (parts, needed) = match layout {
            Layout::Same => (vec![name], shape.clone()),
            Layout::Wrapped => (vec![name], [&[1], &shape[..]].concat()),
            Layout::Transposed => (vec![name], vec![last, front.iter().product()]),
            Layout::Stacked => (
                (0..shape[0]).map(|index| format!("{name}.{index}.weight")).collect(),
                vec![last, front.iter().skip(1).product()],
            ),
        };
        for part in &parts {
            match self.unused.remove(part.as_str()).then(|| self.dict.tensors[part].shape.to_vec()) {
                None => self.missing.push(part.clone()),
                // Burn has no tensor without axes.
                Some(found) if found == needed || found.is_empty() && needed == [1] => {}
                Some(found) => self.misshapen.push((part.clone(), found, needed.clone())),
            }
        }
        self.pairs.push(Pair { parameter, parts, transposed: matches!(layout, Layout::Transposed | Layout::Stacked) });
    }

    fn read(&self, Pair { parameter, parts, transposed }: &Pair) -> Result<DynTensor> {
        let mut values: Vec<f64> = Vec::with_capacity(parameter.elements());
        for name in parts {
            let (stored, path) = (&self.dict.tensors[name], &self.dict.path);
            if !stored.dtype.is_float() {
                return Err(Error::format(path, format!("{name:?} holds {}, not floats", stored.dtype.name())));
            }
            let data = burn_store::bridge::to_data(stored)
                .map_err(|cause| Error::format(path, format!("{name:?}: {cause}")))?;
            let part: Vec<f64> = data.iter().collect();
            let rows = if *transposed { stored.shape[0] } else { 1 };
            // Turned on the host: a transposed view would be copied again by every product.
            values.extend((0..part.len()).map(|at| part[at % rows * (part.len() / rows) + at / rows]));
        }
        let data = TensorData::new(values, parameter.shape()).convert_dtype(parameter.dtype());
        DynTensor::from_data(data, &parameter.device())
    }
}

impl ModuleVisitor for Matcher<'_> {
    fn enter_module(&mut self, name: &str, container: &str) {
        self.path.push(Step { container: container.into(), name: name.into() });
    }

    fn exit_module(&mut self, _: &str, _: &str) {
        self.path.pop();
    }

    fn visit_float<const D: usize>(&mut self, param: &Param<Tensor<D>>) {
        self.add(param.val().into());
    }
}

/// The new values, in the order in which a module lists its parameters.
struct Replacer(std::vec::IntoIter<DynTensor>);

impl ModuleMapper for Replacer {
    fn map_float<const D: usize>(&mut self, param: Param<Tensor<D>>) -> Param<Tensor<D>> {
        let new: Tensor<D> = self.0.next().and_then(|new| new.typed().ok()).expect("a module maps what it visits");
        param.map(|old| if old.is_require_grad() { new.require_grad() } else { new })
    }
}

pub(super) fn load<M: Module>(dict: &StateDict, peer: Peer, module: &mut M) -> Result<()> {
    let stored: Vec<&str> = dict.tensors.keys().map(String::as_str).collect();
    let mut matcher = Matcher {
        dict,
        peer,
        path: Vec::new(),
        unused: stored.iter().copied().collect(),
        stored,
        pairs: Vec::new(),
        missing: Vec::new(),
        misshapen: Vec::new(),
    };
    module.visit(&mut matcher);
    if !(matcher.missing.is_empty() && matcher.unused.is_empty() && matcher.misshapen.is_empty()) {
        let Matcher { missing, misshapen, unused, .. } = matcher;
        let extra = unused.into_iter().map(String::from).collect();
        return Err(Error::Weights { path: dict.path.clone(), missing, extra, misshapen });
    }
    let values: Vec<DynTensor> = matcher.pairs.iter().map(|pair| matcher.read(pair)).collect::<Result<_, _>>()?;
    *module = module.clone().map(&mut Replacer(values.into_iter()));
    Ok(())
}

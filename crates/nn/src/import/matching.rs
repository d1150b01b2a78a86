//! Pairs a module's parameters with a file's tensors. Nothing is changed until all of them fit.

use std::collections::BTreeSet;

use burn::{
    module::{Flag, Module, ModuleMapper, ModuleVisitor, Param},
    tensor::{Device, Tensor, TensorData},
};
use embergraph_error::{Error, Result};
use embergraph_tensor::{DynTensor, Unchecked};

use super::{
    StateDict,
    names::{Layout, Peer, Step, translate},
};
use crate::convention::Convention;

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
    stored: Vec<(&'d str, usize)>,
    unused: BTreeSet<&'d str>,
    pairs: Vec<Pair>,
    missing: Vec<String>,
    misshapen: Vec<(String, Vec<usize>, Vec<usize>)>,
    layer_norm: Option<String>,
}

impl Matcher<'_> {
    /// The first of `names` that the file has. Else, to report as missing, the one most like those it has.
    fn choose(&self, names: &[String]) -> String {
        let likeness = |name: &&String| {
            let shared = |stored: &str| stored.split('.').zip(name.split('.')).take_while(|(a, b)| a == b).count();
            self.stored.iter().map(|stored| stored.0).filter(|stored| stored != name).map(shared).max()
        };
        let present = names.iter().find(|name| self.unused.contains(name.as_str()));
        present.or_else(|| names.iter().rev().max_by_key(likeness)).cloned().unwrap_or_default()
    }

    fn add(&mut self, parameter: DynTensor) {
        let ((layout, names), shape) = (translate(self.peer, &self.path, &self.stored), parameter.shape());
        let (name, (&last, front)) = (self.choose(&names), shape.split_last().expect("a tensor has an axis"));
        // These layers have torch's own, which works row by row.
        let is_known = |step: &Step| matches!(&step.container[..], "Struct:GenConv" | "Struct:MeshGraphNet");
        if self.path.last().is_some_and(|step| step.container == "Struct:LayerNorm") && !self.path.iter().any(is_known)
        {
            self.layer_norm.get_or_insert_with(|| name.clone());
        }
        let (parts, needed) = match layout {
            Layout::Same => (vec![name], shape.clone()),
            Layout::Wrapped => (vec![name], [&[1], &shape[..]].concat()),
            Layout::Squeezed => {
                let axes = self.dict.tensors.get(&name).map_or(shape.len(), |stored| stored.shape.len());
                let ones =
                    shape.iter().take(shape.len().saturating_sub(axes)).take_while(|&&length| length == 1).count();
                (vec![name], shape[ones..].into())
            }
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

    /// A module that is held in two places is saved under both names: a projection that both ends share in older
    /// releases of PyTorch Geometric, and SchNet's filter.
    fn take_twins(&mut self) -> Result<()> {
        for (twin, first) in [("lin_dst.", "lin_src."), ("lin_r.", "lin_l."), ("conv.nn.", "mlp.")] {
            for name in self.unused.clone() {
                let Some(first) = name.rsplit_once(twin).map(|(layer, rest)| format!("{layer}{first}{rest}")) else {
                    continue;
                };
                if self.pairs.iter().any(|pair| pair.parts.contains(&first)) && self.data(name)? == self.data(&first)? {
                    self.unused.remove(name);
                }
            }
        }
        Ok(())
    }

    fn data(&self, name: &str) -> Result<TensorData> {
        burn_store::bridge::to_data(&self.dict.tensors[name])
            .map_err(|cause| Error::format(&self.dict.path, format!("{name:?}: {cause}")))
    }

    fn read(&self, Pair { parameter, parts, transposed }: &Pair) -> Result<DynTensor> {
        let mut values: Vec<f64> = Vec::with_capacity(parameter.elements());
        for name in parts {
            let (stored, path) = (&self.dict.tensors[name], &self.dict.path);
            if !stored.dtype.is_float() {
                return Err(Error::format(path, format!("{name:?} holds {}, not floats", stored.dtype.name())));
            }
            let part: Vec<f64> = self.data(name)?.iter().collect();
            let rows = if *transposed { stored.shape[0] } else { 1 };
            // Turned on the host: a transposed view would be copied again by every product.
            values.extend((0..part.len()).map(|at| part[at % rows * (part.len() / rows) + at / rows]));
        }
        parameter.values_like(&parameter.shape(), values)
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

struct Replacer {
    /// The new values, in the order in which a module lists its parameters.
    values: std::vec::IntoIter<DynTensor>,
    peer: Peer,
    is_in_convention: bool,
}

impl ModuleMapper for Replacer {
    fn enter_module(&mut self, _: &str, container: &str) {
        self.is_in_convention = container == Convention::CONTAINER;
    }

    fn map_flag(&mut self, flag: Param<Flag>) -> Param<Flag> {
        if self.is_in_convention && matches!(self.peer, Peer::Dgl) { Convention::dgl_flag() } else { flag }
    }

    fn map_float<const D: usize>(&mut self, param: Param<Tensor<D>>) -> Param<Tensor<D>> {
        let new: Tensor<D> = self.values.next().and_then(|new| new.typed().ok()).expect("a module maps what it visits");
        param.map(|old| if old.is_require_grad() { new.require_grad() } else { new })
    }
}

/// A copy that shares no running statistics with `module`, as a clone of Burn's batch norm would.
fn unshared<M: Module>(module: &M) -> M {
    match module.devices().iter().any(Device::is_autodiff) {
        true => module.valid().train(),
        false => module.valid(),
    }
}

pub(super) fn load<M: Module>(dict: &StateDict, peer: Peer, module: &mut M) -> Result<()> {
    let stored = Vec::from_iter(dict.tensors.iter().map(|(name, tensor)| (name.as_str(), tensor.shape.len())));
    let mut matcher = Matcher {
        dict,
        peer,
        path: Vec::new(),
        unused: stored.iter().map(|stored| stored.0).collect(),
        stored,
        pairs: Vec::new(),
        missing: Vec::new(),
        misshapen: Vec::new(),
        layer_norm: None,
    };
    module.visit(&mut matcher);
    if matcher.missing.is_empty() {
        matcher.take_twins()?;
    }
    if !(matcher.missing.is_empty() && matcher.unused.is_empty() && matcher.misshapen.is_empty()) {
        let Matcher { missing, misshapen, unused, .. } = matcher;
        let extra = unused.into_iter().map(String::from).collect();
        return Err(Error::Weights { path: dict.path.clone(), missing, extra, misshapen });
    }
    if let (Some(name), Peer::Pyg, false) = (&matcher.layer_norm, peer, dict.has_row_layer_norms) {
        let cause = format!(
            "{name:?} may be PyTorch Geometric's LayerNorm, which by default normalises over a whole graph, where \
             Burn's normalises each row. If it is torch.nn.LayerNorm or has mode=\"node\", say so with \
             StateDict::with_row_layer_norms"
        );
        return Err(Error::format(&dict.path, cause));
    }
    let values: Vec<DynTensor> = matcher.pairs.iter().map(|pair| matcher.read(pair)).collect::<Result<_, _>>()?;
    *module = unshared(module).map(&mut Replacer { values: values.into_iter(), peer, is_in_convention: false });
    Ok(())
}

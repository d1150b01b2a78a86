//! A layer's case as the arguments of a call.

use embergraph::{Result, TypedEdges, nn::*, prelude::*};

use crate::{
    case::{Case, Outcome, Tensors, count, float, graph, out},
    import::{Arguments, imported},
};

/// The width of an output that the case does not name.
pub const OUT: usize = 4;

pub struct Call<'c> {
    pub case: &'c Case,
    pub inputs: &'c Tensors,
    pub given: Arguments<'c>,
    pub graph: Graph,
    pub device: Device,
    pub d_input: usize,
    pub d_output: usize,
    pub d_dst: Option<usize>,
    pub d_edge: Option<usize>,
}

impl<'c> Call<'c> {
    pub fn of(case: &'c Case, inputs: &'c Tensors) -> Result<Self> {
        let (given, x) = (Arguments(&case.args["config"]), float::<2>(&inputs["x"]));
        Ok(Self {
            case,
            inputs,
            given,
            graph: graph(&case.args["graph"])?,
            device: x.device(),
            d_input: x.dims()[1],
            d_output: given.count("out_channels out_feats out_feat").unwrap_or(OUT),
            d_dst: given.get("in_channels in_feats channels").and_then(|widths| widths.get(1)).map(count),
            d_edge: given.count("edge_dim dim"),
        })
    }

    pub fn optional<const D: usize>(&self, name: &str) -> Option<Tensor<D>> {
        self.inputs.get(name).map(float)
    }

    /// The rows called `name`, with the destinations' if they have their own.
    pub fn nodes(&self, name: &str) -> NodeInput {
        match (float::<2>(&self.inputs[name]), self.optional(&format!("{name}_dst"))) {
            (src, Some(dst)) => (src, dst).into(),
            (rows, None) => rows.into(),
        }
    }

    pub fn typed(&self) -> Option<TypedEdges> {
        let types = self.inputs.get("edge_type").or(self.inputs.get("etypes"))?.clone().into_data();
        Some(
            TypedEdges::new(&self.graph, types.iter::<i64>(), self.given.count("num_relations num_rels").unwrap_or(2))
                .unwrap(),
        )
    }

    pub fn input(&self) -> Result<Inputs> {
        let input = match self.typed() {
            Some(edges) => Inputs::typed(&edges, self.nodes("x")),
            None => Inputs::new(&self.graph, self.nodes("x")),
        }?;
        let input = input.with_weights(self.optional("edge_weight")).with_features(self.optional("edge_attr"));
        let input = self.optional("x_0").into_iter().fold(input, Inputs::with_initial);
        Ok(if self.inputs.contains_key("pos") { input.with_positions(self.nodes("pos")) } else { input })
    }

    pub fn loaded<M: Module>(&self, module: M) -> M {
        imported(self.case, self.inputs, module)
    }

    pub fn run(&self, layer: impl Module + Layer) -> Outcome {
        out(self.loaded(layer).apply(self.input()?)?)
    }
}

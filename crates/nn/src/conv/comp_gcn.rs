//! Vashishth et al., "Composition-based Multi-Relational Graph Convolutional Networks", 2020.

use burn::tensor::Int;
use embergraph_graph_core::{TypeIndex, TypedEdges};
use embergraph_kernels::Selection;
use embergraph_tensor::{DynTensor, Unchecked};

use crate::{kit::*, rowwise::without_part, types::in_halves};

/// How a [`CompGcnConv`] joins a node's row `x` and a relation's `z`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub enum Composition {
    /// `x - z`, after TransE.
    Subtract,
    /// `x * z`, after DistMult.
    Multiply,
    /// `sum(x[i] * z[(i + k) % width])` in column `k`, after HolE.
    Correlate,
}

/// The settings of a [`CompGcnConv`].
#[derive(Config, Debug)]
#[non_exhaustive]
pub struct CompGcnConvConfig {
    /// The width of the nodes' and the relations' input.
    pub d_input: usize,
    /// The width of their output.
    pub d_output: usize,
    /// How a node and a relation are joined.
    #[config(default = "Composition::Correlate")]
    pub composition: Composition,
    /// How a node's messages of one direction are combined. The paper's formula sums them.
    #[config(default = "Reduce::Mean")]
    pub reduce: Reduce,
    /// Whether there is a bias.
    #[config(default = true)]
    pub bias: bool,
    /// The seed of the weights. Without one, `Device::seed` decides.
    pub seed: Option<u64>,
}

impl CompGcnConvConfig {
    /// Makes the layer, with Glorot weights and a bias of 0.
    pub fn init(&self, device: &Device) -> CompGcnConv {
        let mut random = Source::new(self.seed, device);
        let mut linear = || random.glorot_linear([self.d_input, self.d_output], false, device);
        CompGcnConv {
            original: linear(),
            inverse: linear(),
            root: linear(),
            relation: linear(),
            loop_relation: random.glorot([1, self.d_input], device),
            bias: self.bias.then(|| constant([self.d_output], 0.0, device)),
            composition: self.composition,
            reduce: self.reduce,
        }
    }
}

/// With `m = compose(x[u], z[r])` for the edges `u -> v` of type `r`:
/// `out[v] = mean(original(m)) + mean(inverse(m)) + root(compose(x[v], loop_relation)) + bias`. The first half of the
/// types goes through `original`, and the second, their inverses, through `inverse`. The relations' rows `z` become
/// `relation(z)`.
///
/// # Errors
/// Those of [every layer](crate#errors).
#[derive(Module, Debug)]
#[doc(alias = "CompGCN")]
pub struct CompGcnConv {
    original: Linear,
    inverse: Linear,
    root: Linear,
    relation: Linear,
    loop_relation: Param<Tensor<2>>,
    bias: Option<Param<Tensor<1>>>,
    #[module(skip)]
    composition: Composition,
    #[module(skip)]
    reduce: Reduce,
}

impl CompGcnConv {
    /// From `[nodes, d_input]` and `[types, d_input]` to `[nodes, d_output]` and `[types, d_output]`.
    pub fn forward(
        &self,
        edges: &TypedEdges,
        x: impl LayerInput,
        relations: Tensor<2>,
    ) -> Result<(Tensor<2>, Tensor<2>)> {
        let (input, types, width) = (Inputs::new(edges, x)?.named::<Self>(), edges.num_types(), d_input(&self.root));
        if !types.is_multiple_of(2) {
            return Err(Error::layer_input(
                input.layer,
                format!("{types} edge types"),
                "as many inverses as originals",
            ));
        }
        let ([u, v], relations) =
            (input.ends([width; 2])?, input.checked("the relations' tensor", relations, [types, width])?);
        let own =
            self.compose(edge(&v), self.loop_relation.val().into(), param(Tensor::<1, Int>::zeros([1], &v.device())))?;
        let mut out = per_row(input.hop.num_dst(), own.through(&self.root))?;
        let halves = in_halves(edges)?.iter().zip(ops::rows::split(relations.clone().into(), &[types / 2; 2])?);
        for ((edges, relations), linear) in halves.zip([&self.original, &self.inverse]) {
            let message = self.compose(src(&u), relations, edge(edges.type_selection().to_tensor(&u.device())))?;
            out = add(out, input.reduce_over(edges, message.through(linear), self.reduce).map_err(without_part)?)?;
        }
        Ok((with_bias(out, &self.bias)?, self.relation.transform(relations)?))
    }

    /// `x` with the row of `relations` that `types` names.
    fn compose(&self, x: Expr, relations: DynTensor, types: Expr) -> Result<Expr> {
        let (count, width) = (relations.rows(), relations.width());
        let own = Expr::from(1.0).matmul_by_type(relations.clone().reshape(&[count, 1, width]), types.clone());
        Ok(match self.composition {
            Composition::Subtract => x - own,
            Composition::Multiply => x * own,
            Composition::Correlate => {
                let shifted = Selection::new("column", (0..width * width).map(|at| (at / width + at) % width), width)?;
                let matrices = ops::rows::gather(relations.permute(&[1, 0]), &shifted)?.permute(&[1, 0]);
                x.matmul_by_type(matrices.reshape(&[count, width, width]), types)
            }
        })
    }
}

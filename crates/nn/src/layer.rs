//! The one interface of the layers.

use burn::tensor::Tensor;
use embergraph_error::Result;

use crate::{
    inputs::{Extra, Inputs},
    rowwise::without_part,
};

/// A layer that gives a row for each destination. [`Block`](crate::Block), [`HeteroConv`](crate::HeteroConv) and the
/// other wrappers take any, and so can your code.
///
/// ```
/// use embergraph::{nn::{Inputs, Layer}, prelude::*};
///
/// let (g, device) = (Graph::from_edges(3, [(0, 1), (1, 2)])?, Device::flex());
/// let (gcn, sage) = (GcnConvConfig::new(8, 4).init(&device), nn::SageConvConfig::new(8, 4).init(&device));
/// for layer in [&gcn as &dyn Layer, &sage] {
///     let input = Inputs::new(&g, Tensor::<2>::ones([3, 8], &device))?.with_weights(Tensor::ones([2], &device));
///     assert_eq!(layer.apply(input)?.dims(), [3, 4]);
/// }
/// # Ok::<_, embergraph::Error>(())
/// ```
///
/// # Errors
/// Those of [every layer](crate#errors).
pub trait Layer {
    /// Its formula. Call [`Self::apply`] to run it.
    fn compute(&self, input: &Inputs) -> Result<Tensor<2>>;

    /// Whether the formula has a use for `extra`.
    fn reads(&self, extra: Extra) -> bool {
        _ = extra;
        false
    }

    /// Runs it, and refuses an extra that it does not read.
    fn apply(&self, input: Inputs) -> Result<Tensor<2>> {
        let input = input.named::<Self>();
        input.refuse_unread(|extra| self.reads(extra))?;
        self.compute(&input).map_err(without_part)
    }
}

/// Gives a layer the named short forms of [`Layer::apply`]. They are its own methods, so that it has only those that
/// suit it, and calling them needs no import.
macro_rules! shorthands {
    ($layer:ident$(<$inner:ident: $bound:ident $(+ $more:ident)*>)?: $($method:ident),+) => {
        impl$(<$inner: $bound $(+ $more)*>)? $layer$(<$inner>)? {
            $(shorthands!(@ $method);)+
        }
    };
    (@ forward) => {
        shorthands!(@ "From the nodes' rows to a row for each destination." forward<G>(G, new));
    };
    (@ forward_weighted) => {
        shorthands!(@ "With a weight for each edge." forward_weighted<G>(G, new, with_weights(edge_weights: Tensor<1>)));
    };
    (@ forward_with_edges) => {
        shorthands!(@ "With `[edges, d_edge]`." forward_with_edges<G>(G, new, with_features(features: Tensor<2>)));
    };
    (@ forward_with_positions) => {
        shorthands!(
            @ "With `[nodes, dimensions]`, or a pair of those."
            forward_with_positions<G>(G, new, with_positions(positions: impl LayerInput))
        );
    };
    (@ forward_with_initial) => {
        shorthands!(
            @ "With the rows that the first layer was given."
            forward_with_initial<G>(G, new, with_initial(initial: Tensor<2>))
        );
    };
    (@ typed_forward) => {
        shorthands!(
            @ "From the nodes' rows to a row for each destination."
            forward(embergraph_graph_core::TypedEdges, typed)
        );
    };
    (@ typed_forward_weighted) => {
        shorthands!(
            @ "With a weight for each edge."
            forward_weighted(embergraph_graph_core::TypedEdges, typed, with_weights(edge_weights: Tensor<1>))
        );
    };
    (@ typed_forward_with_edges) => {
        shorthands!(
            @ "With `[edges, d_edge]`."
            forward_with_edges(embergraph_graph_core::TypedEdges, typed, with_features(features: Tensor<2>))
        );
    };
    (@ $doc:literal $name:ident$(<$any:ident>)?($edges:ty, $make:ident $(, $with:ident($extra:ident: $kind:ty))?)) => {
        #[doc = $doc]
        pub fn $name$(<$any: Edges>)?(&self, graph: &$edges, x: impl LayerInput $(, $extra: $kind)?) -> Result<Tensor<2>> {
            self.apply(Inputs::$make(graph, x)?$(.$with($extra))?)
        }
    };
}
pub(crate) use shorthands;

//! Brockschmidt, "GNN-FiLM: Graph Neural Networks with Feature-wise Linear Modulation", 2020.

use crate::{kit::*, types::by_type};

/// The settings of a [`FilmConv`].
#[derive(Config, Debug)]
#[non_exhaustive]
pub struct FilmConvConfig {
    /// The width of the input.
    pub d_input: usize,
    /// The width of the output.
    pub d_output: usize,
    /// The number of edge types. With more than one, the edges must be [typed](Inputs::typed).
    #[config(default = 1)]
    pub num_relations: usize,
    /// What each message passes.
    #[config(default = "Activation::Relu")]
    pub activation: Activation,
    /// How a node's messages of one relation are combined.
    #[config(default = "Reduce::Mean")]
    pub reduce: Reduce,
    /// The width of the destinations' input, if it is another.
    pub d_dst: Option<usize>,
    /// The seed of the weights. Without one, `Device::seed` decides.
    pub seed: Option<u64>,
}

impl FilmConvConfig {
    /// Makes the layer.
    pub fn init(&self, device: &Device) -> FilmConv {
        let (mut random, d_dst) = (Source::new(self.seed, device), self.d_dst.unwrap_or(self.d_input));
        let mut each =
            |shape, bias| Vec::from_iter((0..self.num_relations).map(|_| random.linear(shape, bias, device)));
        FilmConv {
            values: each([self.d_input, self.d_output], false),
            films: each([d_dst, 2 * self.d_output], true),
            root: random.linear([d_dst, self.d_output], false, device),
            root_film: random.linear([d_dst, 2 * self.d_output], false, device),
            activation: self.activation,
            reduce: self.reduce,
            widths: [self.d_input, d_dst],
        }
    }
}

/// `out[v] = sum(mean(relu(gamma * values[r](x[u]) + beta)))`, with the sum over the relations `r` and the mean over
/// the edges `u -> v` of each, where `[beta, gamma] = films[r](x[v])`. The node's own row counts as one more relation.
///
/// From `[nodes, d_input]` to `[nodes, d_output]`.
///
/// # Errors
/// Those of [every layer](crate#errors).
#[derive(Module, Debug)]
#[doc(alias = "FiLMConv")]
pub struct FilmConv {
    values: Vec<Linear>,
    films: Vec<Linear>,
    root: Linear,
    root_film: Linear,
    #[module(skip)]
    activation: Activation,
    #[module(skip)]
    reduce: Reduce,
    widths: [usize; 2],
}

impl Layer for FilmConv {
    fn compute(&self, input: &Inputs) -> Result<Tensor<2>> {
        let ([u, v], width) = (input.ends(self.widths)?, d_output(&self.root));
        let filmed = |film: Expr, row: Expr| {
            (film.slice(width..2 * width) * row + film.slice(0..width)).activate(self.activation)
        };
        let relations = match self.values.len() {
            1 if !input.has(Extra::Types) => vec![&input.hop.topology],
            count => by_type(input.types(count)?)?.iter().map(Edges::topology).collect::<Result<_>>()?,
        };
        let own =
            per_row(input.hop.num_dst(), filmed(edge(&v).through(&self.root_film), edge(&v).through(&self.root)))?;
        relations.into_iter().zip(self.films.iter().zip(&self.values)).try_fold(own, |out, (edges, (film, value))| {
            add(out, input.reduce_over(edges, filmed(dst(&v).through(film), src(&u).through(value)), self.reduce)?)
        })
    }

    fn reads(&self, extra: Extra) -> bool {
        extra == Extra::Types
    }
}

shorthands!(FilmConv: forward);

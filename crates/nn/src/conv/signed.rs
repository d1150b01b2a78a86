//! Derr, Ma and Tang, "Signed Graph Convolutional Network", 2018.

use crate::{
    kit::*,
    math::{column_parts, side_by_side},
    types::by_type,
};

/// The settings of a [`SignedConv`].
#[derive(Config, Debug)]
#[non_exhaustive]
pub struct SignedConvConfig {
    /// The width of the input, or after the first layer of each of its halves.
    pub d_input: usize,
    /// The width of each half of the output.
    pub d_output: usize,
    /// Whether it is the first layer, whose input has no halves.
    pub first: bool,
    /// Whether there are biases.
    #[config(default = true)]
    pub bias: bool,
    /// The seed of the weights. Without one, `Device::seed` decides.
    pub seed: Option<u64>,
}

impl SignedConvConfig {
    /// Makes the layer.
    pub fn init(&self, device: &Device) -> SignedConv {
        let (mut random, gathered) = (Source::new(self.seed, device), self.d_input * if self.first { 1 } else { 2 });
        let mut linear = |from: usize, bias: bool| random.linear([from, self.d_output], bias, device);
        SignedConv {
            friends: linear(gathered, false),
            friends_root: linear(self.d_input, self.bias),
            foes: linear(gathered, false),
            foes_root: linear(self.d_input, self.bias),
            first: self.first,
        }
    }
}

/// The edges of type 0 are positive, and those of type 1 negative. Each node gets a half from its friends and one from
/// its foes, each a linear map of the mean of those and one of its own row. After the first layer, a foe's foes count
/// as friends, and a friend's foes as foes.
///
/// From `[nodes, d_input]` in the first layer, and else twice that, to `[nodes, 2 * d_output]`.
///
/// # Errors
/// Those of [every layer](crate#errors).
#[derive(Module, Debug)]
pub struct SignedConv {
    friends: Linear,
    friends_root: Linear,
    foes: Linear,
    foes_root: Linear,
    first: bool,
}

impl Layer for SignedConv {
    fn compute(&self, input: &Inputs) -> Result<Tensor<2>> {
        let ([u, v], signs) = (input.ends([d_input(&self.friends); 2])?, by_type(input.types(2)?)?);
        let [positive, negative] = [0, 1].map(|sign| ops::aggregate(&signs[sign], Reduce::Mean, u.clone()));
        let ([friends, foes], [own_friends, own_foes]) = if self.first {
            ([positive?, negative?], [v.clone(), v])
        } else {
            let [[friends_friends, friends_foes], [foes_friends, foes_foes]] = [positive?, negative?].map(column_parts);
            (
                [side_by_side([friends_friends, foes_foes])?, side_by_side([friends_foes, foes_friends])?],
                column_parts(v),
            )
        };
        let friends = add(self.friends.transform(friends)?, self.friends_root.transform(own_friends)?)?;
        side_by_side([friends, add(self.foes.transform(foes)?, self.foes_root.transform(own_foes)?)?])
    }

    fn reads(&self, extra: Extra) -> bool {
        extra == Extra::Types
    }
}

shorthands!(SignedConv: typed_forward);

//! A child-sum Tree-LSTM (Tai, Socher and Manning, 2015) from the leaves to the root:
//! `cargo run --example tree_lstm`

use burn::{
    nn::{Linear, LinearConfig},
    tensor::{Distribution, activation::sigmoid},
};
use embergraph::prelude::*;

const WIDTH: usize = 4;

fn main() -> embergraph::Result<()> {
    let device = Device::flex();
    let linear = |outputs: usize| -> Linear { LinearConfig::new(WIDTH, outputs).init(&device) };
    let (input_gates, child_gates, input_forget, child_forget) =
        (linear(3 * WIDTH), linear(3 * WIDTH), linear(WIDTH), linear(WIDTH));

    // Edges point from child to parent, and node 0 is the root.
    let mut tree = Graph::from_edges(6, [(1, 0), (2, 0), (3, 1), (4, 1), (5, 1)])?;
    let zeros = Tensor::<2>::zeros([6, WIDTH], &device);
    tree.ndata_mut()
        .update(Frame::of("x", zeros.random_like(Distribution::Default)).with("h", zeros.clone()).with("c", zeros))?;

    let send = |edges: &EdgeBatch| Ok(Frame::of("h", edges.src::<2>("h")?).with("c", edges.src::<2>("c")?));
    // Leaves have no messages, so they get 0 for both sums.
    let sum_children = reduce::custom(|nodes| {
        let (h, c) = (nodes.mailbox::<3>("h")?, nodes.mailbox::<3>("c")?);
        let forget =
            sigmoid(child_forget.forward(h.clone()) + input_forget.forward(nodes.data::<2>("x")?).unsqueeze_dim(1));
        let sum = |children: Tensor<3>| children.sum_dim(1).squeeze_dim::<2>(1);
        Ok(Frame::of("h_sum", sum(h)).with("c_sum", sum(forget * c)))
    });
    let cell = |nodes: &NodeBatch| {
        let gates = input_gates.forward(nodes.data::<2>("x")?) + child_gates.forward(nodes.data("h_sum")?);
        let [input, output, update] = [0, 1, 2].map(|gate| gates.clone().narrow(1, gate * WIDTH, WIDTH));
        let c = sigmoid(input) * update.tanh() + nodes.data("c_sum")?;
        Ok(Frame::of("h", sigmoid(output) * c.clone().tanh()).with("c", c))
    };
    tree.prop_nodes(tree.topological_order()?, send, sum_children.then(cell))?;
    println!("the root's state: {}", tree.ndata().get::<2>("h")?.narrow(0, 0, 1));
    Ok(())
}

//! GCN and graph attention as matrix algebra, checked against the layers: `cargo run --example matrix_form`

use burn::tensor::activation::leaky_relu;
use embergraph::{Result, prelude::*};

/// `D^-1/2 A D^-1/2 X W`
fn gcn(a: &SparseMatrix, x: Tensor<2>, layer: &GcnConv) -> Result<Tensor<2>> {
    let scale = a.sum(Per::Row)?.powf_scalar(-0.5);
    let normalized = a.sddmm(scale.clone(), scale)?;
    normalized.spmm(x.matmul(layer.weight.val()))
}

/// A matrix with one value for each head: `softmax(leaky_relu(dst + src)) X W`
fn attention(a: &SparseMatrix, x: Tensor<2>, layer: &GatConv) -> Result<Tensor<2>> {
    let ([nodes, _], [heads, width]) = (x.dims(), layer.attention_src.dims());
    let h = x.matmul(layer.weight.val()).reshape([nodes, heads, width]);
    let score = |attention: Tensor<2>| (h.clone() * attention.unsqueeze()).sum_dim(2).reshape([nodes, heads]);
    let sums = a
        .with_values(Tensor::<2>::zeros([a.nnz(), heads], &h.device()))?
        .broadcast(Binary::Add, Per::Row, score(layer.attention_dst.val()))?
        .broadcast(Binary::Add, Per::Column, score(layer.attention_src.val()))?;
    let weights = sums.with_values(leaky_relu(sums.values(), 0.2))?.softmax(Per::Row)?;
    Ok(weights.bspmm(h.swap_dims(1, 2))?.swap_dims(1, 2).reshape([nodes, heads * width]))
}

fn main() -> Result<()> {
    let device = Device::flex();
    let NodeDataset { graph, features: x, .. } = NodeDataset::karate_club(&device);
    let [nodes, features] = x.dims();
    // A row for each destination, with the loops that the layers add.
    let a = (SparseMatrix::adjacency(&graph, &device)?.transpose() + SparseMatrix::identity(nodes, &device)?)?;

    let convolution = GcnConvConfig::new(features, 8).with_bias(false).init(&device);
    let gat = GatConvConfig::new(features, 8).with_heads(4).with_bias(false).init(&device);
    for (name, as_matrices, as_layer) in [
        ("GCN", gcn(&a, x.clone(), &convolution)?, convolution.forward(&graph, x.clone())?),
        ("attention", attention(&a, x.clone(), &gat)?, gat.forward(&graph, x)?),
    ] {
        let difference: f32 = (as_matrices - as_layer).abs().max().into_scalar();
        assert!(difference < 1e-5, "{name} differs by {difference}");
        println!("{name} in matrix form is within {difference:.1e} of the layer");
    }
    Ok(())
}

#[test]
fn the_matrix_forms_equal_the_layers() {
    main().unwrap();
}

//! Causal attention over 65,536 tokens, in which each sees the first block and a window before it:
//! `cargo run --release --example block_sparse_attention`

use std::time::Instant;

use burn::tensor::{Bool, Distribution, TensorData, activation::softmax};
use embergraph::{Result, prelude::*, sparse::AttentionOptions};

const BLOCK: usize = 64;
/// The blocks that a query sees, besides the first. Its own is one of them.
const WINDOW: usize = 4;
const HEADS: usize = 2;
const WIDTH: usize = 64;

fn seen_blocks(row: usize) -> impl Iterator<Item = usize> {
    std::iter::once(0).chain((row + 1).saturating_sub(WINDOW).max(1)..=row)
}

/// The pattern chooses the blocks, and the values hide later tokens inside those on the diagonal.
fn mask(tokens: usize, device: &Device) -> Result<CompressedTensor> {
    let (mut offsets, mut columns, mut seen) = (vec![0], Vec::new(), Vec::new());
    for row in 0..tokens / BLOCK {
        for column in seen_blocks(row) {
            columns.push(column);
            seen.extend((0..BLOCK * BLOCK).map(|cell| column < row || cell % BLOCK <= cell / BLOCK));
        }
        offsets.push(columns.len());
    }
    let seen = Tensor::<3, Bool>::from_data(TensorData::new(seen, [columns.len(), BLOCK, BLOCK]), device);
    CompressedTensor::from_parts(Layout::Bsr([BLOCK; 2]), Some(&[tokens; 2]), offsets, columns, seen)
}

/// The result for one token, by dense attention over the keys that it sees.
fn for_one_token(token: usize, [queries, keys, values]: [Tensor<3>; 3]) -> Tensor<3> {
    let seen = seen_blocks(token / BLOCK).flat_map(|block| block * BLOCK..(block + 1) * BLOCK);
    let seen = Vec::from_iter(seen.filter(|&key| key <= token).map(|key| key as i32));
    let [keys, values] = [keys, values].map(|all| all.select(1, Tensor::from_data(&seen[..], &queries.device())));
    let scores = queries.narrow(1, token, 1).matmul(keys.swap_dims(1, 2)) / (WIDTH as f64).sqrt();
    softmax(scores, 2).matmul(values)
}

fn attend(tokens: usize) -> Result<()> {
    let device = Device::flex().autodiff();
    let mask = mask(tokens, &device)?;
    let share = 100.0 * (mask.nnz() * BLOCK * BLOCK) as f64 / (tokens * tokens) as f64;
    println!("{tokens} tokens, {} blocks: {share:.2}% of the dense scores", mask.nnz());

    let random = || Tensor::<3>::random([HEADS, tokens, WIDTH], Distribution::Normal(0.0, 1.0), &device).require_grad();
    let ([queries, keys, values], start) = ([random(), random(), random()], Instant::now());
    let out = mask.attention(queries.clone(), keys.clone(), values.clone(), AttentionOptions::default())?;
    let (forward, gradients) = (start.elapsed(), out.clone().square().sum().backward());
    println!("forward in {forward:.2?}, and with the backward pass in {:.2?}", start.elapsed());
    assert!(queries.grad(&gradients).is_some());

    for token in [0, 100, tokens - 7] {
        let expected = for_one_token(token, [queries.clone(), keys.clone(), values.clone()]);
        let difference: f32 = (out.clone().narrow(1, token, 1) - expected).abs().max().into_scalar();
        assert!(difference < 1e-4, "token {token} differs by {difference}");
        println!("token {token} is within {difference:.1e} of dense attention");
    }
    Ok(())
}

fn main() -> Result<()> {
    attend(65_536)
}

#[test]
fn a_short_sequence_equals_dense_attention() {
    attend(512).unwrap();
}

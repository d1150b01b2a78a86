//! Checkpoints, resumed for one epoch. Each three bytes of the input name a byte of a real one and bits to flip.
#![no_main]

use std::sync::LazyLock;

use embergraph::train::{Architecture, Recipe};
use embergraph_fuzz::{file_of, kept, resealed, short_recipe};

const NAME: &str = "seed-0.checkpoint";

/// The checkpoint after training from `stored`, or from the start.
fn resumed(stored: Option<Vec<u8>>, epochs: usize) -> embergraph::Result<Vec<u8>> {
    let (folder, _) = file_of(if stored.is_some() { NAME } else { "none" }, stored.unwrap_or_default());
    let data = kept("nodes");
    let recipe = short_recipe(Recipe::new(Architecture::Gcn, &data), epochs);
    recipe.with_checkpoint(Some(folder.path().into())).with_resume(true).train(&data, |_| {})?;
    Ok(std::fs::read(folder.path().join(NAME)).unwrap())
}

static REAL: LazyLock<Vec<u8>> = LazyLock::new(|| resumed(None, 1).unwrap());

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut changed = REAL.clone();
    for &[low, high, mask] in input.as_chunks().0 {
        changed[usize::from(u16::from_le_bytes([low, high])) % REAL.len()] ^= mask;
    }
    _ = resumed(Some(resealed(&changed)), 2);
});

//! A `state_dict`, loaded into the first layer of the example model.
#![no_main]

use embergraph::prelude::*;
use embergraph_fuzz::file_of;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (_folder, path) = file_of("weights", input);
    let mut layer = GcnConvConfig::new(34, 8).init(&Device::flex());
    _ = nn::StateDict::open(&path).and_then(|weights| weights.under("conv1").load_pyg(&mut layer));
});

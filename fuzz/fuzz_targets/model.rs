//! Stored models, run on the data that the seeds were trained on.
#![no_main]

use embergraph::{prelude::Device, train::Network};
use embergraph_fuzz::{file_of, kept, resealed};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (_folder, path) = file_of("model", resealed(input));
    let Ok(network) = Network::load(&path, &Device::flex()) else { return };
    for data in ["nodes", "graphs", "links"].map(kept) {
        _ = (network.predict(&data).map(|predictions| predictions.save(&path)), network.embed(&data));
    }
});

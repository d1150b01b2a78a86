//! A folder `tables` or a SQLite file `sqlite`, with `targets` and perhaps a `schema`. With a `model`, it predicts.
#![no_main]

use embergraph::{
    Result,
    data::DatabaseFiles,
    prelude::Device,
    train::{DatabaseNetwork, DatabaseRecipe, ExplainConfig},
};
use embergraph_fuzz::{file_of, folder_of, members, resealed};

fn predict(network: &DatabaseNetwork, files: DatabaseFiles) -> Result<()> {
    let data = files.with_encoding(network.encoding().clone()).read()?;
    _ = (network.predict(&data), network.embed(&data), network.explain(&data, 0, &ExplainConfig::new().with_steps(2)));
    Ok(())
}

/// Each step may refuse the data, but what was stored must open.
fn train(files: DatabaseFiles) -> Result<()> {
    _ = files.read_tables()?.schema();
    let data = files.read()?;
    let mut recipe = DatabaseRecipe::new(&data).with_hidden(2).with_ensemble(Some(1));
    recipe.training.epochs = 1;
    recipe.leaks(&data)?;
    let (_folder, path) = file_of("model", "");
    recipe.train(&data, |_| {})?.model.save(&path)?;
    predict(&DatabaseNetwork::load(&path, &Device::flex()).unwrap(), files)
}

// libFuzzer's hook aborts at once, also on the parquet crate's panics, which the reader catches.
libfuzzer_sys::fuzz_target!(init: drop(std::panic::take_hook()), |input: &[u8]| {
    let unsealed = members(input).into_iter();
    let folder = folder_of(unsealed.map(|(name, bytes)| (name, if name == "model" { resealed(bytes) } else { bytes.into() })));
    let path = |name: &str| Some(folder.path().join(name)).filter(|path| path.exists());
    let (Some(tables), Some(targets)) = (path("tables").or(path("sqlite")), path("targets")) else { return };
    let files = path("schema").into_iter().fold(DatabaseFiles::new(tables).with_targets(targets), DatabaseFiles::with_schema);
    _ = match path("model") {
        Some(model) => DatabaseNetwork::load(model, &Device::flex()).and_then(|network| predict(&network, files)),
        None => train(files),
    };
});

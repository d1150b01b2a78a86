//! What the fuzz targets share: files from one input, and what a program does with data that it has read.

#[path = "../../tests/api/forged.rs"]
mod forged;

use std::{fs, path::PathBuf};

use embergraph::{
    Result,
    data::Dataset,
    train::{Architecture, Recipe},
};
use tempfile::TempDir;

/// Larger data is within the limits, and only slows the search.
const SMALL: usize = 200;

/// The files in `input`. Each starts with a line `==> NAME`, and ends before the line break in front of the next.
pub fn members(input: &[u8]) -> Vec<(&str, &[u8])> {
    const MARK: &[u8] = b"\n==> ";
    let starts = Vec::from_iter((0..input.len()).filter(|&at| input[at..].starts_with(MARK)).chain([input.len()]));
    let parts = starts.windows(2).map(|span| &input[span[0] + MARK.len()..span[1]]);
    let is_plain = |name: &str| {
        name.split('/').all(|part| part.starts_with(char::is_alphanumeric) && part.len() < 40)
            && !name.contains(['\0', '\\'])
    };
    parts
        .filter_map(|part| {
            let end = part.iter().position(|&byte| byte == b'\n')?;
            Some((str::from_utf8(&part[..end]).ok().filter(|name| is_plain(name))?, &part[end + 1..]))
        })
        .collect()
}

pub fn folder_of<'a>(files: impl IntoIterator<Item = (&'a str, impl AsRef<[u8]>)>) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, contents) in files {
        let path = folder.path().join(name);
        // One name may be that of a file and of a folder.
        _ = fs::create_dir_all(path.with_file_name("")).and_then(|()| fs::write(path, contents));
    }
    folder
}

pub fn file_of(name: &str, contents: impl AsRef<[u8]>) -> (TempDir, PathBuf) {
    let folder = folder_of([(name, contents)]);
    let path = folder.path().join(name);
    (folder, path)
}

/// A stored file with its offsets and checksums put right, so that a change gets past them.
pub fn resealed(input: &[u8]) -> Vec<u8> {
    forged::opened(input).and_then(|(header, data)| forged::sealed(header, data)).unwrap_or_else(|| input.into())
}

/// The data that the stored models were trained on: `nodes`, `graphs` or `links`.
pub fn kept(name: &str) -> Dataset {
    Dataset::map(format!("{}/../tests/stored/1/{name}.graph", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

pub fn short_recipe(mut recipe: Recipe, epochs: usize) -> Recipe {
    recipe.training.epochs = epochs;
    recipe.with_hidden(2).with_heads(1)
}

/// Prepares, stores and trains on `data`. Each step may refuse it, but what was stored must open.
pub fn exercise(data: Result<Dataset>) {
    let Ok(data) = data.inspect_err(|error| assert_eq!(error.to_string().lines().count(), 1, "{error}")) else {
        return;
    };
    let nodes = match &data {
        Dataset::Nodes(data) => data.graph.num_nodes(),
        Dataset::Links(data) => data.features.dims()[0],
        Dataset::Graphs(data) => data.graphs.iter().map(|graph| graph.num_nodes()).sum(),
        _ => 0,
    };
    let sizes =
        [nodes, data.encoding(0).width(), data.relation_names().len(), data.targets().map_or(0, |it| it.width())];
    if sizes.iter().any(|&size| size > SMALL) {
        return;
    }
    let (_folder, path) = file_of("copy", "");
    if data.save(&path).is_ok() {
        assert_eq!(Dataset::map(&path).unwrap().split(0), data.split(0));
    }
    let data = if data.targets().is_some_and(|it| it.width() == 0) { data.into_links() } else { data.undirected() };
    let Ok(data) = data else { return };
    _ = short_recipe(Recipe::new(Architecture::default_for(&data), &data), 1).train(&data, |_| {});
}

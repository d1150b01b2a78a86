//! Writes each part of a graph to a file of its own.

use std::path::{Path, PathBuf};

use burn::tensor::FloatDType;
use embergraph_data::{Dataset, NodeDataset, add_targets};
use embergraph_error::{Error, Result};
use embergraph_kernels::{Endpoint, RawIndex, Topology, ops};
use embergraph_sampling::Partition;
use embergraph_store::{Writer, add_incoming};
use embergraph_train::{ModelInput, check_rules, to_host};

use super::format::{EDGE_VALUES, INDEX, Index, Label, PART, SPLIT, index_path, part_path};
use crate::{
    Architecture,
    config::Preparation,
    edge_stats::EdgeStats,
    sampled::{Labelled, Local},
};

/// The edges into `nodes` keep their order, so that a rank draws what one process would.
fn write_part(
    path: &Path,
    input: &ModelInput,
    values: &[(&'static str, Vec<f32>)],
    (nodes, label): (&[u32], Label),
    dtype: FloatDType,
) -> Result<()> {
    let whole = input.all_edges()?;
    let ids = || nodes.iter().flat_map(|&node| whole.edges_at(Endpoint::Dst, node as usize)).map(|&edge| edge as usize);
    let sources = |&node: &u32| whole.neighbors_at(Endpoint::Dst, node as usize);
    let rows = nodes.iter().enumerate().flat_map(|(row, node)| std::iter::repeat_n(row, sources(node).len()));
    let edges = Topology::new(whole.num_src(), nodes.len(), nodes.iter().flat_map(sources), rows)?;

    let mut writer = Writer::default();
    writer.slice("edges.src", edges.src());
    writer.slice("edges.dst", edges.dst());
    add_incoming(&mut writer, "edges", &edges);
    if input.graph.relations().len() > 1 {
        let types = input.typed_edges()?.types();
        writer.values("edges.types", ids().map(|edge| types[edge]));
    }
    values.iter().for_each(|(name, values)| writer.values(*name, ids().map(|edge| values[edge])));
    writer.rows("features", input.features.clone().into(), Some(nodes), dtype.into());
    writer.write(path, PART, &label)
}

/// Writes a new or empty `folder` that `Part::open` reads: for each part its nodes' features as `dtype` and the edges
/// into them, and for all ranks each node's part and the targets of the split.
///
/// `partition` numbers the nodes of all types in order, and has at most 65,536 parts. `seed` decides the split of data that
/// has none or several, and with it the encoding of columns. The folder appears whole or not at all: it is
/// written as `FOLDER.partial`, which must not be there, and then renamed.
///
/// # Errors
/// [`Write`](embergraph_error::Error::Write) for a folder that the system refuses, and
/// [`Setting`](embergraph_error::Error::Setting) for data without features or labels, or too many parts.
pub fn write_parts(
    folder: impl AsRef<Path>,
    data: &NodeDataset,
    partition: &Partition,
    seed: u64,
    dtype: FloatDType,
) -> Result<()> {
    let (folder, given, parts) = (folder.as_ref(), Dataset::Nodes(data.clone().dense()?), partition.num_parts());
    let encoding = given.encoding(seed).without_edges();
    let Dataset::Nodes(encoded) = given.clone().encoded(&encoding)? else { unreachable!("encoding keeps the kind") };
    let (input, nodes, features) = (Local::input_of(&encoded)?, data.graph.num_nodes(), encoding.width());
    partition.check_nodes(nodes)?;
    check_rules(&[
        ("the number of parts", &parts, "at most 65536", parts <= 1 << 16),
        ("the number of features", &features, "at least 1 to train on several ranks", features > 0),
        ("the number of labelled rows", &0, "at least 3", data.targets.width() > 0),
    ])?;
    ops::check_shape("partitioning", "the tensor of features", &input.features.clone().into(), &[nodes, features])?;
    let (labelled, mut writer) = (Labelled::of(&encoded, seed)?, Writer::default());
    writer.values("parts", partition.parts().iter().map(|&part| part as u16));
    SPLIT.iter().zip(&labelled.parts).for_each(|(name, nodes)| writer.slice(*name, nodes));
    let (targets, seed) = (add_targets(&mut writer, &labelled.targets), (data.splits.len() != 1).then_some(seed));
    let data_crc32 = Writer::default().fingerprint(&(given.fingerprint()?, seed, format!("{dtype:?}")));
    let partition_crc32 = writer.fingerprint(&data_crc32);
    let index = Index {
        parts,
        nodes,
        edges: data.graph.num_edges(),
        features,
        relations: data.graph.relations().len(),
        targets,
        outputs: data.targets.width(),
        from_tables: data.columns.are_from_tables(),
        architecture: Some(Architecture::default_for(&given)),
        seed,
        data_crc32,
        partition_crc32,
        preparation: Preparation::of(&given, encoding, EdgeStats::of(&input, true)?),
    };

    let values = EDGE_VALUES.into_iter().zip([&input.edge_weights, &input.edge_directions]);
    let values = Vec::from_iter(values.filter_map(|(name, values)| Some((name, to_host(values.clone()?)))));
    let staged = staging_folder(folder)?;
    std::fs::create_dir(&staged).map_err(Error::write(&staged))?;
    let write = || {
        for (part, nodes) in partition.members().enumerate() {
            let label = Label { part, partition_crc32 };
            write_part(&part_path(&staged, part), &input, &values, (nodes, label), dtype)?;
        }
        writer.write(&index_path(&staged), INDEX, &index)?;
        std::fs::rename(&staged, folder).map_err(Error::write(folder))
    };
    write().inspect_err(|_| drop(std::fs::remove_dir_all(&staged)))
}

/// Where [`write_parts`] writes before it renames. A program that is interrupted can remove it.
pub fn staging_folder(folder: &Path) -> Result<PathBuf> {
    Ok(std::path::absolute(folder)
        .map_err(Error::write(folder))?
        .components()
        .collect::<PathBuf>()
        .with_added_extension("partial"))
}

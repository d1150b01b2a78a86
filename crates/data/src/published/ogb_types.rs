//! A folder of the Open Graph Benchmark whose nodes have types. Ids count within a type.

use std::path::Path;

use burn::tensor::Device;
use embergraph_error::{Error, Result};
use embergraph_graph_core::Graph;

use super::{
    ogb_files::{Numbers, features, file_of, ids},
    ogb_targets::{metric_of, split_in, targets},
};
use crate::{
    NodeDataset, Targets,
    bytes::{
        folder::Folder,
        limits::{check_claimed_nodes, expanded},
    },
    columns::numeric::feature_tensor,
    graph::ids::qualified,
    rows::{Expected, Table},
};

/// The names of the columns, and the cells row by row.
fn cells(path: &Path, has_header: bool) -> Result<(Vec<String>, Vec<Vec<String>>)> {
    let table = Table::open(path, &Expected { header: Some(has_header), ..Expected::default() })?;
    let names = table.header.names.clone();
    let all = table.collect(&Vec::from_iter(0..names.len()))?;
    Ok((names, (0..all.lines.len()).map(|row| all.columns.iter().map(|cells| cells.text(row)).collect()).collect()))
}

/// In the order of their names.
fn node_types(path: &Path) -> Result<Vec<(String, usize)>> {
    let (names, rows) = cells(path, true)?;
    let [counts] = &rows[..] else { return Err(Error::format(path, "needs one row of counts: that of one graph")) };
    let count = |cell: &String| cell.parse::<u32>().map_err(|_| Error::format(path, format!("{cell:?} is no count")));
    let mut types: Vec<_> =
        names.into_iter().zip(counts).map(|(name, cell)| Ok((name, count(cell)? as usize))).collect::<Result<_>>()?;
    types.sort();
    Ok(types)
}

/// The folder `name` inside the folder `stem`, if it is there.
fn inside(folder: &Folder, stem: &str, name: &str) -> Result<Option<Folder>> {
    let (outer, name) = (folder.has(stem).then(|| Folder::list(&folder.file(stem)?)).transpose()?, name.to_lowercase());
    outer.filter(|outer| outer.has(&name)).map(|outer| Folder::list(&outer.file(&name)?)).transpose()
}

fn graph_of(raw: &Folder, types: &[(String, usize)], device: &Device) -> Result<Graph> {
    let path = file_of(raw, "triplet-type-list")?;
    let (mut builder, mut found) =
        (types.iter().fold(Graph::builder(), |all, (name, count)| all.nodes(name, *count)), Vec::new());
    let (_, mut relations) = cells(&path, false)?;
    relations.sort();
    for relation in &relations {
        let count = |name: &String| types.iter().find(|(own, _)| own == name).map(|(_, count)| *count);
        let refused = |reason: &str| Error::format(&path, format!("the row {relation:?} {reason}"));
        let [from, name, to] = &relation[..] else { return Err(refused("needs a node type, a name and a node type")) };
        let most = count(from)
            .zip(count(to))
            .map(|(one, other)| one.max(other))
            .ok_or_else(|| refused("has an unknown node type"))?;
        let folder = inside(raw, "relations", &relation.join("___"))?
            .ok_or_else(|| refused("has no folder in raw/relations"))?;
        let ends = ids(file_of(&folder, "edge")?, most, 2)?.values;
        let [src, dst] = [0, 1].map(|end| Vec::from_iter(ends.iter().copied().skip(end).step_by(2)));
        found.push(((&**from, &**name, &**to), src.len(), features(&folder, "edge-feat", src.len())?));
        builder = builder.edges((&**from, &**name, &**to), src, dst);
    }
    let mut graph = builder.build().map_err(|cause| Error::format(&path, cause))?;
    // Each relation has columns of its own, as each node type does.
    let width = found.iter().flat_map(|it| &it.2).map(|x| x.width).sum();
    let mut first = 0;
    for (name, count, x) in found.iter().filter(|_| width > 0) {
        let mut values = expanded(&path, [*count, width])?;
        first += place(&mut values, [first, width], x.as_ref());
        graph.edata_of_mut(*name)?.set(NodeDataset::EDGE_FEATURES, feature_tensor(values, [*count, width], device)?)?;
    }
    Ok(graph)
}

/// Puts `x` into rows of `width` from the column `first` on, and returns its own width.
fn place(rows: &mut [f32], [first, width]: [usize; 2], x: Option<&Numbers<f32>>) -> usize {
    let Some(x) = x else { return 0 };
    rows.chunks_mut(width)
        .zip(x.values.chunks(x.width))
        .for_each(|(row, own)| row[first..][..x.width].copy_from_slice(own));
    x.width
}

/// The targets of the first type that has any, and that type's position.
fn labelled(raw: &Folder, types: &[(String, usize)]) -> Result<Option<(usize, Targets)>> {
    for (kind, (name, count)) in types.iter().enumerate() {
        if let Some(folder) = inside(raw, "node-label", name)? {
            return Ok(Some((kind, targets(file_of(&folder, "node-label")?, *count)?)));
        }
    }
    Ok(None)
}

pub(super) fn read(folder: &Folder, raw: &Folder, device: &Device) -> Result<NodeDataset> {
    let path = file_of(raw, "num-node-dict")?;
    let types = node_types(&path)?;
    let first_of = |kind: usize| types[..kind].iter().map(|(_, count)| count).sum::<usize>();
    let (graph, nodes) = (graph_of(raw, &types, device)?, first_of(types.len()));
    let of_type = |(name, count): &(String, usize)| {
        inside(raw, "node-feat", name)?.map_or(Ok(None), |it| features(&it, "node-feat", *count))
    };
    let each: Vec<Option<Numbers<f32>>> = types.iter().map(of_type).collect::<Result<_>>()?;
    check_claimed_nodes(
        &path,
        nodes,
        each.iter().flatten().map(|x| x.values.len()).sum::<usize>() + 2 * graph.num_edges(),
    )?;
    // Without any features, the nodes get embeddings, and need no column for their type.
    let given: usize = each.iter().flatten().map(|x| x.width).sum();
    let width = if given > 0 { given + types.len() } else { 0 };
    let (mut values, mut first) = (expanded(&path, [nodes, width])?, 0);
    for (kind, x) in each.iter().enumerate().filter(|_| width > 0) {
        let rows = &mut values[first_of(kind) * width..first_of(kind + 1) * width];
        first += place(rows, [first, width], x.as_ref());
        rows.chunks_mut(width).for_each(|row| row[given + kind] = 1.0);
    }
    let mut data = NodeDataset::new(graph, feature_tensor(values, [nodes, width], device)?, Targets::unknown(nodes));
    data.node_names =
        types.iter().flat_map(|(name, count)| (0..*count).map(move |id| qualified(name, &id.to_string()))).collect();
    let Some((kind, own)) = labelled(raw, &types)? else { return Ok(data) };
    let (before, all) =
        (first_of(kind), folder.has("split").then(|| Folder::list(&folder.file("split")?)).transpose()?);
    for (all, name) in all.iter().flat_map(|all| all.names().map(move |name| (all, name))) {
        if let Some(lists) = all.file(name)?.is_dir().then(|| inside(all, name, &types[kind].0)).transpose()?.flatten()
        {
            data.splits.push(split_in(&lists, &own, before)?);
        }
    }
    data.metric = metric_of(&own);
    data.targets = own.padded([before, nodes - first_of(kind + 1)]);
    Ok(data)
}

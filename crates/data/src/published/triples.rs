//! A knowledge graph as `train`, `valid` and `test` files of head, relation and tail.

use std::path::Path;

use burn::tensor::Device;
use embergraph_error::{Error, Result};
use embergraph_graph_core::TypedEdges;
use embergraph_kernels::Topology;

use crate::{
    LinkDataset, Split,
    bytes::folder::Folder,
    columns::{numbering::Numbering, numeric::feature_tensor},
    rows::{spelling::canonical_id, text::for_each_row},
};

const STEMS: [&[&str]; 3] = [&["train"], &["valid", "val", "dev"], &["test"]];
const HEADERS: [&[&str]; 3] = [
    &["head", "subject", "source", "src", "from", "h"],
    &["relation", "predicate", "rel", "type", "r"],
    &["tail", "object", "target", "dst", "to", "t"],
];

fn names_of(stems: &[&str]) -> impl Iterator<Item = String> {
    stems.iter().flat_map(|stem| ["txt", "tsv", "csv"].map(|extension| format!("{stem}.{extension}")))
}

fn files_of(folder: &Folder, stems: &[&str]) -> Vec<String> {
    names_of(stems).filter(|name| folder.has(name)).collect()
}

/// `file` is in lower case.
pub(crate) fn is_own_name(file: &str) -> bool {
    STEMS.iter().flat_map(|stems| names_of(stems)).any(|name| name == file)
}

pub(crate) fn is_in(folder: &Folder) -> bool {
    STEMS.iter().any(|stems| !files_of(folder, stems).is_empty())
}

#[derive(Default)]
struct Triples {
    nodes: Numbering,
    types: Numbering,
    links: Vec<[u32; 3]>,
}

impl Triples {
    /// Adds the triples of a file, and returns their ids.
    fn read(&mut self, path: &Path) -> Result<Vec<usize>> {
        let (first, mut columns, mut width) = (self.links.len(), [0, 1, 2], 3);
        for_each_row(path, |fields| {
            if self.links.len() == first {
                let column_of =
                    |names: &[&str]| fields.iter().position(|field| names.contains(&&*field.to_lowercase()));
                if let [Some(head), Some(relation), Some(tail)] = HEADERS.map(column_of) {
                    (columns, width) = ([head, relation, tail], fields.len());
                    return Ok(());
                }
                if fields.len() == 1 || fields[0] == "#" {
                    return Ok(());
                }
            }
            let triple @ [head, relation, tail] = columns.map(|column| fields.get(column).copied().unwrap_or(""));
            if fields.len() > width {
                return Err(format!(
                    "has {} fields; a header must say which are head, relation and tail",
                    fields.len()
                ));
            }
            if triple.contains(&"") {
                let found = triple.iter().filter(|field| !field.is_empty()).count();
                return Err(format!("has {found} of 3 fields filled, but needs head, relation and tail"));
            }
            let [head, relation, tail] = [head, relation, tail].map(canonical_id);
            self.links.push([self.nodes.number(&head), self.types.number(&relation), self.nodes.number(&tail)]);
            Ok(())
        })?;
        if self.links.len() == first {
            return Err(Error::format(path, "has no triples; tabs separate head, relation and tail"));
        }
        Ok((first..self.links.len()).collect())
    }
}

pub(crate) fn read(folder: &Folder, device: &Device) -> Result<LinkDataset> {
    let (mut triples, files) = (Triples::default(), STEMS.map(|stems| files_of(folder, stems)));
    let mut read_part = |part: usize| match &files[part][..] {
        [] => triples.read(&folder.file(&format!("{}.txt", STEMS[part][0]))?),
        [only] => triples.read(&folder.file(only)?),
        [first, second, ..] => Err(Error::format(&folder.file(first)?, format!("is beside {second}; keep one"))),
    };
    let (train, has_split) = (read_part(0)?, files[1..].iter().any(|found| !found.is_empty()));
    let split = if has_split { Some(Split::new(train, read_part(1)?, read_part(2)?)) } else { None };

    let (Triples { nodes, types, .. }, part) =
        (&triples, |part: usize| triples.links.iter().map(move |link| link[part]));
    let count = nodes.len();
    let edges = Topology::new(count, count, part(0), part(2));
    let edges = edges.and_then(|edges| TypedEdges::new(&edges, part(1), types.len()))?;
    let data = LinkDataset::new(edges, feature_tensor(Vec::new(), [count, 0], device)?).with_splits(split);
    let type_names = types.texts.iter().map(String::from).collect();
    Ok(LinkDataset { directed: true, node_names: triples.nodes.texts.into(), type_names, ..data })
}

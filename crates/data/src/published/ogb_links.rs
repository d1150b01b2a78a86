//! The splits of the Open Graph Benchmark's link datasets, with their negatives.

use std::path::PathBuf;

use embergraph_error::{Error, Result};
use embergraph_graph_core::TypedEdges;
use embergraph_kernels::Topology;

use crate::{
    GivenNegatives, LinkDataset, Metric, Split,
    bytes::{
        folder::Folder,
        pickle::{Pickle, Ref},
        torch::TorchFile,
    },
};

const PARTS: [&str; 3] = ["train", "valid", "test"];
const ALL_PARTS: &str = "split_dict.pt";
/// The names of the two ends in knowledge graphs, and in the citations.
const ENDS: [[&str; 2]; 2] = [["head", "tail"], ["source_node", "target_node"]];

/// The first folder of `split` that has lists of links.
pub(super) fn split_folder(folder: &Folder) -> Option<PathBuf> {
    let all = Folder::list(&folder.file("split").ok()?).ok()?;
    let has_links =
        |path: &PathBuf| Folder::list(path).is_ok_and(|lists| lists.has("train.pt") || lists.has(ALL_PARTS));
    all.names().filter_map(|name| all.file(name).ok()).find(has_links)
}

/// The dict of one part.
struct Lists<'l> {
    file: &'l TorchFile,
    dict: (&'l Pickle<'l>, Ref),
    /// The nodes of each type in turn, or of the only one.
    types: &'l [(String, usize)],
}

impl Lists<'_> {
    fn ids(&self, name: &str) -> Result<Option<Vec<u32>>> {
        Ok(self.file.ids(self.dict, name)?.map(|(_, ids)| ids))
    }

    fn pairs(&self, name: &str) -> Result<Option<Vec<[u32; 2]>>> {
        let Some((shape, ids)) = self.file.ids(self.dict, name)? else { return Ok(None) };
        if !matches!(shape[..], [_, 2]) {
            return Err(self.file.error(format!("its {name:?} has the shape {shape:?}, but needs two columns")));
        }
        let whole = [[0, self.types.iter().map(|(_, count)| count).sum()]];
        Ok(Some(self.placed(name, ids, &whole)?.as_chunks().0.into()))
    }

    /// For each of `links`, the first node and the number of nodes of the type at one end.
    fn spans(&self, end: &str, links: usize) -> Result<Vec<[usize; 2]>> {
        let (pickle, dict) = self.dict;
        let Some(list) = pickle.entry(dict, &format!("{end}_type")) else {
            return Ok(vec![[0, self.types.iter().map(|(_, count)| count).sum()]; links]);
        };
        let span = |&item: &Ref| {
            let kind = self.types.iter().position(|(name, _)| pickle.bytes(item) == Some(name.as_bytes()))?;
            Some([self.types[..kind].iter().map(|(_, count)| count).sum(), self.types[kind].1])
        };
        let spans =
            pickle.sequence(list).filter(|list| list.len() == links).and_then(|list| list.iter().map(span).collect());
        spans.ok_or_else(|| self.file.error(format!("its \"{end}_type\" does not name a node type for each link")))
    }

    /// From ids within types to nodes. Each of `spans` is for as many of them.
    fn placed(&self, name: &str, mut ids: Vec<u32>, spans: &[[usize; 2]]) -> Result<Vec<u32>> {
        if !ids.len().is_multiple_of(spans.len()) {
            return Err(self.file.error(format!("its {name:?} has {} ids for {} links", ids.len(), spans.len())));
        }
        let each = ids.len() / spans.len().max(1);
        for (id, [first, count]) in ids.iter_mut().zip(spans.iter().flat_map(|span| std::iter::repeat_n(*span, each))) {
            if *id as usize >= count {
                return Err(self.file.error(format!("its {name:?} has the id {id}, but there are {count} nodes")));
            }
            *id += first as u32;
        }
        Ok(ids)
    }

    fn read(&self) -> Result<(Vec<[u32; 3]>, GivenNegatives)> {
        let mut negatives = GivenNegatives { pairs: self.pairs("edge_neg")?.unwrap_or_default(), ..Default::default() };
        if let Some(pairs) = self.pairs("edge")? {
            return Ok((pairs.into_iter().map(|[src, dst]| [src, 0, dst]).collect(), negatives));
        }
        let missing =
            || self.file.error("has no \"edge\", \"head\" and \"tail\", or \"source_node\" and \"target_node\"");
        let names =
            ENDS.into_iter().find(|[first, _]| self.dict.0.entry(self.dict.1, first).is_some()).ok_or_else(missing)?;
        let mut ends = [Vec::new(), Vec::new()];
        for (end, name) in names.into_iter().enumerate() {
            let (ids, of_rivals) = (self.ids(name)?.ok_or_else(missing)?, format!("{name}_neg"));
            let spans = self.spans(name, ids.len())?;
            ends[end] = self.placed(name, ids, &spans)?;
            negatives.rivals[end] = self.placed(&of_rivals, self.ids(&of_rivals)?.unwrap_or_default(), &spans)?;
        }
        let kinds = self.ids("relation")?.unwrap_or_else(|| vec![0; ends[0].len()]);
        if [ends[1].len(), kinds.len()] != [ends[0].len(); 2] {
            return Err(self.file.error("its lists of ends and of relations differ in length"));
        }
        Ok(((0..kinds.len()).map(|at| [ends[0][at], kinds[at], ends[1][at]]).collect(), negatives))
    }
}

/// The benchmark keeps it in a list of its datasets, which the name of the split tells apart.
fn metric_of(split: &str, negatives: &GivenNegatives) -> Option<Metric> {
    let hits = |k: usize| (negatives.pairs.len() >= k).then_some(Metric::HitsAt(k));
    match split {
        _ if negatives.rivals.iter().any(|nodes| !nodes.is_empty()) => Some(Metric::Mrr),
        "throughput" => hits(100),
        "time" => hits(50),
        "target" => hits(20),
        _ => None,
    }
}

/// `nodes` with the links of the split in `path` in place of its own.
pub(super) fn read(path: PathBuf, nodes: LinkDataset, both_ways: bool) -> Result<LinkDataset> {
    let (folder, count) = (Folder::list(&path)?, nodes.num_nodes()?);
    let whole = folder.has(ALL_PARTS).then(|| TorchFile::read(&folder.file(ALL_PARTS)?)).transpose()?;
    let (mut links, mut ids, mut negatives) = (Vec::new(), Vec::new(), Vec::new());
    for part in PARTS {
        let own = whole.is_none().then(|| TorchFile::read(&folder.file(&format!("{part}.pt"))?)).transpose()?;
        let file = own.as_ref().or(whole.as_ref()).expect("there is one of them");
        let pickle = file.object()?;
        let dict = if whole.is_some() { pickle.entry(pickle.root, part) } else { Some(pickle.root) };
        let dict = dict.ok_or_else(|| file.error(format!("has no {part:?}")))?;
        let (more, given) = Lists { file, dict: (&pickle, dict), types: &nodes.node_types }.read()?;
        ids.push(Vec::from_iter(links.len()..links.len() + more.len()));
        links.extend(more);
        negatives.push(given);
    }
    let types = links.iter().map(|link| link[1] as usize + 1).max().unwrap_or(1);
    if types > links.len().max(1 << 16) {
        return Err(Error::format(&path, format!("claims {types} relations, but has {} links", links.len())));
    }
    let [src, kinds, dst] = [0, 1, 2].map(|part| links.iter().map(move |link| link[part]));
    let links = TypedEdges::new(&Topology::new(count, count, src, dst)?, kinds, types)?;
    let split = Split::new(ids.remove(0), ids.remove(0), ids.remove(0));
    let negatives = [negatives.remove(1), negatives.remove(1)];
    let metric = metric_of(&path.file_name().unwrap_or_default().to_string_lossy().to_lowercase(), &negatives[0]);
    let (splits, negatives) = (vec![split.clone()], Some((split, negatives).into()));
    Ok(LinkDataset {
        links,
        splits,
        negatives,
        metric,
        directed: !both_ways,
        type_names: Vec::new(),
        weights: None,
        ..nodes
    })
}

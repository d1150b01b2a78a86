//! A file of features beside the tables: NumPy, SciPy or JSON.

use std::{
    fmt,
    fs::File,
    io::{BufRead, BufReader},
    path::Path,
};

use burn::tensor::{Device, Tensor};
use embergraph_error::{Error, Result};
use embergraph_kernels::{Selection, ops};
use embergraph_store::{Place, Spill, pieces};
use serde::{Deserializer, de};

use crate::{
    bytes::limits::expanded,
    columns::{
        npy_features,
        numbering::Numbering,
        numeric::check_finite,
        sparse::{Given, check_shape, features_of},
    },
    matrix,
    rows::spelling::canonical_id,
};

pub(crate) enum FeatureFile {
    Rows(Box<Given>),
    /// Ids with their lists of numbers, in the file's order.
    Lists(Vec<(String, Vec<f64>)>),
}

/// Unlike a map, this keeps an id that is there twice.
struct ListsVisitor;

impl<'de> de::Visitor<'de> for ListsVisitor {
    type Value = Vec<(String, Vec<f64>)>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object from each id to a list of numbers")
    }

    fn visit_map<A: de::MapAccess<'de>>(self, mut map: A) -> std::result::Result<Self::Value, A::Error> {
        std::iter::from_fn(|| map.next_entry().transpose()).collect()
    }
}

impl FeatureFile {
    pub fn read(path: &Path, place: Place) -> Result<Self> {
        let mut file = BufReader::new(File::open(path).map_err(Error::read(path))?);
        match file.fill_buf().map_err(Error::read(path))? {
            [0x93, b'N', b'U', b'M', b'P', b'Y', ..] => {
                Ok(Self::Rows(Given::Dense(npy_features::read(path, place)?).into()))
            }
            [b'P', b'K', ..] => {
                let features = matrix::read_scipy(path)?.into_features(|_| path.into(), &place.device())?;
                Ok(Self::Rows(Given::Sparse(features).into()))
            }
            _ => {
                let text = std::io::read_to_string(file).map_err(Error::read(path))?;
                let mut json = serde_json::Deserializer::from_str(text.trim_start_matches('\u{feff}'));
                let lists = json.deserialize_map(ListsVisitor).and_then(|lists| json.end().map(|()| lists));
                let refused =
                    |cause| Error::format(path, format!("is not .npy, SciPy's .npz or JSON of lists: {cause}"));
                let spelled = |(id, list): (String, _)| (canonical_id(&id).into_owned(), list);
                Ok(Self::Lists(lists.map_err(refused)?.into_iter().map(spelled).collect()))
            }
        }
    }
}

/// The rows of a matrix, moved to the nodes that they belong to.
pub(crate) fn placed(matrix: Given, node_of_row: &[usize], place: Place) -> Result<Given> {
    if node_of_row.is_sorted() {
        return Ok(matrix);
    }
    let mut row_of_node = vec![0; node_of_row.len()];
    node_of_row.iter().enumerate().for_each(|(row, &node)| row_of_node[node] = row);
    match matrix {
        Given::Dense(matrix) => gathered(matrix, &row_of_node, place).map(Given::Dense),
        Given::Sparse(matrix) => matrix.select_rows(&row_of_node).map(Given::Sparse),
    }
}

fn gathered(matrix: Tensor<2>, row_of_node: &[usize], place: Place) -> Result<Tensor<2>> {
    let rows =
        |ids: &[usize]| ops::rows::gather(matrix.clone().into(), &Selection::new("row", ids, row_of_node.len())?);
    if let Place::On(_) = place {
        return rows(row_of_node)?.typed();
    }
    let mut spill = Spill::default();
    pieces(matrix.dims()).try_for_each(|run| spill.push(rows(&row_of_node[run])?))?;
    spill.finish()
}

/// Whether the lists hold the features' values, and not their positions.
pub(crate) fn are_values(lists: &[(String, Vec<f64>)]) -> bool {
    let are_positions = |list: &[f64]| {
        let mut sorted = list.to_vec();
        sorted.sort_by(f64::total_cmp);
        list.iter().all(|number| *number >= 0.0 && number.fract() == 0.0) && sorted.is_sorted_by(|a, b| a < b)
    };
    lists.iter().all(|(_, list)| list.len() == lists[0].1.len()) && !lists.iter().all(|(_, list)| are_positions(list))
}

/// A row for each of `ids`, of zeros where a node has no list. `closed` says where the ids come from, if
/// the lists cannot add to them. `known` is the number of features that a model has seen.
pub(crate) fn from_lists(
    path: &Path,
    (lists, are_values): (&[(String, Vec<f64>)], bool),
    (ids, closed): (&mut Numbering, Option<&str>),
    known: Option<usize>,
    device: &Device,
) -> Result<Given> {
    let refused = |id: &str, reason: String| Error::format(path, format!("the id {id:?} {reason}"));
    let node_of = |(id, _): &(String, _)| match closed {
        Some(source) => ids.find(id).ok_or_else(|| refused(id, format!("is not {source}"))),
        None => Ok(ids.number(id)),
    };
    let nodes: Vec<u32> = lists.iter().map(node_of).collect::<Result<_>>()?;
    let largest = lists.iter().flat_map(|(_, list)| list).copied().reduce(f64::max);
    let largest = largest.ok_or_else(|| Error::format(path, "lists no features"))?;
    let width = if are_values { lists[0].1.len() } else { known.unwrap_or((largest as usize).saturating_add(1)) };
    let (shape, mut entries, mut is_listed) = ([ids.len(), width], Vec::new(), vec![false; ids.len()]);
    check_shape(path, shape, ids.len())?;
    let mut values = if are_values { expanded(path, shape)? } else { Vec::new() };
    for ((id, list), node) in lists.iter().zip(nodes) {
        if std::mem::replace(&mut is_listed[node as usize], true) {
            return Err(refused(id, "is there twice".into()));
        }
        for (at, &number) in list.iter().enumerate() {
            match are_values {
                true => values[node as usize * width + at] = number as f32,
                false if number < 0.0 || number.fract() != 0.0 => {
                    return Err(refused(
                        id,
                        format!("has {number}, which numbers no feature; lists of values have one length"),
                    ));
                }
                false => entries.extend((number < width as f64).then_some((node, number as u32, 1.0))),
            }
        }
    }
    // A trained model would answer from the edges alone.
    let unlisted = is_listed.iter().filter(|is_listed| !**is_listed).count();
    if let Some(node) = is_listed.iter().position(|is_listed| !is_listed)
        && known.is_some()
        && (are_values || ids.len() >= 20)
        && 2 * unlisted > ids.len()
    {
        let reason = format!("is one of {unlisted} among {} nodes that have no features here", ids.len());
        return Err(refused(ids.texts.at(node), reason));
    }
    if are_values {
        check_finite(path, &values, width)?;
        return Given::of_values((values, shape), device);
    }
    // A feature that a node lists twice is still 1.
    entries.sort_unstable_by_key(|&(node, feature, _)| (node, feature));
    entries.dedup();
    features_of(path, shape, entries, device).map(Given::Sparse)
}

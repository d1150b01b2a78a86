//! Stored files whose checksums are right and whose contents need not be. The fuzzers use this too.

use serde_json::{Map, Value, json};

/// The header of `file`, and its tensors' bytes, which are its last.
pub fn opened(file: &[u8]) -> Option<(Map<String, Value>, &[u8])> {
    let header: Map<String, Value> = serde_json::Deserializer::from_slice(file.get(8..)?).into_iter().next()?.ok()?;
    let length = header.values().filter_map(|tensor| tensor["data_offsets"][1].as_u64()).max()?;
    Some((header, &file[file.len().saturating_sub(length as usize)..]))
}

/// A file in which each tensor has its bytes from `data`, cut or padded to its shape.
pub fn sealed(mut header: Map<String, Value>, data: &[u8]) -> Option<Vec<u8>> {
    const MOST_BYTES: u64 = 1 << 16;
    let mut tensors = Vec::new();
    for (name, tensor) in header.iter().filter(|(name, _)| !["__metadata__", "checksums"].contains(&name.as_str())) {
        let size = tensor["dtype"].as_str()?.trim_start_matches(char::is_alphabetic).parse().unwrap_or(8u64) / 8;
        let length = tensor["shape"].as_array()?.iter().try_fold(size, |all, axis| all.checked_mul(axis.as_u64()?))?;
        let own = data.iter().skip(tensor["data_offsets"][0].as_u64()? as usize).chain(std::iter::repeat(&0));
        let bytes = Vec::from_iter(own.take((length <= MOST_BYTES).then_some(length)? as usize).copied());
        tensors.push((std::cmp::Reverse(size), name.clone(), bytes));
    }
    tensors.sort();
    let (mut body, mut sums) = (Vec::new(), Vec::new());
    for (_, name, bytes) in tensors {
        header[&name]["data_offsets"] = json!([body.len(), body.len() + bytes.len()]);
        sums.extend(crc32fast::hash(&bytes).to_le_bytes());
        body.extend(bytes);
    }
    let (start, length) = (body.len(), 4 + sums.len());
    header
        .insert("checksums".into(), json!({"dtype": "U8", "shape": [length], "data_offsets": [start, start + length]}));
    let mut text = serde_json::to_vec(&header).ok()?;
    text.resize(text.len().next_multiple_of(8), b' ');
    let front = [&(text.len() as u64).to_le_bytes(), &text[..]].concat();
    Some([&front[..], &body, &crc32fast::hash(&front).to_le_bytes(), &sums].concat())
}

//! Writes a container.

use std::{collections::HashMap, io, ops::Deref, path::Path};

use burn::tensor::{BoolStore, DType, Element, TensorData};
use bytemuck::Pod;
use embergraph_error::Result;
use embergraph_kernels::{Selection, ops};
use embergraph_tensor::{DynTensor, Unchecked};
use safetensors::{
    Dtype,
    tensor::{Metadata, TensorInfo},
};
use serde::Serialize;

use crate::{
    Format, Names,
    container::{CHECKSUMS, DTYPES, Envelope, KEY},
    mapped::pieces,
    output::write_whole,
};

const ALIGNMENT: usize = 64;
/// What readers of safetensors accept, less the padding.
const HEADER_LIMIT: usize = 100_000_000 - ALIGNMENT;

enum Body<'a> {
    Bytes(Box<dyn Deref<Target = [u8]> + 'a>),
    /// A float matrix, or the chosen rows of it. They are converted as they are written, and never held at once.
    Rows(Box<DynTensor>, Option<&'a [u32]>),
}

struct Entry<'a> {
    name: String,
    dtype: DType,
    shape: Vec<usize>,
    body: Body<'a>,
}

impl Entry<'_> {
    fn for_each_piece(&self, mut take: impl FnMut(&[u8]) -> io::Result<()>) -> io::Result<()> {
        let (table, chosen) = match &self.body {
            Body::Bytes(bytes) => return take(bytes),
            Body::Rows(table, chosen) => (table, chosen),
        };
        let width = table.width();
        for run in pieces([self.shape[0], width]) {
            let rows = match chosen {
                None => table.clone().slice_rows(run.clone()),
                Some(ids) => Selection::new("row", &ids[run.clone()], table.rows())
                    .and_then(|ids| ops::rows::gather(*table.clone(), &ids))
                    .map_err(io::Error::other)?,
            };
            let data = rows.into_data().convert_dtype(self.dtype);
            let is_narrowed = self.dtype != table.dtype();
            if let Some(at) = is_narrowed.then(|| data.iter::<f32>().position(f32::is_infinite)).flatten() {
                let (row, column, dtype) = (run.start + at / width, at % width, self.dtype);
                let reason = format!("row {row}, column {column} of the {} is too large for {dtype:?}", self.name);
                return Err(io::Error::other(reason));
            }
            take(data.as_bytes())?;
        }
        Ok(())
    }
}

/// The tensors of a file to be written.
#[derive(Default)]
#[allow(missing_debug_implementations, reason = "it is internal, and holds a whole file")]
pub struct Writer<'a>(Vec<Entry<'a>>);

impl<'a> Writer<'a> {
    /// A vector, without a copy.
    pub fn slice<T: Element + Pod>(&mut self, name: impl Into<String>, values: &'a [T]) {
        let bytes: &[u8] = bytemuck::cast_slice(values);
        self.0.push(Entry {
            name: name.into(),
            dtype: T::dtype(),
            shape: vec![values.len()],
            body: Body::Bytes(Box::new(bytes)),
        });
    }

    /// A vector of what `values` gives.
    pub fn values<T: Element>(&mut self, name: impl Into<String>, values: impl IntoIterator<Item = T>) {
        let values = Vec::from_iter(values);
        let count = values.len();
        self.data(name, TensorData::new(values, [count]));
    }

    /// A tensor of any shape.
    pub fn data(&mut self, name: impl Into<String>, data: TensorData) {
        // Devices differ in how they store a bool.
        let data = if data.dtype().is_bool() { data.convert_dtype(DType::Bool(BoolStore::Native)) } else { data };
        let (bytes, shape, dtype) = data.into_parts();
        self.0.push(Entry { name: name.into(), dtype, shape: shape.to_vec(), body: Body::Bytes(Box::new(bytes)) });
    }

    /// A float matrix as `dtype`, or the `chosen` rows of it.
    pub fn rows(&mut self, name: &str, table: DynTensor, chosen: Option<&'a [u32]>, dtype: DType) {
        let shape = table.shape_with_rows(chosen.map_or(table.rows(), <[u32]>::len));
        self.0.push(Entry { name: name.into(), dtype, shape, body: Body::Rows(table.into(), chosen) });
    }

    /// Texts, as two tensors.
    pub fn names(&mut self, name: &str, names: &'a Names) {
        self.slice(format!("{name}.text"), names.0.joined.as_bytes());
        self.slice(format!("{name}.ends"), &names.0.ends);
    }

    /// A checksum of the tensors and of `contents`.
    pub fn fingerprint(&self, contents: &impl Serialize) -> u32 {
        let mut hasher = crc32fast::Hasher::new();
        let shapes = Vec::from_iter(self.0.iter().map(|entry| &entry.shape));
        hasher.update(&serde_json::to_vec(&(contents, shapes)).unwrap_or_default());
        let mut add = |bytes: &[u8]| {
            hasher.update(bytes);
            Ok(())
        };
        // Only narrowed or chosen rows can fail, and then so does writing them.
        self.0.iter().for_each(|entry| drop(entry.for_each_piece(&mut add)));
        hasher.finalize()
    }

    fn header(&self, Format(format, version): Format, contents: &impl Serialize) -> io::Result<Vec<u8>> {
        let (mut end, mut tensors) = (0, Vec::new());
        let mut place = |name: &str, dtype: Dtype, shape: Vec<usize>, length: usize| {
            end += length;
            tensors.push((name.into(), TensorInfo { dtype, shape, data_offsets: (end - length, end) }));
        };
        for Entry { name, dtype, shape, .. } in &self.0 {
            let stored = DTYPES.iter().find(|pair| pair.0 == *dtype);
            let stored = stored.ok_or_else(|| io::Error::other(format!("{name:?} has the dtype {dtype:?}")))?;
            place(name, stored.1, shape.clone(), shape.iter().product::<usize>() * dtype.size());
        }
        let length = 4 * (1 + self.0.len());
        place(CHECKSUMS, Dtype::U8, vec![length], length);
        let envelope = serde_json::to_string(&Envelope { format: format.into(), version, contents })?;
        let metadata =
            Metadata::new(Some(HashMap::from([(KEY.into(), envelope)])), tensors).map_err(io::Error::other)?;
        let mut json = serde_json::to_vec(&metadata)?;
        if json.len() > HEADER_LIMIT {
            return Err(io::Error::other(format!(
                "its names take {} bytes, but safetensors holds {HEADER_LIMIT}",
                json.len()
            )));
        }
        json.resize((8 + json.len()).next_multiple_of(ALIGNMENT) - 8, b' ');
        Ok([&(json.len() as u64).to_le_bytes(), &json[..]].concat())
    }

    /// Writes the tensors and `contents` as a whole file.
    pub fn write(mut self, path: &Path, format: Format, contents: &impl Serialize) -> Result<()> {
        // With the widest elements first, each tensor is aligned for its own.
        self.0.sort_by_key(|entry| std::cmp::Reverse(entry.dtype.size()));
        write_whole(path, |file| {
            let header = self.header(format, contents)?;
            let mut checksums = crc32fast::hash(&header).to_le_bytes().to_vec();
            file.write_all(&header)?;
            for entry in &self.0 {
                let mut hasher = crc32fast::Hasher::new();
                entry.for_each_piece(|bytes| file.write_all(bytes).map(|()| hasher.update(bytes)))?;
                checksums.extend(hasher.finalize().to_le_bytes());
            }
            file.write_all(&checksums)
        })
    }
}

//! A safetensors file with a format, a version and checksums.

use std::{
    collections::HashMap,
    fs::File,
    io::{self, Read},
    ops::Deref,
    path::{Path, PathBuf},
};

use burn::tensor::{BoolStore, DType, Device, Element, TensorData};
use bytemuck::Pod;
use embergraph_graph_core::Error;
use embergraph_kernels::DynTensor;
use memmap2::Mmap;
use safetensors::{
    Dtype, SafeTensors,
    tensor::{Metadata, TensorInfo},
};
use serde::{
    Deserialize, Serialize,
    de::{self, DeserializeOwned},
};

use crate::{DataError, Names, error::Result, names::Texts, output::write_whole};

const _: () = assert!(cfg!(target_endian = "little"), "tensors are stored as they lie in memory");

/// The key in safetensors' `__metadata__`. It is the only one, since several come in any order.
const KEY: &str = "embergraph";
/// The last tensor: the CRC-32 of all before the data, and then that of each other tensor in turn.
const CHECKSUMS: &str = "checksums";
const ALIGNMENT: usize = 64;
const DTYPES: [(DType, Dtype); 14] = [
    (DType::F64, Dtype::F64),
    (DType::F32, Dtype::F32),
    (DType::Flex32, Dtype::F32),
    (DType::F16, Dtype::F16),
    (DType::BF16, Dtype::BF16),
    (DType::I64, Dtype::I64),
    (DType::I32, Dtype::I32),
    (DType::I16, Dtype::I16),
    (DType::I8, Dtype::I8),
    (DType::U64, Dtype::U64),
    (DType::U32, Dtype::U32),
    (DType::U16, Dtype::U16),
    (DType::U8, Dtype::U8),
    (DType::Bool(BoolStore::Native), Dtype::BOOL),
];

/// What a file holds, and the newest version of that.
#[derive(Debug, Clone, Copy)]
pub struct Format(pub &'static str, pub u32);

#[derive(Serialize, Deserialize)]
struct Envelope<C> {
    format: String,
    version: u32,
    contents: C,
}

struct Entry<'a> {
    name: String,
    dtype: DType,
    shape: Vec<usize>,
    bytes: Box<dyn Deref<Target = [u8]> + 'a>,
}

/// The tensors of a file to be written.
#[derive(Default)]
pub struct Writer<'a>(Vec<Entry<'a>>);

#[doc(hidden)]
impl<'a> Writer<'a> {
    pub fn slice<T: Element + Pod>(&mut self, name: impl Into<String>, values: &'a [T]) {
        let bytes: &[u8] = bytemuck::cast_slice(values);
        self.0.push(Entry { name: name.into(), dtype: T::dtype(), shape: vec![values.len()], bytes: Box::new(bytes) });
    }

    pub fn values<T: Element>(&mut self, name: impl Into<String>, values: impl IntoIterator<Item = T>) {
        let values = Vec::from_iter(values);
        let count = values.len();
        self.data(name, TensorData::new(values, [count]));
    }

    pub fn data(&mut self, name: impl Into<String>, data: TensorData) {
        // Devices differ in how they store a bool.
        let data = if data.dtype().is_bool() { data.convert_dtype(DType::Bool(BoolStore::Native)) } else { data };
        let (bytes, shape, dtype) = data.into_parts();
        self.0.push(Entry { name: name.into(), dtype, shape: shape.to_vec(), bytes: Box::new(bytes) });
    }

    pub fn names(&mut self, name: &str, names: &'a Names) {
        self.slice(format!("{name}.text"), names.0.joined.as_bytes());
        self.slice(format!("{name}.ends"), &names.0.ends);
    }

    /// A checksum of the tensors and of `contents`.
    pub fn fingerprint(&self, contents: &impl Serialize) -> u32 {
        let mut hasher = crc32fast::Hasher::new();
        let shapes = Vec::from_iter(self.0.iter().map(|entry| &entry.shape));
        hasher.update(&serde_json::to_vec(&(contents, shapes)).unwrap_or_default());
        self.0.iter().for_each(|entry| hasher.update(&entry.bytes));
        hasher.finalize()
    }

    fn header(&self, Format(format, version): Format, contents: &impl Serialize) -> io::Result<Vec<u8>> {
        let (mut end, mut tensors) = (0, Vec::new());
        let mut place = |name: &str, dtype: Dtype, shape: Vec<usize>, length: usize| {
            end += length;
            tensors.push((name.into(), TensorInfo { dtype, shape, data_offsets: (end - length, end) }));
        };
        for Entry { name, dtype, shape, bytes } in &self.0 {
            let stored = DTYPES.iter().find(|pair| pair.0 == *dtype);
            let stored = stored.ok_or_else(|| io::Error::other(format!("{name:?} has the dtype {dtype:?}")))?;
            place(name, stored.1, shape.clone(), bytes.len());
        }
        let length = 4 * (1 + self.0.len());
        place(CHECKSUMS, Dtype::U8, vec![length], length);
        let envelope = serde_json::to_string(&Envelope { format: format.into(), version, contents })?;
        let metadata =
            Metadata::new(Some(HashMap::from([(KEY.into(), envelope)])), tensors).map_err(io::Error::other)?;
        let mut json = serde_json::to_vec(&metadata)?;
        json.resize((8 + json.len()).next_multiple_of(ALIGNMENT) - 8, b' ');
        Ok([&(json.len() as u64).to_le_bytes(), &json[..]].concat())
    }

    pub fn write(mut self, path: &Path, format: Format, contents: &impl Serialize) -> Result<()> {
        // With the widest elements first, each tensor is aligned for its own.
        self.0.sort_by_key(|entry| std::cmp::Reverse(entry.dtype.size()));
        write_whole(path, |file| {
            let (header, mut checksums) = (self.header(format, contents)?, Vec::new());
            for bytes in [&header[..]].into_iter().chain(self.0.iter().map(|entry| &**entry.bytes)) {
                file.write_all(bytes)?;
                checksums.extend(crc32fast::hash(bytes).to_le_bytes());
            }
            file.write_all(&checksums)
        })
    }
}

/// An open file whose header has been checked. A tensor is checked when it is read.
pub struct Reader {
    path: PathBuf,
    map: Mmap,
    /// Each tensor with its place in the file, and its checksum.
    tensors: HashMap<String, (TensorInfo, u32)>,
}

/// Whether a file starts as safetensors does.
pub(crate) fn is_container(path: &Path) -> bool {
    let mut start = [0; 10];
    File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start[4..] == *b"\0\0\0\0{\""
}

#[doc(hidden)]
impl Reader {
    pub fn open<C: DeserializeOwned>(path: &Path, Format(expected, newest): Format) -> Result<(Self, C)> {
        let refused = |reason: String| DataError::format(path, reason);
        let damaged =
            |cause: &dyn std::fmt::Display| refused(format!("is truncated, damaged or no {expected} file: {cause}"));
        let file = File::open(path).map_err(DataError::io(path))?;
        // SAFETY: the map is only read, and these files are replaced by a rename, never changed in place.
        #[allow(unsafe_code, reason = "memory mapping")]
        let map = unsafe { Mmap::map(&file) }.map_err(DataError::io(path))?;
        let (length, metadata) = SafeTensors::read_metadata(&map).map_err(|cause| damaged(&cause))?;
        let text = metadata.metadata().as_ref().and_then(|entries| entries.get(KEY));
        let text = text.ok_or_else(|| refused(format!("is safetensors, but no {expected} file of Embergraph")))?;
        let Envelope { format, version, contents: de::IgnoredAny } =
            serde_json::from_str(text).map_err(|cause| damaged(&cause))?;
        if format != expected {
            return Err(refused(format!("is a {format:.20} file, but a {expected} file is needed")));
        }
        if !(1..=newest).contains(&version) {
            return Err(refused(format!(
                "has format version {version}, but this release reads up to {newest}; upgrade Embergraph"
            )));
        }
        let (start, mut infos) = (8 + length, Vec::from_iter(metadata.tensors()));
        // Empty tensors share their places, and their checksum too.
        infos.sort_by_key(|(_, info)| info.data_offsets);
        let checksums =
            infos.pop_if(|(name, _)| name == CHECKSUMS).map(|(_, info)| &map[start + info.data_offsets.0..]);
        let (checksums, _) = checksums.unwrap_or_default().as_chunks();
        if checksums.len() != 1 + infos.len() || crc32fast::hash(&map[..start]).to_le_bytes() != checksums[0] {
            return Err(damaged(&"the checksum of its header is wrong"));
        }
        let placed = |((name, info), checksum): ((String, &TensorInfo), &[u8; 4])| {
            let data_offsets = (start + info.data_offsets.0, start + info.data_offsets.1);
            (name, (TensorInfo { data_offsets, ..info.clone() }, u32::from_le_bytes(*checksum)))
        };
        let tensors = infos.into_iter().zip(&checksums[1..]).map(placed).collect();
        let envelope: Envelope<C> = serde_json::from_str(text).map_err(|cause| damaged(&cause))?;
        Ok((Self { path: path.into(), map, tensors }, envelope.contents))
    }

    pub fn error(&self, reason: impl std::fmt::Display) -> DataError {
        DataError::format(&self.path, format!("is damaged: {reason}"))
    }

    /// The length of the file.
    pub fn num_bytes(&self) -> usize {
        self.map.len()
    }

    pub fn has(&self, name: &str) -> bool {
        self.tensors.contains_key(name)
    }

    fn checked(&self, name: &str) -> Result<(DType, &[usize], &[u8])> {
        let (info, checksum) =
            self.tensors.get(name).ok_or_else(|| self.error(format!("it has no tensor {name:?}")))?;
        let bytes = &self.map[info.data_offsets.0..info.data_offsets.1];
        if crc32fast::hash(bytes) != *checksum {
            return Err(self.error(format!("the checksum of {name:?} is wrong")));
        }
        match DTYPES.iter().find(|pair| pair.1 == info.dtype) {
            Some(&(dtype, _)) if !(info.shape.is_empty() || dtype.is_bool() && bytes.iter().any(|&byte| byte > 1)) => {
                Ok((dtype, &info.shape, bytes))
            }
            _ => Err(self.error(format!("{name:?} is no tensor that Burn can hold"))),
        }
    }

    pub fn slice<T: Element + Pod>(&self, name: &str) -> Result<&[T]> {
        let (dtype, _, bytes) = self.checked(name)?;
        let values = bytemuck::try_cast_slice(bytes).ok().filter(|_| dtype == T::dtype());
        values.ok_or_else(|| self.error(format!("{name:?} does not hold aligned {:?}", T::dtype())))
    }

    pub fn data(&self, name: &str) -> Result<TensorData> {
        let (dtype, shape, bytes) = self.checked(name)?;
        Ok(TensorData::from_bytes_vec(bytes.to_vec(), shape.to_vec(), dtype))
    }

    pub fn tensor(&self, name: &str, device: &Device) -> Result<DynTensor> {
        Ok(DynTensor::from_data(self.data(name)?, device).map_err(Error::from)?)
    }

    pub fn names(&self, name: &str) -> Result<Names> {
        let (text, ends) = (self.slice(&format!("{name}.text"))?, self.slice::<u64>(&format!("{name}.ends"))?);
        match str::from_utf8(text) {
            Ok(text) if ends.is_sorted() && ends.iter().all(|&end| text.is_char_boundary(end as usize)) => {
                Ok(Texts { joined: text.into(), ends: ends.into() }.into())
            }
            _ => Err(self.error(format!("{name:?} is not text"))),
        }
    }
}

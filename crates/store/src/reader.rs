//! Reads a container through a memory map.

use std::{
    collections::HashMap,
    fs::File,
    io::{Read, Seek, SeekFrom},
    path::{Path, PathBuf},
};

use burn::tensor::{DType, Device, Element, TensorData};
use bytemuck::Pod;
use bytes::Bytes;
use embergraph_error::{Error, Result};
use embergraph_kernels::Lent;
use embergraph_tensor::{DynTensor, RANK_LIMIT};
use safetensors::{SafeTensors, tensor::TensorInfo};
use serde::{de, de::DeserializeOwned};

use crate::{
    Format, Names,
    container::{CHECKSUMS, DTYPES, Envelope, KEY},
    mapped::{Place, ids_over, map_file, tensor_over},
    names::Texts,
};

/// An open file whose header has been checked. A tensor is checked when it is read.
#[allow(missing_debug_implementations, reason = "it is internal, and holds a whole file")]
pub struct Reader {
    path: PathBuf,
    map: Bytes,
    /// Each tensor with its place in the file, and its checksum.
    tensors: HashMap<String, (TensorInfo, u32)>,
}

/// Whether a file starts as safetensors does.
pub fn is_container(path: &Path) -> bool {
    let mut start = [0; 10];
    File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start[4..] == *b"\0\0\0\0{\""
}

impl Reader {
    /// Checks the header, the format and its version, and returns what was stored beside the tensors.
    pub fn open<C: DeserializeOwned>(path: &Path, Format(expected, newest): Format) -> Result<(Self, C)> {
        let refused = |reason: String| Error::format(path, reason);
        let damaged =
            |cause: &dyn std::fmt::Display| refused(format!("is truncated, damaged or no {expected} file: {cause}"));
        let map = File::open(path).and_then(|file| map_file(&file)).map_err(Error::read(path))?;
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

    /// Says that this file is damaged.
    pub fn error(&self, reason: impl std::fmt::Display) -> Error {
        Error::format(&self.path, format!("is damaged: {reason}"))
    }

    /// The length of the file.
    pub fn num_bytes(&self) -> usize {
        self.map.len()
    }

    /// Whether there is a tensor of that name.
    pub fn has(&self, name: &str) -> bool {
        self.tensors.contains_key(name)
    }

    fn found(&self, name: &str) -> Result<(DType, &[usize], &[u8], u32)> {
        let (info, checksum) =
            self.tensors.get(name).ok_or_else(|| self.error(format!("it has no tensor {name:?}")))?;
        // An axis of 0 lets the others be any length.
        let span = info.shape.iter().fold(1usize, |span, &axis| span.saturating_mul(axis.max(1)));
        match DTYPES.iter().find(|pair| pair.1 == info.dtype) {
            Some(&(dtype, _))
                if (1..=RANK_LIMIT).contains(&info.shape.len()) && span <= self.map.len().max(u32::MAX as usize) =>
            {
                Ok((dtype, &info.shape, &self.map[info.data_offsets.0..info.data_offsets.1], *checksum))
            }
            _ => Err(self.error(format!("{name:?} is no tensor that Burn can hold"))),
        }
    }

    fn checked(&self, name: &str) -> Result<(DType, &[usize], &[u8])> {
        let (dtype, shape, bytes, checksum) = self.found(name)?;
        if crc32fast::hash(bytes) != checksum {
            return Err(self.error(format!("the checksum of {name:?} is wrong")));
        }
        if dtype.is_bool() && bytes.iter().any(|&byte| byte > 1) {
            return Err(self.error(format!("{name:?} is no tensor that Burn can hold")));
        }
        Ok((dtype, shape, bytes))
    }

    fn check_in_file(&self, name: &str) -> Result<()> {
        let (.., bytes, checksum) = self.found(name)?;
        let (mut hasher, mut piece) = (crc32fast::Hasher::new(), vec![0; bytes.len().min(1 << 20)]);
        let mut read = || {
            let mut file = File::open(&self.path)?;
            file.seek(SeekFrom::Start((bytes.as_ptr().addr() - self.map.as_ptr().addr()) as u64))?;
            bytes.chunks(1 << 20).try_for_each(|mapped| {
                file.read_exact(&mut piece[..mapped.len()]).map(|()| hasher.update(&piece[..mapped.len()]))
            })
        };
        read().map_err(Error::read(&self.path))?;
        if hasher.finalize() == checksum {
            Ok(())
        } else {
            Err(self.error(format!("the checksum of {name:?} is wrong")))
        }
    }

    /// Checks every tensor against its checksum.
    pub fn verify(&self) -> Result<()> {
        let mut names = Vec::from_iter(self.tensors.keys());
        names.sort_unstable();
        names.into_iter().try_for_each(|name| self.checked(name).map(drop))
    }

    /// It reads none of the values.
    pub fn shape(&self, name: &str) -> Result<&[usize]> {
        Ok(self.found(name)?.1)
    }

    /// [`Self::slice`], for as long as it is needed.
    pub fn ids(&self, name: &str) -> Result<Lent> {
        Ok(match self.slice::<u32>(name)? {
            [] => std::sync::Arc::new([0; 0]),
            ids => ids_over(self.map.slice_ref(bytemuck::cast_slice(ids))),
        })
    }

    /// A CPU tensor that stays in the file. It is checked first, a piece at a time, so that none of it stays in memory.
    pub fn mapped(&self, name: &str) -> Result<DynTensor> {
        let (dtype, shape, bytes, _) = self.found(name)?;
        if bytes.is_empty() || !bytes.as_ptr().addr().is_multiple_of(dtype.size()) {
            return self.tensor(name, &Device::flex());
        }
        match dtype.is_float() {
            true => self.check_in_file(name)?,
            false => drop(self.checked(name)?),
        }
        tensor_over(self.map.slice_ref(bytes), shape, dtype)
    }

    /// [`Self::tensor`] or [`Self::mapped`].
    pub fn placed(&self, name: &str, place: Place) -> Result<DynTensor> {
        if let Place::On(device) = place { self.tensor(name, device) } else { self.mapped(name) }
    }

    /// The values where they lie in the file.
    pub fn slice<T: Element + Pod>(&self, name: &str) -> Result<&[T]> {
        let (dtype, _, bytes) = self.checked(name)?;
        let values = bytemuck::try_cast_slice(bytes).ok().filter(|_| dtype == T::dtype());
        values.ok_or_else(|| self.error(format!("{name:?} does not hold aligned {:?}", T::dtype())))
    }

    /// A copy of the values.
    pub fn data(&self, name: &str) -> Result<TensorData> {
        let (dtype, shape, bytes) = self.checked(name)?;
        // Burn would copy plain bytes again, to align them.
        Ok(match dtype {
            DType::F32 => TensorData::new(bytemuck::pod_collect_to_vec::<u8, f32>(bytes), shape.to_vec()),
            _ => TensorData::from_bytes_vec(bytes.to_vec(), shape.to_vec(), dtype),
        })
    }

    /// A copy on `device`.
    pub fn tensor(&self, name: &str, device: &Device) -> Result<DynTensor> {
        DynTensor::from_data(self.data(name)?, device)
    }

    /// What [`Writer::names`](crate::Writer::names) wrote.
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

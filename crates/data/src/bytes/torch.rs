//! A file from `torch.save` that holds NumPy arrays or tensors of ids. Nothing in it is run.

use std::{
    collections::HashMap,
    io::{Cursor, Read},
    path::{Path, PathBuf},
};

use embergraph_error::{Error, Result};
use zip::ZipArchive;

use super::{
    limits::{ARRAY_BYTES, check_unpacked},
    pickle::{Pickle, Ref, elements},
};

/// Before the zip archive, the object came behind a magic number, a version and facts about the system.
const LEADING_PICKLES: usize = 3;

pub(crate) struct TorchFile {
    pub path: PathBuf,
    /// From the object's pickle on.
    bytes: Vec<u8>,
    /// In an archive, the memory of each tensor by its key.
    storages: HashMap<Vec<u8>, Vec<u8>>,
}

impl TorchFile {
    pub fn read(path: &Path) -> Result<Self> {
        let bytes = std::fs::read(path).map_err(Error::read(path))?;
        let mut file = Self { path: path.into(), bytes: Vec::new(), storages: HashMap::new() };
        if !bytes.starts_with(b"PK") {
            let rest = (0..LEADING_PICKLES).try_fold(&bytes[..], |rest, _| Pickle::parse(rest).map(|it| it.rest));
            file.bytes = rest.map_err(|reason| file.error(reason))?.into();
            return Ok(file);
        }
        let (length, mut unpacked) = (bytes.len() as u64, 0u64);
        let mut zip = ZipArchive::new(Cursor::new(bytes)).map_err(|cause| file.error(cause))?;
        for index in 0..zip.len() {
            let member = zip.by_index(index).map_err(|cause| file.error(cause))?;
            let (name, size, mut contents) = (member.name_raw().to_vec(), member.size(), Vec::new());
            unpacked = unpacked.saturating_add(size);
            check_unpacked(unpacked, length, ARRAY_BYTES).map_err(|reason| file.error(reason))?;
            member.take(size.saturating_add(1)).read_to_end(&mut contents).map_err(Error::read(path))?;
            match Vec::from_iter(name.split(|&byte| byte == b'/'))[..] {
                [_, b"data.pkl"] => file.bytes = contents,
                [_, b"data", key] => drop(file.storages.insert(key.into(), contents)),
                _ => {}
            }
        }
        Ok(file)
    }

    pub fn error(&self, reason: impl ToString) -> Error {
        Error::format(&self.path, reason)
    }

    pub fn object(&self) -> Result<Pickle<'_>> {
        Pickle::parse(&self.bytes).map_err(|reason| self.error(reason))
    }

    fn tensor<T: Copy>(&self, pickle: &Pickle, at: Ref, convert: impl Fn(f64) -> T) -> Option<(Vec<usize>, Vec<T>)> {
        let &[storage, offset, shape, strides, ..] = pickle.call(at, "_rebuild_tensor_v2")? else { return None };
        let &[_, class, key, ..] = pickle.sequence(*pickle.sequence(storage)?.first()?)? else { return None };
        let kind = match pickle.bytes(class)? {
            b"LongStorage" => b"i8",
            b"IntStorage" => b"i4",
            _ => return None,
        };
        let all = elements(kind, self.storages.get(pickle.bytes(key)?)?, convert)?;
        let (offset, shape, strides) = (pickle.count(offset)?, pickle.counts(shape)?, pickle.counts(strides)?);
        let count = shape.iter().try_fold(1usize, |all, &axis| all.checked_mul(axis)).filter(|&it| it <= all.len())?;
        let element = |mut at: usize| {
            let mut axes = shape.iter().zip(&strides).rev();
            let place = axes.try_fold(offset, |place, (&axis, &stride)| {
                let index = at % axis;
                at /= axis;
                place.checked_add(index.checked_mul(stride)?)
            });
            all.get(place?).copied()
        };
        let values = (0..count).map(element).collect::<Option<_>>()?;
        Some((shape, values))
    }

    /// The shape and the elements of the array or tensor `name` of a dict, if it has one.
    pub fn ids(&self, (pickle, dict): (&Pickle, Ref), name: &str) -> Result<Option<(Vec<usize>, Vec<u32>)>> {
        let Some(at) = pickle.entry(dict, name) else { return Ok(None) };
        let id = |value: f64| if value >= 0.0 && value.fract() == 0.0 { value as u32 } else { u32::MAX };
        let found = pickle.array_of(at, id).or_else(|| self.tensor(pickle, at, id));
        let found = found.filter(|(_, ids)| !ids.contains(&u32::MAX));
        found.map(Some).ok_or_else(|| self.error(format!("its {name:?} is no array of whole numbers from 0")))
    }
}

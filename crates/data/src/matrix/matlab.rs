//! Sparse matrices in MATLAB's level 5 files, which `save -v6` and `save -v7` write.
//!
//! A file is a header and then elements: a type, a length and the bytes. An array is an element that
//! holds more of them: flags, dimensions, a name, and then what its class calls for.

use std::{borrow::Cow, io::Read, path::Path};

use embergraph_error::{Error, Result};

use super::{Entries, entries::expand_offsets};
use crate::bytes::limits::{ARRAY_BYTES, check_unpacked};

const HEADER_BYTES: usize = 128;
const LEVEL_5: u16 = 0x0100;
const ARRAY: u32 = 14;
const COMPRESSED: u32 = 15;
const STRUCT_CLASS: u32 = 2;
const SPARSE_CLASS: u32 = 5;
const LOGICAL_FLAG: u32 = 1 << 9;
const COMPLEX_FLAG: u32 = 1 << 11;

/// The error is what is wrong with the file.
type Parsed<T> = std::result::Result<T, String>;

pub(super) fn has_header(start: &[u8]) -> bool {
    start.starts_with(b"MATLAB ") && !start.iter().take(HEADER_BYTES).any(|&byte| byte == b'\n')
        || matches!(start.get(HEADER_BYTES - 4..HEADER_BYTES), Some(b"\0\x01IM" | b"\x01\0MI"))
}

/// Bytes that are elements or numbers.
#[derive(Clone, Copy)]
struct Bytes<'a> {
    rest: &'a [u8],
    big_endian: bool,
}

impl<'a> Bytes<'a> {
    fn little_endian<const N: usize>(&self, mut bytes: [u8; N]) -> [u8; N] {
        if self.big_endian {
            bytes.reverse();
        }
        bytes
    }

    fn take(&mut self, length: usize) -> Parsed<Self> {
        let present = self.rest.len();
        let taken = self.rest.split_off(..length);
        Ok(Self { rest: taken.ok_or_else(|| format!("is truncated: {present} of {length} bytes are left"))?, ..*self })
    }

    fn word(&mut self) -> Parsed<u32> {
        self.take(4).map(|word| u32::from_le_bytes(self.little_endian(word.rest.as_chunks().0[0])))
    }

    /// The type and the bytes of the next element. One of up to four bytes shares a word with its type.
    fn element(&mut self) -> Parsed<(u32, Self)> {
        let tag = self.word()?;
        if tag >> 16 != 0 {
            return Ok((tag & 0xffff, self.take(4)?.take(tag as usize >> 16)?));
        }
        let length = self.word()? as usize;
        let bytes = self.take(length)?;
        if tag != COMPRESSED {
            self.take((length.next_multiple_of(8) - length).min(self.rest.len()))?;
        }
        Ok((tag, bytes))
    }

    /// The next element's numbers. MATLAB stores them in the smallest type that holds them.
    fn numbers(&mut self) -> Parsed<Vec<f64>> {
        let (kind, bytes) = self.element()?;
        macro_rules! by_kind {
            ($($code:literal $number:ty),*) => {
                match kind {
                    $($code => {
                        let number = |&chunk| <$number>::from_le_bytes(bytes.little_endian(chunk)) as f64;
                        Ok(bytes.rest.as_chunks().0.iter().map(number).collect())
                    })*
                    _ => Err(format!("has an element of type {kind} where numbers belong")),
                }
            };
        }
        by_kind!(1 i8, 2 u8, 3 i16, 4 u16, 5 i32, 6 u32, 7 f32, 9 f64, 12 i64, 13 u64)
    }

    fn integers(&mut self) -> Parsed<Vec<i64>> {
        Ok(self.numbers()?.into_iter().map(|number| number as i64).collect())
    }
}

struct Array<'a> {
    flags: u32,
    dimensions: Vec<i64>,
    name: Cow<'a, str>,
    contents: Bytes<'a>,
}

impl<'a> Array<'a> {
    /// A sparse matrix or a struct; `None` for anything else.
    fn of((kind, mut contents): (u32, Bytes<'a>)) -> Parsed<Option<Self>> {
        if kind != ARRAY || contents.rest.is_empty() {
            return Ok(None);
        }
        let flags = contents.element()?.1.word()?;
        if ![SPARSE_CLASS, STRUCT_CLASS].contains(&(flags & 0xff)) {
            return Ok(None);
        }
        let (dimensions, name) = (contents.integers()?, String::from_utf8_lossy(contents.element()?.1.rest));
        Ok(Some(Self { flags, dimensions, name, contents }))
    }

    fn is_sparse(&self) -> bool {
        self.flags & 0xff == SPARSE_CLASS
    }

    /// This array if it is sparse, or else the sparse fields of a single struct, with their names.
    fn sparse_parts(mut self) -> Parsed<Vec<(String, Self)>> {
        if self.is_sparse() {
            return Ok(vec![(self.name.to_string(), self)]);
        }
        if self.dimensions.iter().any(|&length| length != 1) {
            return Ok(Vec::new());
        }
        let name_length = self.contents.element()?.1.word()?.max(1) as usize;
        let mut parts = Vec::new();
        for padded in self.contents.element()?.1.rest.chunks(name_length) {
            let field = String::from_utf8_lossy(padded.split(|&byte| byte == 0).next().unwrap_or_default());
            let sparse = Self::of(self.contents.element()?)?.filter(Self::is_sparse);
            parts.extend(sparse.map(|array| (format!("{}.{field}", self.name), array)));
        }
        Ok(parts)
    }

    fn entries(mut self) -> Parsed<Entries> {
        if self.flags & COMPLEX_FLAG != 0 {
            return Err("has complex values, for which Burn has no dtype".into());
        }
        let [rows @ 0..=0xffff_ffff, cols @ 0..=0xffff_ffff] = self.dimensions[..] else {
            return Err(format!("has the dimensions {:?}", &self.dimensions[..self.dimensions.len().min(8)]));
        };
        let (shape, mut rows, offsets) =
            ([rows as usize, cols as usize], self.contents.integers()?, self.contents.integers()?);
        // MATLAB labels the bytes of a logical matrix as doubles, and every stored one is true.
        let mut values =
            if self.flags & LOGICAL_FLAG != 0 { vec![1.0; rows.len()] } else { self.contents.numbers()? };
        let cols = expand_offsets(&offsets, shape[1], rows.len().min(values.len()))?;
        rows.truncate(cols.len());
        values.truncate(cols.len());
        Ok(Entries { shape, rows, cols, values })
    }
}

/// The one element that a compressed element holds, read no further than its own length.
fn inflate(compressed: Bytes, mut admit: impl FnMut(u64) -> Parsed<()>) -> Parsed<Vec<u8>> {
    let (mut decoder, mut bytes) = (flate2::bufread::ZlibDecoder::new(compressed.rest), Vec::new());
    let mut more = |bytes: &mut Vec<u8>, length: u64| {
        (&mut decoder).take(length).read_to_end(bytes).map_err(|cause| format!("cannot be decompressed: {cause}"))
    };
    more(&mut bytes, 8)?;
    let mut tag = Bytes { rest: &bytes, ..compressed };
    let length = tag.word().and_then(|_| tag.word())?;
    admit(length.into())?;
    // Asking for more than there should be reaches the checksum.
    let beyond = u64::from(length) + 8;
    if more(&mut bytes, beyond)? as u64 == beyond { Err("is longer than its own tag says".into()) } else { Ok(bytes) }
}

fn parse(bytes: &[u8]) -> Parsed<Entries> {
    let mut file = Bytes { rest: bytes, big_endian: bytes.get(HEADER_BYTES - 2) == Some(&b'M') };
    let header = file.take(HEADER_BYTES)?.rest;
    if u16::from_le_bytes(file.little_endian([header[HEADER_BYTES - 4], header[HEADER_BYTES - 3]])) != LEVEL_5 {
        return Err("is not a level 5 MATLAB file; if it was saved with -v7.3, save it with -v7".into());
    }
    let mut found: Vec<(String, Parsed<Entries>)> = Vec::new();
    let mut unpacked = 0;
    while !file.rest.is_empty() {
        let start = bytes.len() - file.rest.len();
        let mut variable = || -> Parsed<()> {
            let (mut element, inflated);
            element = file.element()?;
            if element.0 == COMPRESSED {
                inflated = inflate(element.1, |length| {
                    unpacked += length;
                    check_unpacked(unpacked, bytes.len() as u64, ARRAY_BYTES)
                })?;
                element = Bytes { rest: &inflated, ..file }.element()?;
            }
            let parts = Array::of(element)?.map_or(Ok(Vec::new()), Array::sparse_parts)?;
            found.extend(parts.into_iter().map(|(name, array)| (name, array.entries())));
            Ok(())
        };
        variable().map_err(|reason| format!("the variable at byte {start} {reason}"))?;
    }
    let named = |wanted: &str| found.iter().position(|(name, _)| name == wanted);
    let (name, entries) = match (named("Problem.A").or(named("A")), found.len()) {
        (Some(at), _) => found.swap_remove(at),
        (None, 1) => found.swap_remove(0),
        (None, 0) => return Err("has no sparse matrix".into()),
        (None, _) => {
            let names = Vec::from_iter(found.iter().take(8).map(|(name, _)| name));
            return Err(format!("has the sparse matrices {names:?}; save one alone, or name it A"));
        }
    };
    entries.map_err(|reason| format!("the matrix {name:?} {reason}"))
}

pub(super) fn read(path: &Path) -> Result<Entries> {
    parse(&std::fs::read(path).map_err(Error::read(path))?).map_err(|reason| Error::format(path, reason))
}

//! One NumPy array of numbers, from a file or from a member of an archive.

use std::{
    fs::File,
    io::{BufReader, Chain, Cursor, Read, Take},
    path::{Path, PathBuf},
};

use embergraph_error::{Error, Result};
use npyz::{DType, NpyFile, Order, TypeChar};

/// An array of numbers has a header of about a hundred bytes, with one pair of braces and one of brackets.
const HEADER_LIMIT: usize = 4096;
const BRACKET_LIMIT: usize = 2;
const RESERVED_ELEMENTS: u64 = 1 << 24;

/// The start of a source, which has been read to check it, and then the rest.
type Source<R> = Take<BufReader<Chain<Cursor<Vec<u8>>, R>>>;

/// An array whose header has been read, and which is as long as the header says.
pub(crate) struct Array<R: Read> {
    pub path: PathBuf,
    pub shape: Vec<usize>,
    pub kind: (TypeChar, u64),
    /// Where the elements start.
    pub start: u64,
    pub file: NpyFile<Source<R>>,
}

/// npyz allocates as much as a header claims for itself, and takes exponential time over nested brackets.
fn check_header(start: &[u8]) -> Result<(), String> {
    let (length, rest) = match *start {
        [_, b'N', b'U', b'M', b'P', b'Y', 1, _, a, b, ref rest @ ..] => (u32::from_le_bytes([a, b, 0, 0]), rest),
        [_, b'N', b'U', b'M', b'P', b'Y', _, _, a, b, c, d, ref rest @ ..] => (u32::from_le_bytes([a, b, c, d]), rest),
        _ => return Ok(()),
    };
    match rest.iter().take(length as usize).filter(|byte| b"([{".contains(byte)).count() {
        0..=BRACKET_LIMIT if length as usize <= HEADER_LIMIT => Ok(()),
        0..=BRACKET_LIMIT => Err(format!("claims a header of more than {HEADER_LIMIT} bytes")),
        _ => Err("holds records, not numbers".into()),
    }
}

impl Array<File> {
    pub fn open(path: &Path) -> Result<Self> {
        let file = File::open(path).map_err(Error::read(path))?;
        let length = file.metadata().map_err(Error::read(path))?.len();
        Self::new(path.into(), file, length)
    }
}

impl<R: Read> Array<R> {
    /// From a source of `length` bytes.
    pub fn new(path: PathBuf, source: R, length: u64) -> Result<Self> {
        let (mut source, mut start) = (source.take(length), Vec::new());
        (&mut source).take(2 * HEADER_LIMIT as u64).read_to_end(&mut start).map_err(Error::read(&path))?;
        check_header(&start).map_err(|reason| Error::format(&path, reason))?;
        let mut reader = BufReader::new(Cursor::new(start).chain(source.into_inner())).take(length);
        let header = npyz::NpyHeader::from_reader(&mut reader).map_err(|cause| {
            Error::format(&path, format!("is no NumPy array: {cause:.200}", cause = cause.to_string()))
        })?;
        let DType::Plain(dtype) = header.dtype() else {
            return Err(Error::format(&path, "holds records, not numbers"));
        };
        let needed = header.shape().iter().fold(dtype.size_field(), |bytes, &axis| bytes.saturating_mul(axis));
        let present = reader.limit();
        if present < needed {
            return Err(Error::format(&path, format!("is truncated: it has {present} of {needed} bytes of data")));
        }
        let shape = header.shape().iter().map(|&axis| axis as usize).collect();
        Ok(Self {
            path,
            shape,
            kind: (dtype.type_char(), dtype.size_field()),
            start: length - present,
            file: NpyFile::with_header(header, reader),
        })
    }

    /// The elements in the file's order. An f64 holds every value that can be a valid id or an f32.
    fn map<T>(self, convert: impl Fn(f64) -> T) -> Result<Vec<T>> {
        // The length that an archive gives for a member may be false.
        let mut values = Vec::with_capacity(self.file.len().min(RESERVED_ELEMENTS) as usize);
        macro_rules! read {
            ($element:ty $(, $through:ty)?) => {
                for value in self.file.data::<$element>().map_err(|error| Error::format(&self.path, error))? {
                    values.push(convert(value.map_err(Error::read(&self.path))? $(as $through)? as f64));
                }
            };
        }
        match self.kind {
            (TypeChar::Bool, _) => read!(bool, u8),
            (TypeChar::Int, 1) => read!(i8),
            (TypeChar::Int, 2) => read!(i16),
            (TypeChar::Int, 4) => read!(i32),
            (TypeChar::Int, 8) => read!(i64),
            (TypeChar::Uint, 1) => read!(u8),
            (TypeChar::Uint, 2) => read!(u16),
            (TypeChar::Uint, 4) => read!(u32),
            (TypeChar::Uint, 8) => read!(u64),
            (TypeChar::Float, 4) => read!(f32),
            (TypeChar::Float, 8) => read!(f64),
            (TypeChar::Complex, _) => return Err(Error::complex(&self.path)),
            _ => {
                let reason = format!(
                    "has dtype {}; save it as bool, an integer type, float32 or float64",
                    self.file.dtype().descr()
                );
                return Err(Error::format(&self.path, reason));
            }
        }
        Ok(values)
    }

    /// The elements with the last axis running fastest.
    pub fn row_major<T: Copy>(self, convert: impl Fn(f64) -> T) -> Result<Vec<T>> {
        let (shape, order, values) = (self.shape.clone(), self.file.order(), self.map(convert)?);
        if order == Order::C {
            return Ok(values);
        }
        let reversed = |at: usize| {
            shape.iter().rev().fold((at, 0), |(rest, from), &axis| (rest / axis, from * axis + rest % axis)).1
        };
        Ok((0..values.len()).map(|at| values[reversed(at)]).collect())
    }

    pub fn error(&self, reason: impl ToString) -> Error {
        Error::format(&self.path, reason)
    }

    /// A vector, a single row or a single column of whole numbers.
    pub fn integers(self) -> Result<Vec<i64>> {
        if !matches!(self.shape[..], [_] | [_, 1] | [1, _]) {
            return Err(self.error(format!("has shape {:?}, but one axis is needed", self.shape)));
        }
        self.whole_numbers()
    }

    pub fn whole_numbers(self) -> Result<Vec<i64>> {
        const NOT_WHOLE: i64 = i64::MIN;
        let path = self.path.clone();
        let values = self.row_major(|value| if value.fract() == 0.0 { value as i64 } else { NOT_WHOLE })?;
        match values.iter().position(|&value| value == NOT_WHOLE) {
            Some(at) => Err(Error::format(&path, format!("the value at position {at} is not a whole number"))),
            None => Ok(values),
        }
    }
}

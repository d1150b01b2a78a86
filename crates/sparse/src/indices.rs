//! Lists and tensors of indices, read to the host and checked.

use std::ops::Range;

use burn::tensor::{DType, Int, Tensor};
use embergraph_error::{Error, Result};
use embergraph_kernels::{Id, checked_count, checked_ids};
use embergraph_tensor::DynTensor;
use sealed::{Checked, Read};

/// An int tensor of any rank, or a slice, vector, array or range of [`Id`]s. A tensor on a GPU is
/// read back to the host.
pub trait Indices: Read {}

impl<T: Read> Indices for T {}

mod sealed {
    #[derive(Debug)]
    pub struct Checked {
        pub shape: Vec<usize>,
        pub values: Vec<u32>,
    }

    pub trait Read: Sized {
        fn rank(&self) -> usize {
            1
        }

        /// Checks that each is below `count`.
        fn read(self, what: &'static str, count: usize) -> embergraph_error::Result<Checked>;
    }
}

macro_rules! lists {
    ($([$($generics:tt)*] $list:ty),*) => {$(
        impl<I: Id, $($generics)*> Read for $list where Self: IntoIterator<Item: Id> {
            fn read(self, what: &'static str, count: usize) -> Result<Checked> {
                let values = checked_ids(what, self, checked_count("indices", count)?)?;
                Ok(Checked { shape: vec![values.len()], values })
            }
        }
    )*};
}
lists!([] &[I], [] Vec<I>, [] &Vec<I>, [] Range<I>, [const N: usize] [I; N], [const N: usize] &[I; N]);

impl Read for DynTensor {
    fn rank(&self) -> usize {
        self.shape().len()
    }

    fn read(self, what: &'static str, count: usize) -> Result<Checked> {
        let (shape, dtype, count) = (self.shape(), self.dtype(), checked_count("indices", count)?);
        if !(dtype.is_int() || dtype.is_uint()) {
            return Err(Error::kind(what, "an int", dtype));
        }
        let data = self.into_data();
        let values = match (data.as_slice::<i32>(), data.as_slice::<i64>()) {
            (Ok(ids), _) => checked_ids(what, ids, count),
            (_, Ok(ids)) => checked_ids(what, ids, count),
            _ if shape.contains(&0) => Ok(Vec::new()),
            _ if dtype == DType::U64 => checked_ids(what, data.iter::<u64>(), count),
            _ => checked_ids(what, data.iter::<i64>(), count),
        }?;
        Ok(Checked { shape, values })
    }
}

impl<const D: usize> Read for Tensor<D, Int> {
    fn rank(&self) -> usize {
        D
    }

    fn read(self, what: &'static str, count: usize) -> Result<Checked> {
        DynTensor::from(self).read(what, count)
    }
}

/// The shape and the values, which are below `count` if there is one.
pub(crate) fn read(what: &'static str, given: impl Indices, count: Option<usize>) -> Result<(Vec<usize>, Vec<u32>)> {
    match (given.read(what, count.unwrap_or(u32::MAX as usize)), count) {
        (Err(Error::IdOutOfRange { id, position, .. }), None) => {
            Err(Error::element(what, position, id, format!("from 0 to {}", u32::MAX - 1)))
        }
        (read, _) => read.map(|Checked { shape, values }| (shape, values)),
    }
}

/// [`read`] for indices with one axis.
pub(crate) fn read_list(what: &'static str, given: impl Indices, count: Option<usize>) -> Result<Vec<u32>> {
    match read(what, given, count)? {
        (shape, values) if shape.len() == 1 => Ok(values),
        (shape, values) => Err(Error::shape(what, "the tensor of indices", &[values.len()], &shape)),
    }
}

/// Checks that no run of `length` values decreases.
pub(crate) fn check_sorted(what: &'static str, values: &[u32], length: usize) -> Result<()> {
    let unsorted = values.chunks(length.max(1)).enumerate().find(|(_, run)| !run.is_sorted());
    let decrease = unsorted.and_then(|(number, run)| {
        let at = run.windows(2).position(|pair| pair[0] > pair[1])?;
        Some(Error::unsorted(what, number * length + at + 1, [run[at], run[at + 1]]))
    });
    decrease.map_or(Ok(()), Err)
}

/// Appends each segment's number, counted from `first`, once for each of its elements.
pub(crate) fn expand_offsets(offsets: &[u32], first: usize, keys: &mut Vec<u32>) {
    for (segment, bounds) in (first..).zip(offsets.windows(2)) {
        keys.extend(std::iter::repeat_n(segment as u32, (bounds[1] - bounds[0]) as usize));
    }
}

/// Checks that each batch's `lines + 1` offsets rise from 0 to `nnz`.
pub(crate) fn check_offsets(what: &'static str, offsets: &[u32], lines: usize, nnz: usize) -> Result<()> {
    let broken = |at: usize, expected: String| Err(Error::element(what, at, offsets[at], expected));
    for first in (0..offsets.len()).step_by(lines + 1) {
        if offsets[first] != 0 {
            return broken(first, "0 at the start".into());
        }
        if offsets[first + lines] as usize != nnz {
            let scope = if offsets.len() > lines + 1 { " in each batch" } else { "" };
            return broken(first + lines, format!("{nnz} at the end, the number of entries{scope}"));
        }
    }
    check_sorted(what, offsets, lines + 1)
}

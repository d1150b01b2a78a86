use std::{ops::Deref, sync::Arc};

use embergraph_error::{Error, Result};

use super::{Lent, words::Words};

/// An integer that can name a node or an edge: `i32`, `i64`, `u32`, `u64`, `usize`, or a reference
/// to one.
pub trait Id: Copy {
    /// The value in a type that holds every id.
    fn widen(self) -> i128;
}

macro_rules! ids {
    ($($integer:ty),*) => {$(
        impl Id for $integer {
            #[inline]
            fn widen(self) -> i128 {
                self as i128
            }
        }
    )*};
}
ids!(i32, i64, u32, u64, usize);

impl<I: Id> Id for &I {
    #[inline]
    fn widen(self) -> i128 {
        (*self).widen()
    }
}

/// Checks that ids for `count` things fit in a `u32`.
pub fn checked_count(what: &'static str, count: usize) -> Result<usize> {
    let limit = u32::MAX as usize;
    if count > limit { Err(Error::TooMany { what, count, limit }) } else { Ok(count) }
}

/// Checks that `id` is below `count`, which fits in a `u32`.
#[inline]
pub fn checked_id(what: &'static str, id: impl Id, position: usize, count: usize) -> Result<u32> {
    match id.widen() {
        id if (0..count as i128).contains(&id) => Ok(id as u32),
        id => Err(Error::IdOutOfRange { what, id, position, count }),
    }
}

/// Checks that each id is below `count`, which fits in a `u32`.
pub fn checked_ids(what: &'static str, ids: impl IntoIterator<Item: Id>, count: usize) -> Result<Vec<u32>> {
    let mut ids = ids.into_iter();
    // An endless range reports a huge length and fails at its first bad id, so the hint is capped.
    let mut checked = crate::memory::with_capacity(ids.size_hint().0.min(1 << 27));
    loop {
        // A chunk has no early exit, so that its loop is short.
        let (start, mut refused) = (checked.len(), None);
        checked.extend(ids.by_ref().take(1 << 12).enumerate().map(|(at, id)| {
            if !(0..count as i128).contains(&id.widen()) {
                std::hint::cold_path();
                refused.get_or_insert((start + at, id.widen()));
            }
            id.widen() as u32
        }));
        match refused {
            Some((position, id)) => return Err(Error::IdOutOfRange { what, id, position, count }),
            None if checked.len() - start < 1 << 12 => return Ok(checked),
            None => {}
        }
    }
}

/// An index array, with its copies on the GPUs that have used it.
#[derive(Debug, Clone, Default)]
pub(crate) struct Ids {
    values: Words,
    #[cfg(feature = "gpu")]
    pub uploads: super::cache::Cache<burn_cubecl::CubeDevice, cubecl::server::Handle>,
}

impl Ids {
    pub fn shared(values: Vec<u32>) -> Arc<Self> {
        Arc::new(values.into())
    }

    pub fn lent(lender: Lent) -> Arc<Self> {
        Arc::new(Words::lent(lender).into())
    }

    /// `0..length`
    pub fn positions(length: usize) -> Arc<Self> {
        let mut positions = crate::memory::with_capacity(length);
        positions.extend(0..length as u32);
        Self::shared(positions)
    }

    /// Appends in place where nothing else holds the array.
    pub fn extend(this: &mut Arc<Self>, more: &[u32]) {
        let ids = Arc::make_mut(this);
        let mut values = std::mem::take(&mut ids.values).into_vec();
        values.extend_from_slice(more);
        *ids = values.into();
    }
}

impl From<Vec<u32>> for Ids {
    fn from(values: Vec<u32>) -> Self {
        Words::from(values).into()
    }
}

impl From<Words> for Ids {
    fn from(values: Words) -> Self {
        Self {
            values,
            #[cfg(feature = "gpu")]
            uploads: Default::default(),
        }
    }
}

impl Deref for Ids {
    type Target = [u32];

    #[inline(always)]
    fn deref(&self) -> &[u32] {
        &self.values
    }
}

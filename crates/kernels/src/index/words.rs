//! An array of `u32` that is owned, or lent by something else, such as a mapped file.
#![allow(unsafe_code, reason = "the kernels read both kinds without a branch")]

use std::{fmt, ops::Deref, panic::RefUnwindSafe, ptr::NonNull, sync::Arc};

/// Whatever keeps an array alive.
pub type Lent = Arc<dyn AsRef<[u32]> + Send + Sync + RefUnwindSafe>;

#[derive(Clone)]
enum Owner {
    Own(Vec<u32>),
    Lent(Lent),
}

pub(crate) struct Words {
    values: NonNull<[u32]>,
    owner: Owner,
}

// SAFETY: `values` is a shared borrow from `owner`, which is `Send` and `Sync`.
unsafe impl Send for Words {}
// SAFETY: as above.
unsafe impl Sync for Words {}

impl Words {
    fn new(owner: Owner) -> Self {
        let values = match &owner {
            Owner::Own(values) => NonNull::from(&values[..]),
            Owner::Lent(lender) => NonNull::from((**lender).as_ref()),
        };
        Self { values, owner }
    }

    pub fn lent(lender: Lent) -> Self {
        Self::new(Owner::Lent(lender))
    }

    pub fn into_vec(self) -> Vec<u32> {
        match self.owner {
            Owner::Own(values) => values,
            Owner::Lent(lender) => (*lender).as_ref().into(),
        }
    }
}

impl From<Vec<u32>> for Words {
    fn from(values: Vec<u32>) -> Self {
        Self::new(Owner::Own(values))
    }
}

impl Deref for Words {
    type Target = [u32];

    #[inline(always)]
    fn deref(&self) -> &[u32] {
        // SAFETY: the values are on the heap or in a map, `owner` keeps them there, and it is never changed.
        unsafe { self.values.as_ref() }
    }
}

impl Clone for Words {
    fn clone(&self) -> Self {
        Self::new(self.owner.clone())
    }
}

impl Default for Words {
    fn default() -> Self {
        Vec::new().into()
    }
}

impl fmt::Debug for Words {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}

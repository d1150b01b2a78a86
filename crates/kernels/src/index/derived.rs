//! What other code works out from an index, kept for as long as the index lives.

use std::{
    any::Any,
    fmt,
    panic::{RefUnwindSafe, UnwindSafe},
    sync::OnceLock,
};

/// What a [`Derived`] can hold. Its type is its key, so each owner uses a type of its own.
pub trait Value: Any + Send + Sync {}

impl<T: Any + Send + Sync> Value for T {}

/// At most one value of each type, made on first use and never removed.
#[derive(Default)]
pub struct Derived(OnceLock<Box<(Box<dyn Value>, Derived)>>);

impl Derived {
    /// The value of that type. Threads that ask at once may each make one, and all get the first.
    pub fn get_or_make<T: Value>(&self, make: impl FnOnce() -> T) -> &T {
        self.find().unwrap_or_else(|mut end| {
            let mut made: Box<(Box<dyn Value>, _)> = Box::new((Box::new(make()), Self::default()));
            loop {
                let refused = end.0.set(made).err();
                match end.find() {
                    Ok(value) => return value,
                    Err(later) => (end, made) = (later, refused.expect("a value that was set is found")),
                }
            }
        })
    }

    /// The value, or else the end of the list.
    fn find<T: Value>(&self) -> Result<&T, &Self> {
        let Some((value, rest)) = self.0.get().map(Box::as_ref) else { return Err(self) };
        (&**value as &dyn Any).downcast_ref().map_or_else(|| rest.find(), Ok)
    }
}

// A value is set whole or not at all, and never changed.
impl UnwindSafe for Derived {}
impl RefUnwindSafe for Derived {}

impl fmt::Debug for Derived {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Derived")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_type_keeps_its_first_value_also_when_making_one_asks_for_more() {
        let derived = Derived::default();
        let nested = || *derived.get_or_make(|| 2u16) as u8 + *derived.get_or_make(|| 5u8);
        assert_eq!(*derived.get_or_make(nested), 5);
        assert_eq!(*derived.get_or_make(|| *derived.get_or_make(|| 7u32) as u64), 7);
        assert_eq!((*derived.get_or_make(|| 0u16), *derived.get_or_make(|| 0u64)), (2, 7));
    }
}

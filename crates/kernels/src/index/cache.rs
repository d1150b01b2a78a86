use std::sync::{Mutex, OnceLock, PoisonError};

/// A few values made on first use, such as one for each device. A clone starts empty.
#[derive(Debug)]
pub struct Cache<K, V>(Mutex<Vec<(K, V)>>);

impl<K: PartialEq, V: Clone> Cache<K, V> {
    /// The value for `key`.
    pub fn get_or_make(&self, key: K, make: impl FnOnce() -> V) -> V {
        let entries = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, value)) = entries().iter().find(|(known, _)| *known == key) {
            return value.clone();
        }
        // Made without the lock: a thread that waits inside rayon may be handed the same request.
        let value = make();
        entries().push((key, value.clone()));
        value
    }

    /// The same, but it forgets the values for other keys.
    pub fn only(&self, key: K, make: impl FnOnce() -> V) -> V {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).retain(|(known, _)| *known == key);
        self.get_or_make(key, make)
    }
}

impl<K, V> Default for Cache<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K, V> Clone for Cache<K, V> {
    fn clone(&self) -> Self {
        Self::default()
    }
}

/// `OnceLock::get_or_init` would deadlock when rayon hands the same request to the waiting thread.
pub fn cached<T>(cell: &OnceLock<T>, make: impl FnOnce() -> T) -> &T {
    cell.get().unwrap_or_else(|| {
        let made = make();
        cell.get_or_init(|| made)
    })
}

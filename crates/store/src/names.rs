//! Many short texts in one buffer.

use std::{fmt, sync::Arc};

/// A list of texts, such as the ids of nodes. A clone shares them.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Names(pub(crate) Arc<Texts>);

impl Names {
    /// The number of texts.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The text at `index`.
    pub fn get(&self, index: usize) -> Option<&str> {
        (index < self.len()).then(|| self.0.at(index))
    }

    /// All texts, in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &str> + Clone {
        self.0.iter()
    }

    /// The text at `index`, or where there is none the index itself.
    pub fn or_number(&self, index: usize) -> String {
        self.get(index).map_or_else(|| index.to_string(), String::from)
    }
}

impl<S: AsRef<str>> FromIterator<S> for Names {
    fn from_iter<I: IntoIterator<Item = S>>(names: I) -> Self {
        let mut texts = Texts::default();
        names.into_iter().for_each(|name| texts.push(name.as_ref()));
        texts.into()
    }
}

impl From<Texts> for Names {
    fn from(texts: Texts) -> Self {
        Self(Arc::new(texts))
    }
}

impl fmt::Debug for Names {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN: usize = 10;
        let mut list = f.debug_list();
        list.entries(self.iter().take(SHOWN));
        if self.len() > SHOWN { list.finish_non_exhaustive() } else { list.finish() }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
/// [`Names`] that can still grow.
pub struct Texts {
    /// All texts, one after another.
    pub joined: String,
    /// Where each text ends in `joined`.
    pub ends: Vec<u64>,
}

impl Texts {
    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    /// The number of texts.
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    /// Adds one.
    #[inline]
    pub fn push(&mut self, text: &str) {
        self.joined.push_str(text);
        self.ends.push(self.joined.len() as u64);
    }

    /// Adds all of `more`.
    pub fn append(&mut self, more: &Self) {
        self.ends.extend(more.ends.iter().map(|end| end + self.joined.len() as u64));
        self.joined.push_str(&more.joined);
    }

    /// The text at `index`, which is in range.
    #[inline]
    pub fn at(&self, index: usize) -> &str {
        let start = if index == 0 { 0 } else { self.ends[index - 1] };
        &self.joined[start as usize..self.ends[index] as usize]
    }

    /// All texts, in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &str> + Clone {
        (0..self.len()).map(|index| self.at(index))
    }
}

impl<T: AsRef<str>> FromIterator<T> for Texts {
    fn from_iter<I: IntoIterator<Item = T>>(texts: I) -> Self {
        let mut all = Self::default();
        texts.into_iter().for_each(|text| all.push(text.as_ref()));
        all
    }
}

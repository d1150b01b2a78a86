//! From ids that are text to numbers.

use std::hash::BuildHasher;

use embergraph_store::Texts;
use hashbrown::{DefaultHashBuilder, HashTable};

use crate::rows::spelling::representatives;

/// What a text is looked up by. It can be worked out on another thread than the one that numbers it.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Key {
    /// A whole number in its shortest spelling, so `007` is none.
    Small(u32),
    Hash(u32),
}

#[derive(Clone, Default)]
pub(crate) struct Keys(DefaultHashBuilder);

impl Keys {
    /// Numbers below this index a table, whose untouched pages cost nothing.
    const SMALL: u32 = 1 << 27;

    pub fn of_small(number: i128) -> Option<Key> {
        u32::try_from(number).ok().filter(|&number| number < Self::SMALL).map(Key::Small)
    }

    #[inline]
    pub fn of(&self, text: &str) -> Key {
        let small = match text.as_bytes() {
            digits @ ([b'0'] | [b'1'..=b'9', ..]) if digits.len() <= 9 => digits
                .iter()
                .try_fold(0, |number, digit| digit.is_ascii_digit().then(|| number * 10 + u32::from(digit - b'0'))),
            _ => None,
        };
        small.filter(|&number| number < Self::SMALL).map_or_else(|| Key::Hash(self.0.hash_one(text) as u32), Key::Small)
    }
}

/// Numbers texts in the order in which they first appear.
#[derive(Default)]
pub(crate) struct Numbering {
    pub texts: Texts,
    pub keys: Keys,
    /// One more than the number of each small key, or 0.
    small: Vec<u32>,
    /// A hash and a number.
    hashed: HashTable<(u32, u32)>,
}

/// The table takes its bucket from the low bits and its tag from the high ones.
fn spread(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

impl Numbering {
    pub const UNKNOWN: u32 = u32::MAX;

    pub fn len(&self) -> usize {
        self.texts.len()
    }

    pub fn find(&self, text: &str) -> Option<u32> {
        self.find_by(self.keys.of(text), || text)
    }

    #[inline]
    pub fn find_by<'t>(&self, key: Key, text: impl Fn() -> &'t str) -> Option<u32> {
        match key {
            Key::Small(value) => self.small.get(value as usize)?.checked_sub(1),
            Key::Hash(hash) => {
                let is_it = |&(other, number): &(u32, u32)| other == hash && self.texts.at(number as usize) == text();
                self.hashed.find(spread(hash), is_it).map(|entry| entry.1)
            }
        }
    }

    /// The numbers of those small keys that have one, and else `UNKNOWN`. Without branches, their cache misses overlap.
    pub fn find_small(&self, keys: &[Key]) -> impl Iterator<Item = u32> {
        let place = |key: &Key| if let Key::Small(value) = *key { value as usize } else { usize::MAX };
        keys.iter().map(move |key| self.small.get(place(key)).map_or(Self::UNKNOWN, |number| number.wrapping_sub(1)))
    }

    /// The texts that are left when stray spellings join the usual ones, and the place of each text among them.
    /// `used` has the number of each cell.
    pub fn merged<'u>(&self, used: impl IntoIterator<Item = &'u u32>) -> (Texts, Vec<u32>) {
        let mut counts = vec![0; self.len()];
        used.into_iter().for_each(|&number| counts[number as usize] += 1);
        let names = Vec::from_iter(self.texts.iter());
        let mut kept = Self::default();
        let places = representatives(&names, &counts).into_iter().map(|at| kept.number(names[at])).collect();
        (kept.texts, places)
    }

    pub fn number(&mut self, text: &str) -> u32 {
        self.number_by(self.keys.of(text), || text)
    }

    /// Past `u32::MAX` texts the numbers repeat, and the graph refuses that many nodes.
    #[inline]
    pub fn number_by<'t>(&mut self, key: Key, text: impl Fn() -> &'t str) -> u32 {
        self.find_by(key, &text).unwrap_or_else(|| self.add(key, text()))
    }

    fn add(&mut self, key: Key, text: &str) -> u32 {
        let number = self.len() as u32;
        self.texts.push(text);
        match key {
            Key::Small(value) => {
                if value as usize >= self.small.len() {
                    let mut longer = vec![0; (value as usize + 1).next_power_of_two()];
                    let taken = longer.iter_mut().zip(&self.small).filter(|(_, old)| **old != 0);
                    taken.for_each(|(new, old)| *new = *old);
                    self.small = longer;
                }
                self.small[value as usize] = number.wrapping_add(1);
            }
            Key::Hash(hash) => drop(self.hashed.insert_unique(spread(hash), (hash, number), |entry| spread(entry.0))),
        }
        number
    }
}

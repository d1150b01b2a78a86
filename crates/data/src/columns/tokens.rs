//! Texts as hashed features: the whole cell, its words, and their letter trigrams.

use std::cmp::Reverse;

use embergraph_kernels::mixed;
use hashbrown::HashMap;
use serde::{Deserialize, Serialize};

/// The rest of a longer text is not read.
const MOST_LETTERS: usize = 4000;
/// The most hashes of each kind that are kept.
const MOST_KEPT: usize = 4096;
/// A token in fewer rows would only let a model tell those rows apart.
const LEAST_ROWS: usize = 3;
/// The length of the features of a cell, of its words and of its trigrams.
const NORMS: [f32; 3] = [1.0, 2.0, 1.0];

/// One for the whole cell, for words and for trigrams.
type ByKind<T> = [T; 3];

fn hash(letters: &[char]) -> u32 {
    letters.iter().fold(0, |hash, &letter| mixed(hash ^ u64::from(letter))) as u32
}

/// The distinct hashes of the kinds that have a width. Trigrams of digits would only spell out ids.
fn hashes(text: &str, widths: ByKind<usize>) -> ByKind<Vec<u32>> {
    let lower = text.chars().take(MOST_LETTERS).flat_map(char::to_lowercase);
    let letters = Vec::from_iter([' '].into_iter().chain(lower).chain([' ']));
    let mut found: ByKind<Vec<u32>> = Default::default();
    found[0].extend((widths[0] > 0).then(|| hash(&letters)));
    if widths[1] > 0 {
        let spaced = Vec::from_iter(letters.iter().map(|&letter| if letter.is_alphanumeric() { letter } else { ' ' }));
        found[1].extend(spaced.split(|&letter| letter == ' ').filter(|word| !word.is_empty()).map(hash));
        let is_within_word = |three: &&[char]| three[1] != ' ' && !three.iter().any(char::is_ascii_digit);
        found[2].extend(spaced.windows(3).filter(is_within_word).map(hash));
    }
    for list in &mut found {
        list.sort_unstable();
        list.dedup();
    }
    found
}

/// The hashes that recur in one column. Where they outnumber its features, several share one.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Tokens {
    /// The commonest first.
    kept: ByKind<Vec<u32>>,
    widths: ByKind<usize>,
}

/// [`Tokens`], ready to be looked up.
#[derive(Debug)]
pub(crate) struct TokenPlaces {
    places: ByKind<HashMap<u32, usize>>,
    widths: ByKind<usize>,
}

impl Tokens {
    /// The widths for a column of categories, and for one of texts where features are sparse.
    pub const CATEGORIES: ByKind<usize> = [MOST_KEPT, 0, 0];
    pub const TEXTS: ByKind<usize> = [MOST_KEPT; 3];

    /// With at most `widths` features of each kind.
    pub fn fit<'t>(texts: impl Iterator<Item = &'t str>, widths: ByKind<usize>) -> Self {
        let (mut counts, mut rows): (ByKind<HashMap<u32, usize>>, usize) = Default::default();
        for text in texts {
            rows += 1;
            for (counts, found) in counts.iter_mut().zip(hashes(text, widths)).filter(|_| !text.is_empty()) {
                found.into_iter().for_each(|hash| *counts.entry(hash).or_default() += 1);
            }
        }
        let kept = counts.map(|counts| {
            let mut ranked = Vec::from_iter(counts.into_iter().filter(|(_, count)| (LEAST_ROWS..rows).contains(count)));
            ranked.sort_unstable_by_key(|&(hash, count)| (Reverse(count), hash));
            Vec::from_iter(ranked.into_iter().take(MOST_KEPT).map(|(hash, _)| hash))
        });
        Self { widths: [0, 1, 2].map(|kind| kept[kind].len().min(widths[kind])), kept }
    }

    fn checked_widths(&self) -> ByKind<usize> {
        [0, 1, 2].map(|kind| self.widths[kind].min(self.kept[kind].len()))
    }

    pub fn width(&self) -> usize {
        self.checked_widths().iter().sum()
    }

    pub fn has_words(&self) -> bool {
        self.widths[1] + self.widths[2] > 0
    }

    pub fn places(&self) -> TokenPlaces {
        let own = self.checked_widths();
        let places = [0, 1, 2].map(|kind| {
            let start: usize = own[..kind].iter().sum();
            self.kept[kind].iter().copied().zip((start..start + own[kind]).cycle()).collect()
        });
        TokenPlaces { places, widths: [own[0], own[1] + own[2], own[2]] }
    }
}

impl TokenPlaces {
    /// Passes the place and the value of each token to `add`. A place may come more than once.
    pub fn of(&self, text: &str, mut add: impl FnMut(usize, f32)) {
        for ((found, places), norm) in hashes(text, self.widths).iter().zip(&self.places).zip(NORMS) {
            let value = norm / (found.len() as f32).sqrt();
            found.iter().filter_map(|hash| places.get(hash)).for_each(|&place| add(place, value));
        }
    }
}

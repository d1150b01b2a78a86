//! Which texts are spellings of one id or one category.

use std::{borrow::Cow, cmp::Reverse};

use embergraph_store::Texts;
use hashbrown::HashMap;
use unicode_normalization::{UnicodeNormalization, is_nfc};

use super::dates;

/// Floats hold every whole number below this.
pub(crate) const EXACT_FLOATS: f64 = (1u64 << 53) as f64;

/// The whole number that a program has written as a float: `1.0`, `1,0` or `1e+05`.
fn whole_number(text: &str) -> Option<Cow<'_, str>> {
    let unsigned = text.strip_prefix('-').unwrap_or(text);
    let (digits, rest) = unsigned.split_at(unsigned.bytes().take_while(u8::is_ascii_digit).count());
    if digits.is_empty() || digits.len() > 1 && digits.starts_with('0') {
        return None;
    }
    if rest.contains("e+") || rest.contains("E+") {
        let number = text.parse::<f64>().ok().filter(|number| number.fract() == 0.0 && number.abs() < EXACT_FLOATS)?;
        return Some((number as i64).to_string().into());
    }
    let zeros = rest.strip_prefix(['.', ','])?;
    // Three zeros may be thousands.
    (!matches!(zeros.len(), 0 | 3) && zeros.bytes().all(|digit| digit == b'0'))
        .then(|| text[..text.len() - rest.len()].into())
}

/// The one spelling of an id: in Unicode's composed form, and a whole number without a fraction.
pub fn canonical_id(text: &str) -> Cow<'_, str> {
    match text.is_ascii() || is_nfc(text) {
        true => whole_number(text).unwrap_or(text.into()),
        false => text.nfc().collect::<String>().into(),
    }
}

pub(crate) fn canonical_ids(texts: Cow<'_, Texts>) -> Cow<'_, Texts> {
    if texts.joined.is_ascii() && memchr::memchr3(b'.', b',', b'+', texts.joined.as_bytes()).is_none() {
        return texts;
    }
    Cow::Owned(texts.iter().map(canonical_id).collect())
}

/// What is left of a category or a class in any program's way of writing it.
pub fn folded(text: &str) -> String {
    match &*canonical_id(text).to_lowercase() {
        "true" => "1".into(),
        "false" => "0".into(),
        lower => dates::seconds(text, None).map_or_else(|| lower.into(), |seconds| format!("at {seconds}")),
    }
}

/// For each of `names`, the one that it counts as. A spelling that differs from a commoner one only in
/// letter case is that one, unless it has two rows and a fifth as many.
pub(crate) fn representatives(names: &[&str], counts: &[usize]) -> Vec<usize> {
    let mut order = Vec::from_iter(0..names.len());
    order.sort_by_key(|&at| (Reverse(counts[at]), Reverse(names[at])));
    let (mut commonest, mut chosen) = (HashMap::new(), vec![0; names.len()]);
    for at in order {
        let first = *commonest.entry(names[at].to_lowercase()).or_insert(at);
        chosen[at] = if counts[at] >= 2 && 5 * counts[at] >= counts[first] { at } else { first };
    }
    chosen
}

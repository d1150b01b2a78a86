//! A column that says which rows are for training, validation and the test.

use crate::Split;

const WORDS: [&[&str]; 3] = [&["train", "training"], &["val", "valid", "validation", "dev"], &["test", "testing"]];
pub(crate) const NO_PART: &str = "is not train, val, test or empty";
/// The part of a row of the training file, where another file has the test.
pub(crate) const TRAINING_OR_VALIDATION: i32 = 3;

/// 0, 1 or 2, and -1 for an empty cell.
pub(crate) fn part_of(cell: &str) -> Option<i32> {
    let part = (0..).zip(WORDS).find(|(_, words)| words.iter().any(|word| word.eq_ignore_ascii_case(cell)));
    part.map(|(part, _)| part).or(crate::rows::numbers::is_missing(cell).then_some(-1))
}

/// From each row's part. Where no row is for validation, or none for the test, a fifth of the training rows is.
pub(crate) fn split_of(parts: impl IntoIterator<Item = i32>) -> Split {
    let mut lists: [Vec<usize>; 4] = Default::default();
    for (row, part) in parts.into_iter().enumerate() {
        lists.get_mut(part as usize).into_iter().for_each(|list| list.push(row));
    }
    let [train, val, test, either] = lists;
    if !either.is_empty() {
        // Each run draws its own validation rows.
        return Split::new(either, val, test);
    }
    let mut drawn = Split::random(train, 0);
    for (given, drawn_part) in [(val, &mut drawn.val), (test, &mut drawn.test)] {
        if !given.is_empty() {
            drawn.train.extend(std::mem::replace(drawn_part, given));
        }
    }
    drawn.train.sort_unstable();
    drawn
}

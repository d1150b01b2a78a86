//! Numbers the nodes of a batch in the order in which they are met.

use hashbrown::HashMap;

const UNSEEN: u32 = u32::MAX;
/// A table with a place for each node is used if it has at most this many for each id to be looked up.
const PLACES_PER_LOOKUP: usize = 16;

#[derive(Debug)]
enum Table {
    Direct(Vec<u32>),
    Hashed(HashMap<u32, u32>),
}

/// Its cost is in proportion to the ids that it is given, however large the graph is.
#[derive(Debug)]
pub struct Numbering {
    table: Table,
    /// The id of each number.
    pub ids: Vec<u32>,
}

impl Numbering {
    /// For about `lookups` more ids below `count`, after the distinct ones `first`.
    pub fn new(first: &[u32], lookups: usize, count: usize) -> Self {
        let (expected, numbered) = (first.len() + lookups, first.iter().copied().zip(0..));
        let table = if count <= expected.saturating_mul(PLACES_PER_LOOKUP) {
            let mut numbers = vec![UNSEEN; count];
            numbered.for_each(|(id, number)| numbers[id as usize] = number);
            Table::Direct(numbers)
        } else {
            let mut numbers = HashMap::with_capacity(expected);
            numbers.extend(numbered);
            Table::Hashed(numbers)
        };
        Self { table, ids: first.into() }
    }

    /// Replaces each id by its number, which is the next one if the id is new.
    pub fn renumber(&mut self, list: &mut [u32]) {
        let ids = &mut self.ids;
        match &mut self.table {
            // Without a branch, since whether an id is new cannot be predicted.
            Table::Direct(numbers) => {
                let mut next = ids.len();
                ids.resize((next + list.len()).min(numbers.len() + 1), 0);
                for id in list {
                    let number = numbers[*id as usize].min(next as u32);
                    (numbers[*id as usize], ids[next]) = (number, *id);
                    next += usize::from(number as usize == next);
                    *id = number;
                }
                ids.truncate(next);
            }
            Table::Hashed(numbers) => list.iter_mut().for_each(|id| {
                *id = *numbers.entry(*id).or_insert_with(|| {
                    ids.push(*id);
                    ids.len() as u32 - 1
                });
            }),
        }
    }

    /// The number of `id`, if it has been met.
    pub fn get(&self, id: u32) -> Option<u32> {
        match &self.table {
            Table::Direct(numbers) => Some(numbers[id as usize]).filter(|&number| number != UNSEEN),
            Table::Hashed(numbers) => numbers.get(&id).copied(),
        }
    }
}

//! What the words in a column's name say of it. `docs/tables.md` gives the rules that use them.

const SOURCES: &str = "source src from head start sender origin orig payer caller follower citing subject";
const DESTINATIONS: &str =
    "target tgt dst dest destination to tail end receiver recipient payee callee followee followed cited object";
const IDS: &str = "id ids idx key node vertex uuid uid";
/// What is said of an edge, and so is none of its ends.
const ATTRIBUTES: &str = "weight w amount value rating stars score count quantity qty price cost distance length \
    duration sign time timestamp ts date datetime day month year since valid type kind label relation rel predicate \
    role status split port";
const ROWS: &str = "edge link row index unnamed transaction txn tx event record";
const PEOPLE: &str = "user customer client buyer shopper member person author student patient actor reviewer reader \
    viewer visitor listener player employee candidate";
const THINGS: &str = "item product movie film book song track artist album article paper sku asin video game app ad \
    business restaurant hotel venue merchant store shop company course job tag topic group forum page post recipe \
    repo project drug disease gene word document doc anime joke";
/// Another of the same kind.
const PEERS: &str = "friend parent child manager boss neighbor neighbour other peer partner contact related similar \
    next previous prev ref reference referrer referred follows following trustee coauthor reply";

/// What a row of another table may be to this one.
const ROLES: &str = "owner seller vendor supplier sender receiver recipient payer payee creator editor assignee \
    driver host guest winner loser follower followee";

fn is_in(list: &str, word: &str) -> bool {
    list.split_ascii_whitespace().any(|known| known == word)
}

/// A column's name without letter case, spaces and punctuation.
pub(crate) fn plain_name(name: &str) -> String {
    let letters = unicode_normalization::UnicodeNormalization::nfc(name);
    letters.filter(|letter| letter.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// The words of a name in lower case, without digits: `fromNodeId2` has `from`, `node` and `id`.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Words(Vec<String>);

/// Splits known words that were run together, as in `USERID`.
fn push_parts(word: &str, words: &mut Vec<String>) {
    let lists = [SOURCES, DESTINATIONS, IDS, ATTRIBUTES, ROWS, PEOPLE, THINGS, PEERS];
    let is_known = |word: &str| lists.iter().any(|list| is_in(list, word));
    let parts = ["id", "node"].into_iter().find_map(|last| Some((word.strip_suffix(last)?, last)));
    match parts.filter(|(first, _)| !is_known(word) && is_known(first.strip_suffix("node").unwrap_or(first))) {
        Some((first, last)) => {
            push_parts(first, words);
            words.push(last.into());
        }
        None => words.push(word.into()),
    }
}

impl Words {
    pub fn of(name: &str) -> Self {
        let (mut spaced, mut previous) = (String::new(), ' ');
        for letter in name.chars().take(100) {
            if !letter.is_alphabetic() || letter.is_uppercase() && previous.is_lowercase() {
                spaced.push(' ');
            }
            spaced.extend(letter.to_lowercase().filter(|_| letter.is_alphabetic()));
            previous = letter;
        }
        let mut words = Vec::new();
        spaced.split_whitespace().for_each(|word| push_parts(word, &mut words));
        Self(words)
    }

    /// Whether it has one of the words in `list`, which spaces separate.
    pub fn has(&self, list: &str) -> bool {
        self.0.iter().any(|word| is_in(list, word))
    }

    /// 0 for a source, 1 for a destination.
    pub fn end(&self) -> Option<usize> {
        let [is_source, is_destination] = [SOURCES, DESTINATIONS].map(|list| self.has(list));
        (is_source != is_destination).then_some(usize::from(is_destination))
    }

    /// Whether its word for an end may as well bound a span of time.
    pub fn may_be_time(&self) -> bool {
        self.has("from to start end") && !self.has_id()
    }

    pub fn has_id(&self) -> bool {
        self.has(IDS)
    }

    /// Whether it says `id` or `node`, and nothing else.
    pub fn is_only_id(&self) -> bool {
        !self.0.is_empty() && self.0.iter().all(|word| is_in("id node", word))
    }

    pub fn is_attribute(&self) -> bool {
        self.0
            .iter()
            .rfind(|word| !is_in(IDS, word) && !is_in(SOURCES, word) && !is_in(DESTINATIONS, word))
            .is_some_and(|last| is_in(ATTRIBUTES, last))
    }

    /// Whether it names another of its own table's rows.
    pub fn is_peer(&self) -> bool {
        self.has(PEERS) || self.has("reports supervisor")
    }

    /// Whether its last word is for somebody, such as an owner.
    pub fn is_somebody(&self) -> bool {
        let last = self.0.iter().rfind(|word| !is_in(IDS, word));
        last.is_some_and(|word| [ROLES, PEOPLE, "manager boss supervisor"].iter().any(|list| is_in(list, word)))
    }

    /// Whether it names the type of one end of an edge.
    pub fn is_type(&self) -> bool {
        self.has("type kind")
    }

    /// Whether it numbers the rows of its table.
    pub fn is_of_rows(&self) -> bool {
        self.end().is_none() && self.subject().iter().all(|word| is_in(ROWS, word)) && self.has(ROWS)
    }

    /// What it is of: the words that are left without those for ids and ends, and without single letters.
    pub fn subject(&self) -> Vec<&str> {
        let is_kept =
            |word: &&str| word.len() > 1 && ![SOURCES, DESTINATIONS, IDS].iter().any(|list| is_in(list, word));
        self.0.iter().map(String::as_str).filter(is_kept).collect()
    }

    /// Whether the names differ at most in digits and single letters, as `user1` and `user2` do.
    pub fn is_twin_of(&self, other: &Self) -> bool {
        let [one, two] = [self, other].map(|name| Vec::from_iter(name.0.iter().filter(|word| word.len() > 1)));
        !one.is_empty() && one == two && (self.has_id() || self.noun().is_some())
    }

    /// The kind of node that it names, in the singular.
    pub fn noun(&self) -> Option<&str> {
        let singular = self.subject().into_iter().flat_map(|word| [Some(word), word.strip_suffix('s')]).flatten();
        singular.rev().find(|word| is_in(PEOPLE, word) || is_in(THINGS, word))
    }

    /// Whether the two columns name different kinds of node, if their names tell.
    pub fn differs_in_kind(&self, other: &Self) -> Option<bool> {
        let (one, two) = (self.subject(), other.subject());
        if one.is_empty() || two.is_empty() || one.iter().any(|word| two.contains(word)) {
            return Some(false);
        }
        match (self.noun(), other.noun()) {
            _ if self.has(PEERS) || other.has(PEERS) => Some(false),
            (Some(one), Some(two)) if !is_in(PEOPLE, one) || !is_in(PEOPLE, two) => Some(one != two),
            _ if self.end().is_some() && other.end().is_some() => Some(false),
            _ => None,
        }
    }
}

//! Texts and dates in a table of nodes.

use embergraph::{
    data::{Dataset, Tables},
    train::{Architecture, Metric, Recipe},
};

use crate::support::{Random, cpu};

const ROWS: usize = 400;

fn word(number: usize) -> String {
    String::from_iter([number % 26, number / 26 % 26, number / 676 % 26].map(|letter| char::from(b'a' + letter as u8)))
}

/// A ring of nodes with one column, of which `cell` makes each row's cell from its label.
fn ring(mut cell: impl FnMut(usize, &mut Random) -> String, adjust: impl FnOnce(Tables) -> Tables) -> Dataset {
    let (folder, mut random) = (tempfile::tempdir().unwrap(), Random::new(0));
    let rows = (0..).zip(random.ids(ROWS, 2)).map(|(id, label)| format!("{id},{},{label}\n", cell(label, &mut random)));
    std::fs::write(folder.path().join("n"), format!("id,about,label\n{}", String::from_iter(rows))).unwrap();
    let edges = (0..ROWS).map(|id| format!("{id},{}\n", (id + 1) % ROWS));
    std::fs::write(folder.path().join("e"), format!("source,target\n{}", String::from_iter(edges))).unwrap();
    adjust(Tables::new(folder.path().join("e")).with_nodes(folder.path().join("n"))).read(&cpu()).unwrap()
}

fn prose(label: usize, random: &mut Random) -> String {
    let filler = Vec::from_iter(random.ids(5, 30).into_iter().map(word));
    format!("{} {}!", filler.join(" "), ["Thanks", "REFUND"][label])
}

/// One word that no other row has, whose middle tells.
fn code(label: usize, random: &mut Random) -> String {
    let ends = random.ids(2, 17_576);
    format!("{}{}{}", word(ends[0]), ["plain", "rough"][label], word(ends[1]))
}

/// Saturdays and Sundays have the label 1.
fn date(label: usize, random: &mut Random) -> String {
    // 1 January was a Monday in all these years.
    let year = [2001, 2007, 2018, 2024][random.ids(1, 4)[0]];
    format!("{year}-01-{:02}", 7 * random.ids(1, 4)[0] + 1 + [random.ids(1, 5)[0], 5 + random.ids(1, 2)[0]][label])
}

#[test]
fn words_trigrams_and_weekdays_are_learned_and_read_alike_for_a_prediction() {
    for cell in [prose, code, date] {
        let data = ring(cell, |tables| tables);
        let mut recipe = Recipe::new(Architecture::Mlp, &data).with_hidden(8).with_dropout(0.0);
        recipe.training.epochs = 60;
        let trained = recipe.train(&data, |_| {}).unwrap();
        assert!(
            trained.test.get(Metric::Accuracy) > Some(0.95),
            "{:?} {:?}",
            data.columns().notes().nth(1),
            trained.test
        );
        let again = ring(cell, |tables| tables.with_encoding(trained.model.encoding().clone()));
        let [first, second] = [data, again].map(|data| trained.model.predict(&data).unwrap().row(7));
        assert_eq!(first, second);
    }
}

#[test]
fn names_that_tell_nothing_leave_the_nodes_their_embeddings() {
    let name = |_, random: &mut Random| Vec::from_iter(random.ids(2, 60).into_iter().map(word)).join(" ");
    assert_eq!(ring(name, |tables| tables).encoding(0).width(), 0);
}

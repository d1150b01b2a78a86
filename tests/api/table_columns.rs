//! What the columns of a node table become, in training and for a trained model.

use embergraph::{
    data::{Dataset, Encoding, Tables, TargetKind},
    prelude::*,
};

use crate::{
    support::{assert_close, assert_refused, values},
    tables::{Files, encoded, nodes_of, read},
};

fn tables(files: &Files, name: &str, cells: impl IntoIterator<Item: ToString>) -> Tables {
    let rows = cells.into_iter().enumerate().map(|(id, cell)| format!("n{id}\t{}\n", cell.to_string()));
    files.tables("from,to\nn0,n1\n", format!("id\t{name}\n{}", String::from_iter(rows)))
}

fn data_of(name: &str, cells: impl IntoIterator<Item: ToString>) -> embergraph::Result<NodeDataset> {
    read(tables(&Files::new(), name, cells))
}

fn features(cells: &[&str]) -> Vec<f64> {
    values(encoded(data_of("x", cells).unwrap(), &[0, 1]).features)
}

fn encoding(cells: impl IntoIterator<Item: ToString>) -> Encoding {
    Dataset::Nodes(data_of("x", cells).unwrap()).encoding(0)
}

fn as_trained(encoding: &Encoding, tables: Tables) -> embergraph::Result<Vec<f64>> {
    let data = tables.with_encoding(encoding.clone()).read(&Device::flex())?;
    Ok(values(nodes_of(data.encoded(encoding)?).features))
}

#[test]
fn dates_are_times_however_they_are_written() {
    for cells in [
        ["2024-01-13", "2024-01-15", "2024-01-14T12:00:00Z"],
        ["13/01/2024", "15/01/2024", "14/01/2024 12:00"],
        ["1/13/2024", "1/15/2024", "1/14/2024 12:00 PM"],
        ["13.01.2024", "January 15, 2024", "2024-01-14 13:00:00+01:00"],
    ] {
        assert_close(&[features(&cells)], &[vec![-1.0, 1.0, 0.5]], cells);
    }
    assert_refused(data_of("x", ["01/02/2024", "03/04/2024"]), &["line 2", "day or its month"]);
    let (files, trained) = (Files::new(), encoding(["30/01/2024", "01/02/2024"]));
    assert_eq!(as_trained(&trained, tables(&files, "x", ["01/02/2024"; 2])).unwrap(), [1.0, 1.0]);
}

#[test]
fn a_cell_of_numbers_is_a_vector() {
    for cells in [["[0, 4]", "[2, 0]", ""], ["0.0 4.0", "2.0 0.0", ""], ["[0. 4.]", "[2. 0.]", "[]"]] {
        assert_eq!(features(&cells), [-1., 0., 1., 1., 0., -1., 0., 1., 0.], "{cells:?}");
    }
    assert_refused(data_of("x", [&["[1, 2]"; 10][..], &["[1]"]].concat()), &["line 12", "1 numbers where 2"]);
}

#[test]
fn an_amount_may_have_the_sign_of_one_currency() {
    for cells in [["$1,000.00", "$3,000.00", "-$500.00"], ["1,0 €", "3,0 €", "-0,5 €"], ["10%", "30%", "-5%"]] {
        assert_eq!(features(&cells), [-1.0, 1.0, -2.5], "{cells:?}");
    }
    assert_refused(data_of("x", ["$1", "$2", "£3"]), &["line 4", "£3"]);
    assert_eq!(data_of("label", ["$1.50", "$2"]).unwrap().targets.row(0), Some(&[1.5][..]));
}

#[test]
fn a_long_tail_does_not_dwarf_the_other_values() {
    let data = data_of("x", (0..100).map(|row| 1.2f64.powi(row))).unwrap();
    let x = values(encoded(data, &Vec::from_iter(0..100)).features);
    assert!(x.is_sorted() && x[50] - x[25] > 0.5 && x[99] < 2.0, "{x:?}");
}

#[test]
fn a_stray_spelling_joins_the_usual_one_unless_both_are_common() {
    let classes = |counts: [usize; 2]| {
        data_of("label", [vec!["free"; counts[0]], vec!["FREE"; counts[1]], vec!["é", "e\u{301}"]].concat())
            .unwrap()
            .class_names
    };
    assert_eq!(classes([30, 1]), ["free", "é"]);
    assert_eq!(classes([30, 20]), ["FREE", "free", "é"]);
    assert_eq!(encoding(["a", "a", "A", "b", "b"]).width(), 2);
}

#[test]
fn whole_amounts_are_values_and_counters_no_features() {
    let (files, amounts) = (Files::new(), || (0..40).map(|row| row * row));
    assert_eq!(data_of("label", amounts()).unwrap().targets.kind(), TargetKind::Values);
    assert_eq!(read(tables(&files, "label", amounts()).with_categorical(["label"])).unwrap().class_names.len(), 40);
    assert_eq!([encoding(5..45).width(), encoding(amounts()).width()], [0, 1]);
}

#[test]
fn new_cells_mean_what_they_meant_in_training_or_are_refused() {
    let (files, flags) = (Files::new(), encoding(["False", "True", "True"]));
    let [words, digits] =
        [["True", "false"], ["1", "0.0"]].map(|cells| as_trained(&flags, tables(&files, "x", cells)).unwrap());
    assert_eq!([words, digits], [[1.0, 0.0, 0.0, 1.0]; 2]);
    assert_eq!(as_trained(&encoding([0, 1]), tables(&files, "x", ["TRUE", "FALSE"])).unwrap(), [1.0, -1.0]);
    assert_refused(as_trained(&flags, tables(&files, "x", ["y"; 9])), &["\"x\"", "9 of 9", "--ignore"]);
    let numbers = encoding([1, 2, 4]);
    assert_refused(as_trained(&numbers, tables(&files, "x", [""; 9])), &["\"x\"", "9 of 9"]);
    assert_eq!(as_trained(&numbers, tables(&files, "other", [1, 2]).with_ignored(["x"])).unwrap(), [0.0; 2]);

    let listed =
        |text: &str, nodes: usize| tables(&files, "", vec![""; nodes]).with_features(files.with("x.json", text));
    let trained = listed(r#"{"n0": [0.5], "n1": [2]}"#, 2).read(&Device::flex()).unwrap().encoding(0);
    assert_refused(as_trained(&trained, listed(r#"{"n0": [0.5], "n1": [2]}"#, 5)), &["x.json", "\"n2\""]);
}

#[test]
#[cfg(feature = "parquet")]
fn parquet_keeps_its_types() {
    let (files, path) = (Files::new(), crate::tables::sample("kinds.parquet"));
    let with = |nodes: &std::path::Path| Tables::new(files.with("edges", "from,to\n10,30\n")).with_nodes(nodes);
    let data = encoded(read(with(&path)).unwrap(), &[0, 1]);
    assert_eq!(Vec::from_iter(data.node_names.iter()), ["10", "20", "30"]);
    assert_eq!(values(data.features), [[-1.0; 5], [1.0; 5], [3.0; 5]].concat());

    let whole = std::fs::read(&path).unwrap();
    let refusals = (4..whole.len().min(600)).filter_map(|at| {
        let mut bytes = whole.clone();
        bytes[at] ^= 0xff;
        read(with(&files.with("damaged.parquet", bytes))).err()
    });
    assert!(refusals.map(|error| error.to_string()).any(|message| message.contains("\"vector\"")));
}

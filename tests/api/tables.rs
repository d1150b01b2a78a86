//! Users' tables.

use std::{io::Write, path::PathBuf};

use embergraph::{
    data::{Dataset, FeatureOrder, Split, Tables, TargetKind},
    prelude::*,
    train::ModelInput,
};
use tempfile::TempDir;

use crate::support::{Random, assert_close, assert_refused, field, values};

const EDGES: &str = "source,target,w\n007,7,0.5\n7,x y,1.25\nZoë,007,2\n";
const NODES: &str = "id,Full Name,age,city,kind\n007,Ann,20.5,Oslo,b\n7,Bo,,Lima,a\nx y,Cy,30.5,Oslo,\nZoë,Di,50,,a\n";

pub struct Files(pub TempDir);

impl Files {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn with(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.0.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, contents).unwrap();
        path
    }

    pub fn tables(&self, edges: impl AsRef<[u8]>, nodes: impl AsRef<[u8]>) -> Tables {
        Tables::new(self.with("edges.csv", edges)).with_nodes(self.with("nodes.csv", nodes))
    }
}

pub fn sample(name: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("tests/tables").join(name)
}

pub fn gzipped(text: &str) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

pub fn nodes_of(data: Dataset) -> NodeDataset {
    let Dataset::Nodes(data) = data else { panic!("no nodes") };
    data
}

pub fn read(tables: Tables) -> embergraph::Result<NodeDataset> {
    tables.read(&Device::flex()).map(nodes_of)
}

/// With numbers standardised on the rows `train`.
pub fn encoded(data: NodeDataset, train: &[usize]) -> NodeDataset {
    let data = Dataset::Nodes(data.with_splits([Split::new(train.into(), vec![], vec![])]));
    nodes_of(data.clone().encoded(&data.encoding(0)).unwrap())
}

pub fn pairs(data: &NodeDataset) -> String {
    let (edges, name) = (data.graph.typed_edges().unwrap(), |node| data.node_names.get(node).unwrap());
    Vec::from_iter(edges.triples().map(|[src, _, dst]| format!("{}>{}", name(src), name(dst)))).join(" ")
}

pub fn edges(text: &str) -> embergraph::Result<String> {
    read(Tables::new(Files::new().with("edges", text))).map(|data| pairs(&data))
}

fn column(cells: &[&str]) -> embergraph::Result<NodeDataset> {
    let rows = String::from_iter(cells.iter().enumerate().map(|(id, cell)| format!("{id};{cell}\n")));
    read(Files::new().tables("0 1", format!("id;label\n{rows}")).with_regression(true))
}

#[test]
fn every_way_to_save_the_tables_gives_the_same_data() {
    let ways: [fn(&str) -> Vec<u8>; 14] = [
        |text| text.into(),
        gzipped,
        |text| text.replace(',', "\t").into(),
        |text| text.replace(',', ";").replace('.', ",").into(),
        |text| text.replace(',', " , ").into(),
        |text| String::from_iter(text.lines().map(|line| format!("\"{}\"\n", line.replace(',', "\",\"")))).into(),
        |text| format!("\u{feff}{}", text.replace('\n', "\r\n")).into(),
        |text| text.replace('\n', "\r").into(),
        |text| text.replace('\n', "\n\n,,\n").into(),
        |text| text.replace('\n', ",\n").into(),
        |text| format!("Export of 2024, final,,\nBy:,me\n\n{text}").into(),
        |text| format!("# a \"remark,\"\n{}", text.replace('\n', "\n% he said,\"stop\n")).into(),
        |text| format!("{}\n{}", text.lines().next().unwrap(), text).into(),
        |text| text.split_once('\n').map(|(header, rows)| format!("{}\n{rows}", header.to_uppercase())).unwrap().into(),
    ];
    for (way, save) in ways.into_iter().enumerate() {
        let files = Files::new();
        let tables = files.tables(save(EDGES), save(NODES)).with_label("kind").with_weight("w");
        let data = encoded(read(tables.with_id(" id")).unwrap(), &[0, 1, 2]);
        assert_eq!(pairs(&data), "007>7 7>x y Zoë>007", "way {way}");
        assert_eq!(field(data.graph.edata(), NodeDataset::WEIGHT), [0.5, 1.25, 2.0]);
        assert_eq!(Vec::from_iter((0..4).map(|row| data.targets.class(row))), [Some(1), Some(0), None, Some(0)]);
        assert_eq!(data.class_names, ["a", "b"]);
        // The age, its flag, and the cities: none, Oslo, Lima.
        let expected = [[-1., 0., 0., 1., 0.], [0., 1., 0., 0., 1.], [1., 0., 0., 1., 0.], [4.9, 0., 1., 0., 0.]];
        assert_close(&[values(data.features)], &[expected.concat()], way);
    }
}

#[test]
fn each_column_has_a_note_and_must_be_encoded() {
    let files = Files::new();
    let data = read(files.tables(EDGES, NODES).with_label("kind").with_ignored(["city"])).unwrap();
    let notes = Vec::from_iter(data.columns.notes().map(|(name, note)| format!("{name}: {note}")));
    let expected = [
        "w: on the edges, numbers, standardised",
        "id: the id",
        "Full Name: left out: 4 different texts in 4 rows",
        "age: numbers, standardised; 1 empty cell filled and flagged",
        "city: ignored",
        "kind: the label: 2 classes; 1 of 4 rows have none",
    ];
    assert_eq!(notes[2..], expected);
    assert_refused(ModelInput::of_nodes(&data), &["Dataset::encoded"]);
    let forced = files.tables(EDGES, NODES).with_label("kind").with_categorical(["full_name", "AGE"]);
    assert_eq!(forced.read(&Device::flex()).unwrap().encoding(0).width(), 4 + 4 + 3);
    let mixed = read(files.tables(EDGES, NODES.replace(",,a", ",,A")).with_label("kind")).unwrap();
    assert!(mixed.columns.notes().any(|(_, note)| note.contains(r#"2 classes, with "A" read as "a""#)));
}

#[test]
fn headers_titles_and_comments_are_told_from_edges() {
    for (text, expected) in [
        ("1 2\n2   3", "1>2 2>3"),
        ("1 2 0,5\n2 3 1,5\n", "1>2 2>3"),
        ("#Nodes 3\n# FromNodeId\tToNodeId\n1\t2\n#9\t9\n2\t3\n", "1>2 2>3"),
        ("My edges\nleft right\n1 2\n2 3\n", "1>2 2>3"),
        ("Friends, 2024\na,b\n1,2\n2,3\n", "1>2 2>3"),
        (",a,b\n0,1,2\n1,2,3\n", "1>2 2>3"),
        ("007,7\n7,+7\n7.0,4294967303\n", "007>7 7>+7 7>4294967303"),
        ("ann,bo\nbo,cy\n", "ann>bo bo>cy"),
        ("start,a\na,b\nb,c\nstart,end\n", "start>a a>b b>c start>end"),
        ("source,target\nsource,a\n", "source>a"),
        ("From,To\nann,bo\n", "ann>bo"),
        ("who,whom,since\nann,bo,1\n", "ann>bo"),
        ("user,item\nu1,i2\nu3,i4\n", "u1>i2 u3>i4"),
        ("u1,i2\nu3,i4\n", "u1>i2 u3>i4"),
        ("src,dst\n#rust,#go\n# none,here\n\"# a\",\"b,\"\"c\"\"\"\n", "#rust>#go # none>here # a>b,\"c\""),
        ("a,b,tags\n1,2,x;y\n2,3,y;z\n", "1>2 2>3"),
    ] {
        assert_eq!(edges(text).unwrap(), expected, "{text:?}");
    }
    let files = Files::new();
    let doubtful = Tables::new(files.with("edges", "who,whom\nann,bo\n"));
    assert_refused(read(doubtful.clone()), &["line 1", "--no-header"]);
    assert_eq!(pairs(&read(doubtful.clone().with_header(true)).unwrap()), "ann>bo");
    assert_eq!(pairs(&read(doubtful.clone().with_header(false)).unwrap()), "who>whom ann>bo");
    assert_eq!(pairs(&read(doubtful.with_src("Whom")).unwrap()), "bo>ann");
    let numbered = Tables::new(files.with("edges", "9 1 2\n")).with_src("3").with_dst("2").with_weight("1");
    assert_eq!(pairs(&read(numbered).unwrap()), "2>1");
}

#[test]
fn a_word_among_numeric_ids_is_no_header() {
    for (header, cell) in [("key,size", "3"), ("Node ID,colour", "red")] {
        let rows = String::from_iter((0..30).map(|id| format!("{id},{cell}\n")));
        let data = read(Files::new().tables("admin,1", format!("{header}\nadmin,{cell}\n{rows}"))).unwrap();
        assert_eq!((data.node_names.len(), pairs(&data)), (31, "admin>1".into()));
    }
}

#[test]
fn a_fault_names_its_file_line_column_and_value() {
    let files = Files::new();
    let changed = |old: &str, new: &str| {
        read(files.tables(EDGES.replace(old, new), NODES.replace(old, new)).with_label("kind").with_weight("w"))
    };
    for (old, new, words) in [
        ("Bo,,Lima,a", "Bo,,Lima", &["nodes.csv", "line 3", "\"kind\"", "\"Lima\""][..]),
        ("Bo,,Lima,a", "Bo,,Lima,a,more", &["nodes.csv", "line 3", "column 6", "\"more\""]),
        ("30.5", "thirty", &["nodes.csv", "line 4", "\"age\"", "\"thirty\""]),
        ("30.5", "1e39", &["line 4", "too large"]),
        ("Zoë,Di", "\n7,Di", &["nodes.csv", "line 6", "\"id\"", "\"7\"", "line 3"]),
        ("x y,Cy", ",Cy", &["line 4", "\"id\"", "empty"]),
        ("Cy,", "\"Cy,", &["nodes.csv", "line 4", "quotation mark"]),
        ("50,,a\n", "50,,a\nTotal,,101,,\n", &["line 6", "\"Total\""]),
        ("Oslo,b", "Oslo,#REF!", &["line 2", "\"kind\"", "#REF!"]),
        ("7,x y,1", "7,07,1", &["edges.csv", "line 3", "\"target\"", "\"07\"", "nodes.csv"]),
        ("1.25", "heavy", &["edges.csv", "line 3", "\"w\"", "\"heavy\""]),
        ("1.25", "", &["line 3", "\"w\""]),
        (",kind", ",sort", &["no column \"kind\"", "\"Full Name\", \"age\""]),
        (",city", ",age", &["columns 3 and 4", "\"age\""]),
        ("source,target,w", "edge,source,target", &["no column \"w\""]),
    ] {
        assert_refused(changed(old, new), words);
    }
    assert_refused(edges("1,2\n3\n4,5\n"), &["line 2", "\"3\""]);
    assert_refused(edges("a,b\n1,2,3\n4,5,6\n7,8,9\n"), &["line 2", "3 cells"]);
    assert_refused(edges("1,2\n3,NULL\n4,5\n"), &["line 2", "\"NULL\""]);
    assert_refused(edges("a,b\n-,-\n1,2\n3,4\n4,5\n"), &["line 2", "no node"]);
    assert_refused(edges("# nothing\n"), &["no rows"]);
    assert_refused(read(files.tables(EDGES, b"id\n1\n\xe9\n")), &["line 3", "UTF-8"]);
    assert_refused(read(files.tables(&gzipped(EDGES)[..30], NODES)), &["edges.csv"]);
    assert_refused(read(Tables::new(files.with("edges", EDGES)).with_label("kind")), &["--nodes", "kind"]);
    assert_refused(read(files.tables(EDGES, NODES).with_split("part")), &["no column \"part\""]);
}

#[test]
fn decimal_marks_are_read_or_said_to_be_ambiguous() {
    for (cells, expected) in [
        (["1,5", "1.234", "\u{2212}2"], [1.5, 1234.0, -2.0]),
        (["1.5", "1,234", "1e3"], [1.5, 1234.0, 1000.0]),
        (["0,125", "1,250", "1 000,5"], [0.125, 1.25, 1000.5]),
        (["1.234", "2", "3"], [1.234, 2.0, 3.0]),
    ] {
        let targets = column(&cells).unwrap().targets;
        assert_eq!([0, 1, 2].map(|row| targets.row(row).unwrap()[0]), expected);
    }
    assert_refused(column(&["2", "1,234"]), &["line 3", "\"1,234\"", "thousands"]);
    assert_refused(column(&["1.5", "2,5"]), &["line 3", "another decimal mark"]);
    assert!(!column(&["1", "NA"]).unwrap().targets.is_known(1));
}

#[test]
fn whole_labels_are_classes_and_fractions_are_values() {
    let labelled = |rows: &str| read(Files::new().tables("0 1", format!("id,label\n{rows}"))).unwrap();
    assert_eq!(labelled("0,10\n1,-1\n2,9\n3,NULL").class_names, ["-1", "9", "10"]);
    assert_eq!(labelled("0,10\n1,0.5").targets.kind(), TargetKind::Values);
}

#[test]
fn blocks_join_up_with_quoted_lines_and_keep_the_line_numbers() {
    let (files, count) = (Files::new(), 12_000);
    let (mut random, long) = (Random::new(0), "a \"\"b\"\",\r\n# c ".repeat(15));
    let nodes = String::from_iter((0..count).map(|node| format!("n{node},\"{long}\"\r\n")));
    let (src, dst) = (random.ids(count, count), random.ids(count, count));
    let edges =
        String::from_iter(src.iter().zip(&dst).map(|(src, dst)| format!("n{src},n{dst},{}\n", "x".repeat(200))));
    let data = read(files.tables(&edges, format!("id,text\r\n{nodes}"))).unwrap();
    assert!(data.graph.topology().unwrap().edges().eq(src.into_iter().zip(dst)));
    assert_refused(read(files.tables(format!("{edges}n1,n,x\n"), format!("id,text\n{nodes}"))), &["line 12001,"]);
    assert_refused(read(files.tables(&edges, format!("id,text\n{nodes}n0,\n"))), &["line 192002,", "line 2"]);
}

#[test]
fn types_relations_and_splits_have_columns() {
    let files = Files::new();
    let nodes = "id,type,label,part\nu1,user,a,Train\nm1,movie,,train\nu2,user,b,valid\nm2,movie,,\nu3,user,a,TEST\n";
    let edges = "s,d,how,w,fold\nu1,m2,rates,1,train\nu1,u2,follows,2,val\nu3,m1,rates,3,test\nm2,u1,rates,4,train\n";
    let tables = files.tables(edges, nodes).with_node_type("type").with_relation("how").with_weight("w");
    let data = tables.clone().with_split("part").read(&Device::flex()).unwrap();
    assert_eq!(data.relation_names(), ["movie:rates:user", "user:follows:user", "user:rates:movie"]);
    let both_ways = nodes_of(data.undirected().unwrap());
    assert_eq!(pairs(&both_ways), "m2>u1 m1>u3 u1>u2 u2>u1 u1>m2 u3>m1");
    assert_eq!(field(both_ways.graph.edata_of(("movie", "rates", "user")).unwrap(), "weight"), [4.0, 3.0]);
    assert_eq!(both_ways.splits, [Split::new(vec![2], vec![3], vec![4])]);

    let links = tables.clone().with_ignored(["label"]).with_split("fold").read(&Device::flex()).unwrap();
    let Dataset::Links(links) = links.into_links().unwrap() else { panic!("no links") };
    assert_eq!(links.splits, [Split::new(vec![0, 2], vec![1], vec![3])]);
    assert_refused(read(files.tables(edges, nodes.replace("TEST", "later")).with_split("part")), &["line 6", "later"]);

    let rows = String::from_iter((0..12).map(|id| format!("{id},a,{}\n", if id < 10 { "train" } else { "test" })));
    let split = read(files.tables("0 1", format!("id,label,part\n{rows}")).with_split("part")).unwrap().split(5);
    assert_eq!((split.train.len(), split.val.len(), split.test), (8, 2, vec![10, 11]));
}

#[test]
fn features_come_from_numpy_scipy_or_json() {
    let files = Files::new();
    let with = |nodes: &str, features: PathBuf| files.tables("1 2", nodes).with_features(features);
    let features = |tables: Tables| values(read(tables).unwrap().features);
    let in_order = [1.0, 0.0, 0.0, 2.0, 3.0, 0.0, 0.0, 0.0];
    for matrix in ["features.npy", "features.npz"].map(sample) {
        assert_eq!(features(with("id\n4\n2\n1\n3", matrix.clone())), in_order);
        assert_eq!(features(Tables::new(files.with("edges", "3 1")).with_features(&matrix)), in_order);
        assert_refused(read(Tables::new(files.with("edges", "3 4")).with_features(&matrix)), &["\"4\"", "4 rows"]);
        assert_refused(read(with("id\n1\n2", matrix.clone())), &["4 rows", "has 2"]);
        let shuffled = with("id\n2\n0\n1\n3", matrix);
        assert_refused(read(shuffled.clone()), &["--feature-order"]);
        assert_eq!(features(shuffled.clone().with_feature_order(FeatureOrder::Table)), in_order);
        assert_eq!(features(shuffled.with_feature_order(FeatureOrder::Id)), [3., 0., 1., 0., 0., 2., 0., 0.]);
    }
    let json = |text: &str| with("id\n1\n2\n3", files.with("features.json", text));
    assert_eq!(features(json(r#"{"2": [2, 0], "1": [1]}"#)), [0., 1., 0., 1., 0., 1., 0., 0., 0.]);
    assert_eq!(features(json(r#"{"2": [0.5, 0], "1": [1, 2]}"#)), [1., 2., 0.5, 0., 0., 0.]);
    assert_refused(read(json(r#"{"01": [1]}"#)), &["features.json", "\"01\""]);
    assert_refused(read(json(r#"{"1": [1], "1": [2]}"#)), &["\"1\"", "twice"]);
    assert_refused(read(json(r#"{"1": [0.5], "2": []}"#)), &["\"1\"", "0.5"]);
    assert_refused(read(json(r#"{"1": [1e12], "2": []}"#)), &["limit"]);
}

#[test]
#[cfg(feature = "parquet")]
fn parquet_means_what_the_same_csv_means() {
    let nodes = "id,age,price,score,member,joined,label\n007,30,1.5,0.5,true,2020-01-01,b\n7,,-2.25,1.25,false,2020-01-02,a\n\
                 -3,50,0.05,,true,2020-01-03,\nZoë,40,1000,4,,2020-01-04,a";
    let csv = Files::new();
    let expected = encoded(read(csv.tables("007,7,0.5\n7,-3,2\nZoë,7,1", nodes)).unwrap(), &[0, 1]);
    for codec in ["snappy", "gzip", "lz4"] {
        let tables = Tables::new(sample(&format!("edges_{codec}.parquet"))).with_nodes(sample("nodes.parquet"));
        let data = encoded(read(tables.with_weight("w")).unwrap(), &[0, 1]);
        assert_eq!((pairs(&data), &data.targets), (pairs(&expected), &expected.targets));
        assert_eq!(values(data.features), values(expected.features.clone()));
        assert_eq!(field(data.graph.edata(), "weight"), [0.5, 2.0, 1.0]);
        assert!(data.columns.notes().any(|note| note == ("tags", "left out: it holds lists of different lengths")));
    }
    let whole = std::fs::read(sample("edges_snappy.parquet")).unwrap();
    assert_refused(read(csv.tables(&whole, "id\n007\n7\n-3")), &["row 3", "\"from\"", "Zoë"]);
    assert_refused(read(csv.tables(&whole[..whole.len() - 9], nodes)), &["edges.csv", "Parquet"]);
}

//! Which columns of users' tables are ends, ids and sets of nodes.

use std::{collections::BTreeSet, path::Path};

use embergraph::{data::Tables, prelude::*};

use crate::{
    support::{Random, assert_refused},
    tables::{Files, edges, pairs, read},
};

/// Forty rows, in which `S` and `D` stand for the ends, `R` for the row's number and `K` for a digit.
fn table(header: &str, row: &str) -> (String, Vec<(usize, usize)>) {
    let mut random = Random::new(1);
    let ends = Vec::from_iter(random.ids(40, 25).into_iter().zip(random.ids(40, 25)));
    let line = |(at, (from, to)): (usize, &(usize, usize))| {
        let cells = [('S', *from), ('D', *to), ('R', at), ('K', at % 3)];
        cells.iter().fold(format!("{row}\n"), |line, (mark, value)| line.replace(*mark, &value.to_string()))
    };
    (format!("{header}\n{}", String::from_iter(ends.iter().enumerate().map(line))), ends)
}

#[test]
fn every_sample_of_edges_is_the_same_graph() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/inputs/edges");
    let graph = |path: &Path| {
        let data = read(Tables::new(path)).unwrap();
        let digits = pairs(&data).replace(char::is_alphabetic, "");
        (data.graph.num_nodes(), BTreeSet::from_iter(digits.split(' ').map(String::from)))
    };
    let clean = graph(&folder.join("clean.csv"));
    assert_eq!((clean.0, clean.1.len()), (60, 229));
    for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        let is_binary = path.extension().is_some_and(|it| it == "parquet" || it == "xlsx");
        if !is_binary || cfg!(all(feature = "parquet", feature = "xlsx")) {
            assert_eq!(graph(&path), clean, "{path:?}");
        }
    }
}

#[test]
fn names_and_contents_tell_the_ends() {
    for (header, row) in [
        ("id,source,target", "R,S,D"),
        ("to,from", "D,S"),
        ("start,end,src_id,dst_id", "199K,200K,S,D"),
        ("source_port,target_port,source_ip,target_ip", "K,8K,S,D"),
        ("amount,a,b", "R.5,S,D"),
        ("when,who,whom", "2024-01-1K,S,D"),
        ("payment,payer,payee", "tR,S,D"),
        ("note,user1,user2", "xR,S,D"),
        ("ticket,opener,closer", "tR,nS,nD"),
        ("", "nS\trK\tnD"),
        ("", "S D K 17000000R"),
    ] {
        let (text, ends) = table(header, row);
        let expected = Vec::from_iter(ends.iter().map(|(from, to)| format!("{from}>{to}"))).join(" ");
        assert_eq!(edges(&text).unwrap().replace('n', ""), expected, "{header}: {row}");
    }
}

#[test]
fn two_plausible_readings_are_a_question() {
    for (header, row, flag) in [
        ("x,y,z", "R,S,D", "--src"),
        ("", "1000R,S,D", "--src"),
        ("user_id,item_id,source,target", "S,D,wK,K", "--src"),
        ("from_id,to_id,sender_id,receiver_id", "S,D,D,S", "--src"),
        ("order_id,customer_id,product_id", "R,S,D", "--src"),
        ("", "170000000K1 S D", "--src"),
        ("plant_id,insect_id", "S,D", "--bipartite"),
    ] {
        assert_refused(edges(&table(header, row).0), &[flag]);
    }
}

#[test]
fn no_row_that_could_be_data_is_dropped_in_silence() {
    assert_eq!(edges("from,to\nann,bob\n% Arabica,bob\n").unwrap(), "ann>bob % Arabica>bob");
    let files = Files::new();
    let data =
        read(files.tables("a,b", "id,n,x,label\na,1,0.25,a\n# of users,2,0.5,b\n# a remark\nb,3,1,a\n")).unwrap();
    assert_eq!(Vec::from_iter(data.node_names.iter()), ["a", "# of users", "b"]);
    assert!(data.columns.notes().any(|note| note == ("nodes.csv", "rows passed over as comments: 1, first in line 4")));
}

#[test]
fn an_id_has_one_spelling() {
    assert_eq!(edges("from,to\nZoe\u{308},1.0\n1,Zoë\n01,1\n").unwrap(), "Zoë>1 1>Zoë 01>1");
}

#[test]
fn the_ids_are_the_column_that_the_edges_name() {
    let files = Files::new();
    let rows = |line: fn(usize) -> String| String::from_iter((0..25).map(line));
    let named = rows(|row| format!("{row},{},n{row}\n", 20 + row % 7));
    for header in ["id,age,name", ",age,name", "rank,age,name"] {
        let data = read(files.tables(table("from,to", "nS,nD").0, format!("{header}\n{named}"))).unwrap();
        assert_eq!(data.node_names.get(3), Some("n3"), "{header}");
    }
    let twice = format!("a,b\n{}", rows(|row| format!("{row},{}\n", 24 - row)));
    assert_refused(read(files.tables(table("from,to", "S,D").0, twice)), &["\"a\" or \"b\"", "--id"]);
}

#[test]
fn one_id_in_two_sets_is_two_nodes() {
    let files = Files::new();
    let ratings = || Tables::new(files.with("ratings.csv", "userId,movieId\n7,7\n8,7\n"));
    assert_eq!(pairs(&read(ratings()).unwrap()), "user:7>movie:7 user:8>movie:7");
    assert_eq!(pairs(&read(ratings().with_bipartite(false)).unwrap()), "7>7 8>7");
    let plain = || Tables::new(files.with("plain.csv", "from,to\n7,7\n"));
    assert_eq!(pairs(&read(plain().with_bipartite(true)).unwrap()), "source:7>destination:7");
    assert_eq!(pairs(&read(plain().with_src_type("a").with_dst_type("b")).unwrap()), "a:7>b:7");
    assert_eq!(edges("user_id,friend_id\n7,8\n8,7\n").unwrap(), "7>8 8>7");
    assert_refused(read(ratings().with_nodes(files.with("users.csv", "id\n7\n8\n"))), &["\"7\"", "--node-type"]);

    let typed = |edges: &str| files.tables(edges, "id,kind\n7,User\n7,movie\n8,User\n").with_node_type("kind");
    for edges in ["user_id,movie_id\n7,7\n", "src,src_type,dst,dst_type\n7,User,7,movie\n"] {
        assert_eq!(pairs(&read(typed(edges)).unwrap()), "User:7>movie:7", "{edges}");
    }
    assert_refused(read(typed("from,to\n8,7\n")), &["line 2", "several types", "--dst-type"]);
    assert_eq!(pairs(&read(typed("from,to\n8,7\n").with_dst_type("movie")).unwrap()), "User:8>movie:7");
    assert_refused(read(typed("from,to\n8,7\n").with_dst_type("book")), &["\"book\"", "movie"]);
}

#[test]
fn a_model_reads_the_columns_that_it_was_trained_on() {
    let files = Files::new();
    let trained = Tables::new(files.with("old.csv", table("ticket,opener,closer", "tR,nS,nD").0));
    let encoding = trained.read(&Device::flex()).unwrap().encoding(0);
    let new = Tables::new(files.with("new.csv", "Closer,ticket,Opener\nn1,t1,n2\n")).with_encoding(encoding);
    assert_eq!(pairs(&read(new).unwrap()), "n2>n1");
}

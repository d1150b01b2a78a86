//! The tables of links: times, a file to test on, a table for each side, and the files that ask a model.

use embergraph::{
    data::{Dataset, LinkDataset, Question, Split, Tables},
    prelude::*,
};

use crate::{support::*, tables::Files};

pub fn links_of(tables: Tables) -> embergraph::Result<LinkDataset> {
    let Dataset::Links(data) = tables.read(&Device::flex())?.into_links()?.undirected()? else { panic!("no links") };
    Ok(data)
}

#[test]
fn the_latest_tenth_is_the_test_and_equal_times_stay_together() {
    let files = Files::new();
    let split = |time: &dyn Fn(usize) -> String, more: &str| {
        let rows = String::from_iter((0..20).map(|row| format!("a{row},b{},{}\n", row % 3, time(19 - row))));
        links_of(Tables::new(files.with("e.csv", format!("from,to,When\n{rows}{more}"))).with_time_column("when"))
            .map(|it| it.split(7))
    };
    let expected = Split::new((4..20).collect(), vec![2, 3], vec![0, 1]);
    assert_eq!(split(&|day| (1_700_000_000 + day).to_string(), "").unwrap(), expected);
    assert_eq!(split(&|day| format!("{}/03/2024", day + 1), "").unwrap(), expected);
    // A link that was met earlier is no question, and its first time still trains.
    assert_eq!(
        split(&|day| day.to_string(), "b1,a19,19\n").unwrap(),
        Split::new((3..20).collect(), vec![1, 2], vec![0])
    );
    assert_eq!(
        split(&|day| (day / 5).to_string(), "").unwrap(),
        Split::new((10..20).collect(), (5..10).collect(), (0..5).collect())
    );
    assert_refused(split(&|day| (day / 10).to_string(), ""), &["\"When\"", "too few"]);
    assert_refused(split(&|day| day.to_string(), "x,y,\n"), &["line 22", "no time"]);
}

#[test]
fn a_file_is_the_test_and_each_run_draws_its_validation() {
    let files = Files::new();
    let rows = String::from_iter((0..50).map(|row| format!("{},{}\n", row % 10, row / 2)));
    let tables = Tables::new(files.with("train.csv", format!("user,item\n{rows}")));
    let data = links_of(tables.clone().with_test_edges(files.with("test.tsv", "ITEM\tuser\n3\t3\n77\t4\n"))).unwrap();
    let [first, second] = [0, 1].map(|seed| data.split(seed));
    assert_eq!((first.train.len(), first.val.len(), &first.test, &second.test), (45, 5, &vec![50, 51], &vec![50, 51]));
    assert_ne!(first.val, second.val);
    let keys = Dataset::Links(data).keys();
    assert_eq!([keys[0].1.get(51), keys[1].1.get(51)], [Some("4"), Some("77")]);
    assert_refused(
        links_of(tables.clone().with_test_edges(files.with("bad.csv", "user,item\n1,\n"))),
        &["bad.csv", "line 2"],
    );
    assert_refused(
        links_of(tables.clone().with_test_edges(files.with("none.csv", "from,to\n"))),
        &["none.csv", "no edges"],
    );
    assert_refused(links_of(tables.with_test_edges("a").with_time_column("b")), &["--time-column", "--test-edges"]);
}

#[test]
fn each_side_has_its_own_table_which_may_lack_or_add_ids() {
    let files = Files::new();
    let tables = Tables::new(files.with("e.csv", "user,item\n1,1\n1,2\n2,2\n3,1\n"));
    let (users, items) =
        (files.with("u.csv", "id,size\n2,10\n1,30\n"), files.with("i.csv", "size,item,note\nS,2,a\nL,9,b\nS,1,b\n"));
    let both = tables.clone().with_src_nodes(users).with_dst_nodes(&items).with_ignored(["note"]);
    let data = Dataset::Links(links_of(both.clone()).unwrap());
    assert_eq!(Vec::from_iter(data.ids().iter()), ["item:1", "item:2", "item:9", "user:1", "user:2", "user:3"]);
    data.save(files.with("stored", "")).unwrap();
    let encoding = data.encoding(0);
    for data in [Dataset::open(files.0.path().join("stored"), &Device::flex()).unwrap(), data] {
        let Dataset::Links(encoded) = data.encoded(&encoding).unwrap() else { panic!("no links") };
        let expected = [0, 1, 0, 0, 1, 0, 0, 0, 1, 1, 0, 0, -1, 0, 0, 0, 0, 0].map(f64::from);
        assert_close(&[values(encoded.features)], &[expected.into()], "features");
    }
    let [named, found] = [tables.clone().with_dst_nodes(&items), tables.clone().with_nodes(&items)]
        .map(|it| Dataset::Links(links_of(it).unwrap()));
    assert_eq!(named.fingerprint().unwrap(), found.fingerprint().unwrap());
    assert_refused(named.encoded(&encoding), &["\"size\"", "--src-nodes"]);
    assert_refused(links_of(both.clone().with_ignored(["nothing"])), &["\"nothing\""]);
    assert_refused(links_of(both.with_bipartite(false)), &["--no-bipartite"]);
    assert_refused(
        links_of(tables.with_src_nodes(files.with("x.csv", "id,a\nann,1\nbob,2\n"))),
        &["x.csv", "none of the ids"],
    );
}

#[test]
fn a_list_of_sources_is_read_as_people_save_it() {
    let files = Files::new();
    let data = links_of(
        Tables::new(files.with("e.csv", "userId,Id\n7,1\n1,2\n"))
            .with_src("userId")
            .with_dst("Id")
            .with_bipartite(true),
    )
    .unwrap();
    let expected = [3, 2].map(|node| Question::from_source(node, 0));
    let lists = [
        "1\n7",
        "userId\r\n1\r\n\r\n7\r\n",
        "\u{feff}id\n\"1\"\n7.0\n",
        "My list\n\nUSER\n1\nsource:7",
        "age;userId\n3;1\n4;7\n",
    ];
    for list in lists {
        assert_eq!(data.read_questions(files.with("for", list)).unwrap(), expected, "{list:?}");
    }
    assert_refused(data.read_questions(files.with("for", "1\n2\n")), &["line 2", "\"2\" is no source"]);
    assert_refused(data.read_questions(files.with("for", "user9\n1\n7\n")), &["line 1", "\"user9\""]);
    assert_refused(data.read_questions(files.with("for", "id\nuser_abc\n1\n7\n")), &["line 2", "\"user_abc\""]);
    assert_refused(data.read_questions(files.with("for", "")), &["for"]);
    for pairs in [
        "1,1\n7,2\n",
        "Id\tuserId\tnote\n1\t1\ta\n2\t7\tb\n",
        "source,destination\n1,1\n7,2\n",
        "user,item\n1,1\n7,2\n",
    ] {
        assert_eq!(data.read_pairs(files.with("pairs", pairs)).unwrap(), [[3, 0, 0], [2, 0, 1]], "{pairs:?}");
    }
    assert_refused(data.read_pairs(files.with("pairs", "1,1\n1,7\n")), &["line 2", "\"7\" is no destination"]);
    assert_refused(data.read_pairs(files.with("pairs", "1\n7\n")), &["line 1", "a source and a destination"]);
    let towns = links_of(Tables::new(files.with("e.csv", "from,to\nNew York,Lima\nLima,San Juan del Sur\n"))).unwrap();
    assert_eq!(
        towns.read_questions(files.with("for", "San Juan del Sur\nNew York\n")).unwrap(),
        [2, 0].map(|it| Question::from_source(it, 0))
    );
}

#[test]
fn a_triple_asks_for_the_end_that_it_leaves_open() {
    let files = Files::new();
    files.with("kg/train.txt", "ann\tlikes\tbob\nbob\tknows\tcy\n");
    let Dataset::Links(data) = Dataset::open(files.0.path().join("kg"), &Device::flex()).unwrap() else {
        panic!("no links")
    };
    let asked = |text: &str| data.read_questions(files.with("for", text));
    let expected = [Question::from_source(0, 1), Question::to_destination(0, 2)];
    for text in ["ann\tknows\t?\n?\tlikes\tcy\n", "tail,Relation,head\n,KNOWS,ann\ncy,likes,\n"] {
        assert_eq!(asked(text).unwrap(), expected, "{text:?}");
    }
    assert_eq!(asked("ann,knows\n").unwrap(), expected[..1]);
    assert_eq!(asked("cy\n").unwrap(), [0, 1].map(|kind| Question::from_source(2, kind)));
    assert_eq!(data.all_questions().unwrap(), [Question::from_source(0, 0), Question::from_source(1, 1)]);
    assert_refused(asked("ann\thates\t?\n"), &["line 1", "\"hates\"", "\"likes\""]);
    assert_refused(asked("ann\tlikes\tcy\n"), &["line 1", "both ends"]);
    assert_eq!(data.read_pairs(files.with("pairs", "cy likes ann\n")).unwrap(), [[2, 0, 0]]);
}

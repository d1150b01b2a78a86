//! From a database to predictions.

use std::{fs, path::Path, sync::Arc};

use parquet::{
    data_type::{ByteArrayType, DoubleType, Int64Type},
    file::writer::SerializedFileWriter,
    schema::parser::parse_message_type,
};
use serde_json::json;

use crate::{own_files::Project, published, report};

const TRAIN: &str = "train --targets asked.csv --label late --epochs 2 --hidden 4";

/// Its name, and each column's name, type in SQLite and cells.
type Table = (&'static str, Vec<(&'static str, &'static str, Vec<String>)>);

fn tables() -> [Table; 2] {
    let cells = |count: usize, cell: &dyn Fn(usize) -> String| Vec::from_iter((0..count).rev().map(cell));
    let riders = vec![
        ("id", "INTEGER PRIMARY KEY", cells(30, &|id| id.to_string())),
        ("<b>town", "TEXT", cells(30, &|id| ["Oslo", "Lima", ""][id % 3].into())),
    ];
    let rides = vec![
        ("ride_id", "INTEGER PRIMARY KEY", cells(400, &|id| (id * 7 % 400).to_string())),
        ("rider_id", "INTEGER REFERENCES riders", cells(400, &|id| (id * id % 31).to_string())),
        ("day", "DATE", cells(400, &|id| format!("2021-{:02}-1{}", 1 + id % 9, id % 2))),
        ("km", "REAL", cells(400, &|id| if id % 11 == 0 { String::new() } else { format!("{:.1}", id as f64 / 7.0) })),
    ];
    [("riders", riders), ("rides", rides)]
}

fn write_parquet(path: &Path, (_, columns): &Table) {
    let field = |(name, kind, _): &(&str, &str, _)| match &kind[..4] {
        "INTE" => format!("OPTIONAL INT64 {name};"),
        "REAL" => format!("OPTIONAL DOUBLE {name};"),
        _ => format!("OPTIONAL BINARY {name} (UTF8);"),
    };
    let schema =
        parse_message_type(&format!("message m {{ {} }}", String::from_iter(columns.iter().map(field)))).unwrap();
    let mut file =
        SerializedFileWriter::new(fs::File::create(path).unwrap(), Arc::new(schema), Arc::default()).unwrap();
    let mut group = file.next_row_group().unwrap();
    for (_, kind, cells) in columns {
        let (mut column, filled) =
            (group.next_column().unwrap().unwrap(), cells.iter().filter(|cell| !cell.is_empty()));
        let levels = Vec::from_iter(cells.iter().map(|cell| i16::from(!cell.is_empty())));
        macro_rules! write_as {
            ($kind:ty, $value:expr) => {
                column.typed::<$kind>().write_batch(&Vec::from_iter(filled.map($value)), Some(&levels), None).unwrap()
            };
        }
        match &kind[..4] {
            "INTE" => write_as!(Int64Type, |cell| cell.parse().unwrap()),
            "REAL" => write_as!(DoubleType, |cell| cell.parse().unwrap()),
            _ => write_as!(ByteArrayType, |cell| cell.as_str().into()),
        };
        column.close().unwrap();
    }
    group.close().unwrap();
    file.close().unwrap();
}

/// With the same tables in the folders `csv` and `parquet` and in `shop.db`.
fn project() -> Project {
    let project = Project::new();
    let (root, sqlite) = (project.0.path(), rusqlite::Connection::open(project.0.path().join("shop.db")).unwrap());
    sqlite.execute_batch("PRAGMA foreign_keys = OFF; BEGIN").unwrap();
    ["csv", "parquet"].iter().for_each(|folder| fs::create_dir(root.join(folder)).unwrap());
    for table @ (name, columns) in &tables() {
        let declared = Vec::from_iter(columns.iter().map(|(name, kind, _)| format!("\"{name}\" {kind}")));
        sqlite.execute(&format!("CREATE TABLE {name} ({})", declared.join(", ")), []).unwrap();
        let mut text = Vec::from_iter(columns.iter().map(|it| it.0)).join(",");
        for row in (0..columns[0].2.len()).map(|row| Vec::from_iter(columns.iter().map(|it| &*it.2[row]))) {
            text += &format!("\n{}", row.join(","));
            let insert = format!("INSERT INTO {name} VALUES ({})", vec!["nullif(?, '')"; row.len()].join(", "));
            sqlite.execute(&insert, rusqlite::params_from_iter(row)).unwrap();
        }
        project.write(&format!("csv/{name}.csv"), &text);
        write_parquet(&root.join(format!("parquet/{name}.parquet")), table);
    }
    sqlite.execute_batch("CREATE INDEX by_km ON rides (km, day, rider_id); COMMIT").unwrap();
    let asked =
        (0..180).map(|at| format!("2021-{:02}-01,{},{}\n", 4 + at / 30, at % 30, ["no", "yes"][at * at % 7 % 2]));
    project.write("asked.csv", &format!("when,rider_id,late\n{}", String::from_iter(asked)));
    project
}

#[test]
fn csv_parquet_and_sqlite_give_the_same_weights_and_predictions() {
    let project = project();
    let trained =
        project.json(&format!("{TRAIN} --tables csv --save model --save-predictions held.csv --save-split split.csv"));
    assert_eq!(
        trained["references"],
        json!([{"table": "rides", "column": "rider_id", "refers_to": "riders", "dangling": 0}])
    );
    project.text("predict --model-file model --tables csv --targets asked.csv --out first.csv");
    for tables in ["parquet", "shop.db"] {
        assert_eq!(
            project.json(&format!("{TRAIN} --tables {tables}"))["weights_sha256"],
            trained["weights_sha256"],
            "{tables}"
        );
        project.text(&format!("predict --model-file model --tables {tables} --targets asked.csv --out again.csv"));
        assert_eq!(project.read("again.csv"), project.read("first.csv"));
    }
    let (all, held) = (project.rows("first.csv"), project.rows("held.csv"));
    assert_eq!(all[0], ["rider_id", "when", "class", "probability", "probability_no", "probability_yes"]);
    assert_eq!(
        (held.len(), &held[60][..4], &held[60][5..]),
        (61, &["29", "2021-09-01", "1", "test"].map(String::from)[..], &all[180][2..])
    );
    assert_eq!(project.rows("split.csv")[121], ["0", "2021-08-01", "val"]);

    project.write("next.csv", "RIDER ID;When\n29;2021-09-01\n77;2022-01-01\n");
    let next = project.json("predict --model-file model --tables shop.db --targets next.csv --out next.tsv");
    assert!(next["rows"] == 2 && next["warnings"][0].as_str().unwrap().contains("\"77\" in line 3"), "{next}");
    assert_eq!(project.read("next.tsv").lines().nth(1).unwrap(), all[180].join("\t"));
}

#[test]
fn sqlite_s_own_keys_count_whatever_their_names() {
    let project = Project::new();
    let schema = "CREATE TABLE a (x INTEGER PRIMARY KEY, code TEXT UNIQUE); INSERT INTO a VALUES (1, 'p'), (2, 'q');
        CREATE TABLE \"b \"\"c\" (y INT REFERENCES A, z TEXT REFERENCES a (code)); INSERT INTO \"b \"\"c\" VALUES (1, 'q');
        CREATE VIEW endless AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n;";
    rusqlite::Connection::open(project.0.path().join("own.db")).unwrap().execute_batch(schema).unwrap();
    let found = project.json("info --tables own.db");
    assert!(found["schema"].as_str().unwrap().contains("y = \"a\"\nz = \"a.code\""), "{found}");
    let bytes = fs::read(project.0.path().join("own.db")).unwrap();
    fs::write(project.0.path().join("cut.db"), &bytes[..5000]).unwrap();
    project.assert_fails("info --tables cut.db", &["cut.db", "malformed"]);
}

#[test]
fn a_foreign_key_of_several_columns_links_and_dates_its_rows() {
    let project = Project::new();
    let schema = "PRAGMA foreign_keys = OFF;
        CREATE TABLE trips (id INT, depot TEXT, day DATE, PRIMARY KEY (depot, id));
        INSERT INTO trips VALUES (1, 'p', '2021-01-05'), (1, 'q', '2021-02-05'), (2, 'p', '2021-03-05');
        CREATE TABLE stops (trip_id INT, base TEXT, FOREIGN KEY (base, trip_id) REFERENCES trips);
        INSERT INTO stops VALUES (1, 'q'), (2, 'p'), (2, 'q'), (NULL, 'p');
        CREATE TABLE tolls (a INT, b TEXT, FOREIGN KEY (a, b) REFERENCES trips (id, depot));
        INSERT INTO tolls VALUES (1, 'p');";
    rusqlite::Connection::open(project.0.path().join("own.db")).unwrap().execute_batch(schema).unwrap();
    let found = project.json("info --tables own.db --save-schema s.toml");
    assert_eq!(
        found["references"],
        json!([
            {"table": "stops", "column": "base + trip_id", "refers_to": "trips", "dangling": 1},
            {"table": "tolls", "column": "a + b", "refers_to": "trips", "dangling": 0},
        ])
    );
    let text = project.text("info --tables own.db");
    assert!(text.contains("2021-02-05 to 2021-03-05 by base + trip_id"), "{text}");
    assert_eq!(project.json("info --tables own.db --schema s.toml"), found);
}

#[test]
fn info_explain_embed_and_the_pages_name_tables_and_columns() {
    let project = project();
    let text = project.text("info --tables csv --save-schema s.toml --report schema.html");
    assert!(text.contains("400 rows, key ride_id, 2021-01-10 to 2021-09-11 by day\n  └─ rider_id ─▶ riders"), "{text}");
    project.text(&format!(
        "{TRAIN} --tables csv --schema s.toml --sampling uniform --fanout 3 --save model --report train.html"
    ));
    let about = project.json("info model");
    assert_eq!(
        (&about["paths"], &about["networks"][0]["sampling"]),
        (&json!(["riders", "riders ← rides"]), &json!("uniform"))
    );
    let explain = "explain --model-file model --tables csv --schema s.toml --node 4";
    let why = project.json(&format!("{explain} --at 2021-09-01 --report why.html"));
    assert_eq!(why, project.json(&format!("{explain} --targets asked.csv")));
    assert_eq!((&why["edges"][0]["destination"], why["edges"].as_array().unwrap().len()), (&json!("riders:4"), 3));
    for page in ["schema.html", "train.html", "why.html"].map(|name| project.read(name)) {
        assert!(page.contains("rides.km") && page.contains("riders.&lt;b&gt;town") && !page.contains("<b>"));
    }
    let embedded = project.json("embed --model-file model --tables csv --targets asked.csv --out vectors.csv");
    assert_eq!((embedded, &*project.rows("vectors.csv")[1][0]), (json!({"rows": 180, "width": 4}), "0 @ 2021-04-01"));
    project.assert_fails(explain, &["--at", "--targets"]);
    project.assert_fails("predict --model-file model --edges contacts.csv --out p.csv", &["--tables"]);
    project.assert_fails("predict --model-file model --tables csv --out p.csv", &["--targets"]);
    project.assert_fails("predict --model-file model --tables csv --targets asked.csv --top 3 --out p.csv", &["--top"]);
}

#[test]
fn flags_without_a_use_and_outputs_among_the_tables_are_refused() {
    let project = project();
    for flag in
        ["--model gcn", "--folds 3", "--task link", "--precision bf16", "--directed", "--time 5s", "--norm layer"]
    {
        project.assert_fails(&format!("{TRAIN} --tables csv {flag}"), &[flag.split(' ').next().unwrap(), "database"]);
    }
    for line in [
        "train --targets asked.csv",
        "train --edges contacts.csv --horizon 3d",
        "train --tables csv --nodes customers.csv",
    ] {
        assert_eq!(project.command(line).output().unwrap().status.code(), Some(2), "{line}");
    }
    project.assert_fails("train --sampling latest", &["--sampling", "--tables"]);
    project.assert_fails("info --tables csv --label late", &["--label", "--targets"]);
    project.assert_fails("partition --tables csv --parts 2 --out parts", &["--tables is for"]);
    project.assert_fails(&format!("{TRAIN} --tables csv --save-predictions csv/held.csv"), &["one of the tables"]);
    project.assert_fails(&format!("{TRAIN} --tables csv --save-split csv/rides.csv"), &["also reads it"]);
    project.assert_fails(&format!("{TRAIN} --tables shop.db --save shop.db"), &["also reads it"]);
    project.assert_fails(&format!("{TRAIN} --tables csv --save-split asked.csv"), &["also reads it"]);
}

#[test]
fn a_stored_model_of_version_1_predicts_what_it_did() {
    let (project, stored) = (project(), Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/stored/2"));
    fs::copy(stored.join("rides.model"), project.0.path().join("model")).unwrap();
    fs::copy(stored.join("rides.csv"), project.0.path().join("then.csv")).unwrap();
    project.text("predict --model-file model --tables csv --targets then.csv --out now.csv");
    let [then, now] = ["then.csv", "now.csv"].map(|name| project.rows(name));
    let chance = |row: &Vec<String>| row[5].parse::<f32>().unwrap();
    assert!(
        then.len() == now.len() && then.iter().zip(&now).skip(1).all(|(a, b)| (chance(a) - chance(b)).abs() < 1e-5)
    );
}

#[test]
#[ignore = "needs EMBERGRAPH_DATA"]
fn a_small_network_tells_who_will_not_finish_a_race() {
    let [tables, targets] = ["f1", "f1_tasks/did_not_finish.csv"].map(|name| published(name).display().to_string());
    let found =
        report(&["--tables", &tables, "--targets", &targets, "--layers", "1", "--ensemble", "1", "--epochs", "2"]);
    assert_eq!(found["references"].as_array().unwrap().len(), 13);
    assert!(found["runs"][0]["val_roc_auc"].as_f64().unwrap() > 0.78, "{}", found["runs"][0]);
}

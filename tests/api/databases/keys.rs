//! What is found from names and contents, and what a schema says instead.

use embergraph::data::{Database, DatabaseFiles};

use super::{Shop, weights};
use crate::support::assert_refused;

fn references(database: &Database) -> Vec<String> {
    let name = |table: usize| &database.tables()[table].name;
    database.references().iter().map(|it| format!("{}.{}>{}", name(it.from), it.column, name(it.to))).collect()
}

fn times(database: &Database) -> Vec<String> {
    database.tables().iter().map(|table| table.time_columns.join("+")).collect()
}

#[test]
fn keys_references_and_times_are_found_and_their_schema_reads_back() {
    let written = Shop::new(0).written();
    let database = written.files().read_tables().unwrap();
    assert_eq!(
        references(&database),
        ["items.order_id>orders", "items.product_id>products", "orders.customer_id>customers"]
    );
    assert_eq!(times(&database), ["", "order_id", "placed", ""]);
    assert!(database.tables().iter().map(|it| it.key.as_deref()).eq([
        Some("id"),
        None,
        Some("order_id"),
        Some("product_id")
    ]));
    assert!(database.warnings().is_empty() && database.doubts().is_empty());
    let again = written.files().with_schema(written.with("s.toml", &database.schema()));
    assert_eq!(again.read_tables().unwrap().schema(), database.schema());
    assert_eq!(weights(again), weights(written.files()));
}

#[test]
fn the_usual_ways_to_name_a_reference_are_understood() {
    let shop = Shop::of_texts(&[
        ("Categories", "ID,title 1,a 2,b 3,c"),
        ("dim_accounts", "account_no,email A1,x@y A2,y@z A3,z@x"),
        ("employees", "EmployeeID,manager_id,orders 1,,2 2,1,1 3,1,3"),
        (
            "orders",
            "id,categoryid,from_account,contact,status_id,positionOrder 1,2,A1,A3,1,1 2,3,A3,A2,2,1 3,3,A3,A2,3,1",
        ),
    ]);
    let expected = [
        "employees.manager_id>employees",
        "orders.categoryid>Categories",
        "orders.contact>dim_accounts",
        "orders.from_account>dim_accounts",
    ];
    assert_eq!(references(&shop.written().files().read_tables().unwrap()), expected);
}

#[test]
fn an_ambiguous_key_is_a_question_that_a_schema_answers() {
    let written = Shop::of_texts(&[
        ("users", "id,age 1,30 2,40 3,50"),
        ("staff", "id,pay 1,7 2,8 3,9"),
        ("tickets", "id,owner_id,opened 10,1,2020-01-01 11,3,2020-01-02 12,2,2020-01-02"),
        ("questions", "user_id,date 1,2020-02-01"),
    ])
    .written();
    let open = written.files().read_tables().unwrap();
    assert!(open.references().is_empty() && open.schema().contains(r#"owner_id = ["staff", "users"]"#));
    assert_refused(written.files().read(), &["tickets.owner_id", "staff", "users", "--schema"]);
    let with = |schema: &str| written.files().with_schema(written.with("s.toml", schema)).read();
    assert_refused(with(&open.schema()), &["tickets.owner_id"]);
    assert_eq!(
        references(&with("[tables.Tickets.references]\nOWNER_ID = 'staff'").unwrap().database),
        ["tickets.owner_id>staff"]
    );
    assert!(with("[tables.tickets.references]").unwrap().database.references().is_empty());
    assert_eq!(references(&with("tables.staff.skip = true").unwrap().database), ["tickets.owner_id>users"]);
    assert_refused(with("\ntables.tickets.kee = 'id'"), &["s.toml", "line 2", "kee"]);
    assert_refused(with("version = 2"), &["version 2"]);
    assert_refused(with("tables.ticket.key = 'id'"), &["no table \"ticket\""]);
    assert_refused(with("tables.tickets.references.owner_id = 'people'"), &["people", "users"]);
    assert_refused(with("[tables.tickets]\ntime = 'id'\nreferences = {}"), &["\"id\"", "no dates"]);
    assert_refused(with("[tables.tickets]\ntime_from = ['opened']\nreferences = {}"), &["time_from", "tickets.opened"]);

    written.with("questions.csv", "id,date\n1,2020-02-01\n");
    assert_refused(with("[tables.tickets.references]"), &["staff", "users", "--entity"]);
    let named = written.files().with_schema(written.with("s.toml", "[tables.tickets.references]")).with_entity("Users");
    assert_eq!(named.read().unwrap().entity, 2);
}

#[test]
fn keys_that_point_nowhere_are_counted_and_their_rows_have_no_time() {
    let mut shop = Shop::new(0);
    (shop.rows("items")[3][0], shop.rows("items")[9][0]) = ("lost".into(), "9999".into());
    (shop.rows("items")[5][1], shop.rows("questions")[2][0]) = ("\\N".into(), "nobody".into());
    let data = shop.written().files().read().unwrap();
    assert!(data.database.references().iter().map(|it| it.dangling.len()).eq([2, 0, 0]));
    let expected =
        [["2 of 1200 keys", "\"lost\" in line 4"], ["2 of 1200 rows", "no time"], ["1 of 600", "\"nobody\" in line 3"]];
    assert_eq!(data.database.warnings().len(), 3);
    for (warning, words) in data.database.warnings().iter().zip(expected) {
        assert!(words.iter().all(|word| warning.contains(word)), "{warning}");
    }
}

#[test]
fn a_slip_among_numbers_is_named_with_its_line() {
    let mut shop = Shop::new(0);
    shop.rows("orders")[6][3] = "about 5".into();
    let database = shop.written().files().read_tables().unwrap();
    assert_eq!(
        database.warnings(),
        [r#"cells of "orders.amount" that are no numbers: 1, such as "about 5" in line 7"#]
    );
}

#[test]
fn what_is_overwritten_later_is_no_time_and_no_feature() {
    let shop = Shop::of_texts(&[
        ("users", "id,last_seen,churned_at,dob,last_order_id 1,2021-01-01,2021-02-01,1990-01-01,5"),
        ("orders", "id,user_id,shipped_at,created_at 5,1,2019-01-01,2020-01-01"),
        ("cancellations", "user_id,cancelled_at 1,2020-01-01"),
    ]);
    let database = shop.written().files().read_tables().unwrap();
    assert_eq!(times(&database), ["cancelled_at", "created_at", ""]);
    assert!(database.tables()[2].notes[1].1.starts_with("left out"));
}

#[test]
fn bad_tables_and_questions_are_refused_with_their_place() {
    let refused = |change: fn(&mut Shop), words: &[&str]| {
        let mut shop = Shop::new(0);
        change(&mut shop);
        assert_refused(shop.written().files().read(), words);
    };
    refused(
        |shop| shop.rows("customers")[7][0] = "2".into(),
        &["customers.csv", "line 8", "twice", "orders.customer_id"],
    );
    refused(|shop| shop.rows("orders")[4][2] = "soon".into(), &["orders.csv", "line 5", "placed", "not a date"]);
    refused(|shop| drop(shop.rows("orders").remove(0)), &["orders.csv", "header"]);
    refused(|shop| shop.rows("questions")[4][1].clear(), &["questions.csv", "line 5", "no time"]);
    refused(
        |shop| shop.rows("questions").retain(|it| !it[1].contains("-0") || it[1].contains("-04-")),
        &["too few different times"],
    );
    refused(|shop| drop(shop.0.insert("Orders", Vec::new())), &["Orders", "orders", "keep one"]);
    let written = Shop::new(0).written();
    assert_refused(written.files().with_ignored(["orders.plan"]).read(), &["no column \"orders.plan\""]);
    assert_refused(DatabaseFiles::new(written.with("a.csv", "a\n1\n")).read_tables(), &["a.csv", "neither a folder"]);
    written.with("tables/cut.csv", "id,a,b\n1,2,3\n2,2,3\n3,4");
    assert_refused(written.files().read(), &["cut.csv", "line 4", "2 of 3 cells"]);
    written.with("tables/cut.csv", "id,a,b\n1,2,3\n2,2,3\n3,4\n");
    assert!(written.files().read().unwrap().database.warnings()[0].contains("end early"));
}

#[test]
fn tables_of_targets_in_the_folder_are_not_read_as_data() {
    let mut shop = Shop::new(0);
    shop.0.insert("copy", shop.0["questions"].clone());
    shop.0.extend(Shop::of_texts(&[("other", "customer_id,date,spent,split 1,2020-01-01,5,train")]).0);
    let written = shop.written();
    for files in [written.files().with_targets(written.0.path().join("tables/copy.csv")), written.files()] {
        let database = files.read().unwrap().database;
        assert!(database.tables().iter().map(|it| &it.name).eq(["customers", "items", "orders", "products"]));
    }
}

#[test]
fn no_table_loses_its_time_unless_a_schema_says_so() {
    let mut shop = Shop::new(0);
    let written = shop.written();
    assert_refused(written.files().with_ignored(["orders"]).read(), &["\"items\"", "order_id", "time = \"\""]);
    assert_refused(written.files().with_ignored(["placed", "delivered"]).read(), &["left out"]);
    let stated = written.files().with_schema(written.with("s.toml", "tables.items.time = ''"));
    assert_eq!(times(&stated.with_ignored(["orders"]).read_tables().unwrap()), ["", "", ""]);

    shop.0.extend(Shop::of_texts(&[("visits", "customer_id,week 1,7 2,8")]).0);
    assert_refused(shop.written().files().read(), &["\"week\"", "\"visits\"", "dates"]);
    shop.rows("visits")[0][1] = "pages".into();
    assert!(shop.written().files().read().unwrap().database.warnings()[0].contains("\"visits\" has no time"));
}

#[test]
fn a_schema_states_a_key_of_several_columns() {
    let written = Shop::of_texts(&[
        ("laps", "series,heat,speed a+,b,1 a,+b,2 a,,3 a,c,4"),
        ("races", "cup,stage,date a,+b,2020-01-01 a+,b,2020-02-02"),
    ])
    .written();
    let schema = "[tables.laps.references]\n\"Series + heat\" = \"races.cup + stage\"";
    let files = written.files().with_schema(written.with("s.toml", schema));
    let database = files.read_tables().unwrap();
    let reference = &database.references()[0];
    assert_eq!((&reference.rows[..], &reference.dangling[..]), (&[1, 0, u32::MAX, u32::MAX][..], &[3][..]));
    assert_eq!(times(&database), ["Series + heat", "date"]);
    assert_refused(files.with_ignored(["heat"]).read_tables(), &["dates the rows of \"laps\""]);
}

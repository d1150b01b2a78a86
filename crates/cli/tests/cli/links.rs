//! Recommending, completing triples and labelling edges, from files to answers.

use crate::{own_files::Project, published};

fn with_ratings() -> Project {
    let (project, row) =
        (Project::new(), |at: usize| format!("{},{},{},{at}\n", at % 30, at * 7 % 23 + at % 2 * 23, at % 3));
    project.write("ratings.csv", &format!("userId,Id,stars,time\n{}", String::from_iter((0..300).map(row))));
    project.write(
        "films.csv",
        &format!("Id,genre\n{}", String::from_iter((0..50).map(|id| format!("{id},g{}\n", id / 23)))),
    );
    project
}

const RATINGS: &str = "--edges ratings.csv --src userId --dst Id --bipartite";

#[test]
fn ratings_become_lists_and_scores() {
    let project = with_ratings();
    let flags =
        "--nodes films.csv --time-column time --save model --report page.html --save-split split.csv --checkpoint run";
    let report = project.json(&format!("train {RATINGS} {flags} --epochs 3"));
    assert!(
        report["metric"] == "recall_at_20"
            && report["baseline_ndcg_at_20"].is_f64()
            && report["settings"]["model"] == "lightgcn"
    );
    assert!(project.read("page.html").contains("the most popular"));
    assert_eq!(
        [&project.rows("split.csv")[0], &project.rows("split.csv")[300]],
        [&["source", "destination", "split"], &["29", "23", "test"]]
    );
    let longer = [flags, "--nodes films.csv --time-column time"].map(|flags| {
        let resume = if flags.contains("--checkpoint") { "--resume" } else { "" };
        project.json(&format!("train {RATINGS} {flags} --epochs 5 {resume}"))["weights_sha256"].clone()
    });
    assert_eq!(longer[0], longer[1]);

    let predict = "predict --model-file model --edges ratings.csv --nodes films.csv";
    assert_eq!(project.json(&format!("{predict} --top 3 --out top.csv"))["rows"], 90);
    let (top, known) = (project.rows("top.csv"), project.rows("ratings.csv"));
    assert_eq!(top[0], ["source", "rank", "destination", "score"]);
    assert!(top[1..].iter().all(|row| !known.iter().any(|link| link[0] == row[0] && link[1] == row[2])));
    project.write("users.txt", "1\n");
    project.write("pairs.csv", &format!("{},{}\n", top[4][0], top[4][2]));
    let listed = project.text(&format!("{predict} --top 3 --for users.txt --out -"));
    assert_eq!(Vec::from_iter(listed.lines().skip(1)), Vec::from_iter(top[4..7].iter().map(|row| row.join(","))));
    project.text(&format!("{predict} --pairs pairs.csv --out scores.csv"));
    let [listed, alone] = [&top[4][3], &project.rows("scores.csv")[1][2]].map(|score| score.parse::<f64>().unwrap());
    assert!((listed - alone).abs() < 1e-4, "{listed} and {alone}");
    project.assert_fails(&format!("{predict} --pairs pairs.csv --out pairs.csv"), &["also reads"]);
    project.assert_fails("predict --model-file model --edges ratings.csv --out top.csv", &["genre", "--dst-nodes"]);
}

#[test]
fn edges_get_labels_and_flags_that_do_not_suit_are_refused() {
    let project = with_ratings();
    let train = format!("train {RATINGS} --edge-label stars --epochs 2");
    let report = project
        .json(&format!("{train} --dst-nodes films.csv --save model --report page.html --save-predictions held.csv"));
    assert!(report["settings"]["task"] == "edge" && report["test_accuracy_mean"].is_f64(), "{report}");
    assert_eq!(project.rows("held.csv")[0][..5], ["source", "destination", "run", "split", "truth"]);
    let data = "--model-file model --edges ratings.csv --dst-nodes films.csv";
    assert_eq!(project.json(&format!("predict {data} --out stars.csv"))["test_accuracy"], report["test_accuracy_mean"]);
    assert_eq!(project.rows("stars.csv")[2][..2], ["1", "30"]);
    assert!(project.json(&format!("{train} --fanout 4,2 --checkpoint run --folds 2"))["batches_per_second"].is_f64());
    project.assert_fails(&format!("predict {data} --top 3 --out x.csv"), &["--top", "for edges"]);
    project.assert_fails(&format!("explain {data} --node 1"), &["for edges"]);
    project.assert_fails(&format!("{train} --directed"), &["--directed"]);
    project.assert_fails(&format!("{train} --task link"), &["--task is edge"]);
    project.assert_fails(&format!("{train} --scorer dot"), &["scorer", "links"]);
    project.assert_fails(&format!("{train} --folds 2 --time-column time"), &["--folds", "--time-column"]);
    project.assert_fails(&format!("train {RATINGS} --task edge"), &["--edge-label"]);
    project.assert_fails(
        "train --edges contacts.csv --nodes customers.csv --label plan --test-edges contacts.csv",
        &["--test-edges", "--task link"],
    );
}

#[test]
fn triples_are_completed_at_either_end() {
    let project = with_ratings();
    let train = format!("train {RATINGS} --relation stars --epochs 2 --hidden 8");
    assert_eq!(project.json(&format!("{train} --fanout 3 --scorer rotate"))["settings"]["model"], "lightgcn");
    let settings = &project.json(&format!("{train} --save model"))["settings"];
    assert_eq!([&settings["model"], &settings["scorer"]], ["embedding", "complex"]);
    project.write("asked.tsv", "4\t1\t?\n?\t2\t5\n");
    project.text("predict --model-file model --edges ratings.csv --top 1 --for asked.tsv --out found.csv");
    let found = project.rows("found.csv");
    assert_eq!(found[0], ["source", "relation", "rank", "destination", "score"]);
    assert_eq!([&found[1][0], &found[1][1], &found[2][3]], ["4", "1", "5"]);
}

#[test]
#[ignore = "needs EMBERGRAPH_DATA"]
fn real_ratings_and_signs_are_learned() {
    let project = Project::new();
    let [ratings, signs] =
        ["movielens/ratings.csv", "tables/bitcoin_otc.csv"].map(|name| published(name).display().to_string());
    let report = project.json(&format!("train --edges {ratings} --src userId --dst Id --bipartite --epochs 20"));
    let [own, popular] = ["test_recall_at_20_mean", "baseline_recall_at_20"].map(|key| report[key].as_f64().unwrap());
    assert!(own > 1.5 * popular, "{own} against {popular}");
    let report = project.json(&format!("train --edges {signs} --edge-label sign --model dirsage --epochs 40"));
    assert!(report["test_roc_auc_mean"].as_f64().unwrap() > 0.88, "{report}");
}

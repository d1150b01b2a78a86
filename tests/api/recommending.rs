//! The default network for links of one type.

use embergraph::{
    data::{Dataset, Tables},
    prelude::*,
    train::{Architecture, LinkAnswers, Metric, Network, Recipe, Trained},
};

use crate::{link_tables::links_of, support::*, tables::Files};

const ITEMS: usize = 120;

/// A user takes items whose number has the same remainder by 4, or with `is_random` any.
fn ratings(users: usize, is_random: bool) -> String {
    let items = Random::new(1).ids(12 * users, ITEMS).into_iter().enumerate();
    let row = |(row, item): (usize, usize)| {
        format!("{},{}\n", row / 12, if is_random { item } else { item / 4 * 4 + row / 12 % 4 })
    };
    format!("user,item\n{}", String::from_iter(items.map(row)))
}

pub fn usual(data: &Dataset, epochs: usize) -> Recipe {
    let Dataset::Links(links) = data else { panic!("no links") };
    let mut recipe = Recipe::new(Architecture::for_links(links), data).with_hidden(16);
    recipe.training.epochs = epochs;
    recipe
}

fn trained(tables: Tables, change: fn(Recipe) -> Recipe) -> Trained<Network> {
    let data = Dataset::Links(links_of(tables).unwrap());
    let mut recipe = change(usual(&data, 0));
    recipe.training.epochs = 20;
    recipe.train(&data, |_| {}).unwrap()
}

fn answers(network: &Network, tables: Tables) -> embergraph::Result<LinkAnswers> {
    network.clone().into_answers(&tables.with_encoding(network.encoding().clone()).read(&Device::flex())?)
}

/// The source, rank and destination of each row.
fn top(answers: &LinkAnswers, users: &str, count: usize) -> Vec<[usize; 3]> {
    let (files, mut csv) = (Files::new(), Vec::new());
    answers.write_top(&mut csv, &answers.data().read_questions(files.with("for", users)).unwrap(), count).unwrap();
    let text = String::from_utf8(csv).unwrap();
    let rows = text.strip_prefix("source,rank,destination,score\n").unwrap().lines();
    rows.map(|row| std::array::from_fn(|at| row.split(',').nth(at).unwrap().parse().unwrap())).collect()
}

#[test]
fn tastes_are_learned_on_all_links_on_samples_and_against_few_rivals() {
    let files = Files::new();
    let changes: [fn(Recipe) -> Recipe; 3] = [
        |recipe| recipe,
        |recipe| recipe.with_fanouts([3, 3]),
        |mut recipe| {
            (recipe.training.negatives, recipe.training.batch_size) =
                (embergraph::train::Negatives::PerSource(10), Some(40));
            recipe
        },
    ];
    for change in changes {
        let Trained { test, baseline, best, .. } =
            trained(Tables::new(files.with("e.csv", ratings(80, false))), change);
        let [own, popular] = [test, baseline.metrics].map(|all| all.get(best.criterion.0).unwrap());
        assert!(best.criterion.0 == Metric::RecallAt(20) && own > 0.7 && popular < 0.3, "{own} against {popular}");
    }
}

#[test]
fn on_random_links_every_metric_is_at_chance() {
    let files = Files::new();
    let text = ratings(300, true);
    // Each link again, and turned round.
    let twice = String::from_iter(
        text.lines().skip(1).filter_map(|row| row.split_once(',')).map(|(a, b)| format!("{a},{b}\n{b},{a}\n")),
    );
    let changes: [fn(Recipe) -> Recipe; 2] = [|recipe| recipe, |recipe| recipe.with_fanouts([4])];
    for change in changes {
        let Trained { test, baseline, .. } =
            trained(Tables::new(files.with("e.csv", text.clone() + &text[10..])), change);
        let negatives = baseline.rows as f64;
        let chances = [
            (Metric::RecallAt(20), 20.0 / 113.0, 0.06),
            (Metric::NdcgAt(20), 0.083, 0.03),
            (Metric::RocAuc, 0.5, 0.05),
            (Metric::AveragePrecision, 0.5, 0.05),
            (Metric::HitsAt(100), 100.0 / negatives, 0.06),
            (Metric::Mrr, 0.035, 0.02),
        ];
        for (metric, chance, slack) in chances {
            assert!((test.get(metric).unwrap() - chance).abs() < slack, "{metric}: {test:?}");
        }
    }
    let keeps_low = |row: &&str| row.split(',').all(|id| id.parse::<usize>().is_ok_and(|id| id < ITEMS));
    let twice = Vec::from_iter(twice.lines().filter(keeps_low)).join("\n");
    let test = trained(Tables::new(files.with("e.csv", twice)), |recipe| recipe).test;
    assert!((test.get(Metric::RocAuc).unwrap() - 0.5).abs() < 0.07, "{test:?}");
}

#[test]
fn the_test_links_change_no_weight() {
    let files = Files::new();
    let [one, other] = ["0,1\n5,2\n", "7,0\n3,5\n9,0\n"].map(|test| {
        let tables = Tables::new(files.with("e.csv", ratings(40, false)));
        let data = Dataset::Links(
            links_of(tables.with_test_edges(files.with("t.csv", format!("user,item\n{test}")))).unwrap(),
        );
        usual(&data, 4).train(&data, |_| {}).unwrap().weights_sha256()
    });
    assert_eq!(one, other);
}

#[test]
fn new_users_and_items_are_placed_by_their_links_or_their_features() {
    let files = Files::new();
    let table = |name: &str, count: usize, more: &str| {
        files.with(
            name,
            format!("id,kind\n{}{more}", String::from_iter((0..count).map(|id| format!("{id},k{}\n", id % 4)))),
        )
    };
    let edges =
        |more: &str| Tables::new(files.with("e.csv", ratings(80, false).replacen('\n', &format!("\n{more}"), 1)));
    let path = files.with("model", "");
    trained(edges(""), |recipe| recipe).model.save(&path).unwrap();
    let plain = Network::load(&path, &cpu()).unwrap();
    let found = top(&answers(&plain, edges("500,2\n500,6\n1,901\n5,901\n9,901\n13,901\n")).unwrap(), "500\n17", 10);
    assert!(
        found[..10]
            .iter()
            .zip(1..)
            .all(|(&[user, rank, item], place)| [user, rank, item % 4] == [500, place, 2] && ![2, 6].contains(&item)),
        "{found:?}"
    );
    assert!(found[10..].iter().all(|row| row[2] % 4 == 1), "{found:?}");
    assert!(top(&answers(&plain, edges("1,901\n5,901\n9,901\n")).unwrap(), "17", 30).iter().any(|row| row[2] == 901));

    let sides = |users: &str, items: &str| {
        edges("").with_src_nodes(table("u.csv", 80, users)).with_dst_nodes(table("i.csv", ITEMS, items))
    };
    let network = trained(sides("", ""), |recipe| recipe).model;
    let grown = answers(&network, sides("700,k3\n", "800,k3\n801,k0\n")).unwrap();
    let found = top(&grown, "700", 20);
    assert!(found.iter().all(|row| row[2] % 4 == 3 || row[2] == 800), "{found:?}");
    let scores =
        grown.scores(&grown.data().read_pairs(files.with("p", "3,800\n3,801\n4,801\n4,800\n")).unwrap()).unwrap();
    assert!(scores[0] > scores[1] && scores[2] > scores[3], "{scores:?}");
    assert_refused(answers(&network, edges("")), &["--src-nodes"]);
    assert_refused(
        answers(&plain, Tables::new(files.with("x.csv", "user,item\n777,778\n779,1\n"))),
        &["training graph"],
    );
}

#[test]
fn a_prediction_has_the_embeddings_of_training_on_each_device() {
    let files = Files::new();
    let data = Dataset::Links(
        links_of(Tables::new(files.with("e.csv", ratings(30, false).replace("user,item", "from,to")))).unwrap(),
    );
    let Dataset::Links(links) = &data else { panic!("no links") };
    let mut losses = Vec::new();
    for device in devices() {
        let mut curve = Vec::new();
        let network =
            usual(&data, 3).with_device(&device).train(&data, |epoch| curve.push(epoch.train_loss)).unwrap().model;
        losses.push(curve);
        assert_within(1e-3, &losses[losses.len() - 1..], &losses[..1], &device);
        if device == cpu() {
            let (mut seen, kept) = (links.clone(), links.message_edges(&links.split(0)).unwrap());
            let input = embergraph::train::ModelInput::of_links(links, &links.split(0)).unwrap();
            seen.links = kept;
            let found = network.embed(&Dataset::Links(seen)).unwrap().values;
            assert_close(
                &[found.into_iter().map(f64::from).collect()],
                &[values(embergraph::train::Model::forward(&network, &input).unwrap())],
                "embed",
            );
        }
    }
}

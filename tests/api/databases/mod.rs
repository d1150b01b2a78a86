//! Tables that refer to each other, and questions about them.

mod future;
mod keys;
mod learning;

use std::{collections::BTreeMap, path::PathBuf};

use embergraph::{
    data::{DatabaseDataset, DatabaseFiles},
    train::{DatabaseNetwork, DatabaseRecipe},
};
use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus};
use tempfile::TempDir;

const CUSTOMERS: usize = 120;
const PRODUCTS: usize = 12;
/// The days on which each customer is asked about.
const ASKED: [usize; 5] = [100, 130, 160, 190, 220];

type Rows = Vec<Vec<String>>;

/// In a calendar whose months have 28 days.
fn date(day: usize) -> String {
    format!("2020-{:02}-{:02}", 1 + day / 28, 1 + day % 28)
}

fn row<const N: usize>(cells: [&dyn ToString; N]) -> Vec<String> {
    cells.map(ToString::to_string).into()
}

/// Tables by name, each with its header, and in `questions` the one that lies outside their folder.
#[derive(Clone)]
struct Shop(BTreeMap<&'static str, Rows>);

impl Shop {
    fn of_texts(tables: &[(&'static str, &str)]) -> Self {
        let rows = |text: &str| text.split(' ').map(|line| line.split(',').map(String::from).collect()).collect();
        Self(tables.iter().map(|(name, text)| (*name, rows(text))).collect())
    }

    /// The label is whether the latest order had a fragile product, which is three hops away.
    fn new(seed: u64) -> Self {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
        let Self(mut tables) = Self::of_texts(&[
            ("customers", "id,plan,born,upgraded"),
            ("products", "product_id,price,about"),
            ("orders", "order_id,customer_id,placed,amount,delivered"),
            ("items", "order_id,product_id,quantity"),
            ("questions", "customer_id,date,label"),
        ]);
        let mut add = |name: &str, cells: Vec<String>| tables.get_mut(name).unwrap().push(cells);
        for id in 0..PRODUCTS {
            add(
                "products",
                row([&id, &random.random_range(1..90), &format!("a {} thing no{id}", ["solid", "fragile"][id % 2])]),
            );
        }
        let mut orders = 0;
        for id in 0..CUSTOMERS {
            let upgraded = if id % 3 == 0 { date(random.random_range(0..300)) } else { String::new() };
            add(
                "customers",
                row([
                    &id,
                    &["free", "gold"][random.random_range(0..2)],
                    &format!("19{}-05-06", 50 + id % 40),
                    &upgraded,
                ]),
            );
            let mut labels = [0; ASKED.len()];
            for day in Vec::from_iter((0..10).map(|month| 30 * month + random.random_range(0..30))) {
                let product = random.random_range(0..PRODUCTS);
                add("orders", row([&orders, &id, &date(day), &random.random_range(1.0..99.0f32), &date(day + 9)]));
                add("items", row([&orders, &product, &random.random_range(1..4)]));
                labels
                    .iter_mut()
                    .zip(ASKED)
                    .filter(|(_, asked)| day < *asked)
                    .for_each(|(label, _)| *label = product % 2);
                orders += 1;
            }
            ASKED.iter().zip(labels).for_each(|(&day, label)| add("questions", row([&id, &date(day), &label])));
        }
        Self(tables)
    }

    fn rows(&mut self, table: &str) -> &mut Rows {
        self.0.get_mut(table).unwrap()
    }

    fn written(&self) -> Written {
        let folder = tempfile::tempdir().unwrap();
        std::fs::create_dir(folder.path().join("tables")).unwrap();
        let written = Written(folder);
        for (name, rows) in &self.0 {
            let path = if *name == "questions" { "questions.csv".into() } else { format!("tables/{name}.csv") };
            written.with(&path, &String::from_iter(rows.iter().map(|row| row.join(",") + "\n")));
        }
        written
    }
}

struct Written(TempDir);

impl Written {
    fn with(&self, name: &str, text: &str) -> PathBuf {
        std::fs::write(self.0.path().join(name), text).unwrap();
        self.0.path().join(name)
    }

    fn files(&self) -> DatabaseFiles {
        DatabaseFiles::new(self.0.path().join("tables")).with_targets(self.0.path().join("questions.csv"))
    }

    fn read_for(&self, network: &DatabaseNetwork) -> DatabaseDataset {
        self.files().with_encoding(network.encoding().clone()).read().unwrap()
    }
}

fn quick(data: &DatabaseDataset, epochs: usize) -> DatabaseRecipe {
    let recipe = DatabaseRecipe::new(data).with_hidden(8).with_ensemble(Some(2));
    let training = recipe.training.clone().with_epochs(epochs).with_batch_size(Some(60)).with_learning_rate(0.03);
    recipe.with_training(training)
}

fn bits(network: &DatabaseNetwork, data: &DatabaseDataset) -> Vec<Vec<u32>> {
    let predictions = network.predict(data).unwrap();
    (0..predictions.num_rows())
        .map(|row| predictions.row(row).unwrap().into_iter().map(f32::to_bits).collect())
        .collect()
}

/// After one epoch, in which the validation has no choice.
fn weights(files: DatabaseFiles) -> String {
    let data = files.read().unwrap();
    quick(&data, 1).train(&data, |_| {}).unwrap().weights_sha256()
}

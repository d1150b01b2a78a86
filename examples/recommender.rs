//! Items for users, learned from sampled purchases on a graph of two types: `cargo run --example recommender`

use std::collections::BTreeMap;

use burn::{
    module::Param,
    optim::{AdamConfig, GradientsParams},
    tensor::{Distribution, activation::softplus},
};
use embergraph::{
    Result,
    prelude::*,
    sampling::{LinkLoader, LoaderConfig, NegativeSampler, NeighborSampler},
};

const USERS: usize = 120;
const ITEMS: usize = 40;
const TASTES: usize = 4;
const WIDTH: usize = 16;
const BUYS: (&str, &str, &str) = ("user", "buys", "item");
const BOUGHT_BY: (&str, &str, &str) = ("item", "buys", "user");

type ByType = BTreeMap<String, Tensor<2>>;

#[derive(Module, Debug)]
struct Recommender {
    users: Param<Tensor<2>>,
    items: Param<Tensor<2>>,
    layer: nn::HeteroConv<nn::SageConv>,
}

impl Recommender {
    fn new(graph: &Graph, device: &Device) -> Self {
        let table = |rows| Param::from_tensor(Tensor::random([rows, WIDTH], Distribution::Normal(0.0, 0.1), device));
        let layer =
            nn::HeteroConv::new(graph, Reduce::Sum, |_| Some(nn::SageConvConfig::new(WIDTH, WIDTH).init(device)));
        Self { users: table(USERS), items: table(ITEMS), layer }
    }

    fn tables(&self) -> ByType {
        ByType::from([("user".into(), self.users.val()), ("item".into(), self.items.val())])
    }

    /// The vectors of users and of items, from the rows `x` that `graph` reads.
    fn forward(&self, graph: &impl Relations, x: &ByType) -> Result<(Tensor<2>, Tensor<2>)> {
        let out = self.layer.apply(graph, x)?;
        Ok((out["user"].clone(), out["item"].clone()))
    }
}

/// Each user has one taste, and has bought half of the items of that taste.
fn purchases() -> Result<Graph> {
    let bought = |user: usize| (0..5).map(move |step| (user, (user / TASTES + step) * TASTES % ITEMS + user % TASTES));
    let (users, items): (Vec<usize>, Vec<usize>) = (0..USERS).flat_map(bought).unzip();
    Graph::builder()
        .nodes("user", USERS)
        .nodes("item", ITEMS)
        .edges(BUYS, users, items)
        .build()?
        .add_missing_reverse_edges()
}

fn train(graph: &Graph) -> Result<Recommender> {
    let (device, buys) = (Device::flex().autodiff(), graph.relation(BUYS)?);
    device.seed(0);
    let sampler = NeighborSampler::new(graph, [10])?;
    let loader = LinkLoader::new(&sampler, BUYS, 0..buys.num_edges(), &LoaderConfig::new(100))?
        .with_reverse(BOUGHT_BY)?
        .with_negatives(&NegativeSampler::new(&buys)?, 2)?;

    let (mut model, mut optimizer) = (Recommender::new(graph, &device), AdamConfig::new().init());
    for epoch in 0..10 {
        for batch in loader.epoch(epoch)? {
            let batch = batch?;
            let block = &batch.blocks[0];
            let vectors = model.forward(block.graph(), &block.gather_src_typed(&model.tables())?)?;
            let score = |pairs| nn::DotScorer::new().forward(pairs, vectors.clone());
            let loss = softplus(-score(&batch.positives)?, 1.0).mean() + softplus(score(&batch.negatives)?, 1.0).mean();
            let gradients = GradientsParams::from_grads(loss.backward(), &model);
            model = optimizer.step(0.02, model, gradients);
        }
    }
    Ok(model.valid())
}

/// For each user, the best item that they have not bought.
fn recommend(model: &Recommender, graph: &Graph) -> Result<Vec<usize>> {
    let (users, items) = model.forward(graph, &model.tables())?;
    let scores = Vec::from_iter(users.matmul(items.transpose()).into_data().iter::<f32>());
    let best = |(user, scores): (usize, &[f32])| {
        let bought = graph.relation(BUYS)?.successors(user)?;
        Ok((0..ITEMS)
            .filter(|item| !bought.contains(item))
            .max_by(|&a, &b| scores[a].total_cmp(&scores[b]))
            .unwrap_or(0))
    };
    scores.chunks(ITEMS).enumerate().map(best).collect()
}

fn to_taste(items: &[usize]) -> usize {
    items.iter().enumerate().filter(|(user, item)| user % TASTES == *item % TASTES).count()
}

fn main() -> Result<()> {
    let graph = purchases()?;
    let items = recommend(&train(&graph)?, &graph)?;
    println!("{} of {USERS} users are offered an item of their taste; by chance, one in seven is", to_taste(&items));
    Ok(())
}

#[test]
fn users_are_offered_items_of_their_taste_also_by_a_reloaded_model() {
    let graph = purchases().unwrap();
    let model = train(&graph).unwrap();
    let items = recommend(&model, &graph).unwrap();
    assert!(to_taste(&items) > USERS * 9 / 10, "{}", to_taste(&items));
    let reloaded = Recommender::new(&graph, &Device::flex()).load_record(model.into_record());
    assert_eq!(recommend(&reloaded, &graph).unwrap(), items);
}

//! Knowledge graphs: the scorers, and steps that touch only their rows.

use embergraph::{
    TypedEdges,
    data::{Dataset, LinkDataset, Question},
    nn::*,
    prelude::*,
    train::{Architecture, Metric, Negatives, Recipe, ScorerKind},
};

use crate::{recommending::usual, support::*, tables::Files};

fn graph(nodes: usize, links: impl Iterator<Item = [usize; 3]>, types: usize) -> Dataset {
    let links = Vec::from_iter(links);
    let edges = Graph::from_edges(nodes, links.iter().map(|link| (link[0], link[2]))).unwrap();
    let typed = TypedEdges::new(&edges, links.iter().map(|link| link[1]), types).unwrap();
    Dataset::Links(LinkDataset::new(typed, Tensor::empty([nodes, 0], &Device::flex())))
}

/// Six groups of eight. The two types lead from each group to the next, and to the one after.
fn chain() -> Dataset {
    let pairs = (0..48).flat_map(|src| (0..48).map(move |dst| (src, dst)));
    graph(
        48,
        pairs
            .filter(|(src, dst)| (1..=2).contains(&(dst / 8 - src / 8)))
            .map(|(src, dst): (i32, i32)| [src, dst / 8 - src / 8 - 1, dst].map(|it| it as usize)),
        2,
    )
}

#[test]
fn the_scorers_follow_their_formulas() {
    fn check(scorer: &impl LinkScorer, formula: impl Fn(&[f64], &[f64], &[f64]) -> f64, device: &Device) {
        let (x, pairs) = (leaf(&Random::new(1).tensor([3, 4]), device), [(0, 1), (2, 2), (1, 0)]);
        let (rows, relations) = (values(x.clone()), values(parameters(scorer)[0].clone()));
        let plain = |(src, dst): (usize, usize), kind: usize| {
            formula(
                &rows[4 * src..][..4],
                relations.chunks(relations.len() / 2).nth(kind).unwrap(),
                &rows[4 * dst..][..4],
            )
        };
        let links = TypedEdges::new(&Graph::from_edges(3, pairs).unwrap(), [1, 0, 1], 2).unwrap();
        let expected = pairs.into_iter().zip([1, 0, 1]).map(|(pair, kind)| plain(pair, kind)).collect();
        let listed = scorer.score(&links, x.clone().into()).unwrap();
        assert_close(&[values(listed.clone())], &[expected], device);
        let against = scorer.score_against(x.clone().narrow(0, 0, 2), &[1, 0], 2, x.clone()).unwrap();
        assert_close(
            &[values(against.clone())],
            &[(0..6).map(|at| plain((at / 3, at % 3), 1 - at / 3)).collect()],
            device,
        );
        let one = against.slice([0..1, 1..2]).reshape([1]);
        let again = leaf(&x, device);
        let same = scorer.score(&links, again.clone().into()).unwrap().narrow(0, 0, 1);
        assert_close(&with_gradients(one, std::slice::from_ref(&x)), &with_gradients(same, &[again]), device);
        assert_refused(scorer.score_against(x.clone(), &[0, 0, 0], 3, x.clone()), &["link types"]);
        assert_refused(scorer.score_against(x.clone().narrow(1, 0, 3), &[0, 0, 0], 2, x), &["width"]);
    }

    let times = |h: &[f64], [c, d]: [f64; 2], at: usize| [h[at] * c - h[at + 2] * d, h[at] * d + h[at + 2] * c];
    for device in devices() {
        let complex = ComplExConfig::new(4, 2).with_seed(Some(0)).init(&device);
        check(
            &complex,
            |h, r, t| {
                (0..2)
                    .map(|at| times(h, [r[at], r[at + 2]], at))
                    .zip(0..)
                    .map(|([a, b], at)| a * t[at] + b * t[at + 2])
                    .sum()
            },
            &device,
        );
        let translation = |h: &[f64], r: &[f64], t: &[f64]| {
            2.0 - (0..4).map(|at| (h[at] + r[at] - t[at]).powi(2)).sum::<f64>().sqrt()
        };
        check(&TransEConfig::new(4, 2).with_margin(2.0).with_seed(Some(0)).init(&device), translation, &device);
        let rotation = |h: &[f64], r: &[f64], t: &[f64]| {
            let turned = (0..2)
                .map(|at| (times(h, [f64::cos, f64::sin].map(|part| part(r[at] * std::f64::consts::TAU)), at), at));
            6.0 - turned.map(|([a, b], at)| (a - t[at]).powi(2) + (b - t[at + 2]).powi(2)).sum::<f64>().sqrt()
        };
        check(&RotatEConfig::new(4, 2).with_seed(Some(0)).init(&device), rotation, &device);

        let x = Tensor::<2>::from_data([[3.0, 0.0, 4.0, -1.0], [0.0, 0.0, 2.0, 0.0]], &device);
        let link = TypedEdges::new(&Graph::from_edges(2, [(0, 1)]).unwrap(), [0], 2).unwrap();
        let r = values(parameters(&complex)[0].clone());
        let expected = 125.0 + 1.0 + 8.0 + r[0].hypot(r[2]).powi(3) + r[1].hypot(r[3]).powi(3);
        let cubes = [complex.cubes(&link, x.clone().into()), DotScorer::new().cubes(&link, x.into())];
        assert_close(&cubes.map(|it| values(it.unwrap())), &[vec![expected], vec![100.0]], &device);
    }
}

#[test]
fn each_scorer_learns_a_direction_with_and_without_an_encoder() {
    let data = chain();
    let scorers = [ScorerKind::DistMult, ScorerKind::ComplEx, ScorerKind::RotatE, ScorerKind::TransE];
    let (alone, behind) = (usual(&data, 40), Recipe::new(Architecture::Rgcn, &data).with_hidden(16));
    let sampled = Recipe::new(Architecture::Lightgcn, &data).with_hidden(16).with_fanouts([2]);
    for (recipe, scorer) in
        scorers.iter().map(|it| (&alone, it)).chain([(&behind, &scorers[2]), (&sampled, &scorers[1])])
    {
        let mut recipe = recipe.clone().with_scorer(*scorer);
        (recipe.training.epochs, recipe.training.learning_rate) = (30, 0.05);
        let trained = recipe.train(&data, |_| {}).unwrap();
        let mrr = trained.test.get(Metric::Mrr).unwrap();
        assert!(
            mrr > if *scorer == ScorerKind::DistMult { 0.3 } else { 0.7 },
            "{:?} with {scorer:?}: {mrr}",
            recipe.architecture
        );
    }
}

#[test]
fn heads_and_tails_that_are_missing_are_found() {
    let Dataset::Links(all) = chain() else { panic!("no links") };
    let data = graph(48, all.links.triples().filter(|link| *link != [9, 1, 30]), 2);
    let mut recipe = usual(&data, 30);
    recipe.training.learning_rate = 0.05;
    let answers = recipe.train(&data, |_| {}).unwrap().model.into_answers(&data).unwrap();
    let mut csv = Vec::new();
    answers.write_top(&mut csv, &[Question::from_source(9, 1), Question::to_destination(1, 30)], 1).unwrap();
    let rows = Vec::from_iter(str::from_utf8(&csv).unwrap().lines().map(|row| row.rsplit_once(',').unwrap().0));
    assert_eq!(rows, ["source,relation,rank,destination", "9,1,1,30", "9,1,1,30"]);
}

#[test]
fn on_random_triples_the_ranks_are_those_of_chance() {
    let mut random = Random::new(3);
    let [heads, types, tails] = [100, 3, 100].map(|below| random.ids(1500, below));
    let links = (0..1500).flat_map(|at| [[heads[at], types[at], tails[at]], [tails[at], types[at], heads[at]]]);
    let data = graph(100, links, 3);
    let test = usual(&data, 5).train(&data, |_| {}).unwrap().test;
    let [mrr, hits] = [Metric::Mrr, Metric::HitsAt(10)].map(|metric| test.get(metric).unwrap());
    assert!((mrr - 0.056).abs() < 0.02 && (hits - 0.11).abs() < 0.04, "{test:?}");
}

#[test]
fn a_step_leaves_the_rows_that_it_did_not_read() {
    let (files, data) = (Files::new(), graph(400, (0..200).map(|link| [2 * link, link % 2, 2 * link + 1]), 2));
    let mut recipe = usual(&data, 1).with_checkpoint(Some(files.0.path().into())).with_resume(true);
    (recipe.training.negatives, recipe.training.batch_size) = (Negatives::InBatch(1), Some(4));
    recipe.train(&data, |_| {}).unwrap();
    // Adam's first moment shrinks in every step that updates a row, and a row is read in only a few of the 60.
    let bytes = std::fs::read(files.0.path().join("seed-0.checkpoint")).unwrap();
    let stored = safetensors::SafeTensors::deserialize(&bytes).unwrap();
    let [first, second] = ["adam.0.1", "adam.0.2"].map(|name| {
        Vec::from_iter(stored.tensor(name).unwrap().data().as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)))
    });
    let ratios = first
        .chunks(16)
        .zip(second.chunks(16))
        .map(|(m, v)| m.iter().map(|m| m * m).sum::<f32>() / v.iter().sum::<f32>());
    let ratios = Vec::from_iter(ratios.filter(|ratio| ratio.is_finite()));
    assert!(ratios.len() == 240 && ratios.iter().all(|&ratio| ratio > 1.0), "{ratios:?}");

    let resumed = recipe.clone().with_training(recipe.training.clone().with_epochs(3));
    let [resumed, whole] =
        [resumed.clone(), resumed.with_checkpoint(None)].map(|it| it.train(&data, |_| {}).unwrap().weights_sha256());
    assert_eq!(resumed, whole);
}

#[test]
fn settings_that_do_not_suit_are_refused() {
    let (data, club) = (chain(), Dataset::Nodes(NodeDataset::karate_club(&Device::flex())));
    let train = |recipe: Recipe, data: &Dataset| recipe.train(data, |_| {});
    assert_refused(train(usual(&data, 1).with_hidden(5), &data), &["hidden", "even"]);
    assert_refused(
        train(usual(&data, 1).with_precision(embergraph::train::Precision::Bf16), &data),
        &["embedding", "bf16"],
    );
    assert_refused(train(usual(&data, 1).with_layers(2), &data), &["embedding", "layers"]);
    assert_refused(train(usual(&data, 1).with_fanouts([2]), &data), &["embedding", "fan-outs"]);
    assert_refused(train(usual(&data, 1).with_residual(true), &data), &["embedding", "residuals"]);
    assert_refused(train(Recipe::new(Architecture::Lightgcn, &club), &club), &["lightgcn", "links"]);
    let mut recipe = Recipe::new(Architecture::Gcn, &club);
    assert_refused(train(recipe.clone().with_scorer(ScorerKind::Dot), &club), &["scorer", "links"]);
    recipe.training.n3 = 0.1;
    assert_refused(train(recipe, &club), &["N3", "links"]);
}

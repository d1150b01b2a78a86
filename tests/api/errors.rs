//! Each kind of failure has a variant to match on.

use embergraph::{
    Error, Topology,
    data::{Dataset, Split, Targets},
    prelude::*,
    train::{Architecture, Recipe, check_full_batch},
};

use crate::support::*;

macro_rules! assert_kind {
    ($outcome:expr, $kind:pat) => {
        let error = $outcome.err();
        assert!(matches!(error, Some($kind)), "{error:?}");
    };
}

#[test]
fn bad_operands_are_told_apart() {
    let (g, x) = (Graph::from_edges(2, [(0, 1)]).unwrap(), Tensor::<2>::ones([2, 3], &cpu()));
    assert_kind!(Graph::batch([]), Error::Empty { .. });
    assert_kind!(Targets::values(1, [1.0, f32::INFINITY]), Error::NotFinite { .. });
    assert_kind!(CompressedTensor::from_dense(Layout::Csr, 1, x.clone()), Error::Axes { .. });
    let layer = GatConvConfig::new(3, 2).init(&cpu());
    assert_kind!(layer.forward_with_edges(&g, x, Tensor::ones([1, 2], &cpu())), Error::LayerInput { .. });

    let mut stored = serde_json::to_value(g.topology().unwrap()).unwrap();
    stored["version"] = 99.into();
    assert_refused(serde_json::from_value::<Topology>(stored), &["version is 99", "up to 1"]);
}

#[test]
fn a_training_that_fails_says_how() {
    let club = NodeDataset::karate_club(&Device::flex());
    let train = |data: &NodeDataset, rate: f64| {
        let data = Dataset::Nodes(data.clone());
        let recipe = Recipe::new(Architecture::Gcn, &data);
        let training = recipe.training.clone().with_epochs(5).with_learning_rate(rate);
        recipe.with_training(training).train(&data, |_| ())
    };
    assert_kind!(train(&club, -1.0), Error::Setting { .. });
    assert_kind!(train(&club, 1e30), Error::Diverged { .. } | Error::NotFinite { .. });
    assert_kind!(check_full_batch(u64::MAX), Error::Memory { .. });
    let mut overlapping = club;
    overlapping.splits = vec![Split::new(vec![0, 1], vec![1], vec![2])];
    assert_kind!(train(&overlapping, 0.01), Error::Split { .. });
}

#[test]
fn an_architecture_is_parsed_from_the_name_that_its_files_have() {
    for &kind in Architecture::ALL {
        assert_eq!(serde_json::to_value(kind).unwrap(), kind.name());
        assert_eq!(kind.name().to_uppercase().parse::<Architecture>().unwrap(), kind);
    }
    assert_kind!("auto".parse::<Architecture>(), Error::Setting { .. });
}

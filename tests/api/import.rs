//! What the conformance cases leave out of the weight import: parts of files, and files that do not fit.

use std::{fs, path::PathBuf};

use burn::tensor::DType;
use embergraph::{nn::*, prelude::*};

use crate::support::*;

fn saved(name: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("examples/import_weights").join(name)
}

fn both_formats() -> [StateDict; 2] {
    ["model.pt", "model.safetensors"].map(|name| StateDict::open(saved(name)).unwrap())
}

#[test]
fn one_layer_loads_onto_each_device_and_can_be_trained_on() {
    let mut loaded = Vec::new();
    for (device, dict) in devices().flat_map(|device| both_formats().map(|dict| (device.clone(), dict))) {
        let mut layer = GcnConvConfig::new(34, 8).init(&device);
        let id = layer.weight.id;
        dict.under("conv1").load_pyg(&mut layer).unwrap();
        assert_eq!((layer.weight.id, layer.weight.device(), layer.weight.dtype()), (id, device, DType::F32));
        assert!(layer.weight.val().grad(&layer.weight.val().sum().backward()).is_some());
        loaded.push(values(layer.weight.val()));
    }
    assert!(loaded.iter().all(|weights| *weights == loaded[0]));
}

#[derive(Module, Debug)]
struct Other {
    first: GcnConv,
    conv2: Gatv2Conv,
    conv3: SageConv,
}

#[test]
fn a_mismatch_lists_every_name_and_changes_nothing() {
    for dict in both_formats() {
        let mut model = Other {
            first: GcnConvConfig::new(34, 8).init(&cpu()),
            conv2: Gatv2ConvConfig::new(8, 4).with_heads(2).init(&cpu()),
            conv3: SageConvConfig::new(8, 5).with_project(true).init(&cpu()),
        };
        let (before, dict) = (values(model.first.weight.val()), dict.renamed("conv1", "first").unwrap());
        let error = dict.load_pyg(&mut model).unwrap_err();
        let embergraph::Error::Weights { missing, extra, misshapen, .. } = &error else { panic!("{error}") };
        assert_eq!(missing, &["conv3.lin.weight", "conv3.lin.bias"]);
        assert_eq!(extra, &["norm.bias", "norm.running_mean", "norm.running_var", "norm.weight"]);
        assert_eq!((misshapen.len(), &misshapen[0]), (3, &("conv3.lin_l.weight".into(), vec![4, 8], vec![5, 8])));
        assert_refused(
            Err::<(), _>(error),
            &["missing: \"conv3.lin.weight\"", "extra: \"norm.bias\"", "[4] and not [5]"],
        );
        assert_refused(
            dict.under("first").load_dgl(&mut model.first),
            &["missing: \"weight\"", "extra: \"lin.weight\""],
        );
        assert_refused(dict.under("conv").load_pyg(&mut model.first), &["missing: \"lin.weight\", \"bias\""]);
        assert_refused(dict.renamed("first", "conv2"), &["conv2.bias"]);
        assert_eq!(values(model.first.weight.val()), before);
    }
}

#[test]
fn a_damaged_file_is_an_error_and_never_a_panic() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let load = |bytes: &[u8]| {
        fs::write(&file, bytes).unwrap();
        StateDict::open(&file)?
            .under("conv1")
            .load_pyg(&mut GcnConvConfig::new(34, 8).with_seed(Some(0)).init(&Device::flex()))
    };
    let name = file.path().to_str().unwrap();
    for bytes in ["model.pt", "model.safetensors"].map(|name| fs::read(saved(name)).unwrap()) {
        load(&bytes).unwrap();
        for length in [0, 5, 100, bytes.len() / 2, bytes.len() - 30] {
            assert_refused(load(&bytes[..length]), &[name]);
        }
        for at in Random::new(0).ids(100, 1500) {
            let mut spoiled = bytes.clone();
            spoiled[at] ^= 0x15;
            load(&spoiled).inspect_err(|error| assert!(error.to_string().contains(name), "{error}")).ok();
        }
    }
    // Python would run this pickle as a call of `print`.
    assert_refused(load(b"\x80\x02c__builtin__\nprint\nU\x02hi\x85R."), &[name]);
    assert_refused(StateDict::open("no/such.pt"), &["no/such.pt"]);
}

fn dict_of(tensors: &[(&str, &[usize], &[f32])]) -> StateDict {
    let bytes =
        Vec::from_iter(tensors.iter().map(|it| Vec::from_iter(it.2.iter().flat_map(|value| value.to_le_bytes()))));
    let views = tensors.iter().zip(&bytes).map(|(&(name, shape, _), bytes)| {
        (name, safetensors::tensor::TensorView::new(safetensors::Dtype::F32, shape.into(), bytes).unwrap())
    });
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, safetensors::serialize(views, None).unwrap()).unwrap();
    StateDict::open(&file).unwrap()
}

#[test]
fn a_copy_of_a_model_has_statistics_of_its_own() {
    let model = MlpConfig::new(vec![2, 3, 2]).with_batch_norm(true).with_seed(Some(0)).init(&cpu());
    let (x, outputs) =
        (Random::new(0).tensor([8, 2]), |x: &Tensor<2>| values(model.valid().forward(x.clone()).unwrap()));
    let before = outputs(&x);
    for copy in [model.clone(), model.clone().fork(&cpu())] {
        copy.forward(leaf(&x, &cpu()) + 5.0).unwrap();
        assert_ne!(values(copy.valid().forward(x.clone()).unwrap()), before);
    }
    assert_eq!(outputs(&x), before);
}

#[test]
fn dgl_s_weights_bring_its_degrees() {
    // DGL divides by the roots of the in-degrees at both ends, which are at least 1.
    let (graph, x) =
        (Graph::from_edges(3, [(0, 2), (1, 2)]).unwrap(), Tensor::<2>::from_data([[1.0], [3.0], [0.0]], &cpu()));
    let mut layer = TagConvConfig::new(1, 1).with_hops(1).init(&cpu());
    dict_of(&[("lin.weight", &[1, 2], &[0.0, 1.0]), ("lin.bias", &[1], &[0.0])]).load_dgl(&mut layer).unwrap();
    assert_close(&[values(layer.forward(&graph, x).unwrap())], &[vec![0.0, 0.0, 4.0 / 2f64.sqrt()]], "TagConv");
}

#[test]
fn a_layer_norm_loads_only_if_it_is_said_to_work_on_rows() {
    let (dict, mut norm) =
        (dict_of(&[("weight", &[1], &[2.0]), ("bias", &[1], &[3.0])]), burn::nn::LayerNormConfig::new(1).init(&cpu()));
    assert_refused(dict.load_pyg(&mut norm), &["with_row_layer_norms"]);
    dict.with_row_layer_norms().load_pyg(&mut norm).unwrap();
    assert_eq!(values(norm.gamma.val()), [2.0]);
}

#[test]
fn an_older_gat_saves_its_one_weight_twice() {
    let with = |second: &[f32]| {
        let shared: [(&str, &[usize], &[f32]); 4] = [
            ("lin_src.weight", &[1, 2], &[1.0, 2.0]),
            ("att_src", &[1; 3], &[1.0]),
            ("att_dst", &[1; 3], &[1.0]),
            ("bias", &[1], &[0.0]),
        ];
        dict_of(&[&shared[..], &[("lin_dst.weight", &[1, 2], second)]].concat())
            .load_pyg(&mut GatConvConfig::new(2, 1).init(&cpu()))
    };
    with(&[1.0, 2.0]).unwrap();
    assert_refused(with(&[1.0, 5.0]), &["lin_dst.weight"]);
}

#[test]
fn schnet_saves_its_filter_twice() {
    let linears = ["mlp.2", "conv.nn.2", "conv.lin2", "lin"];
    let names = Vec::from_iter(linears.iter().flat_map(|name| [format!("{name}.weight"), format!("{name}.bias")]));
    let mut tensors: Vec<(&str, &[usize], &[f32])> = vec![
        ("mlp.0.weight", &[1, 2], &[1.0, 2.0]),
        ("conv.nn.0.weight", &[1, 2], &[1.0, 2.0]),
        ("mlp.0.bias", &[1], &[3.0]),
        ("conv.nn.0.bias", &[1], &[3.0]),
        ("conv.lin1.weight", &[1, 1], &[4.0]),
    ];
    tensors.extend(
        names.iter().map(|name| (&name[..], if name.ends_with("bias") { &[1][..] } else { &[1, 1] }, &[5.0][..])),
    );
    let mut layer = InteractionBlockConfig::new(1).with_gaussians(2).with_filters(1).init(&cpu());
    dict_of(&tensors).load_pyg(&mut layer).unwrap();
    assert_eq!(values(parameters(&layer)[0].clone()), [1.0, 2.0]);
}

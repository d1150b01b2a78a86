//! Closures that run on slices of the edges.

use burn::{
    module::{ModuleVisitor, Param},
    nn::Linear,
    tensor::Gradients,
};
use embergraph::{
    Result,
    nn::{Mlp, MlpConfig},
    prelude::*,
};

use super::{ALL_REDUCERS, leaves};
use crate::support::*;

pub fn gradients_of(module: &impl Module, gradients: &Gradients) -> Vec<Vec<f64>> {
    struct Collect<'a>(&'a Gradients, Vec<Vec<f64>>);
    impl ModuleVisitor for Collect<'_> {
        fn visit_float<const D: usize>(&mut self, param: &Param<Tensor<D>>) {
            self.1.push(values(param.val().grad(self.0).unwrap()));
        }
    }
    let mut collect = Collect(gradients, Vec::new());
    module.visit(&mut collect);
    collect.1
}

fn send(mlp: &Mlp, edges: &EdgeBatch) -> Result<Tensor<2>> {
    assert!(edges.batch_size() <= 1 << 14);
    mlp.forward((edges.src::<2>("x")? * edges.dst("x")?).cumsum(1) + edges.data("e")?)
}

fn graph(edges: usize, hub: usize, device: &Device) -> (Graph, [Tensor<2>; 2]) {
    let mut g = Random::new(0).graph(50, edges, hub);
    let [x, e] = leaves(1, [[50, 3], [g.num_edges(), 1]], device);
    // The field is no leaf, so that the pass goes on behind it.
    g.ndata_mut().set("x", x.clone().tanh()).unwrap();
    g.edata_mut().set("e", e.clone()).unwrap();
    (g, [x, e])
}

#[test]
fn slices_equal_one_call_also_for_a_hub_in_several() {
    for (device, (edges, hub)) in devices().flat_map(|device| [(0, 0), (300, 17_000)].map(|it| (device.clone(), it))) {
        let run = |is_sliced: bool| {
            let (mut g, fields) = graph(edges, hub, &device);
            let mlp = MlpConfig::new(vec![3, 2]).with_seed(Some(0)).init(&device);
            let whole = |edges: &EdgeBatch| {
                let rows = (edges.src::<2>("x")? * edges.dst("x")?).cumsum(1) + edges.data("e")?;
                Ok(Frame::of("m", mlp.forward(rows)?))
            };
            let message = if is_sliced { message::sliced(&mlp, send, "m") } else { whole.into() };
            g.update_all(message, reduce::joined(&ALL_REDUCERS, "m", "y")).unwrap();
            let out = g.ndata().get::<2>("y").unwrap();
            if edges == 0 {
                return vec![values(out)];
            }
            let gradients = (out.clone() * Random::new(2).tensor([50, 12]).to_device(&device)).sum().backward();
            let of_fields = fields.map(|field| values(field.grad(&gradients).unwrap()));
            [vec![values(out.clone().narrow(1, 2, 10)), values(out)], of_fields.into(), gradients_of(&mlp, &gradients)]
                .concat()
        };
        assert_close(&run(true), &run(false), (edges, &device));
    }
}

#[test]
fn what_would_give_a_wrong_gradient_is_refused() {
    let (mut g, [x, _]) = graph(300, 0, &cpu());
    for config in [MlpConfig::new(vec![3, 8, 2]).with_dropout(0.1), MlpConfig::new(vec![3, 8, 2]).with_batch_norm(true)]
    {
        let mlp = config.with_seed(Some(0)).init(&cpu());
        assert_refused(g.apply_edges(message::sliced(&mlp, send, "m")), &["runs again", "dropout or a batch norm"]);
        g.clone().apply_edges(message::sliced(&mlp.freeze(), send, "m")).unwrap();
    }
    let none = Vec::<Linear>::new();
    let captures = message::sliced(&none, move |_, edges| Ok(edges.src::<2>("x")? * x.clone().sum_dim(0)), "m");
    assert_refused(g.update_all(captures, reduce::sum("m", "y")), &["captured tensor", "module"]);
    let short = message::sliced(&none, |_, edges| Ok(edges.src::<2>("x")?.narrow(0, 0, 1)), "m");
    assert_refused(g.update_all(short, reduce::sum("m", "y")), &["[1, 3]", "300 rows"]);
    assert!(!g.ndata().contains("y") && !g.edata().contains("m"));
}

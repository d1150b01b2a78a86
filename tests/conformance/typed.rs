use embergraph::{nn::*, prelude::*};

use crate::{
    call::Call,
    case::{Case, Outcome, Tensors, out, outputs},
};

pub fn run(case: &Case, inputs: &Tensors) -> Outcome {
    let call @ &Call { given, ref device, d_input, d_output, .. } = &Call::of(case, inputs)?;
    let ([bias, concat], heads) =
        (["bias", "concat"].map(|name| given.flag(name, true)), given.count("heads").unwrap_or(1));
    match case.op.as_str() {
        "pyg.RGATConv" => {
            let config = RgatConvConfig::new(d_input, d_output, given.count("num_relations").unwrap());
            let config = config.with_cardinality(match given.text("mod") {
                None => Cardinality::Hidden,
                Some("additive") => Cardinality::Additive,
                Some("scaled") => Cardinality::Scaled,
                Some("f-additive") => Cardinality::PlusOne,
                Some("f-scaled") => Cardinality::TimesDegree,
                Some(other) => panic!("unknown mod {other}"),
            });
            let config = config.with_within_relation(given.text("attention_mechanism") == Some("within-relation"));
            let config = config.with_multiplicative(given.count("dim")).with_num_bases(given.count("num_bases"));
            call.run(
                config
                    .with_heads(heads)
                    .with_concat(concat)
                    .with_bias(bias)
                    .with_d_edge(given.count("edge_dim"))
                    .init(device),
            )
        }
        "paper.CompGCN" => {
            let config =
                CompGcnConvConfig::new(d_input, d_output).with_composition(match given.text("composition").unwrap() {
                    "sub" => Composition::Subtract,
                    "mult" => Composition::Multiply,
                    "corr" => Composition::Correlate,
                    other => panic!("unknown composition {other}"),
                });
            let layer = call.loaded(config.with_reduce(given.reduce(Reduce::Mean)).init(device));
            let (nodes, relations) =
                layer.forward(&call.typed().unwrap(), call.nodes("x"), call.optional("relations").unwrap())?;
            outputs([("out", nodes.into()), ("relations", relations.into())])
        }
        "pyg.SignedConv" => call.run(
            SignedConvConfig::new(given.count("in_channels").unwrap(), d_output, given.flag("first_aggr", true))
                .init(device),
        ),
        "pyg.HypergraphConv" => {
            let over = if given.text("attention_mode") == Some("edge") {
                HyperAttention::Hyperedges
            } else {
                HyperAttention::Nodes
            };
            let config = HypergraphConvConfig::new(d_input, d_output).with_heads(heads).with_concat(concat);
            let layer =
                call.loaded(config.with_attention(given.flag("use_attention", false).then_some(over)).init(device));
            let (weights, features) = (call.optional("hyperedge_weight"), call.optional("hyperedge_attr"));
            out(layer.forward_with(&call.graph, call.nodes("x"), weights, features)?)
        }
        op => panic!("unknown op {op}"),
    }
}

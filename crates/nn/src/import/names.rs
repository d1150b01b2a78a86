//! What PyTorch Geometric and DGL call each parameter, and how they lay it out.

use std::collections::BTreeSet;

use Layout::{Same, Squeezed, Stacked, Transposed, Wrapped};

use crate::keyed::KEY;

#[derive(Debug, Clone, Copy)]
pub(super) enum Peer {
    Pyg,
    Dgl,
}

/// How a peer stores a parameter.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Layout {
    Same,
    /// As a matrix with our last axis first.
    Transposed,
    /// With an axis of length 1 in front.
    Wrapped,
    /// Perhaps without its leading axes of length 1.
    Squeezed,
    /// As a transposed matrix for each index of our first axis, named `NAME.INDEX.weight`.
    Stacked,
}

/// One level of a parameter's path: a field, an index or a key, and what Burn calls its container.
pub(super) struct Step {
    pub container: String,
    pub name: String,
}

/// A peer's layout for a field, and the names that it may have, with `|` between them.
///
/// The rest of the path follows a name, or takes the place of its `*`. `{0}`, `{1}` and `{2}` stand
/// for the parts of the key or index that comes next.
type Names = (Layout, &'static str);

const UNMATCHED: Names = (Same, "");

/// The names in PyTorch Geometric and in DGL. A field that is not listed has its own name in both.
fn rule(layer: &str, field: &str) -> Option<[Names; 2]> {
    let is_norm = matches!(layer, "BatchNorm" | "LayerNorm" | "GroupNorm" | "InstanceNorm" | "RmsNorm");
    Some(match (layer, field) {
        ("Linear", "weight") => [(Transposed, "weight"); 2],
        (_, "gamma") if is_norm => [(Same, "weight|module.weight"); 2],
        (_, "beta") if is_norm => [(Same, "bias|module.bias"); 2],
        ("BatchNorm", "running_mean") => [(Same, "running_mean|module.running_mean"); 2],
        ("BatchNorm", "running_var") => [(Same, "running_var|module.running_var"); 2],
        ("PRelu", "alpha") => [(Same, "weight"); 2],
        ("Mlp", "linears") => [(Same, "lins.{0}|{linear}|*"); 2],
        ("Mlp", "norms") => [(Same, "norms.{0}|{norm}"); 2],
        ("Cell", "input") => [(Same, "*_ih"); 2],
        ("Cell", "hidden") => [(Same, "*_hh"); 2],

        ("GcnConv", "weight") => [(Transposed, "lin.weight"), (Same, "weight")],
        ("GatConv", "weight") => {
            [(Transposed, "lin.weight|lin_src.weight|lin_l.weight"), (Transposed, "fc.weight|fc_src.weight")]
        }
        ("GatConv", "dst_weight") => [(Transposed, "lin_dst.weight"), (Transposed, "fc_dst.weight")],
        ("GatConv", "attention_src") => [(Wrapped, "att_src|att_l"), (Wrapped, "attn_l")],
        ("GatConv", "attention_dst") => [(Wrapped, "att_dst|att_r"), (Wrapped, "attn_r")],
        ("GatConv", "edge_weight") => [(Transposed, "lin_edge.weight"), UNMATCHED],
        ("GatConv", "attention_edge") => [(Wrapped, "att_edge"), UNMATCHED],
        ("Gatv2Conv", "src") => [(Same, "lin_l"), (Same, "fc_src")],
        ("Gatv2Conv", "dst") => [(Same, "lin_r"), (Same, "fc_dst")],
        ("Gatv2Conv", "attention") => [(Wrapped, "att"), (Wrapped, "attn")],
        ("Gatv2Conv" | "TransformerConv", "edge") => [(Same, "lin_edge"), UNMATCHED],
        ("TransformerConv", "key") | ("ResGatedConv", "gate_dst") => [(Same, "lin_key"), UNMATCHED],
        ("TransformerConv", "query") | ("ResGatedConv", "gate_src") => [(Same, "lin_query"), UNMATCHED],
        ("TransformerConv" | "ResGatedConv", "value") => [(Same, "lin_value"), UNMATCHED],
        ("TransformerConv" | "ResGatedConv", "root") => [(Same, "lin_skip"), UNMATCHED],
        ("TransformerConv", "gate") => [(Same, "lin_beta"), UNMATCHED],
        ("SageConv", "weight") => [(Transposed, "lin_l.weight"), (Transposed, "fc_neigh.weight")],
        ("SageConv", "bias") => [(Same, "lin_l.bias"), (Same, "fc_self.bias|bias")],
        ("SageConv", "root") => [(Transposed, "lin_r.weight"), (Transposed, "fc_self.weight")],
        ("SageConv", "projection") => [(Same, "lin"), (Same, "fc_pool")],
        ("GraphConv", "neighbors") => [(Same, "lin_rel"), UNMATCHED],
        ("GraphConv", "root") => [(Same, "lin_root"), UNMATCHED],
        ("GinConv" | "GineConv", "network") => [(Same, "nn"), (Same, "apply_func")],
        ("GineConv", "edge") => [(Same, "lin"), UNMATCHED],
        ("EdgeConv" | "NnConv", "network") => [(Same, "nn"), UNMATCHED],
        ("SgcConv", "linear") => [(Same, "lin"), (Same, "fc")],
        ("TagConv", "weights") => [(Stacked, "lins"), (Transposed, "lin.weight")],
        ("TagConv", "bias") => [(Same, "bias"), (Same, "lin.bias")],
        ("ChebConv", "weights") => [(Stacked, "lins"), (Transposed, "linear.weight")],
        ("ChebConv", "bias") => [(Same, "bias"), (Same, "linear.bias")],
        ("GatedGraphConv", "weights") => [(Same, "weight"), UNMATCHED],
        ("GatedGraphConv", "cell") => [(Same, "rnn"), UNMATCHED],
        ("CgConv", "gate") => [(Same, "lin_f"), UNMATCHED],
        ("CgConv", "value") => [(Same, "lin_s"), UNMATCHED],
        ("CgConv", "norm") => [(Same, "bn"), UNMATCHED],
        ("RgcnConv", "weights") => [(Same, "weight"), (Same, "linear_r.W")],
        ("RgcnConv", "coefficients") => [(Same, "comp"), (Same, "linear_r.coeff")],
        ("RgcnConv", "root") => [(Same, "root"), (Same, "loop_weight")],
        ("RgcnConv", "bias") => [(Same, "bias"), (Same, "h_bias")],
        ("HgtConv", "projections") => [(Same, "kqv_lin.lins.{0}"), UNMATCHED],
        ("HgtConv", "outputs") => [(Same, "out_lin.lins.{0}"), UNMATCHED],
        ("HgtConv", "skips") => [(Same, "skip.{0}"), UNMATCHED],
        ("HgtConv", "key_maps") => [(Same, "k_rel.weight"), UNMATCHED],
        ("HgtConv", "value_maps") => [(Same, "v_rel.weight"), UNMATCHED],
        ("HgtConv", "priors") => [(Same, "p_rel.{0}__{1}__{2}"), UNMATCHED],
        ("Gcn2Conv", "weight") => [(Same, "weight1"); 2],
        ("Gcn2Conv", "initial_weight") => [(Same, "weight2"); 2],
        ("FaConv", "gate_src") => [(Same, "att_l"), UNMATCHED],
        ("FaConv", "gate_dst") => [(Same, "att_r"), UNMATCHED],
        ("GenConv", "src") | ("PointTransformerConv", "key") => [(Same, "lin_src"), UNMATCHED],
        ("GenConv", "dst") | ("PointTransformerConv", "query") => [(Same, "lin_dst"), UNMATCHED],
        ("GenConv" | "RgatConv", "edge") => [(Same, "lin_edge"), UNMATCHED],
        ("GenConv" | "GpsConv", "network") | ("InteractionBlock", "filter") => [(Same, "mlp"), UNMATCHED],
        ("GenConv", "learned_exponent") => [(Same, "aggr_module.t|aggr_module.p"), UNMATCHED],
        ("GenConv", "message_scale") => [(Same, "msg_norm.scale"), UNMATCHED],
        ("PnaConv", "pre") => [(Same, "pre_nns"), UNMATCHED],
        ("PnaConv", "post") => [(Same, "post_nns"), UNMATCHED],
        ("PnaConv", "edge") => [(Same, "edge_encoder"), UNMATCHED],
        ("PnaConv" | "InteractionBlock", "output")
        | ("DirGnnConv" | "NnConv", "root")
        | ("PointTransformerConv", "value")
        | ("HypergraphConv", "linear") => [(Same, "lin"), UNMATCHED],
        ("PnaConv", "mean_degree") => [(Same, "aggr_module.avg_deg_lin"), UNMATCHED],
        ("PnaConv", "mean_log_degree") => [(Same, "aggr_module.avg_deg_log"), UNMATCHED],
        ("FilmConv", "values") => [(Same, "lins"), UNMATCHED],
        ("FilmConv", "root") => [(Same, "lin_skip"), UNMATCHED],
        ("FilmConv", "root_film") => [(Same, "film_skip"), UNMATCHED],
        ("DirGnnConv", "incoming") => [(Same, "conv_in"), UNMATCHED],
        ("DirGnnConv", "outgoing") => [(Same, "conv_out"), UNMATCHED],
        ("GpsConv", "local") => [(Same, "conv"), UNMATCHED],
        ("GpsConv", "projection") => [(Same, "attn.in_proj_*"), UNMATCHED],
        ("GpsConv", "output") => [(Same, "attn.out_proj"), UNMATCHED],
        ("GpsConv", "local_norm") => [(Same, "norm1"), UNMATCHED],
        ("GpsConv", "global_norm") => [(Same, "norm2"), UNMATCHED],
        ("GpsConv", "last_norm") => [(Same, "norm3"), UNMATCHED],
        ("GatedGcnConv", "root") => [(Same, "A"); 2],
        ("GatedGcnConv", "value") => [(Same, "B"); 2],
        ("GatedGcnConv", "gate_edge") => [(Same, "C"); 2],
        ("GatedGcnConv", "gate_src") => [(Same, "D"); 2],
        ("GatedGcnConv", "gate_dst") => [(Same, "E"); 2],
        ("GatedGcnConv", "node_norm") => [(Same, "bn_node"); 2],
        ("GatedGcnConv", "edge_norm") => [(Same, "bn_edge"); 2],
        ("GmmConv", "weight") => [(Same, "g"), UNMATCHED],
        ("GmmConv", "means") => [(Squeezed, "mu"), UNMATCHED],
        ("GmmConv", "deviations") => [(Squeezed, "sigma"), UNMATCHED],
        ("PointNetConv", "local") => [(Same, "local_nn"), UNMATCHED],
        ("PointNetConv", "global") => [(Same, "global_nn"), UNMATCHED],
        ("PointTransformerConv", "position") => [(Same, "pos_nn"), UNMATCHED],
        ("PointTransformerConv", "attention") => [(Same, "attn_nn"), UNMATCHED],
        ("InteractionBlock", "value") => [(Same, "conv.lin1"), UNMATCHED],
        ("InteractionBlock", "gathered") => [(Same, "conv.lin2"), UNMATCHED],
        ("EgnnConv", "message") => [(Same, "edge_mlp"); 2],
        ("EgnnConv", "node") => [(Same, "node_mlp"); 2],
        ("EgnnConv", "step") => [(Same, "coord_mlp"); 2],
        ("TwoLinears", "first") => [(Same, "0"); 2],
        ("TwoLinears", "second") => [(Same, "2"); 2],
        ("HanConv", "projections") => [(Same, "proj.{0}"), UNMATCHED],
        ("HanConv", "attention_src") => [(Wrapped, "lin_src.{0}__{1}__{2}"), UNMATCHED],
        ("HanConv", "attention_dst") => [(Wrapped, "lin_dst.{0}__{1}__{2}"), UNMATCHED],
        ("HanConv", "key") => [(Same, "k_lin"), UNMATCHED],
        ("HanConv" | "RgatConv", "query") => [(Same, "q"), UNMATCHED],
        ("RgatConv", "weights") => [(Same, "weight|basis"), UNMATCHED],
        ("RgatConv", "coefficients") => [(Same, "att"), UNMATCHED],
        ("RgatConv", "key") => [(Same, "k"), UNMATCHED],
        ("RgatConv", "edge_key") => [(Same, "e"), UNMATCHED],
        ("SignedConv", "friends") => [(Same, "lin_pos_l"), UNMATCHED],
        ("SignedConv", "friends_root") => [(Same, "lin_pos_r"), UNMATCHED],
        ("SignedConv", "foes") => [(Same, "lin_neg_l"), UNMATCHED],
        ("SignedConv", "foes_root") => [(Same, "lin_neg_r"), UNMATCHED],
        ("HypergraphConv", "vectors") => [(Wrapped, "att"), UNMATCHED],
        ("HeteroConv", "layers") => [(Same, "convs.<{0}___{1}___{2}>"), (Same, "mods.{1}|mods.('{0}', '{1}', '{2}')")],

        ("AttentionPool", "gate") => [(Same, "gate_nn|gate_mlp"), (Same, "gate_nn")],
        ("AttentionPool", "value") => [(Same, "nn|mlp"), (Same, "feat_nn")],
        ("TopKPooling", "weight") => [(Same, "select.weight|weight"), UNMATCHED],
        ("SagPooling", "scorer") => [(Same, "gnn"), UNMATCHED],
        ("JumpingKnowledge", "lstm")
        | ("MlpScorer", "network")
        | ("SagPooling", "pooling")
        | ("RgatConv", "counting") => [(Same, "*"); 2],
        ("LayerAttention", "upward") | ("Set2Set", "cell") => [(Same, "lstm.*_l0"); 2],
        ("LayerAttention", "downward") => [(Same, "lstm.*_l0_reverse"); 2],
        ("LayerAttention", "score") => [(Same, "att"); 2],
        ("DistMult", "relations") => [(Same, "rel_emb.weight"), UNMATCHED],
        _ => return None,
    })
}

/// Marks where the rest of the path goes. No name in a file has it.
const REST: &str = "\0";

/// The names in a file, each with its tensor's number of axes.
pub(super) type Listing<'a> = [(&'a str, usize)];

/// The place, in a torch `Sequential` under `prefix`, of its `index`-th norm or else linear layer.
fn place_in_sequential(stored: &Listing, prefix: &str, index: usize, of_norm: bool) -> Option<usize> {
    let children = stored.iter().filter_map(|&(name, axes)| Some((name.strip_prefix(prefix)?.split_once('.')?, axes)));
    let weights = children.filter(|&((_, rest), axes)| rest.ends_with("weight") && (axes == 1) == of_norm);
    BTreeSet::from_iter(weights.filter_map(|((child, _), _)| child.parse::<usize>().ok())).into_iter().nth(index)
}

/// Puts part number `part` of a key into `template`, or gives `None` if the file has no place for it.
fn with_key(template: &str, part: usize, key: &str, stored: &Listing) -> Option<String> {
    for (placeholder, of_norm) in [("{linear}", false), ("{norm}", true)] {
        if let Some((prefix, rest)) = template.split_once(placeholder) {
            return Some(format!("{prefix}{}{rest}", place_in_sequential(stored, prefix, key.parse().ok()?, of_norm)?));
        }
    }
    Some(template.replace(&format!("{{{part}}}"), key))
}

/// The layout of the parameter at `path` and the names that it may have, given those `stored` in the file.
pub(super) fn translate(peer: Peer, path: &[Step], stored: &Listing) -> (Layout, Vec<String>) {
    let (mut layout, mut templates, mut key_part) = (Same, vec![REST.to_string()], 0);
    for (depth, Step { container, name }) in path.iter().enumerate() {
        if container == KEY || depth > 0 && path[depth - 1].container == "Struct:Mlp" {
            templates = templates.iter().filter_map(|template| with_key(template, key_part, name, stored)).collect();
            key_part += 1;
        } else if !container.starts_with("Enum:") {
            let found = container.strip_prefix("Struct:").and_then(|layer| rule(layer, name));
            let names;
            (layout, names) =
                found.map(|both| both[peer as usize]).filter(|&own| own != UNMATCHED).unwrap_or((Same, name));
            let open = |name: &str| if name.contains('*') { name.replace('*', REST) } else { format!("{name}.{REST}") };
            let longer =
                |template: &String| Vec::from_iter(names.split('|').map(|name| template.replace(REST, &open(name))));
            (templates, key_part) = (templates.iter().flat_map(longer).collect(), 0);
        }
    }
    (layout, templates.iter().map(|template| template.replace(&format!(".{REST}"), "").replace(REST, "")).collect())
}

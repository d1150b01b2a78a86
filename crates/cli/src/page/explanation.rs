//! The page of `explain --report`.

use std::path::Path;

use embergraph::train::{Importance, Reasons};
use maud::{Markup, html};

use super::{
    chart::{COLOURS, GREY},
    drawing::places,
    frame::{bars, colour_of_sign, section, write_page},
};
use crate::{output::Outcome, text::KNOWN_LABELS};

const DRAWN_EDGES: usize = 48;
const LISTED: usize = 20;
const NAME_LENGTH: usize = 14;
const SIZE: [f64; 2] = [900.0, 520.0];
const MARGIN: f64 = 50.0;

fn neighbourhood(reasons: &Reasons, is_node: bool, class_names: &[String]) -> Markup {
    let edges = &reasons.edges[..reasons.edges.len().min(DRAWN_EDGES)];
    let mut nodes = Vec::from_iter(edges.iter().flat_map(|(ends, _)| *ends).chain(is_node.then_some(0)));
    nodes.sort_unstable();
    nodes.dedup();
    let ends = Vec::from_iter(edges.iter().map(|(ends, _)| ends.map(|end| nodes.partition_point(|&node| node < end))));
    let pixel = |place: [f64; 2]| [0, 1].map(|axis| (MARGIN + place[axis] * (SIZE[axis] - 2.0 * MARGIN)).round());
    let places = Vec::from_iter(places(nodes.len(), &ends).into_iter().map(pixel));
    let largest = edges.iter().map(|(_, it)| it.size()).fold(f64::MIN_POSITIVE, f64::max);
    let mut classes = Vec::from_iter(nodes.iter().filter_map(|&node| reasons.nodes[node].1));
    classes.sort_unstable();
    classes.dedup();
    // The first colour is that of the edges.
    let colour = |class: Option<usize>| {
        class.and_then(|it| COLOURS.get(1 + classes.binary_search(&it).ok()?).copied()).unwrap_or(GREY)
    };
    html! {
        svg viewBox={ "0 0 " (SIZE[0]) " " (SIZE[1]) } role="img" aria-label="The neighbourhood" {
            @for ((own, it), [src, dst]) in edges.iter().zip(&ends) {
                @let (from, to, share) = (places[*src], places[*dst], it.size() / largest);
                line x1=(from[0]) y1=(from[1]) x2=(to[0]) y2=(to[1]) stroke=(colour_of_sign(it.gradient))
                    stroke-width=(format!("{:.1}", 1.0 + 7.0 * share)) opacity=(format!("{:.2}", 0.25 + 0.75 * share.sqrt())) {
                    title { (reasons.nodes[own[0]].0) " – " (reasons.nodes[own[1]].0) (format!(": {:+.3}", it.gradient)) }
                }
            }
            @for (&node, [x, y]) in nodes.iter().zip(&places) {
                @let ((name, class), is_subject) = (&reasons.nodes[node], is_node && node == 0);
                circle.node.subject[is_subject] cx=(x) cy=(y) r=(if is_subject { 11 } else { 7 }) fill=(colour(*class)) { title { (name) } }
                text x=(x) y=(y - 14.0) text-anchor="middle" { (String::from_iter(name.chars().take(NAME_LENGTH))) }
            }
        }
        ul.legend { @for &class in &classes { li { span style={ "background:" (colour(Some(class))) } {} bdi { (class_names[class]) } } } }
    }
}

pub fn write(path: &Path, headline: &str, (is_node, class_names): (bool, &[String]), reasons: &Reasons) -> Outcome {
    let row = |name: String, it: &Importance| (name, it.gradient, Some(it.mask));
    let edge = |([src, dst], it): &([usize; 2], Importance)| {
        row(format!("{} – {}", reasons.nodes[*src].0, reasons.nodes[*dst].0), it)
    };
    let columns = reasons.columns.iter().take(LISTED).map(|(name, it)| row(name.clone(), it));
    let columns = Vec::from_iter(columns.chain(reasons.known_labels.iter().map(|it| row(KNOWN_LABELS.into(), it))));
    let drawn = "The edges that matter most. Blue speaks for the prediction and red against it; a wider one matters more. \
                 Nodes have the colour of their predicted class, and one that is explained has a ring.";
    let listed = "The gradient is what each adds to the prediction. A mask near 1 says that the prediction needs it.";
    let body = html! {
        p.sentence { (headline) "." }
        (section("Neighbourhood", drawn, neighbourhood(reasons, is_node, class_names)))
        main {
            (section("Edges", listed, bars(&Vec::from_iter(reasons.edges.iter().take(LISTED).map(edge)))))
            (section("Columns", "The same for each column, over all nodes nearby.", bars(&columns)))
        }
    };
    write_page(path, "Explanation", body)
}

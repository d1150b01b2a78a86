//! Lines and points between two axes, as SVG.

use maud::{Markup, html};

const SIZE: [f64; 2] = [520.0, 320.0];
/// The pixels that the lowest and the highest value of each axis are at.
const FRAME: [[f64; 2]; 2] = [[62.0, 505.0], [275.0, 12.0]];
/// After Okabe and Ito, and Tol, for readers who cannot tell red from green.
pub const COLOURS: [&str; 10] =
    ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#332288", "#999933", "#882255", "#44aa99"];
pub const GREY: &str = "#999999";

pub struct Series {
    pub name: String,
    pub colour: &'static str,
    pub is_line: bool,
    /// Each with what shows when the pointer is on it.
    pub points: Vec<([f64; 2], Option<String>)>,
}

struct Axis {
    range: [f64; 2],
    ticks: Vec<(f64, String)>,
}

impl Axis {
    /// A logarithmic axis takes the logarithms.
    fn new(values: impl Iterator<Item = f64> + Clone, is_logarithmic: bool) -> Self {
        let (low, high) = (values.clone().reduce(f64::min).unwrap_or(0.0), values.reduce(f64::max).unwrap_or(1.0));
        let (low, high) = if high - low > 1e-9 * high.abs() {
            (low, high)
        } else {
            (low - 0.5 * low.abs().max(1.0), high + 0.5 * high.abs().max(1.0))
        };
        let power = 10f64.powf(((high - low) / 6.0).log10().floor());
        let step = [1.0, 2.0, 5.0].map(|factor| factor * power).into_iter().find(|step| (high - low) / step <= 6.0);
        let step = if is_logarithmic { 1.0 } else { step.unwrap_or(10.0 * power) };
        let [first, last] = [(low / step).floor() as i64, (high / step).ceil() as i64];
        let decimals = (-step.log10().floor()).max(0.0) as usize;
        let label = |value: f64| match if is_logarithmic { 10f64.powf(value) } else { value } {
            value if value.abs() >= 1e7 || decimals > 6 => format!("{value:.1e}"),
            value if is_logarithmic => value.to_string(),
            value => format!("{value:.decimals$}"),
        };
        let ticks = (first..=last).map(|tick| tick as f64 * step).map(|value| (value, label(value))).collect();
        Self { range: [first as f64 * step, last as f64 * step], ticks }
    }

    fn pixel(&self, value: f64, [from, to]: [f64; 2]) -> String {
        format!("{:.1}", from + (to - from) * (value - self.range[0]) / (self.range[1] - self.range[0]))
    }
}

/// On logarithmic axes, all values are above 0.
pub fn chart(title: &str, axis_names: [&str; 2], are_logarithmic: bool, series: &[Series]) -> Markup {
    let scaled = |value: f64| if are_logarithmic { value.log10() } else { value };
    let points = series.iter().flat_map(|series| &series.points);
    let axes = [0, 1].map(|axis| Axis::new(points.clone().map(|(point, _)| scaled(point[axis])), are_logarithmic));
    let place = |point: &[f64; 2]| [0, 1].map(|axis| axes[axis].pixel(scaled(point[axis]), FRAME[axis]));
    let radius = if points.clone().count() > 300 && !series.iter().any(|series| series.is_line) { 2 } else { 4 };
    let [[left, right], [bottom, top]] = FRAME;
    html! {
        svg viewBox={ "0 0 " (SIZE[0]) " " (SIZE[1]) } role="img" aria-label=(title) {
            @for (value, label) in &axes[0].ticks {
                @let x = axes[0].pixel(*value, FRAME[0]);
                line.grid x1=(x) x2=(x) y1=(bottom) y2=(top) {}
                text x=(x) y=(bottom + 16.0) text-anchor="middle" { (label) }
            }
            @for (value, label) in &axes[1].ticks {
                @let y = axes[1].pixel(*value, FRAME[1]);
                line.grid x1=(left) x2=(right) y1=(y) y2=(y) {}
                text x=(left - 6.0) y=(y) dy="4" text-anchor="end" { (label) }
            }
            text x=((left + right) / 2.0) y=(SIZE[1] - 8.0) text-anchor="middle" { (axis_names[0]) }
            text transform={ "translate(12 " ((top + bottom) / 2.0) ") rotate(-90)" } text-anchor="middle" { (axis_names[1]) }
            @for Series { colour, is_line, points, .. } in series {
                @if *is_line && points.len() > 1 {
                    polyline stroke=(colour) points=(Vec::from_iter(points.iter().map(|(point, _)| place(point).join(","))).join(" ")) {}
                } @else {
                    g fill=(colour) {
                        @for (point, hint) in points {
                            @let [x, y] = place(point);
                            circle cx=(x) cy=(y) r=(radius) { @if let Some(hint) = hint { title { (hint) } } }
                        }
                    }
                }
            }
        }
        ul.legend {
            @for Series { name, colour, .. } in series.iter().filter(|series| !series.name.is_empty() && !series.points.is_empty()) {
                li { span style={ "background:" (colour) } {} bdi { (name) } }
            }
        }
    }
}

//! What all pages are made of.

use std::path::Path;

use embergraph::data::write_whole;
use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::chart::{COLOURS, Series, chart};
use crate::output::Outcome;

pub fn write_page(path: &Path, title: &str, body: Markup) -> Outcome {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                title { "Embergraph " (title.to_lowercase()) }
                style { (PreEscaped(include_str!("style.css"))) }
            }
            body { h1 { (title) } (body) }
        }
    };
    Ok(write_whole(path, |file| file.write_all(page.0.as_bytes()))?)
}

pub fn section(title: &str, caption: &str, body: Markup) -> Markup {
    html! { section { h2 { (title) } p { (caption) } (body) } }
}

pub fn plot(title: &str, caption: &str, axis_names: [&str; 2], series: &[Series]) -> Markup {
    section(title, caption, chart(title, axis_names, false, series))
}

/// Three decimals, or nothing.
pub fn figure(value: Option<f64>) -> String {
    value.map(|value| format!("{value:.3}")).unwrap_or_default()
}

/// That of what speaks for an output, or against it.
pub fn colour_of_sign(value: f64) -> &'static str {
    COLOURS[if value < 0.0 { 5 } else { 0 }]
}

/// Names with a signed number and its bar, and perhaps a mask.
pub fn bars(rows: &[(String, f64, Option<f64>)]) -> Markup {
    let longest = rows.iter().map(|row| row.1.abs()).fold(f64::MIN_POSITIVE, f64::max);
    html! {
        table.numbers.bars {
            tr { td {} th { "gradient" } td {} @if rows.iter().any(|row| row.2.is_some()) { th { "mask" } } }
            @for (name, value, mask) in rows {
                tr {
                    th title=(name) { bdi { (name) } }
                    td { (format!("{value:+.3}")) }
                    td { div style=(format!("width:{:.1}rem;background:{}", 8.0 * value.abs() / longest, colour_of_sign(*value))) {} }
                    @if let Some(mask) = mask { td { (format!("{mask:.2}")) } }
                }
            }
        }
    }
}

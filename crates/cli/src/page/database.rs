//! The pages about a database: its schema, and a training on it.

use std::path::Path;

use embergraph::{
    data::{Database, DatabaseDataset, TargetKind},
    train::DatabaseNetwork,
};
use maud::{Markup, html};
use serde_json::Value;

use super::{
    chart::{COLOURS, GREY},
    choices,
    drawing::places,
    frame::{section, write_page},
    mistakes, panels,
    training::scores,
};
use crate::{
    database::{notes, table_in_words},
    designs::Described,
    finished::Finished,
    output::Outcome,
};

const SIZE: [f64; 2] = [900.0, 520.0];
const MARGIN: [f64; 2] = [90.0, 50.0];
const RADIUS: f64 = 11.0;

fn schema(database: &Database) -> Markup {
    let (tables, references) = (database.tables(), database.references());
    let ends = Vec::from_iter(references.iter().map(|it| [it.from, it.to]).filter(|[from, to]| from != to));
    let pixel =
        |place: [f64; 2]| [0, 1].map(|axis| (MARGIN[axis] + place[axis] * (SIZE[axis] - 2.0 * MARGIN[axis])).round());
    let places = Vec::from_iter(places(tables.len(), &ends).into_iter().map(pixel));
    let drawing = html! {
        svg viewBox={ "0 0 " (SIZE[0]) " " (SIZE[1]) } role="img" aria-label="The schema" {
            marker #arrow viewBox="0 0 10 10" refX=(10.0 + RADIUS) refY="5" markerWidth="10" markerHeight="10" markerUnits="userSpaceOnUse" orient="auto" {
                path d="M0 0L10 5L0 10z" fill=(GREY) {}
            }
            @for it in references {
                @let ([x, y], [to_x, to_y]) = (places[it.from], places[it.to]);
                @let course = if it.from == it.to { "c-50 50 50 50 0 0".into() } else { format!("L{to_x} {to_y}") };
                path d={ "M" (x) " " (y) (course) } fill="none" stroke=(GREY) stroke-width="2" marker-end="url(#arrow)" {
                    title { (tables[it.from].name) "." (it.column) }
                }
            }
            @for (table, [x, y]) in tables.iter().zip(&places) {
                circle.node cx=(x) cy=(y) r=(RADIUS) fill=(COLOURS[usize::from(table.times.is_none())]) { title { (table_in_words(table)) } }
                text x=(x) y=(y - RADIUS - 6.0) text-anchor="middle" { (table.name) }
            }
        }
        table { @for table in tables { tr { th { bdi { (table.name) } } td { (table_in_words(table)) } } } }
    };
    section(
        "Schema",
        "An arrow points to the table that a column refers to. Tables whose rows have times are blue.",
        drawing,
    )
}

pub fn write_schema(
    path: &Path,
    database: &Database,
    questions: Option<&DatabaseDataset>,
    warnings: &[String],
) -> Outcome {
    let body = html! {
        @for warning in database.doubts().iter().chain(warnings) { p.warning { (warning) } }
        (schema(database))
        main { (choices::notes(notes(database, questions))) }
    };
    write_page(path, "Database", body)
}

pub fn write_training(
    path: &Path,
    data: &DatabaseDataset,
    run: &Finished<DatabaseNetwork>,
    (settings, warnings): (&Value, &[String]),
) -> Outcome {
    let (model, best, epochs) = (&run.trained.model, &run.trained.best, &run.history.epochs);
    let (predictions, embeddings) = (model.predict(data)?, model.embed(data)?);
    let columns = Vec::from_iter(model.rank_columns(data)?.into_iter().map(|(name, gain)| (Some(name), gain)));
    let mut classes = Vec::from_iter(data.class_names.iter().map(|name| (name.clone(), 0)));
    (0..data.rows.len()).filter_map(|row| data.targets.class(row)).for_each(|class| classes[class].1 += 1);
    let paths = html! { ul { @for path in model.paths() { li { (path) } } } };
    let body = html! {
        p {
            (data.rows.len()) " questions about " (model.encoding().entity()) ", for "
            (if model.target_kind() == TargetKind::Class { "the class in " } else { "the value of " }) (model.encoding().label())
            ". The model is " (model.described()) ". With seed " (model.run_seed()) ", it is that of epoch " (best.number) " of " (epochs.len()) "."
        }
        (scores(run))
        @for warning in warnings { p.warning { (warning) } }
        main {
            (panels::curves(epochs, best))
            (panels::errors(&predictions, &data.targets))
            (mistakes::all(&predictions, model.target_kind()))
            (choices::columns(&columns))
            (schema(&data.database))
            (section("Paths", "What the network reads for a question, from the rows before its time.", paths))
            (panels::map(&embeddings, Some(&data.targets), &classes))
            (choices::notes(notes(&data.database, Some(data))))
            (choices::settings(settings, model))
        }
    };
    write_page(path, "Training report", body)
}

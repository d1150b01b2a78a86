//! Turns linked tables into a database: the types of their columns, and the times of their rows.

use std::{collections::BTreeMap, sync::Arc};

use embergraph_error::{Error, Result};
use rayon::prelude::*;

use super::{
    Database, DatabaseTable, Reference,
    draft::Draft,
    fields::{Clock, Field, FieldKind},
    linking::Links,
    schema::TableSchema,
    tables::Layout,
    times,
};
use crate::{
    columns::cells::Kind,
    rows::{Values, plain_name},
};

type Kinds = BTreeMap<String, FieldKind>;

/// The columns that have no part yet. With `trained`, they are those.
fn kinds_of(draft: &Draft, trained: Option<&Kinds>) -> Result<Vec<(usize, FieldKind)>> {
    let (read, schema) = (&draft.source.read, &draft.schema);
    if let Some(trained) = trained {
        let mut kinds =
            trained.iter().map(|(name, &kind)| Ok((read.header.column(name)?, kind))).collect::<Result<Vec<_>>>()?;
        kinds.sort_by_key(|it| it.0);
        return Ok(kinds);
    }
    let forced = schema.categorical.iter().map(|name| read.header.column(name)).collect::<Result<Vec<_>>>()?;
    let time = read.header.named(&schema.time.clone().filter(|name| !name.is_empty()))?;
    let is_free = |&column: &usize| {
        draft.notes[column].is_none() && draft.key != Some(column) && !read.header.names[column].is_empty()
    };
    let kind = |index: usize| {
        let column = read.column(index);
        read.header.find(column.name())?;
        let not_times =
            || read.header.error(format!("column {:?} is to be the time, but holds no dates", column.name()));
        Ok((
            index,
            match time == Some(index) {
                true => FieldKind::Times(Clock::of(column, true).ok_or_else(not_times)?, None),
                false if forced.contains(&index) => FieldKind::Categories,
                false => FieldKind::of(column),
            },
        ))
    };
    (0..draft.notes.len()).into_par_iter().filter(|column| is_free(column) || time == Some(*column)).map(kind).collect()
}

/// With its own time, if a column gives it one. Rows that nothing refers to are `events`.
fn table_of(
    draft: &mut Draft,
    trained: Option<&Kinds>,
    [are_events, refers]: [bool; 2],
    warnings: &mut Vec<String>,
) -> Result<(DatabaseTable, Kinds)> {
    let kinds = kinds_of(draft, trained)?;
    let Draft { source, schema, key, notes } = draft;
    let read = &source.read;
    let is_measured = |(_, kind): &&(usize, FieldKind)| matches!(kind, FieldKind::Numbers(_));
    let usual =
        read.decimal_mark(&Vec::from_iter(kinds.iter().filter(is_measured).map(|it| (it.0, Kind::Numbers))), None);
    let found: Vec<_> =
        kinds.par_iter().map(|&(at, kind)| Ok((at, Field::read(read.column(at), kind, usual)?))).collect();
    let mut fields = found.into_iter().collect::<Result<Vec<_>>>()?;

    let time = match &schema.time {
        Some(name) if !name.is_empty() => Some(read.header.column(name)?),
        None if schema.time_from.is_empty() => {
            let dated = Vec::from_iter(fields.iter().filter(|(_, field)| !field.times.is_empty()));
            times::own_time(&Vec::from_iter(dated.iter().map(|it| &it.1)), are_events && refers).map(|at| dated[at].0)
        }
        _ => None,
    };
    let mut clock = time.and_then(|time| fields.extract_if(.., |(at, _)| *at == time).next());
    // What is told of a whole year is known when it is over.
    let years = fields.iter().position(|(_, field)| times::is_of_years(&field.name));
    if let Some(place) =
        years.filter(|_| clock.is_none() && are_events && schema.time.is_none() && schema.time_from.is_empty())
    {
        let column = read.column(fields[place].0);
        if Clock::of(column, true) == Some(Clock::Years) && refers {
            clock = Some((fields.remove(place).0, Field::read(column, FieldKind::Times(Clock::Years, None), usual)?));
        }
    }
    for (at, _) in fields.extract_if(.., |(_, field)| !field.times.is_empty() && times::is_revised(&field.name)) {
        notes[at] = Some("left out: it tells what came after its row".into());
    }

    // The order of the columns is not to change a model.
    fields.sort_by_cached_key(|(_, field)| plain_name(&field.name));
    for (at, field) in &fields {
        notes[*at] = Some(field.note());
        // A few are slips, and most of them a column that has changed since a training.
        let is_odd =
            |&(count, _): &(usize, usize)| 100 * count <= read.all.lines.len() || 2 * count > read.all.lines.len();
        warnings.extend(field.strays().filter(is_odd).map(|(count, row)| {
            let (name, place) = (format!("{}.{}", source.name, field.name), read.header.place(read.all.lines[row]));
            format!("cells of {name:?} that are no numbers: {count}, such as {:?} in {place}", field.words.at(row))
        }));
    }
    clock.iter().for_each(|(at, _)| notes[*at] = Some("the time".into()));
    key.iter()
        .for_each(|&at| notes[at] = Some(notes[at].as_ref().map_or("the key".into(), |it| format!("the key; {it}"))));
    let names = read.header.names.iter().cloned();
    let notes = names.zip(notes.iter().map(|note| note.clone().unwrap_or_else(|| "left out".into()))).collect();
    let kinds = fields.iter().chain(&clock).map(|(_, field)| (field.name.clone(), field.kind)).collect();
    let mut table =
        DatabaseTable { name: source.name.clone(), rows: read.all.lines.len(), notes, ..Default::default() };
    table.fields = fields.into_iter().map(|it| it.1).collect();
    table.key = key.map(|key| read.header.names[key].clone());
    if let Some((_, Field { name, kind: FieldKind::Times(_, Some(delay)), times, .. })) = clock {
        (schema.time, table.time_columns) = (Some(name.clone()), vec![name]);
        (table.times, table.delay) = (Some(times), delay);
    }
    let mut all = std::mem::take(&mut source.read.all);
    match key.map(|key| all.columns.swap_remove(key)) {
        Some(Values::Text(keys)) => table.keys = keys.into(),
        _ => table.lines = all.lines.iter().map(|&line| line as u32).collect(),
    }
    Ok((table, kinds))
}

/// Gives the table at `own` the times of the rows that it refers to, as its schema says, or else if it has none.
fn inherit(
    tables: &mut [DatabaseTable],
    references: &[Reference],
    (own, schema): (usize, &mut TableSchema),
) -> Result<()> {
    let outgoing = || references.iter().filter(move |it| it.from == own && it.to != own);
    let timed = |reference: &'_ Reference| tables[reference.to].times.is_some();
    let chosen: Vec<&Reference> = match (&schema.time, &schema.time_from[..]) {
        (Some(_), []) => Vec::new(),
        (None, []) => {
            // A customer's last order does not date the customer.
            let is_mutual = |it: &Reference| references.iter().any(|back| [back.from, back.to] == [it.to, own]);
            let open = Vec::from_iter(outgoing().filter(|it| timed(it) && !is_mutual(it)));
            let times = Vec::from_iter(open.iter().filter_map(|&it| Some((it, tables[it.to].times.as_deref()?))));
            times::dating(&times).into_iter().map(|at| open[at]).collect()
        }
        (_, names) => {
            let named = |name: &String| {
                let found = outgoing().find(|it| plain_name(&it.column) == plain_name(name) && timed(it));
                let column = format!("{:?}", format!("{}.{name}", tables[own].name));
                found.ok_or_else(|| {
                    Error::setting("a column of time_from", column, "one that refers to another table with times")
                })
            };
            names.iter().map(named).collect::<Result<_>>()?
        }
    };
    if let [first, ..] = chosen[..] {
        let mut times = tables[own].times.take();
        for reference in &chosen {
            let other = tables[reference.to].times.as_deref().expect("it was chosen for them");
            times::delay(times.get_or_insert_with(|| times::through(reference, other).collect()), reference, other);
        }
        if tables[own].time_columns.is_empty() {
            tables[own].delay = tables[first.to].delay;
        }
        schema.time_from = chosen.iter().map(|it| it.column.clone()).collect();
        tables[own].time_columns.extend(schema.time_from.clone());
        tables[own].times = times;
    } else {
        schema.time.get_or_insert_default();
    }
    Ok(())
}

/// The tables in an order in which each follows those that it may take its time from, as far as circles allow.
fn parents_first(drafts: &[Draft], references: &[Reference]) -> Vec<usize> {
    let (mut order, mut left) = (Vec::new(), Vec::from_iter(0..drafts.len()));
    while !left.is_empty() {
        let waits = |&own: &usize| {
            let TableSchema { time, time_from, .. } = &drafts[own].schema;
            let is_needed = |it: &Reference| {
                time.is_none() && time_from.is_empty()
                    || time_from.iter().any(|name| plain_name(name) == plain_name(&it.column))
            };
            references.iter().any(|it| it.from == own && it.to != own && left.contains(&it.to) && is_needed(it))
        };
        order.push(left.remove(left.iter().position(|own| !waits(own)).unwrap_or(0)));
    }
    order
}

pub(super) fn database(mut drafts: Vec<Draft>, links: Links, trained: Option<&Layout>) -> Result<Database> {
    let (Links { references, mut warnings, mut doubts }, mut layout, mut tables) =
        (links, Layout::default(), Vec::new());
    for (own, draft) in drafts.iter_mut().enumerate() {
        let name = plain_name(&draft.source.name);
        let kinds = trained.and_then(|layout| layout.kinds.iter().find(|(own, _)| plain_name(own) == name));
        let roles =
            [!references.iter().any(|it| it.to == own && it.from != own), references.iter().any(|it| it.from == own)];
        let (table, kinds) = table_of(draft, kinds.map(|it| it.1), roles, &mut warnings)?;
        layout.kinds.insert(table.name.clone(), kinds);
        tables.push(table);
    }
    for own in parents_first(&drafts, &references) {
        let (schema, refers) = (&mut drafts[own].schema, references.iter().any(|it| it.from == own && it.to != own));
        let is_open = schema.time.is_none();
        inherit(&mut tables, &references, (own, schema))?;
        let DatabaseTable { name, fields, times: None, .. } = &tables[own] else { continue };
        match fields.iter().find(|field| field.times.is_empty() && times::is_named_as_time(&field.name)) {
            _ if !is_open || !refers => {}
            Some(Field { name: column, .. }) => {
                let how = "Then write it as dates, such as 2024-12-31; else state time = \"\".";
                doubts.push(format!("is {column:?} the time of the rows of {name:?}? {how}"));
                schema.time = None;
            }
            None if references.iter().any(|it| it.to == own) => {}
            None => warnings.push(format!("the table {name:?} has no time, so every question sees all its rows")),
        }
    }
    for (table, draft) in tables.iter().zip(drafts) {
        if let count @ 1.. = table.times.iter().flatten().filter(|time| time.is_nan()).count() {
            warnings.push(format!(
                "{count} of {} rows of {:?} have no time, so no question sees them",
                table.rows, table.name
            ));
        }
        layout.schema.tables.insert(table.name.clone(), draft.schema);
    }
    let (tables, references) =
        (tables.into_iter().map(Arc::new).collect(), references.into_iter().map(Arc::new).collect());
    Ok(Database { tables, references, layout, warnings, doubts })
}

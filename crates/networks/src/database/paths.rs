//! Chooses the paths that the network follows from the row that a question is about.

use embergraph_data::Database;
use embergraph_error::{Error, Result};

use super::walk::{COUNTS, Draw, Reached, Step, Walker};

/// The questions on which the costs of paths are measured.
const TRIED_QUESTIONS: usize = 256;
/// Paths past the first hop are added, the cheapest first, while a question reaches fewer rows than this in the mean.
const ROW_BUDGET: usize = 400;
/// The same with the user's fan-outs, where more is an error.
const ROW_LIMIT: usize = 20_000;
/// What else refers to a row is followed only from this few rows: a driver's teams, but not all races.
const FEW_ROWS: usize = 8;
const MOST_PATHS: usize = 64;
/// By hop, from the question on.
const FANOUTS: [usize; 2] = [32, 8];

/// Up to `most` of `all`, evenly spread.
pub(super) fn spread(all: &[usize], most: usize) -> Vec<usize> {
    all.iter().copied().step_by(all.len().div_ceil(most).max(1)).collect()
}

/// The steps that can follow `last`, which ends the path `parent`.
fn steps_after(walker: &Walker, (parent, last): (usize, Option<Step>), fanout: usize) -> Vec<Step> {
    let (table, mut steps) = (walker.table_of(last), Vec::new());
    for (reference, it) in walker.data.database.references().iter().enumerate() {
        let leads_back = last.is_some_and(|last| last.reference == reference && last.fanout.is_some());
        steps.extend((it.from == table && !leads_back).then_some(Step { parent, reference, fanout: None }));
        steps.extend((it.to == table).then_some(Step { parent, reference, fanout: Some(fanout) }));
    }
    steps
}

/// The rows that `step` reaches, without drawing them.
fn cost(walker: &Walker, from: &Reached, step: Step, questions: &[usize]) -> usize {
    let found = walker.step(from, Step { fanout: step.fanout.map(|_| 0), ..step }, questions, Draw::default());
    let taken = |counts: &[u32; COUNTS]| step.fanout.min(Some(counts[COUNTS - 1] as usize)).unwrap_or(0);
    found.rows.len() + found.counts.iter().map(taken).sum::<usize>()
}

/// The steps of a tree of paths, each behind its parent's. `fanouts` are from the last hop on.
pub(super) fn plan(walker: &Walker, training: &[usize], hops: usize, fanouts: Option<&[usize]>) -> Result<Vec<Step>> {
    let questions = spread(training, TRIED_QUESTIONS);
    let (mut steps, mut reached, mut level) = (Vec::<Step>::new(), vec![walker.start(&questions)], 0..1usize);
    let mut left = questions.len() * if fanouts.is_some() { ROW_LIMIT } else { ROW_BUDGET };
    for hop in 0..hops {
        let (fanout, mut open) = (fanouts.map_or(FANOUTS[hop.min(1)], |given| given[hops - 1 - hop]), Vec::new());
        for parent in level.clone() {
            let (last, from) = (parent.checked_sub(1).map(|at| steps[at]), &reached[parent]);
            let are_few = from.rows.len() <= FEW_ROWS * from.questions.chunk_by(|a, b| a == b).count();
            let spreads = fanouts.is_some() || are_few || last.is_some_and(|last| last.fanout.is_some());
            let next =
                steps_after(walker, (parent, last), fanout).into_iter().filter(|it| spreads || it.fanout.is_none());
            open.extend(next.map(|step| (step, cost(walker, from, step, &questions))));
        }
        open.sort_by_key(|&(step, rows)| (step.fanout.is_some(), rows));
        for (step, rows) in open {
            if let Some(given) = fanouts.filter(|_| rows > left) {
                let needed = "so small that a question reaches at most 20,000 rows";
                return Err(Error::setting("the fan-outs", format!("{given:?}"), needed));
            }
            // What a few questions do not reach, others may.
            let is_used = rows > 0 || hop == 0 && cost(walker, &walker.start(training), step, training) > 0;
            if is_used && (hop == 0 || rows <= left && steps.len() < MOST_PATHS) {
                left = left.saturating_sub(rows);
                reached.push(walker.step(&reached[step.parent], step, &questions, Draw::default()));
                steps.push(step);
            }
        }
        level = level.end..reached.len();
    }
    Ok(steps)
}

/// Each path in words, such as `drivers ← results → races`.
pub(super) fn in_words(database: &Database, entity: usize, steps: &[Step]) -> Vec<String> {
    let (tables, references) = (database.tables(), database.references());
    let mut all = vec![tables[entity].name.clone()];
    for step in steps {
        let it = &references[step.reference];
        let is_one_of_several =
            references.iter().filter(|other| [other.from, other.to] == [it.from, it.to]).count() > 1;
        let column = if is_one_of_several { format!(" ({})", it.column) } else { String::new() };
        let (arrow, table) = if step.fanout.is_some() { ("←", it.from) } else { ("→", it.to) };
        all.push(format!("{} {arrow} {}{column}", all[step.parent], tables[table].name));
    }
    all
}

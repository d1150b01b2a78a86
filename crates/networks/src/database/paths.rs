//! Chooses the paths that the network follows from the row that a question is about.

use embergraph_data::Database;
use embergraph_error::{Error, Result};

use super::{
    knob,
    walk::{COUNTS, Step, Walker},
};

/// The questions on which the costs of paths are measured.
const TRIED_QUESTIONS: usize = 256;
/// Paths past the first hop are added, the cheapest first, while a question reaches fewer rows than this in the mean.
const ROW_BUDGET: f64 = 400.0;
const ROW_LIMIT: usize = 20_000;
const MOST_PATHS: usize = 64;
/// By hop, from the question on.
const FANOUTS: [usize; 2] = [32, 8];

/// Up to `most` of `all`, evenly spread.
pub(super) fn spread(all: &[usize], most: usize) -> Vec<usize> {
    all.iter().copied().step_by(all.len().div_ceil(most).max(1)).collect()
}

/// The steps of a tree of paths, each behind its parent's. `fanouts` are from the last hop on, and lift the budget.
pub(super) fn plan(walker: &Walker, training: &[usize], hops: usize, fanouts: Option<&[usize]>) -> Result<Vec<Step>> {
    let (questions, references) = (spread(training, TRIED_QUESTIONS), walker.data.database.references());
    let (mut steps, mut reached, mut level) = (Vec::<Step>::new(), vec![walker.start(&questions)], 0..1usize);
    let mut left = if fanouts.is_some() { f64::INFINITY } else { knob("BUDGET", ROW_BUDGET) * questions.len() as f64 };
    for hop in 0..hops {
        let fanout = fanouts
            .map_or(knob(["K1", "K2"][hop.min(1)], FANOUTS[hop.min(1)] as f64) as usize, |given| given[hops - 1 - hop]);
        let mut open = Vec::new();
        for parent in level.clone() {
            let last = parent.checked_sub(1).map(|at| steps[at]);
            for (reference, it) in references.iter().enumerate() {
                let leads_back = last.is_some_and(|last| last.reference == reference && last.fanout.is_some());
                let table = walker.table_of(last);
                open.extend((it.from == table && !leads_back).then_some(Step { parent, reference, fanout: None }));
                open.extend((it.to == table).then_some(Step { parent, reference, fanout: Some(fanout) }));
            }
        }
        let mut tried = Vec::new();
        for step in open {
            let from = &reached[step.parent];
            let counted = walker.step(from, Step { fanout: step.fanout.map(|_| 0), ..step }, &questions, 0).counts;
            let rows: usize = counted.iter().map(|counts| fanout.min(counts[COUNTS - 1] as usize)).sum();
            if fanouts.is_some()
                && rows + reached.iter().chain(tried.iter().map(|(_, it)| it)).map(|it| it.rows.len()).sum::<usize>()
                    > ROW_LIMIT * questions.len()
            {
                return Err(Error::setting(
                    "the fan-outs",
                    format!("{:?}", fanouts.unwrap_or_default()),
                    "so small that a question reaches at most 20,000 rows",
                ));
            }
            tried.extend((hop == 0 || rows as f64 <= left).then(|| (step, walker.step(from, step, &questions, 0))));
        }
        tried.sort_by_key(|(step, rows)| (step.fanout.is_some(), rows.rows.len()));
        for (step, rows) in tried {
            let cost = rows.rows.len() as f64;
            // What a few questions do not reach, others may.
            let is_used = cost > 0.0
                || hop == 0
                    && !walker
                        .step(&walker.start(training), Step { fanout: step.fanout.map(|_| 1), ..step }, training, 0)
                        .rows
                        .is_empty();
            if is_used && (hop == 0 || cost <= left && steps.len() < MOST_PATHS) {
                left -= cost;
                steps.push(step);
                reached.push(rows);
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

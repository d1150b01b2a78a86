//! The average of the best few networks, which errs less than any of them.

use embergraph_data::TargetKind;
use embergraph_error::Result;
use embergraph_train::{Answers, Baseline, measure_rows, merit};

use super::race::{Runner, noise};
use crate::{
    Network,
    calibration::{calibrated_loss, calibrating_factor},
};

const MOST_AVERAGED: usize = 4;
/// With more outputs, a prediction could not keep all of them for each network.
const MOST_OUTPUTS: usize = 64;
/// A change in the sum of the rows' losses that may be chance: in nats, or for values in mean errors.
const SLIGHT: f64 = 2.0;

struct Member<'r, 'j> {
    runner: &'r Runner<'j>,
    /// Logits are calibrated before they are averaged, so that none wins by its confidence.
    factor: f32,
    answers: Answers,
}

impl<'r, 'j> Member<'r, 'j> {
    fn of(runner: &'r Runner<'j>) -> Result<Self> {
        let answers = runner.task.validation_answers(&runner.network)?;
        Ok(Self { runner, factor: calibrating_factor(&answers), answers })
    }
}

fn mean_of(members: &[Member]) -> Answers {
    let (outputs, targets) = &members[0].answers;
    let mean = |at: usize| members.iter().map(|it| it.factor * it.answers.0[at]).sum::<f32>() / members.len() as f32;
    ((0..outputs.len()).map(mean).collect(), targets.clone())
}

fn loss_of(members: &[Member]) -> f64 {
    calibrated_loss(&mean_of(members))
}

/// The criterion of their average, of which more is better.
fn score_of(members: &[Member]) -> f64 {
    let ((outputs, targets), (metric, _)) = (mean_of(members), members[0].runner.best.criterion);
    let score = measure_rows(outputs.chunks(targets.width()).enumerate(), &targets, targets.width()).get(metric);
    score.map_or(f64::MIN, |score| if metric.is_error() { -score } else { score })
}

fn ignores_the_graph(runner: &Runner) -> bool {
    runner.network.config.design.ignores_the_graph()
}

/// The first of `ranked` leads, unless one that ignores the graph is as good for all that the validation data can tell.
/// Others join while they lower the loss, or are as good and hardly raise it. Beside a leader that ignores the graph, one
/// that reads it must also gain more than noise.
fn members_of<'r, 'j>(ranked: &'r [Runner<'j>], most: usize) -> Result<Vec<Member<'r, 'j>>> {
    let (first, mut members) = (&ranked[0], vec![Member::of(&ranked[0])?]);
    let (targets, mut loss) = (&members[0].answers.1, loss_of(&members));
    let slight = SLIGHT * if targets.kind() == TargetKind::Values { loss } else { 1.0 } / targets.num_rows() as f64;
    let noise = noise(&first.best, &Baseline::of(targets));
    let gap = |runner: &Runner| merit(&first.best).0 - merit(&runner.best).0;
    if let Some(alone) = ranked.iter().find(|runner| ignores_the_graph(runner) && gap(runner) <= noise) {
        let alone = vec![Member::of(alone)?];
        let own = loss_of(&alone);
        if own <= loss + slight {
            (loss, members) = (own, alone);
        }
    }
    let leader = members[0].runner;
    for runner in ranked.iter().filter(|runner| runner.place != leader.place && gap(runner) <= 3.0 * noise) {
        if members.len() == most {
            break;
        }
        let (leeway, before) = (if gap(runner) <= noise { slight } else { 0.0 }, score_of(&members));
        members.push(Member::of(runner)?);
        let is_unproven =
            ignores_the_graph(leader) && !ignores_the_graph(runner) && score_of(&members) <= before + noise;
        match loss_of(&members) {
            joint if joint < loss + leeway && !is_unproven => loss = joint,
            _ => drop(members.pop()),
        }
    }
    Ok(members)
}

/// Those of `ranked` that are chosen, the winner first, and their network.
pub(super) fn averaged<'r, 'j>(ranked: &'r [Runner<'j>]) -> Result<(Vec<&'r Runner<'j>>, Network)> {
    let config = &ranked[0].network.config;
    let most = if config.sampled || config.sizes.outputs > MOST_OUTPUTS { 1 } else { MOST_AVERAGED };
    let members = members_of(ranked, most)?;
    let scaled = |member: &Member| {
        let mut network = member.runner.network.clone();
        network.scale_outputs(member.factor / members.len() as f32);
        network
    };
    let mut network = if members.len() > 1 { scaled(&members[0]) } else { members[0].runner.network.clone() };
    network.join(members[1..].iter().map(scaled).collect());
    Ok((members.into_iter().map(|member| member.runner).collect(), network))
}

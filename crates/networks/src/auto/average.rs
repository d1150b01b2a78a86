//! The average of the best few networks, which errs less than any of them.

use std::sync::Arc;

use embergraph_data::TargetKind;
use embergraph_error::Result;
use embergraph_train::{Answers, Baseline, merit};

use super::race::{Runner, noise};
use crate::{
    Network,
    calibration::{calibrated_loss, calibrating_factor},
};

const MOST_AVERAGED: usize = 4;
/// With more outputs, a prediction could not keep all of them for each network.
const MOST_OUTPUTS: usize = 64;
/// One that the validation data cannot tell from the best joins unless it raises the sum of the rows' losses by this:
/// in nats, or for values in mean errors. With few rows, more are averaged.
const TOLERANCE: f64 = 2.0;

fn mean_of(members: &[(&Runner, f32, Answers)]) -> Answers {
    let (outputs, targets) = &members[0].2;
    let at =
        |at: usize| members.iter().map(|(_, factor, (own, _))| factor * own[at]).sum::<f32>() / members.len() as f32;
    ((0..outputs.len()).map(at).collect(), targets.clone())
}

/// Those of `ranked` that are chosen, the first among them, and their network. Logits are calibrated before they are
/// averaged, so that none wins by its confidence.
pub(super) fn averaged<'r, 'j>(ranked: &'r [Runner<'j>]) -> Result<(Vec<&'r Runner<'j>>, Network)> {
    let (first, config) = (&ranked[0], &ranked[0].network.config);
    if config.sampled || config.sizes.outputs > MOST_OUTPUTS {
        return Ok((vec![first], first.network.clone()));
    }
    let member = |runner: &'r Runner<'j>| {
        runner.task.validation_answers(&runner.network).map(|answers| (runner, calibrating_factor(&answers), answers))
    };
    let mut members = vec![member(first)?];
    let (noise, mut loss) = (noise(&first.best, &Baseline::of(&members[0].2.1)), calibrated_loss(&mean_of(&members)));
    let targets = &members[0].2.1;
    let tolerance =
        TOLERANCE * if targets.kind() == TargetKind::Values { loss } else { 1.0 } / targets.num_rows() as f64;
    for runner in &ranked[1..] {
        let gap = merit(&first.best).0 - merit(&runner.best).0;
        if members.len() == MOST_AVERAGED || gap > 3.0 * noise {
            break;
        }
        members.push(member(runner)?);
        match calibrated_loss(&mean_of(&members)) {
            joint if joint < loss + if gap <= noise { tolerance } else { 0.0 } => loss = joint,
            _ => drop(members.pop()),
        }
    }
    let scaled = |(runner, factor, _): &(&Runner, f32, Answers)| {
        let mut network = runner.network.clone();
        network.scale_outputs(factor / members.len() as f32);
        network
    };
    let mut network = if members.len() > 1 { scaled(&members[0]) } else { first.network.clone() };
    network.others = members[1..].iter().map(scaled).collect();
    Arc::make_mut(&mut network.config).others =
        network.others.iter().map(|other| other.config.design.clone()).collect();
    Ok((members.into_iter().map(|(runner, ..)| runner).collect(), network))
}

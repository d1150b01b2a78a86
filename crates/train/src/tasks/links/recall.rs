//! How many of a source's held-out links are among the first that it is recommended.

use std::{cmp::Reverse, ops::Range};

use embergraph_error::Result;
use embergraph_nn::LinkScorer;

use super::{
    link::{Link, links_from},
    scoring::Scoring,
    top::Ask,
};
use crate::{Metric, Metrics, metrics::mean};

const LENGTH: usize = 20;
pub(super) const RECALL: Metric = Metric::RecallAt(LENGTH);

/// Links from one set to another, sorted.
pub(super) struct Recall {
    pub destinations: Range<usize>,
    /// What is not recommended again.
    pub met: Vec<Link>,
}

pub(super) fn by_source(sorted: &[Link]) -> impl Iterator<Item = &[Link]> + Clone {
    sorted.chunk_by(|a, b| a[..2] == b[..2])
}

/// `lists` has the recommendations for each source of `wanted`.
fn measure(wanted: &[Link], lists: impl Iterator<Item = Vec<usize>>) -> Metrics {
    let gain = |place: usize| ((place + 2) as f64).log2().recip();
    let of_source = |(wanted, list): (&[Link], Vec<usize>)| {
        let hits = (0..list.len()).filter(|&place| wanted.binary_search_by_key(&list[place], |link| link[2]).is_ok());
        let ideal: f64 = (0..wanted.len().min(LENGTH)).map(gain).sum();
        (hits.clone().count() as f64 / wanted.len() as f64, hits.fold(0.0, |sum, place| sum + gain(place)) / ideal)
    };
    let (recalls, gains): (Vec<f64>, Vec<f64>) = by_source(wanted).zip(lists).map(of_source).unzip();
    Metrics::default().with(RECALL, mean(recalls)).with(Metric::NdcgAt(LENGTH), mean(gains))
}

impl Recall {
    pub fn of_model(&self, scoring: &Scoring<impl LinkScorer>, wanted: &[Link]) -> Result<Metrics> {
        let ask = |links: &[Link]| Ask {
            source: links[0][0],
            kind: 0,
            among: self.destinations.clone(),
            may_be_itself: false,
        };
        let lists = scoring.best(&Vec::from_iter(by_source(wanted).map(ask)), LENGTH, &self.met)?;
        Ok(measure(wanted, lists.into_iter().map(|list| list.into_iter().map(|(node, _)| node).collect())))
    }

    /// For recommending what most sources have met.
    pub fn of_popularity(&self, wanted: &[Link]) -> Metrics {
        let (mut counts, mut order) = (vec![0; self.destinations.end], Vec::from_iter(self.destinations.clone()));
        self.met.iter().for_each(|link| counts[link[2]] += 1);
        order.sort_by_key(|&node| Reverse(counts[node]));
        let list = |links: &[Link]| {
            let met = links_from(&self.met, links[0][0], 0);
            let is_new = |node: &usize| met.binary_search_by_key(node, |link| link[2]).is_err();
            order.iter().copied().filter(is_new).take(LENGTH).collect()
        };
        measure(wanted, by_source(wanted).map(list))
    }
}

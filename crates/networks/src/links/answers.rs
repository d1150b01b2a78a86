//! The links that a trained network proposes, in the data's own names.

use std::{
    io::{self, Write},
    ops::Range,
    path::Path,
};

use embergraph_data::{Dataset, EndNames, LinkDataset, LinkLists, Question};
use embergraph_error::{Error, Result};
use embergraph_train::{LinkSearch, ScoredLink};

use crate::{
    Network, Predictions,
    predict::csv_file::{as_text, save_streamed, write_records},
    scorer::Scorer,
};

/// The most links that are found before they are written, and the most questions for those.
const LINKS_AT_ONCE: usize = 1 << 22;
const QUESTIONS_AT_ONCE: usize = 1 << 14;

/// A [`LinkSearch`] with a network's embeddings and scorer, from [`Network::into_answers`].
///
/// # Errors
/// Those of the search, and [`Write`](Error::Write) for a file that the system refuses.
#[derive(Debug, Clone)]
pub struct LinkAnswers(LinkSearch<Scorer>);

impl Network {
    /// Embeds the nodes of `data`, with messages along all its links, to score and to find others. A node that is new
    /// since training gets its embedding from its links and its features. They take the memory of the network, unless
    /// a clone holds it.
    pub fn into_answers(self, data: &Dataset) -> Result<LinkAnswers> {
        let not_for_links =
            || Error::unsuited("the model", format!("for {}s", self.task()), "for links, to score or find them");
        let scorer = self.scorer.clone().ok_or_else(not_for_links)?;
        let Dataset::Links(data) = self.prepared(data)? else { unreachable!("it was prepared as links") };
        let data = self.at_links(data)?;
        if data.num_relations() != self.config.sizes.relations {
            let [own, found] =
                [self.relation_names().into(), Dataset::Links(data).relation_names()].map(|it| format!("{it:?}"));
            return Err(Error::mismatch("the relations of the model and of the data", own, found));
        }
        let device = self.device();
        let embeddings = self.into_link_embeddings(&data)?.to_device(&device);
        let sum = embeddings.clone().sum().into_scalar::<f64>();
        if !sum.is_finite() {
            let (place, advice) = ("for a node".into(), Some("are the features far beyond those of training?"));
            return Err(Error::NotFinite { what: "the model's output", value: sum, place, advice });
        }
        LinkSearch::new(scorer, embeddings, &data).map(LinkAnswers)
    }
}

/// From links to the cells of their rows.
struct Naming<'n> {
    ends: EndNames<'n>,
    ranges: Vec<[Range<usize>; 2]>,
    /// Empty for one type.
    relations: Vec<String>,
}

impl<'n> Naming<'n> {
    fn of(data: &'n LinkDataset) -> Result<Self> {
        let relations = Some(data.own_type_names()).filter(|names| names.len() > 1);
        Ok(Self { ends: data.end_names(), ranges: data.end_ranges()?, relations: relations.unwrap_or_default() })
    }

    fn row(
        &self,
        [source, relation]: [Option<String>; 2],
        rank: Option<String>,
        [destination, score]: [String; 2],
    ) -> Vec<String> {
        let relation = relation.filter(|_| !self.relations.is_empty());
        [source, relation, rank, Some(destination), Some(score)].into_iter().flatten().collect()
    }

    fn header(&self, has_ranks: bool) -> Vec<String> {
        let rank = has_ranks.then(|| "rank".into());
        self.row(["source", "relation"].map(|name| Some(name.into())), rank, ["destination", "score"].map(String::from))
    }

    fn cells(&self, [src, kind, dst]: [usize; 3], rank: Option<usize>, score: f32) -> Vec<String> {
        let [src, dst] =
            [(src, 0), (dst, 1)].map(|(node, end)| as_text(self.ends.within(node, &self.ranges[kind][end]).into()));
        let relation = self.relations.get(kind).cloned().map(as_text);
        self.row([Some(src), relation], rank.map(|rank| rank.to_string()), [dst, score.to_string()])
    }
}

impl LinkAnswers {
    /// The data, with the relations numbered as in training. It [reads](LinkDataset::read_questions) questions and pairs.
    pub fn data(&self) -> &LinkDataset {
        self.0.data()
    }

    /// As [`LinkSearch::scores`].
    pub fn scores(&self, links: &[[usize; 3]]) -> Result<Vec<f32>> {
        self.0.scores(links)
    }

    /// As [`LinkSearch::top`].
    pub fn top(&self, questions: &[Question], count: usize) -> Result<Vec<Vec<ScoredLink>>> {
        self.0.top(questions, count)
    }

    fn top_to(
        &self,
        (out, delimiter): (&mut dyn Write, u8),
        questions: &[Question],
        count: usize,
    ) -> io::Result<usize> {
        let (naming, mut rows) = (Naming::of(self.data()).map_err(io::Error::other)?, 0);
        write_records(out, delimiter, [naming.header(true)].into_iter())?;
        let each = count.clamp(1, self.data().features.dims()[0].max(1));
        for part in questions.chunks((LINKS_AT_ONCE / each).clamp(1, QUESTIONS_AT_ONCE)) {
            let found = self.top(part, count).map_err(io::Error::other)?;
            let ranked = found.iter().flat_map(|links| (1..).zip(links)).inspect(|_| rows += 1);
            let cells = |(rank, it): (usize, &ScoredLink)| {
                naming.cells([it.source, it.relation, it.destination], Some(rank), it.score)
            };
            write_records(out, delimiter, ranked.map(cells))?;
        }
        Ok(rows)
    }

    fn scores_to(&self, (out, delimiter): (&mut dyn Write, u8), links: &[[usize; 3]]) -> io::Result<usize> {
        let (scores, naming) =
            self.scores(links).and_then(|it| Ok((it, Naming::of(self.data())?))).map_err(io::Error::other)?;
        let rows = links.iter().zip(scores).map(|(link, score)| naming.cells(*link, None, score));
        write_records(out, delimiter, [naming.header(false)].into_iter().chain(rows)).map(|()| links.len())
    }

    fn saved(path: &Path, write: impl FnOnce((&mut dyn Write, u8)) -> io::Result<usize>) -> Result<usize> {
        save_streamed(path, Predictions::FORMATS, |file, delimiter| write((file, delimiter)))
    }

    /// Writes [`Self::top`] as CSV with the columns `source`, `rank` from 1, `destination` and `score`, and with several
    /// types of link `relation` after the first. It holds some thousands of answers at a time, and returns the number of rows.
    pub fn write_top(&self, mut out: impl Write, questions: &[Question], count: usize) -> io::Result<usize> {
        self.top_to((&mut out, b','), questions, count)
    }

    /// The same to a file, with tabs for `.tsv`.
    pub fn save_top(&self, path: impl AsRef<Path>, questions: &[Question], count: usize) -> Result<usize> {
        Self::saved(path.as_ref(), |out| self.top_to(out, questions, count))
    }

    /// Writes [`Self::scores`] with the columns of [`Self::write_top`] but `rank`.
    pub fn write_scores(&self, mut out: impl Write, links: &[[usize; 3]]) -> io::Result<usize> {
        self.scores_to((&mut out, b','), links)
    }

    /// The same to a file, with tabs for `.tsv`.
    pub fn save_scores(&self, path: impl AsRef<Path>, links: &[[usize; 3]]) -> Result<usize> {
        Self::saved(path.as_ref(), |out| self.scores_to(out, links))
    }
}

//! From a recipe and questions to a trained network.

use burn::tensor::Device;
use embergraph_data::{Checksums, DatabaseDataset, EarlierLabels, Metric, Split, TargetKind};
use embergraph_error::{Error, Result};
use embergraph_train::{
    Checkpoint, Epoch, Event, Objective, RULES, Run, Trained, Watch, check_split, epochs_to, moments,
};

use super::{
    DatabaseNetwork, DatabaseRecipe,
    config::Config,
    inputs::{Feeder, Plan},
    leaks::leaks,
    paths,
    task::QuestionTask,
    walk::{Draw, Walker},
};
use crate::{finish::finished, memory, scale::Scale, targets::check_variety, threshold::Adjustable};

const DEFAULT_BATCH_SIZE: usize = 128;

fn split_of(data: &DatabaseDataset) -> Result<&Split> {
    let columns = Vec::from_iter(data.notes.iter().map(|(name, _)| name));
    let unlabelled = || {
        Error::unsuited(
            "the table of targets",
            format!("without labels among {columns:?}"),
            "given some, in a column that --label names",
        )
    };
    let split = data.split.as_ref().ok_or_else(unlabelled)?;
    check_split("question", split, data.rows.len()).map(|()| split)
}

impl DatabaseRecipe {
    fn plan(&self, walker: &Walker, training: &[usize]) -> Result<Plan> {
        self.check()?;
        Plan::fit(
            walker,
            (paths::plan(walker, training, self.layers, self.fanouts.as_deref())?, self.strategy),
            training,
        )
    }

    /// A warning for each column that alone all but gives the labels of the training questions, as one does that sums up
    /// the future.
    pub fn leaks(&self, data: &DatabaseDataset) -> Result<Vec<String>> {
        let (walker, training) = (Walker::new(data, self.strategy), &split_of(data)?.train);
        Ok(leaks(&Feeder::new(&walker, &self.plan(&walker, training)?)?, training))
    }

    /// Chooses the paths, takes the statistics from what the training questions see, trains, and calibrates. One seed gives
    /// the same weights at every thread count, and whether or not the run was stopped and resumed.
    pub fn train(&self, data: &DatabaseDataset, on_epoch: impl FnMut(&Epoch)) -> Result<Trained<DatabaseNetwork>> {
        self.train_with_events(data, &mut epochs_to(on_epoch))
    }

    /// [`Self::train`], which also tells of each step.
    pub fn train_with_events(
        &self,
        data: &DatabaseDataset,
        on_event: &mut dyn FnMut(Event),
    ) -> Result<Trained<DatabaseNetwork>> {
        let (split, earlier) = (split_of(data)?, EarlierLabels::default().with_those_of(data));
        let known = data.targets.select(&split.train)?;
        check_variety(&known, &data.targets)?;
        let data = &earlier.shown_in(data)?;
        let walker = Walker::new(data, self.strategy);
        let (plan, kind) = (self.plan(&walker, &split.train)?, known.kind());
        let scale = Scale::of(&known, self.training.metric);
        let config = Config {
            recipe: Self { checkpoint: None, resume: false, device: None, ..self.clone() },
            members: self.members(),
            paths: paths::in_words(&data.database, data.entity, &plan.steps),
            plan: plan.clone(),
            kind,
            class_names: if kind == TargetKind::Class { data.class_names.clone() } else { vec!["0".into()] },
            moments: (kind == TargetKind::Values).then(|| moments(&known, &scale.squashes).map(|column| column[0])),
            scale: scale.clone(),
            factor: None,
            fingerprint: data.fingerprint(),
        };
        let (batch_size, seed) = (self.training.batch_size.unwrap_or(DEFAULT_BATCH_SIZE), self.training.seed);
        let some = paths::spread(&split.train, DEFAULT_BATCH_SIZE);
        let rows: usize = walker.walk(&plan.steps, &some, Draw::default()).iter().map(|it| it.rows.len()).sum();
        let states = rows * batch_size.min(split.train.len()) / some.len() * config.members * self.hidden;
        // Each weight has a gradient, two moments and its best value, and each state is held twice and has a gradient.
        let bytes = 4 * (5 * config.parameters() + 3 * states) as u64;
        memory::check("a step", bytes, "lower --hidden, --ensemble, --fanout or --batch-size")?;
        let network =
            DatabaseNetwork::new(config, earlier, &self.device.clone().unwrap_or_else(Device::flex).autodiff());
        let mut objective =
            Objective::new(&known, &data.targets.select(&split.val)?, &scale.squashes, network.own_metric());
        objective.is_absolute = !matches!(self.training.metric, Some(Metric::Rmse | Metric::R2));
        let task = QuestionTask {
            feeder: Feeder::new(&walker, &plan)?,
            split,
            objective,
            batch_size,
            seed,
            dropout: self.dropout,
        };
        let watch = Watch { on_event, checkpoint: self.checkpoint_for(data, &network)? };
        // The loss is the mean over the members.
        let training = self.training.clone().with_weight_decay(self.training.weight_decay / self.members() as f64);
        finished(Run::complete(network, &task, &training, watch)?.into_best(), &task, (&self.training, &known))
    }

    fn checkpoint_for(&self, data: &DatabaseDataset, network: &DatabaseNetwork) -> Result<Option<Checkpoint>> {
        let Some(folder) = &self.checkpoint else { return Ok(None) };
        let training = &self.training;
        let settings: [(&str, &dyn std::fmt::Debug); 14] = [
            (RULES, &Some(2)),
            ("database's checksum", &data.checksum()),
            ("hidden width", &self.hidden),
            ("number of layers", &self.layers),
            ("fan-out", &self.fanouts),
            ("sampling", &self.strategy),
            ("dropout", &self.dropout),
            ("size of the ensemble", &self.members()),
            ("learning rate", &training.learning_rate),
            ("decay of the learning rate", &training.rate_decay),
            ("weight decay", &training.weight_decay),
            ("patience", &training.patience),
            ("batch size", &training.batch_size),
            ("metric", &training.metric),
        ];
        let settings = settings.map(|(name, value)| (name.into(), format!("{value:?}"))).into();
        Checkpoint::new(folder, (training.seed, 0), self.resume, settings, network.dropouts()).map(Some)
    }
}

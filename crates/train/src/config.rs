use embergraph_kernels::{DropoutMask, KernelError};

/// The kind of layer that a network is built from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Architecture {
    /// Graph convolutions with ReLU between them.
    Gcn,
    /// Graph attention with ELU between the layers. The last layer has one head.
    Gat,
}

const LAYER_LIMIT: usize = 256;
const WIDTH_LIMIT: usize = 8192;

/// The settings of one training run. [`TrainConfig::new`] gives those of the architecture's paper.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct TrainConfig {
    /// The kind of layer.
    pub architecture: Architecture,
    /// The number of full-graph steps.
    pub epochs: usize,
    /// The width between two layers, all heads together: at most 8,192.
    pub hidden: usize,
    /// The number of layers: at most 256.
    pub layers: usize,
    /// The number of attention heads, which divides `hidden`.
    pub heads: usize,
    /// Adam's step size.
    pub learning_rate: f64,
    /// The L2 penalty on all parameters.
    pub weight_decay: f64,
    /// The dropout on each layer's input, and on attention weights.
    pub dropout: f64,
    /// Training stops when neither validation loss nor accuracy has improved for this many epochs.
    pub patience: Option<usize>,
    /// Decides the initial weights and every dropout mask.
    pub seed: u64,
}

macro_rules! setters {
    ($($method:ident $field:ident: $kind:ty),*) => {$(
        #[doc = concat!("Sets [`Self::", stringify!($field), "`].")]
        #[must_use]
        pub fn $method(self, $field: $kind) -> Self {
            Self { $field, ..self }
        }
    )*};
}

impl TrainConfig {
    /// The settings for Cora of Kipf and Welling (2017) or of Veličković et al. (2018).
    pub fn new(architecture: Architecture) -> Self {
        let gcn = Self {
            architecture,
            epochs: 200,
            hidden: 16,
            layers: 2,
            heads: 1,
            learning_rate: 0.01,
            weight_decay: 5e-4,
            dropout: 0.5,
            patience: None,
            seed: 0,
        };
        match architecture {
            Architecture::Gcn => gcn,
            Architecture::Gat => Self {
                epochs: 1000,
                hidden: 64,
                heads: 8,
                learning_rate: 0.005,
                dropout: 0.6,
                patience: Some(100),
                ..gcn
            },
        }
    }

    setters!(
        with_epochs epochs: usize, with_hidden hidden: usize, with_layers layers: usize, with_heads heads: usize,
        with_learning_rate learning_rate: f64, with_weight_decay weight_decay: f64, with_dropout dropout: f64,
        with_patience patience: Option<usize>, with_seed seed: u64
    );

    pub(crate) fn check(&self) -> Result<(), KernelError> {
        let rules: [(_, &dyn ToString, _, _); 6] = [
            ("epochs", &self.epochs, "at least 1", self.epochs > 0),
            ("layers", &self.layers, "from 1 to 256", (1..=LAYER_LIMIT).contains(&self.layers)),
            ("hidden", &self.hidden, "from 1 to 8192", (1..=WIDTH_LIMIT).contains(&self.hidden)),
            ("heads", &self.heads, "a divisor of hidden", self.hidden.is_multiple_of(self.heads)),
            (
                "the learning rate",
                &self.learning_rate,
                "finite and above 0",
                self.learning_rate > 0.0 && self.learning_rate.is_finite(),
            ),
            (
                "the weight decay",
                &self.weight_decay,
                "finite and at least 0",
                (0.0..f64::INFINITY).contains(&self.weight_decay),
            ),
        ];
        match rules.into_iter().find(|(.., holds)| !holds) {
            Some((what, value, expected, _)) => Err(KernelError::setting(what, value.to_string(), expected)),
            None => DropoutMask::new(self.dropout, 0).map(drop),
        }
    }
}

use embergraph_error::{Error, Result};

use crate::Activation;

/// A dropout mask that is never stored: each element's fate is a hash of the seed and its position.
///
/// One seed gives the same mask on every device and at every thread count.
///
/// # Errors
/// [`Setting`](embergraph_error::Error::Setting) for a probability that is not from 0 and below 1.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct DropoutMask {
    pub(crate) keys: [u32; 2],
    /// Elements whose hash is below this are dropped.
    pub(crate) threshold: u32,
    /// What the kept elements are multiplied by.
    pub(crate) scale: f64,
}

pub(crate) const HASH_MULTIPLIERS: [u32; 3] = [0x9e37_79b9, 0x21f0_aaad, 0x735a_2d97];

/// SplitMix64, so that consecutive seeds give unrelated keys.
#[inline]
pub fn mixed(seed: u64) -> u64 {
    let mut key = seed.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    key = (key ^ (key >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    key = (key ^ (key >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    key ^ (key >> 31)
}

impl DropoutMask {
    /// The mask that keeps everything.
    pub const KEEP_ALL: Self = Self { keys: [0; 2], threshold: 0, scale: 1.0 };

    /// A mask that drops each element with `probability`, which is at least 0 and below 1.
    pub fn new(probability: f64, seed: u64) -> Result<Self> {
        if !(0.0..1.0).contains(&probability) {
            return Err(Error::setting("dropout", probability, "at least 0 and below 1"));
        }
        let key = mixed(seed);
        Ok(Self {
            keys: [key as u32, (key >> 32) as u32],
            threshold: (probability * 2f64.powi(32)) as u32,
            scale: 1.0 / (1.0 - probability),
        })
    }

    pub(crate) fn drops_any(&self) -> bool {
        self.threshold > 0
    }

    /// The GPU kernels compute the same hash.
    #[inline(always)]
    pub(crate) fn keeps(&self, position: u32) -> bool {
        let [first, second, third] = HASH_MULTIPLIERS;
        let mut hash = position.wrapping_mul(first).wrapping_add(self.keys[0]);
        hash = (hash ^ (hash >> 16)).wrapping_mul(second) ^ self.keys[1];
        hash = (hash ^ (hash >> 15)).wrapping_mul(third);
        hash ^ (hash >> 15) >= self.threshold
    }
}

/// An activation and then dropout. It leaves a 0 as it is.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Gate {
    /// What comes first.
    pub activation: Activation,
    /// What comes second.
    pub mask: DropoutMask,
}

impl Gate {
    /// `None` for one that changes nothing.
    pub fn new(activation: Activation, mask: DropoutMask) -> Option<Self> {
        (activation != Activation::Identity || mask.drops_any()).then_some(Self { activation, mask })
    }
}

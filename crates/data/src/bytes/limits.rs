//! What keeps a small file from standing for more than a machine holds. `docs/limits.md` lists them.

use std::{
    io,
    io::{BufRead, Read, Take},
    path::Path,
};

use embergraph_error::{Error, Result};

/// A larger class is a sign of ids in place of classes, and would need a huge output layer.
pub(crate) const CLASS_LIMIT: f64 = 65_536.0;
/// The most values that sparse or categorical columns are expanded to.
pub(crate) const EXPANDED_LIMIT: usize = 1 << 30;
/// Each column of sparse features gets weights, however few entries it has.
pub(crate) const SPARSE_WIDTH_LIMIT: usize = 1 << 26;
/// Nodes that nothing in a file describes still take memory in a dataset.
const BARE_NODE_LIMIT: usize = 1 << 24;
/// Compressed arrays, which say their size first, may always unpack to this many bytes.
pub(crate) const ARRAY_BYTES: u64 = 128 << 20;
/// The same for text, which is parsed until it is past this.
pub(crate) const TEXT_BYTES: u64 = 8 << 20;
/// Beyond those, data may grow this much: half of what deflate makes of one repeated byte.
const UNPACKED_RATIO: u64 = 500;

/// Zeros to expand sparse or categorical columns into, or why there are none.
pub(crate) fn zeros([rows, width]: [usize; 2]) -> Result<Vec<f32>, String> {
    let refused = |reason: &str| format!("has {width} columns for {rows} nodes; {reason}");
    if rows.saturating_mul(width) > EXPANDED_LIMIT {
        return Err(refused(&format!("the limit is {EXPANDED_LIMIT} values")));
    }
    bytemuck::try_zeroed_vec(rows * width).map_err(|()| refused("they do not fit in memory"))
}

/// [`zeros`] for the columns of the file at `path`.
pub(crate) fn expanded(path: &Path, shape: [usize; 2]) -> Result<Vec<f32>> {
    zeros(shape).map_err(|reason| Error::format(path, reason))
}

/// Refuses more nodes than the `described` things of a file, its bytes or the ends of its edges, account for.
pub(crate) fn check_claimed_nodes(path: &Path, nodes: usize, described: usize) -> Result<()> {
    if nodes > described.max(BARE_NODE_LIMIT) {
        let reason =
            format!("claims {nodes} nodes, but has next to no edges or fields; the limit is {BARE_NODE_LIMIT}");
        return Err(Error::format(path, reason));
    }
    Ok(())
}

pub(crate) fn check_unpacked(unpacked: u64, packed: u64, always: u64) -> Result<(), String> {
    if unpacked > always.max(packed.saturating_mul(UNPACKED_RATIO)) {
        let limit = format!("{} MiB and {UNPACKED_RATIO} times its size", always >> 20);
        return Err(format!("unpacks to more than the limit of {limit}; save it without compression"));
    }
    Ok(())
}

/// A decoder that fails once it is past [`check_unpacked`] for what it has taken so far.
pub(crate) struct Unpacking<D> {
    decoder: D,
    /// What the decoder has yet to take of `u64::MAX` bytes.
    untaken: fn(&D) -> u64,
    unpacked: u64,
}

impl<R: BufRead> Unpacking<flate2::bufread::MultiGzDecoder<Take<R>>> {
    pub fn gzip(packed: R) -> Self {
        let decoder = flate2::bufread::MultiGzDecoder::new(packed.take(u64::MAX));
        Self { decoder, untaken: |decoder| decoder.get_ref().limit(), unpacked: 0 }
    }
}

impl<R: BufRead> Unpacking<bzip2::bufread::MultiBzDecoder<Take<R>>> {
    pub fn bzip2(packed: R) -> Self {
        let decoder = bzip2::bufread::MultiBzDecoder::new(packed.take(u64::MAX));
        Self { decoder, untaken: |decoder| decoder.get_ref().limit(), unpacked: 0 }
    }
}

impl<D: Read> Read for Unpacking<D> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.decoder.read(buffer)?;
        self.unpacked += length as u64;
        check_unpacked(self.unpacked, u64::MAX - (self.untaken)(&self.decoder), TEXT_BYTES)
            .map_err(io::Error::other)?;
        Ok(length)
    }
}

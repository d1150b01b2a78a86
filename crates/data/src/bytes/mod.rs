//! Files as bytes: folders, archives, NumPy's arrays and pickles, and the limits on what they unpack to.

pub(crate) mod archive;
pub(crate) mod folder;
pub(crate) mod limits;
pub(crate) mod npy;
pub(crate) mod pickle;
pub(crate) mod torch;

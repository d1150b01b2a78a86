//! Datasets and the readers of their files.

#[cfg(feature = "smiles")]
pub use embergraph_data::{Atom, Bond, Molecule, Molecules, SmilesRow, SmilesRows, SplitBy};
pub use embergraph_data::{
    Columns, Database, DatabaseDataset, DatabaseEncoding, DatabaseFiles, DatabaseTable, Dataset, EdgeDataset, Encoding,
    FeatureOrder, GraphDataset, GraphFile, LinkDataset, MarketField, MarketLayout, MatrixMarket, NodeDataset,
    OutputGuard, Question, Reference, Split, Stats, Symmetry, Tables, TargetKind, Targets, read_matrix,
};
#[cfg(feature = "download")]
pub use embergraph_data::{Download, Progress};
pub use embergraph_store::{Names, write_whole};

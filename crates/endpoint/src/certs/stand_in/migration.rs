//! How a stand-in differs from the chain that it stands in for.

use std::str::FromStr;

use keyshare_basics::by_name;
use miette::{Report, Result};
use serde::Serialize;

use super::MerkleForm;
use crate::certs::shape::Level;
use crate::{Algorithm, Levels};

/// The changes that a step of a migration makes to a chain. The default makes none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Migration {
    /// The new algorithm of each level that gets one.
    pub levels: Levels,
    /// Whether the logs that sign SCTs move to the root's new algorithm.
    pub scts: Scts,
    /// The leaf alone becomes a Merkle Tree Certificate of this form. Its key is ML-DSA-44 unless
    /// `levels` gives another.
    pub merkle_tree: Option<MerkleForm>,
}

/// What becomes of the signatures in embedded SCTs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Scts {
    /// They stay as they are.
    #[default]
    Classical,
    /// They grow to the size of the root's new signatures.
    Migrated,
}

impl Migration {
    pub(super) fn algorithm_at(self, level: Level) -> Option<Algorithm> {
        match level {
            Level::Leaf => self.levels.leaf.or(self.merkle_tree.map(|_| Algorithm::ML_DSA_44)),
            Level::Intermediate => self.levels.intermediate,
            Level::Root => self.levels.root,
        }
    }

    /// The algorithm whose size the signatures of SCTs take, unless they stay as they are.
    pub fn sct_algorithm(self) -> Option<Algorithm> {
        self.levels.root.filter(|_| self.scts == Scts::Migrated)
    }
}

impl Scts {
    /// Its name on the command line and in scenarios.
    pub fn name(self) -> &'static str {
        match self {
            Self::Classical => "classical",
            Self::Migrated => "migrated",
        }
    }
}

impl FromStr for Scts {
    type Err = Report;

    fn from_str(text: &str) -> Result<Self> {
        by_name("choice for SCTs", text, &[Self::Migrated, Self::Classical], Self::name)
    }
}

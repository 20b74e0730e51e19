//! Describes how a certificate chain changes when it moves to post-quantum signature algorithms.

use std::str::FromStr;

use keyshare_basics::by_name;
use miette::{Report, Result};
use serde::Serialize;
use strum::IntoStaticStr;

use super::MerkleForm;
use crate::certs::shape::Level;
use crate::{Algorithm, Levels};

/// The changes that one post-quantum option makes to a certificate chain, such as giving every
/// certificate an ML-DSA-44 key. The default changes nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Migration {
    /// The new signature algorithms of the leaf, the intermediates and the root. A level that is
    /// `None` keeps its algorithm.
    pub levels: Levels,
    /// Whether the Certificate Transparency logs, which sign the embedded SCTs, also move to the
    /// root's new algorithm.
    pub scts: Scts,
    /// If set, the chain is replaced by a single Merkle Tree Certificate, landmark or standalone.
    /// The leaf's key is then ML-DSA-44, unless `levels.leaf` names another algorithm.
    pub merkle_tree: Option<MerkleForm>,
}

/// Whether the signatures in a certificate's signed certificate timestamps (SCTs) also change when
/// its chain moves to post-quantum algorithms.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, IntoStaticStr)]
#[serde(into = "&str")]
#[strum(serialize_all = "snake_case")]
pub enum Scts {
    /// The signed certificate timestamps (SCTs) keep their original, pre-quantum signatures.
    #[default]
    Classical,
    /// Each SCT's signature is resized, as if its log had moved to the root CA's new algorithm.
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

    /// Returns the root CA's new algorithm if the signatures in the signed certificate timestamps
    /// (SCTs) are to be resized to match it, or `None` if the SCTs stay unchanged.
    pub fn sct_algorithm(self) -> Option<Algorithm> {
        self.levels.root.filter(|_| self.scts == Scts::Migrated)
    }
}

impl Scts {
    /// Returns the name of this choice on the command line and in scenarios.
    pub fn name(self) -> &'static str {
        self.into()
    }
}

impl FromStr for Scts {
    type Err = Report;

    fn from_str(text: &str) -> Result<Self> {
        by_name("choice for SCTs", text, &[Self::Migrated, Self::Classical], Self::name)
    }
}

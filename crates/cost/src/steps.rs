//! The steps of a migration.

use std::str::FromStr;

use keyshare_basics::by_name;
use keyshare_endpoint::{Algorithm, Group, Levels, MerkleForm, Migration, Scts};
use miette::{Report, Result};
use serde::Serialize;

/// This is about what Chromium sends, and takes two packets as every real hybrid ClientHello does.
const HYBRID_CLIENT_HELLO_BYTES: u64 = 1900;
/// This is the same ClientHello without the hybrid's key share and its entry among the groups.
const CLASSICAL_CLIENT_HELLO_BYTES: u64 = HYBRID_CLIENT_HELLO_BYTES - 1222;

/// One state that a service can be in. Every step after today's has the hybrid key exchange.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// The chain as it is, with X25519.
    Today,
    /// The chain as it is, with X25519MLKEM768.
    Hybrid,
    /// Every key and signature is ML-DSA-44.
    MlDsa44,
    /// Every key and signature is ML-DSA-65.
    MlDsa65,
    /// Every key and signature is ML-DSA-87.
    MlDsa87,
    /// The leaf has an ML-DSA-44 key, and its issuers stay as they are.
    LeafKey,
    /// A Merkle Tree Certificate for a client that is up to date.
    MtcLandmark,
    /// A Merkle Tree Certificate for any other client.
    MtcStandalone,
}

/// Which chains are likely to take a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Outlook {
    /// The step changes no certificate, so it suits every chain.
    Any,
    /// It is the likely future of a chain that browsers trust.
    Public,
    /// It is the likely future of a chain from an organisation's own CA.
    Private,
    /// It serves to test software, and is no place to stay.
    Testing,
}

impl Step {
    /// The steps in the order of the answer's `options`.
    pub const ALL: [Self; 8] = [
        Self::Today,
        Self::Hybrid,
        Self::MlDsa44,
        Self::MlDsa65,
        Self::MlDsa87,
        Self::LeafKey,
        Self::MtcLandmark,
        Self::MtcStandalone,
    ];
    /// The steps that replace every key of a chain, from the smallest to the largest.
    pub const LEVELS: [Self; 3] = [Self::MlDsa44, Self::MlDsa65, Self::MlDsa87];

    /// Its name in the answer, and for `--require-fit`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Today => "today",
            Self::Hybrid => "hybrid",
            Self::MlDsa44 => "ML-DSA-44",
            Self::MlDsa65 => "ML-DSA-65",
            Self::MlDsa87 => "ML-DSA-87",
            Self::LeafKey => "ML-DSA-44 leaf key",
            Self::MtcLandmark => "MTC landmark",
            Self::MtcStandalone => "MTC standalone",
        }
    }

    pub(crate) fn outlook(self) -> Outlook {
        match self {
            Self::Today | Self::Hybrid => Outlook::Any,
            Self::MlDsa44 | Self::MlDsa65 | Self::MlDsa87 => Outlook::Private,
            Self::LeafKey => Outlook::Testing,
            Self::MtcLandmark | Self::MtcStandalone => Outlook::Public,
        }
    }

    pub(crate) fn group(self) -> Group {
        if self == Self::Today { Group::X25519 } else { Group::HYBRID }
    }

    pub(crate) fn client_hello_bytes(self) -> u64 {
        if self == Self::Today { CLASSICAL_CLIENT_HELLO_BYTES } else { HYBRID_CLIENT_HELLO_BYTES }
    }

    /// What the step does to the server's chain.
    pub(crate) fn migration(self, scts: Scts) -> Migration {
        let unchanged = Migration::default();
        let every_key = |algorithm| {
            let all = Some(algorithm);
            Migration {
                levels: Levels { leaf: all, intermediate: all, root: all },
                scts,
                ..unchanged
            }
        };
        match self {
            Self::Today | Self::Hybrid => unchanged,
            Self::MlDsa44 => every_key(Algorithm::ML_DSA_44),
            Self::MlDsa65 => every_key(Algorithm::ML_DSA_65),
            Self::MlDsa87 => every_key(Algorithm::ML_DSA_87),
            Self::LeafKey => {
                let levels = Levels { leaf: Some(Algorithm::ML_DSA_44), ..unchanged.levels };
                Migration { levels, ..unchanged }
            }
            Self::MtcLandmark => Migration { merkle_tree: Some(MerkleForm::Landmark), ..unchanged },
            Self::MtcStandalone => {
                Migration { merkle_tree: Some(MerkleForm::Standalone), ..unchanged }
            }
        }
    }

    /// Clients' certificates come from private CAs, so they take ML-DSA-44 where the server's
    /// becomes a Merkle Tree Certificate.
    pub(crate) fn client_migration(self, scts: Scts) -> Migration {
        if self.outlook() == Outlook::Public { Self::MlDsa44 } else { self }.migration(scts)
    }
}

impl FromStr for Step {
    type Err = Report;

    /// Hyphens, underscores and spaces are all alike, so that a name needs no quotes in a shell.
    fn from_str(text: &str) -> Result<Self> {
        let plain = |name: &str| name.replace([' ', '-', '_'], "").to_ascii_lowercase();
        match Self::ALL.into_iter().find(|step| plain(step.name()) == plain(text)) {
            Some(step) => Ok(step),
            None => by_name("step", text, &Self::ALL, Self::name),
        }
    }
}

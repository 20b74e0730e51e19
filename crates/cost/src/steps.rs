//! Defines the post-quantum options that `keyshare cost` compares, such as the hybrid key exchange
//! or ML-DSA-44 certificates, and what each changes in the handshake.

use std::str::FromStr;

use keyshare_basics::by_name;
use keyshare_endpoint::{Algorithm, Group, Levels, MerkleForm, Migration, Scts};
use miette::{Report, Result};
use serde::Serialize;

/// The size to which a ClientHello with the hybrid key exchange is padded. It is about what
/// Chromium sends, and takes two packets as every real hybrid ClientHello does.
const HYBRID_CLIENT_HELLO_BYTES: u64 = 1900;
/// The size to which a classical ClientHello is padded: that of the hybrid ClientHello, less the
/// hybrid's key share and its entry in `supported_groups`.
const CLASSICAL_CLIENT_HELLO_BYTES: u64 = HYBRID_CLIENT_HELLO_BYTES - 1222;

/// A choice of key exchange and certificates for a service: either its current ones (`Today`) or a
/// post-quantum option, such as ML-DSA-44 certificates. Every choice but `Today` has the hybrid key
/// exchange.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// The service as it is now: its current chain, with the X25519 key exchange.
    Today,
    /// The current chain, with the hybrid key exchange X25519MLKEM768.
    Hybrid,
    /// Every key and signature in the chain is ML-DSA-44.
    MlDsa44,
    /// Every key and signature in the chain is ML-DSA-65.
    MlDsa65,
    /// Every key and signature in the chain is ML-DSA-87.
    MlDsa87,
    /// The leaf has an ML-DSA-44 key, and its issuers stay as they are.
    LeafKey,
    /// The chain is replaced by a Merkle Tree Certificate in its small landmark form, which only an
    /// up-to-date client can verify.
    MtcLandmark,
    /// The chain is replaced by a Merkle Tree Certificate in its larger standalone form, for
    /// clients that are not up to date.
    MtcStandalone,
}

/// Who is likely to adopt a post-quantum option, such as ML-DSA-44 certificates: anyone, users of
/// public CAs, users of private CAs, or only testers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Outlook {
    /// Any service can adopt the configuration (such as the hybrid key exchange alone), because no
    /// certificate changes.
    Any,
    /// Chains that browsers trust are likely to migrate this way, to a Merkle Tree Certificate.
    Public,
    /// Chains from an organisation's private CA are likely to migrate this way, to ML-DSA.
    Private,
    /// The configuration (an ML-DSA key in the leaf only) is just for testing software. It leaves
    /// the CAs' keys classical, so it is not secure against a quantum attacker.
    Testing,
}

impl Step {
    /// The service's current configuration and every post-quantum option (such as ML-DSA-44
    /// certificates), in the order in which they are reported.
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
    /// The options that switch a whole certificate chain to ML-DSA, from the smallest parameter set
    /// to the largest.
    pub const LEVELS: [Self; 3] = [Self::MlDsa44, Self::MlDsa65, Self::MlDsa87];

    /// Returns the name of this post-quantum option, such as `hybrid` or `ML-DSA-44`, as reports
    /// show it and `--require-fit` accepts it.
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

    /// Returns the position in [`Self::LEVELS`] of the ML-DSA parameter set that a certificate's
    /// key or signature uses, given the name of its algorithm. Returns `None` if it is not ML-DSA.
    pub(crate) fn level_of(algorithm: &str) -> Option<usize> {
        Self::LEVELS.into_iter().position(|level| {
            let key = level.migration(Scts::default()).levels.leaf;
            key.is_some_and(|key| key.name() == algorithm)
        })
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

    /// Returns the changes that this post-quantum option makes to the server's certificate chain,
    /// such as replacing every key with an ML-DSA-44 key.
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

    /// Returns the changes that this post-quantum option (such as ML-DSA-44 certificates) makes to
    /// a client's chain. They are the same as for the server's chain, unless that becomes a Merkle
    /// Tree Certificate. The client's chain then moves to ML-DSA-44, because client certificates
    /// come from private CAs.
    pub(crate) fn client_migration(self, scts: Scts) -> Migration {
        if self.outlook() == Outlook::Public { Self::MlDsa44 } else { self }.migration(scts)
    }
}

impl FromStr for Step {
    type Err = Report;

    /// Parses the name of a post-quantum option, such as `MTC landmark`. Letter case, hyphens,
    /// underscores and spaces are ignored, so that a name needs no quotes in a shell.
    fn from_str(text: &str) -> Result<Self> {
        let plain = |name: &str| name.replace([' ', '-', '_'], "").to_ascii_lowercase();
        match Self::ALL.into_iter().find(|step| plain(step.name()) == plain(text)) {
            Some(step) => Ok(step),
            None => by_name("step", text, &Self::ALL, Self::name),
        }
    }
}

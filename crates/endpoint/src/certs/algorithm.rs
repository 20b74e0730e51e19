//! Signature algorithms: the real ones, and the lab's schemes that exist only as sizes.

use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

use keyshare_basics::by_name;
use miette::{Report, Result, bail, ensure};
use rcgen::SignatureAlgorithm;
use rustls::pki_types::{AlgorithmIdentifier, alg_id};

use super::{MAX_CHAIN_BYTES, sized};

/// The name that all schemes of free sizes share.
const FREE_SIZES: &str = "sized";

/// The algorithm of a key, and of the signatures that it makes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Algorithm {
    name: &'static str,
    kind: Kind,
    signature_bytes: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Real { scheme: &'static SignatureAlgorithm, identifier: AlgorithmIdentifier },
    Sized { key_bytes: usize },
}

/// Algorithms for some of a chain's keys.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Levels {
    /// The server's own.
    pub leaf: Option<Algorithm>,
    /// All between the other two.
    pub intermediate: Option<Algorithm>,
    /// The one that clients trust.
    pub root: Option<Algorithm>,
}

impl Levels {
    /// Whether a scheme that exists only as sizes is at any level.
    pub fn has_sized_scheme(self) -> bool {
        [self.leaf, self.intermediate, self.root].into_iter().flatten().any(Algorithm::is_sized)
    }
}

impl Algorithm {
    pub(super) const ECDSA_P256: Self =
        Self::new("ecdsa-p256", &rcgen::PKCS_ECDSA_P256_SHA256, alg_id::ECDSA_SHA256, 72);
    /// ML-DSA at its smallest level.
    pub const ML_DSA_44: Self =
        Self::new("ml-dsa-44", &rcgen::PKCS_ML_DSA_44, alg_id::ML_DSA_44, 2420);
    /// ML-DSA at its middle level.
    pub const ML_DSA_65: Self =
        Self::new("ml-dsa-65", &rcgen::PKCS_ML_DSA_65, alg_id::ML_DSA_65, 3309);
    /// ML-DSA at its largest level.
    pub const ML_DSA_87: Self =
        Self::new("ml-dsa-87", &rcgen::PKCS_ML_DSA_87, alg_id::ML_DSA_87, 4627);
    const REAL: [Self; 10] = [
        Self::new("ed25519", &rcgen::PKCS_ED25519, alg_id::ED25519, 64),
        Self::ECDSA_P256,
        Self::new("ecdsa-p384", &rcgen::PKCS_ECDSA_P384_SHA384, alg_id::ECDSA_SHA384, 104),
        Self::new("ecdsa-p521", &rcgen::PKCS_ECDSA_P521_SHA512, alg_id::ECDSA_SHA512, 139),
        Self::new("rsa-2048", &rcgen::PKCS_RSA_SHA256, alg_id::RSA_PKCS1_SHA256, 256),
        Self::new("rsa-3072", &rcgen::PKCS_RSA_SHA256, alg_id::RSA_PKCS1_SHA256, 384),
        Self::new("rsa-4096", &rcgen::PKCS_RSA_SHA256, alg_id::RSA_PKCS1_SHA256, 512),
        Self::ML_DSA_44,
        Self::ML_DSA_65,
        Self::ML_DSA_87,
    ];
    /// The sizes that a key of [`Self::sized`] may have. The holders in a chain are told apart by
    /// their keys, and shorter ones could be equal by chance.
    pub const KEY_BYTES: RangeInclusive<usize> = 16..=MAX_CHAIN_BYTES as usize;
    /// The sizes that a signature of [`Self::sized`] may have.
    pub const SIGNATURE_BYTES: RangeInclusive<usize> = 1..=MAX_CHAIN_BYTES as usize;
    /// SLH-DSA's sizes are those of FIPS 205. FN-DSA is not final, so its sizes are Falcon's.
    const PRESETS: [Self; 5] = [
        Self::with_sizes("fn-dsa-512", 897, 666),
        Self::with_sizes("fn-dsa-1024", 1793, 1280),
        Self::with_sizes("slh-dsa-128s", 32, 7856),
        Self::with_sizes("slh-dsa-128f", 32, 17_088),
        Self::with_sizes("slh-dsa-192s", 48, 16_224),
    ];

    const fn new(
        name: &'static str,
        scheme: &'static SignatureAlgorithm,
        identifier: AlgorithmIdentifier,
        signature_bytes: usize,
    ) -> Self {
        Self { name, kind: Kind::Real { scheme, identifier }, signature_bytes }
    }

    const fn with_sizes(name: &'static str, key_bytes: usize, signature_bytes: usize) -> Self {
        Self { name, kind: Kind::Sized { key_bytes }, signature_bytes }
    }

    /// A scheme for the lab, whose keys and signatures are random bytes of these sizes.
    pub fn sized(key_bytes: usize, signature_bytes: usize) -> Result<Self> {
        for (part, bytes, range) in [
            ("key", key_bytes, Self::KEY_BYTES),
            ("signature", signature_bytes, Self::SIGNATURE_BYTES),
        ] {
            ensure!(
                range.contains(&bytes),
                help = format!("use {} to {} bytes for a {part}", range.start(), range.end()),
                "a {part} cannot have {bytes} bytes"
            );
        }
        Ok(Self::with_sizes(FREE_SIZES, key_bytes, signature_bytes))
    }

    /// Reads a name in a scenario, which may also be that of a scheme that exists only as sizes.
    pub fn for_lab(text: &str) -> Result<Self> {
        by_name("algorithm", text, &[&Self::REAL[..], &Self::PRESETS].concat(), Self::name)
    }

    /// Whether its keys and signatures are only padding of the right size.
    pub fn is_sized(self) -> bool {
        matches!(self.kind, Kind::Sized { .. })
    }

    pub(super) fn kind(self) -> Kind {
        self.kind
    }

    /// The content of the AlgorithmIdentifier of its signatures, without the SEQUENCE.
    pub(super) fn signature_identifier(self) -> Vec<u8> {
        match self.kind {
            Kind::Real { identifier, .. } => identifier.to_vec(),
            Kind::Sized { .. } => sized::identifier(self.signature_bytes),
        }
    }

    /// The size of its longest signature. Only ECDSA makes shorter ones too.
    pub(super) fn signature_bytes(self) -> usize {
        self.signature_bytes
    }

    pub(super) fn is_ecdsa(self) -> bool {
        self.name.starts_with("ecdsa")
    }

    /// Its name on the command line and in scenarios. Only its `Display` tells free sizes apart.
    pub fn name(self) -> &'static str {
        self.name
    }
}

impl Default for Algorithm {
    fn default() -> Self {
        Self::REAL[0]
    }
}

impl fmt::Display for Algorithm {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.name, self.kind) {
            (FREE_SIZES, Kind::Sized { key_bytes }) => {
                write!(formatter, "{FREE_SIZES}-{key_bytes}-{}", self.signature_bytes)
            }
            (name, _) => formatter.write_str(name),
        }
    }
}

/// This reads only the real algorithms, since a scheme of sizes must never leave the lab.
impl FromStr for Algorithm {
    type Err = Report;

    fn from_str(text: &str) -> Result<Self> {
        if let Ok(preset) = by_name("algorithm", text, &Self::PRESETS, Self::name) {
            bail!(
                help =
                    "it exists only in lab scenarios; for a real post-quantum chain, use ml-dsa-44",
                "{preset} is only padding of that scheme's sizes, and proves nothing"
            );
        }
        by_name("algorithm", text, &Self::REAL, Self::name)
    }
}

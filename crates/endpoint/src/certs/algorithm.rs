//! The signature algorithms that certificates can use: real algorithms, and the lab's size-only
//! schemes, whose keys and signatures are random bytes of the right length.

use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

use keyshare_basics::by_name;
use miette::{Report, Result, bail, ensure};
use rcgen::SignatureAlgorithm;
use rustls::pki_types::{AlgorithmIdentifier, alg_id};

use super::{MAX_CHAIN_BYTES, sized};

/// The name shared by all imitation signature schemes whose sizes the user chose. Their keys and
/// signatures are random bytes of those sizes.
const FREE_SIZES: &str = "sized";

/// A signature algorithm, such as ECDSA P-256 or ML-DSA-44, for the key of a certificate.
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

/// An optional choice of signature algorithm for each level of a certificate chain: the leaf, the
/// intermediates and the root.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Levels {
    /// The algorithm of the key in the leaf (end-entity) certificate.
    pub leaf: Option<Algorithm>,
    /// The algorithm of the keys of all intermediate CAs.
    pub intermediate: Option<Algorithm>,
    /// The algorithm of the root CA's key.
    pub root: Option<Algorithm>,
}

impl Levels {
    /// Returns whether any level uses a size-only scheme, whose keys and signatures are random
    /// bytes.
    pub fn has_sized_scheme(self) -> bool {
        [self.leaf, self.intermediate, self.root].into_iter().flatten().any(Algorithm::is_sized)
    }
}

impl Algorithm {
    pub(super) const ECDSA_P256: Self =
        Self::new("ecdsa-p256", &rcgen::PKCS_ECDSA_P256_SHA256, alg_id::ECDSA_SHA256, 72);
    /// ML-DSA-44, the smallest parameter set of FIPS 204, with signatures of 2,420 bytes.
    pub const ML_DSA_44: Self =
        Self::new("ml-dsa-44", &rcgen::PKCS_ML_DSA_44, alg_id::ML_DSA_44, 2420);
    /// ML-DSA-65, the middle parameter set of FIPS 204, with signatures of 3,309 bytes.
    pub const ML_DSA_65: Self =
        Self::new("ml-dsa-65", &rcgen::PKCS_ML_DSA_65, alg_id::ML_DSA_65, 3309);
    /// ML-DSA-87, the largest parameter set of FIPS 204, with signatures of 4,627 bytes.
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
    /// The public key sizes, in bytes, that [`Self::sized`] accepts. Those keys are random bytes,
    /// and must differ within a chain. Keys under 16 bytes could be equal by chance.
    pub const KEY_BYTES: RangeInclusive<usize> = 16..=MAX_CHAIN_BYTES as usize;
    /// The signature sizes, in bytes, that [`Self::sized`] accepts.
    pub const SIGNATURE_BYTES: RangeInclusive<usize> = 1..=MAX_CHAIN_BYTES as usize;
    /// The named schemes that the lab imitates with random bytes of the right size. SLH-DSA's sizes
    /// come from FIPS 205. FN-DSA is not final, so Falcon's sizes are used for FN-DSA.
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

    /// Returns a size-only scheme for lab measurements, whose keys and signatures are random bytes
    /// of the given lengths. Fails if either length is out of range.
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

    /// Parses an algorithm name from a lab scenario. Unlike `from_str`, this also accepts schemes
    /// such as `fn-dsa-512`, which the lab imitates with random bytes of the right size.
    pub fn for_lab(text: &str) -> Result<Self> {
        by_name("algorithm", text, &[&Self::REAL[..], &Self::PRESETS].concat(), Self::name)
    }

    /// Returns whether the algorithm is a size-only scheme, whose keys and signatures are random
    /// bytes of the right length.
    pub fn is_sized(self) -> bool {
        matches!(self.kind, Kind::Sized { .. })
    }

    pub(super) fn kind(self) -> Kind {
        self.kind
    }

    /// Returns the DER of the AlgorithmIdentifier of this algorithm's signatures, without the
    /// enclosing SEQUENCE.
    pub(super) fn signature_identifier(self) -> Vec<u8> {
        match self.kind {
            Kind::Real { identifier, .. } => identifier.to_vec(),
            Kind::Sized { .. } => sized::identifier(self.signature_bytes),
        }
    }

    /// Returns the length of the algorithm's longest signature. Only ECDSA signatures vary in
    /// length.
    pub(super) fn signature_bytes(self) -> usize {
        self.signature_bytes
    }

    pub(super) fn is_ecdsa(self) -> bool {
        self.name.starts_with("ecdsa")
    }

    /// Returns the algorithm's name on the command line and in scenarios. Every scheme from
    /// [`Self::sized`] is named `sized`; `Display` appends the key and signature sizes.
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

/// Parses the name of a real algorithm. The size-only schemes, whose signatures are random bytes,
/// are refused because they must never be used outside the lab.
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

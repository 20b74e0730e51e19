//! The cipher suites, under the names that rustls's providers give them.
//!
//! The three TLS 1.3 suites use Keyshare's HKDF, with the ciphers and hashes of aws-lc-rs. The six
//! TLS 1.2 suites come unchanged from aws-lc-rs, and exist only if rustls has its `tls12` feature.

use rustls::crypto::CipherSuiteCommon;
use rustls::crypto::aws_lc_rs::cipher_suite as aws_lc;
// This crate cannot test for a feature of rustls, but a glob imports whichever suites exist. The
// statics below shadow the TLS 1.3 suites of the glob.
#[allow(unused_imports, unreachable_pub, reason = "without tls12, the glob adds nothing")]
pub use rustls::crypto::aws_lc_rs::cipher_suite::*;
use rustls::crypto::tls13::Hkdf;
use rustls::{CipherSuite, SupportedCipherSuite, Tls13CipherSuite};

use crate::hkdf;

/// The TLS 1.3 suite `TLS_AES_128_GCM_SHA256`, with Keyshare's HKDF.
pub static TLS13_AES_128_GCM_SHA256: SupportedCipherSuite =
    SupportedCipherSuite::Tls13(&with_hkdf(aws_lc::TLS13_AES_128_GCM_SHA256, &hkdf::SHA256));

/// The TLS 1.3 suite `TLS_AES_256_GCM_SHA384`, with Keyshare's HKDF.
pub static TLS13_AES_256_GCM_SHA384: SupportedCipherSuite =
    SupportedCipherSuite::Tls13(&with_hkdf(aws_lc::TLS13_AES_256_GCM_SHA384, &hkdf::SHA384));

/// The TLS 1.3 suite `TLS_CHACHA20_POLY1305_SHA256`, with Keyshare's HKDF.
pub static TLS13_CHACHA20_POLY1305_SHA256: SupportedCipherSuite =
    SupportedCipherSuite::Tls13(&with_hkdf(aws_lc::TLS13_CHACHA20_POLY1305_SHA256, &hkdf::SHA256));

/// Copies a list of `N` aws-lc-rs suites, and replaces each TLS 1.3 suite with Keyshare's.
pub(crate) const fn replace_tls13<const N: usize>(
    suites: &[SupportedCipherSuite],
) -> [SupportedCipherSuite; N] {
    let mut suites = *suites.first_chunk().expect("the list has N suites");
    let mut index = 0;
    while index < N {
        if let Some(suite) = as_tls13(suites[index]) {
            suites[index] = match suite.common.suite {
                CipherSuite::TLS13_AES_128_GCM_SHA256 => TLS13_AES_128_GCM_SHA256,
                CipherSuite::TLS13_AES_256_GCM_SHA384 => TLS13_AES_256_GCM_SHA384,
                CipherSuite::TLS13_CHACHA20_POLY1305_SHA256 => TLS13_CHACHA20_POLY1305_SHA256,
                // A suite that a later rustls adds keeps the HKDF of aws-lc-rs.
                _ => suites[index],
            };
        }
        index += 1;
    }
    suites
}

const fn with_hkdf(suite: SupportedCipherSuite, hkdf: &'static dyn Hkdf) -> Tls13CipherSuite {
    let suite = as_tls13(suite).expect("only a TLS 1.3 suite has an HKDF");
    Tls13CipherSuite { common: CipherSuiteCommon { ..suite.common }, hkdf_provider: hkdf, ..*suite }
}

/// Does the same as `SupportedCipherSuite::tls13`, which cannot be called at compile time.
const fn as_tls13(suite: SupportedCipherSuite) -> Option<&'static Tls13CipherSuite> {
    match suite {
        SupportedCipherSuite::Tls13(suite) => Some(suite),
        #[allow(unreachable_patterns, reason = "without tls12, there is no other variant")]
        _ => None,
    }
}

//! The cipher suites of aws-lc-rs, with our HKDF in those of TLS 1.3.

use std::sync::LazyLock;

use rustls::crypto::hash::HashAlgorithm;
use rustls::crypto::{CipherSuiteCommon, aws_lc_rs};
use rustls::{SupportedCipherSuite, Tls13CipherSuite};

use crate::{for_ever, hkdf};

pub(crate) static DEFAULT: LazyLock<Vec<SupportedCipherSuite>> = LazyLock::new(|| {
    let suites = aws_lc_rs::default_provider().cipher_suites.into_iter();
    suites.map(|suite| suite.tls13().map_or(suite, with_our_hkdf)).collect()
});

fn with_our_hkdf(suite: &Tls13CipherSuite) -> SupportedCipherSuite {
    SupportedCipherSuite::Tls13(for_ever(Tls13CipherSuite {
        common: CipherSuiteCommon { ..suite.common },
        hkdf_provider: match suite.common.hash_provider.algorithm() {
            HashAlgorithm::SHA256 => &hkdf::SHA256,
            HashAlgorithm::SHA384 => &hkdf::SHA384,
            _ => suite.hkdf_provider,
        },
        ..*suite
    }))
}

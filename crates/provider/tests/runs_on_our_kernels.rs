//! Checks that a handshake really runs on Keyshare's own cryptographic code, by reading its
//! counters of key generations, key agreements, signatures and verifications. The counters are
//! global, so this file must hold only one test.

mod support;

use std::sync::atomic::Ordering;

use keyshare_kernels::counters::{AGREEMENTS, KEY_GENERATIONS, SIGNATURES, VERIFICATIONS};
use rustls::crypto::{CryptoProvider, aws_lc_rs};

fn operations(client: fn() -> CryptoProvider, server: fn() -> CryptoProvider) -> [usize; 4] {
    let mut pair =
        support::Pair::new(client(), server(), &rcgen::PKCS_ED25519, &rustls::version::TLS13);
    pair.connect().unwrap();
    [&KEY_GENERATIONS, &AGREEMENTS, &SIGNATURES, &VERIFICATIONS]
        .map(|count| count.swap(0, Ordering::Relaxed))
}

#[test]
fn each_side_of_a_hybrid_handshake_runs_on_our_kernels() {
    let (ours, theirs) = (keyshare_provider::default_provider, aws_lc_rs::default_provider);
    // A client verifies two certificates and the handshake; a server signs the handshake.
    assert_eq!(operations(ours, theirs), [1, 1, 0, 3]);
    assert_eq!(operations(theirs, ours), [1, 1, 1, 0]);
    assert_eq!(operations(theirs, theirs), [0, 0, 0, 0]);
}

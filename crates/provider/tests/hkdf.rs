//! Compares Keyshare's HKDF with the HKDF of aws-lc-rs, in each TLS 1.3 cipher suite.

use std::ptr;

use rustls::crypto::aws_lc_rs;
use rustls::crypto::tls13::{HkdfExpander, OkmBlock};
use rustls::{Side, Tls13CipherSuite, quic};

/// Returns each TLS 1.3 cipher suite as a pair: Keyshare's version, then the aws-lc-rs version.
fn suites() -> Vec<[&'static Tls13CipherSuite; 2]> {
    let ours = keyshare_provider::default_provider().cipher_suites;
    let theirs = aws_lc_rs::default_provider().cipher_suites;
    assert!(ours.iter().map(|suite| suite.suite()).eq(theirs.iter().map(|suite| suite.suite())));
    let pairs = ours.iter().zip(theirs).filter_map(|(a, b)| Some([a.tls13()?, b.tls13()?]));
    let pairs: Vec<_> = pairs.collect();
    assert_eq!(pairs.len(), 3);
    pairs
}

fn bytes(length: usize, seed: usize) -> Vec<u8> {
    (0..length).map(|index| (index * 131 + seed * 17 + length) as u8).collect()
}

fn expand(expander: &dyn HkdfExpander, info: &[&[u8]], length: usize) -> Option<Vec<u8>> {
    let mut output = vec![0; length];
    expander.expand_slice(info, &mut output).ok().map(|()| output)
}

#[track_caller]
fn assert_alike([ours, theirs]: &[Box<dyn HkdfExpander>; 2], info: &[&[u8]]) {
    assert_eq!(ours.hash_len(), theirs.hash_len());
    assert_eq!(ours.expand_block(info).as_ref(), theirs.expand_block(info).as_ref());
    for length in [0, 1, 12, 31, 32, 33, 47, 48, 49, 96, 97, 200] {
        assert_eq!(
            expand(&**ours, info, length).unwrap(),
            expand(&**theirs, info, length).unwrap()
        );
    }
}

#[test]
fn extraction_agrees_for_salts_and_secrets_around_the_block_sizes() {
    let lengths = [0, 1, 32, 48, 63, 64, 65, 127, 128, 129, 300];
    for pair in suites() {
        let hkdfs = pair.map(|suite| suite.hkdf_provider);
        // The case without a salt runs twice, so that any cached result is checked too.
        for salt in [None].into_iter().chain(lengths.map(|n| Some(bytes(n, 1)))).chain([None]) {
            let salt = salt.as_deref();
            assert_alike(&hkdfs.map(|hkdf| hkdf.extract_from_zero_ikm(salt)), &[b"info"]);
            for secret in lengths.map(|length| bytes(length, 2)) {
                assert_alike(&hkdfs.map(|hkdf| hkdf.extract_from_secret(salt, &secret)), &[]);
            }
        }
    }
}

#[test]
fn stored_start_of_the_key_schedule_agrees_and_so_do_its_neighbours() {
    for pair in suites() {
        let hkdfs = pair.map(|suite| suite.hkdf_provider);
        let hash = pair[0].common.hash_provider.hash(&[]);
        let length = hash.as_ref().len() as u8;
        let info = [&[0, length, 13][..], b"tls13 derived", &[length], hash.as_ref(), b"more"];
        let early = hkdfs.map(|hkdf| hkdf.extract_from_zero_ikm(None));
        for info in [&info[..3], &info[..4], &info[..]] {
            assert_alike(&early, info);
            let salt = early[1].expand_block(info);
            for salt in [salt.as_ref(), &salt.as_ref()[1..]] {
                assert_alike(&hkdfs.map(|hkdf| hkdf.extract_from_secret(Some(salt), b"a")), &[]);
            }
        }
    }
}

#[test]
fn expansion_and_hmac_agree_for_every_length_of_input() {
    for pair in suites() {
        let hkdfs = pair.map(|suite| suite.hkdf_provider);
        for length in 0..300 {
            let key = OkmBlock::new(&bytes(pair[0].common.hash_provider.output_len(), length));
            let info = bytes(length, 3);
            let (head, tail) = info.split_at(length / 3);
            assert_alike(&hkdfs.map(|hkdf| hkdf.expander_for_okm(&key)), &[head, &[], tail]);
            let [ours, theirs] = hkdfs.map(|hkdf| hkdf.hmac_sign(&key, &info));
            assert_eq!(ours.as_ref(), theirs.as_ref());
        }
    }
}

#[test]
fn output_may_have_255_blocks_and_no_more() {
    for pair in suites() {
        let [ours, theirs] = pair.map(|suite| suite.hkdf_provider.extract_from_secret(None, b"a"));
        let limit = 255 * theirs.hash_len();
        for length in [limit - 1, limit, limit + 1, 2 * limit] {
            let output = expand(&*ours, &[b"info"], length);
            assert_eq!(output.is_some(), length <= limit);
            assert_eq!(output, expand(&*theirs, &[b"info"], length));
        }
    }
}

#[test]
fn suites_differ_in_hkdf_alone() {
    for [ours, theirs] in suites() {
        assert!(!ptr::addr_eq(ours.hkdf_provider, theirs.hkdf_provider));
        assert!(!ours.hkdf_provider.fips());
        assert!(ptr::addr_eq(ours.common.hash_provider, theirs.common.hash_provider));
        // The compiler may duplicate rustls's unnamed cipher objects, so their addresses can
        // differ. The handshake tests check that the ciphers interoperate.
        assert_eq!(ours.aead_alg.key_len(), theirs.aead_alg.key_len());
        let quic_limits = |suite: &'static Tls13CipherSuite| {
            let keys = suite.quic_suite().unwrap().keys(b"id", Side::Client, quic::Version::V1);
            (keys.local.packet.confidentiality_limit(), keys.local.packet.integrity_limit())
        };
        assert_eq!(quic_limits(ours), quic_limits(theirs));
        assert_eq!(ours.common.confidentiality_limit, theirs.common.confidentiality_limit);
    }
}

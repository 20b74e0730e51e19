//! One suite for both libraries. Each test runs over every pairing that this build and CPU have.

use rustls::crypto::SupportedKxGroup;

use super::{
    CIPHERTEXT_LEN, COEFFICIENTS_LEN, ENCAPSULATION_KEY_LEN, EncapsulationKey, MlKem, MlKem768,
    Secret, aws_lc, implementation,
};
use crate::INVALID_KEY_SHARE;

/// The default is pqcrypto-mlkem wherever that runs.
fn libraries() -> [&'static dyn MlKem; 2] {
    [&aws_lc::AwsLc, implementation()]
}

fn pairings() -> impl Iterator<Item = [&'static dyn MlKem; 2]> {
    libraries().into_iter().flat_map(|client| libraries().map(|server| [client, server]))
}

fn encapsulate(library: &dyn MlKem, key: &[u8]) -> (Secret, [u8; CIPHERTEXT_LEN]) {
    let key = EncapsulationKey::checked(key.try_into().unwrap()).unwrap();
    let (secret, ciphertext) = library.encapsulate(key, &[]).unwrap();
    (secret, ciphertext.try_into().unwrap())
}

#[test]
fn default_is_pqcrypto_wherever_it_runs() {
    #[cfg(all(feature = "pqcrypto", target_arch = "x86_64", target_os = "linux"))]
    if super::pqcrypto::runs_on_this_cpu() {
        return assert_eq!(format!("{:?}", implementation()), "PqCrypto");
    }
    assert_eq!(format!("{:?}", implementation()), "AwsLc");
}

#[test]
fn each_library_opens_what_either_encapsulates() {
    for [client, server] in pairings() {
        let mut seen = Vec::new();
        for _ in 0..25 {
            let (key, public) = client.generate(&[]).unwrap();
            for _ in 0..2 {
                let (secret, ciphertext) = encapsulate(server, &public);
                assert!(key.decapsulate(&ciphertext).unwrap() == secret, "{client:?}, {server:?}");
                assert!(!seen.contains(&secret));
                seen.push(secret);
            }
        }
    }
}

#[test]
fn suffix_follows_the_key_and_the_ciphertext() {
    for library in libraries() {
        let (_, share) = library.generate(b"suffix").unwrap();
        let (key, rest) = share.split_first_chunk().unwrap();
        assert_eq!(rest, b"suffix");
        let (_, share) =
            library.encapsulate(EncapsulationKey::checked(key).unwrap(), b"end").unwrap();
        assert_eq!(&share[CIPHERTEXT_LEN..], b"end");
    }
}

/// FIPS 203, section 6.3: an error would tell the sender something about the key.
#[test]
fn damaged_ciphertext_yields_another_secret_and_no_error() {
    for [client, server] in pairings() {
        let (key, public) = client.generate(&[]).unwrap();
        let (other_key, _) = client.generate(&[]).unwrap();
        let (secret, honest) = encapsulate(server, &public);
        let mut seen = vec![secret];
        for index in (0..CIPHERTEXT_LEN).step_by(7).chain([CIPHERTEXT_LEN - 1]) {
            let mut damaged = honest;
            damaged[index] ^= 1 << (index % 8);
            let rejection = key.decapsulate(&damaged).unwrap();
            assert!(rejection == key.decapsulate(&damaged).unwrap());
            assert!(rejection != other_key.decapsulate(&damaged).unwrap());
            assert!(!seen.contains(&rejection));
            seen.push(rejection);
        }
    }
}

#[test]
fn every_coefficient_may_be_3328_and_none_3329() {
    for library in libraries() {
        let honest = library.generate(&[]).unwrap().1.try_into().unwrap();
        for index in 0..768 {
            let with = |value: u32| {
                let mut key: [u8; ENCAPSULATION_KEY_LEN] = honest;
                let pair = (value << (12 * (index % 2))).to_le_bytes();
                key[index / 2 * 3..][..3].copy_from_slice(&pair[..3]);
                key
            };
            assert!(
                library.encapsulate(EncapsulationKey::checked(&with(3328)).unwrap(), &[]).is_ok()
            );
            assert_eq!(EncapsulationKey::checked(&with(3329)).err(), Some(INVALID_KEY_SHARE));
        }
    }
}

#[test]
fn seed_after_the_coefficients_may_be_any_bytes() {
    for library in libraries() {
        let (_, mut key) = library.generate(&[]).unwrap();
        key[COEFFICIENTS_LEN..].fill(0xff);
        let key = EncapsulationKey::checked(key[..].try_into().unwrap()).unwrap();
        assert!(library.encapsulate(key, &[]).is_ok());
    }
}

/// The seam takes arrays, so no other length can reach either library.
#[test]
fn every_wrong_length_stops_at_the_group() {
    for length in 0..=ENCAPSULATION_KEY_LEN + 64 {
        let share = vec![0; length];
        let as_server = MlKem768.start_and_complete(&share).err();
        assert_eq!(as_server, (length != ENCAPSULATION_KEY_LEN).then_some(INVALID_KEY_SHARE));
        let as_client = MlKem768.start().unwrap().complete(&share).err();
        assert_eq!(as_client, (length != CIPHERTEXT_LEN).then_some(INVALID_KEY_SHARE));
    }
}

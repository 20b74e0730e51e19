//! Tests the functions that take a random number generator, such as `from_rng`. Each must give the
//! same result as passing the generator's next bytes to its counterpart, such as `from_seed`.

use keyshare_kernels::ed25519::SigningKey;
use keyshare_kernels::mlkem768::{DecapsulationKey, EncapsulationKey};
use keyshare_kernels::rand_core::{CryptoRng, Rng, SeedableRng};
use keyshare_kernels::x25519::{EphemeralSecret, StaticSecret};
use rand_chacha::ChaCha20Rng;

/// Checks that `random` returns what `seeded` returns for the generator's next `N` bytes. Each is
/// called twice, which shows that `random` draws exactly `N` bytes and never reuses them.
fn assert_uses_next_bytes<const N: usize, T: PartialEq + std::fmt::Debug>(
    random: impl Fn(&mut dyn CryptoRng) -> T,
    seeded: impl Fn(&[u8; N]) -> T,
) {
    let [mut rng, mut copy] = [1; 2].map(ChaCha20Rng::seed_from_u64);
    for _ in 0..2 {
        let mut seed = [0; N];
        copy.fill_bytes(&mut seed);
        assert_eq!(random(&mut rng), seeded(&seed));
    }
}

#[test]
fn ephemeral_secret_is_the_next_32_bytes() {
    assert_uses_next_bytes(
        |rng| EphemeralSecret::from_rng(rng).public_key(),
        |seed| EphemeralSecret::from_bytes(seed).public_key(),
    );
}

#[test]
fn static_secret_is_the_next_32_bytes() {
    assert_uses_next_bytes(|rng| *StaticSecret::from_rng(rng).as_bytes(), |seed| *seed);
}

#[test]
fn signing_key_is_expanded_from_the_next_32_bytes() {
    assert_uses_next_bytes(
        |rng| SigningKey::from_rng(rng).sign(b"message"),
        |seed| SigningKey::from_seed(seed).sign(b"message"),
    );
}

#[test]
fn decapsulation_key_is_expanded_from_the_next_64_bytes() {
    // The public key depends on the seed d, and the secret of an invalid ciphertext on the seed z.
    let outputs =
        |key: DecapsulationKey| (*key.encapsulation_key(), *key.decapsulate(&[0; 1088]).as_bytes());
    assert_uses_next_bytes(
        |rng| outputs(DecapsulationKey::from_rng(rng)),
        |seed| outputs(DecapsulationKey::from_seed(seed)),
    );
}

#[test]
fn encapsulation_uses_the_next_32_bytes() {
    let private = DecapsulationKey::from_seed(&[1; 64]);
    let key = EncapsulationKey::from_bytes(private.encapsulation_key()).unwrap();
    assert_uses_next_bytes(
        |rng| {
            let (ciphertext, secret) = key.encapsulate_with_rng(rng);
            assert_eq!(private.decapsulate(&ciphertext).as_bytes(), secret.as_bytes());
            ciphertext
        },
        |seed| key.encapsulate(seed).0,
    );
}

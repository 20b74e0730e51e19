//! Looks for timing leaks by comparing a fixed secret with random secrets, using Welch's t-test.
//! The method is from Reparaz, Balasch and Verbauwhede, "Dude, is my code constant time?".
//!
//! The benchmark also checks that ML-KEM decapsulation takes the same time for valid and invalid
//! ciphertexts. ML-KEM key generation is left out, since its time depends on the public matrix.
//!
//! Unlike the constant-time proofs, this benchmark observes the real CPU. Noise can sway its
//! results, so `cargo xtask test` does not depend on them.

use std::hint::black_box;
use std::time::Instant;

use keyshare_kernels::{Backend, ed25519, mlkem768, x25519};
use keyshare_speed::Leakage;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

const SAMPLES: usize = 100_000;
const BATCH: usize = 100;
/// The value of |t| above which a t-test is conventionally taken as evidence of a timing leak.
const THRESHOLD: f64 = 4.5;

/// The random choices from which the input of one timed sample is built.
#[derive(Clone, Copy)]
struct Draw {
    /// Whether the sample is in the t-test's varied class (a random secret or an invalid
    /// ciphertext), and not in the reference class (a fixed secret or a valid ciphertext).
    is_varied: bool,
    random: [u8; 32],
}

impl Draw {
    /// Returns the secret input for this sample: random bytes if `is_varied`, and zeros otherwise.
    fn secret(self) -> [u8; 32] {
        if self.is_varied { self.random } else { [0; 32] }
    }
}

fn main() {
    println!("CPU: {}", keyshare_basics::cpu_name());
    println!("{SAMPLES} samples each; |t| above {THRESHOLD} is evidence of a difference\n");
    println!("{:19}{:30}{:>8}{:>16}", "backend", "operation", "t", "difference, ns");
    for backend in Backend::available() {
        let key = |draw: Draw| x25519::EphemeralSecret::with_backend(&draw.secret(), backend);
        let peer = x25519::EphemeralSecret::with_backend(&[7; 32], backend).public_key();
        measure(backend, "X25519 key generation", key, |key| key.public_key());
        measure(backend, "X25519 shared secret", key, |key| key.agree(&peer));
        let signer = |draw: Draw| ed25519::SigningKey::with_backend(&draw.secret(), backend);
        measure(backend, "Ed25519 sign", signer, |key| key.sign(&[2; 146]));
        measure_ml_kem(backend);
        let saw_the_leak = measure(
            backend,
            "control, which leaks",
            |draw| (key(draw), draw.secret()[0]),
            |(key, byte)| {
                (0..byte).for_each(|i| _ = black_box(i));
                key.public_key()
            },
        );
        if !saw_the_leak {
            let name = backend.name();
            println!(
                "Noise hid the control's leak, so the rows of {name} show nothing. Run it again."
            );
        }
    }
}

fn measure_ml_kem(backend: Backend) {
    // All samples share a key, since the time to expand its public matrix differs between keys.
    let key = mlkem768::DecapsulationKey::with_backend(&[7; 64], backend);
    let public = mlkem768::EncapsulationKey::with_backend(key.encapsulation_key(), backend)
        .expect("a new key passes the modulus check");
    let ciphertext = |message: [u8; 32]| public.encapsulate(&message).0;
    let decapsulate = |ciphertext: [u8; 1088]| key.decapsulate(&ciphertext);

    measure(backend, "ML-KEM encapsulate", Draw::secret, |message| public.encapsulate(&message));
    measure(backend, "ML-KEM decapsulate", |draw| ciphertext(draw.secret()), decapsulate);

    // Flipping a low bit of the ciphertext's vector u does not change the decrypted message, so
    // only the comparison with the re-encrypted ciphertext detects the change.
    let one_bit_off = |draw: Draw| {
        let mut bytes = ciphertext(draw.random);
        bytes[5 * (usize::from(draw.random[0]) % 192)] ^= u8::from(draw.is_varied);
        bytes
    };
    measure(backend, "ML-KEM valid or one bit off", one_bit_off, decapsulate);

    // A random ciphertext differs from its re-encryption almost everywhere, which would expose a
    // comparison that stops at the first difference.
    let random_bytes = |draw: Draw| {
        let choices = [ciphertext(draw.random), ChaCha8Rng::from_seed(draw.random).random()];
        choices[usize::from(draw.is_varied)]
    };
    measure(backend, "ML-KEM valid or random bytes", random_bytes, decapsulate);
}

/// Times `run` on inputs from `prepare` and prints one row of the table. Returns whether the times
/// of the two classes of input differ significantly.
fn measure<K, T>(
    backend: Backend,
    name: &str,
    prepare: impl Fn(Draw) -> K,
    run: impl Fn(K) -> T,
) -> bool {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let mut samples = Vec::with_capacity(SAMPLES);
    // Inputs are prepared in batches, so that preparing an input does not affect its timed run.
    for _ in 0..SAMPLES / BATCH {
        let classes: [bool; BATCH] = random.random();
        let keys = classes.map(|is_varied| prepare(Draw { is_varied, random: random.random() }));
        for (is_varied, key) in classes.into_iter().zip(keys) {
            let start = Instant::now();
            black_box(run(black_box(key)));
            samples.push((is_varied, start.elapsed().as_secs_f64() * 1e9));
        }
    }

    let Leakage { t, difference } = Leakage::of(samples);
    let differs = t.abs() > THRESHOLD;
    let flag = if differs { "  differs" } else { "" };
    println!("{:19}{name:30}{t:8.1}{difference:16.1}{flag}", backend.name());
    differs
}

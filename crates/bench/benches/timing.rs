//! Looks for a difference in time between one fixed secret and random ones, by Welch's t-test, as
//! in Reparaz, Balasch and Verbauwhede, "Dude, is my code constant time?".
//!
//! It also compares valid ML-KEM ciphertexts with invalid ones, which decapsulation must not tell
//! apart. ML-KEM key generation is left out, since its time depends on the public matrix.
//!
//! This sees the real CPU, which the proofs do not. It also sees noise, so it gates nothing.

use std::hint::black_box;
use std::time::Instant;

use keyshare_kernels::{Backend, ed25519, mlkem768, x25519};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use statrs::statistics::Statistics;

const SAMPLES: usize = 100_000;
const BATCH: usize = 100;
/// The slower samples are mostly interruptions, and a busy host leaves few others. So the test runs
/// on each of these fastest parts, and the strongest result counts.
const PERCENTS_KEPT: [usize; 3] = [2, 10, 50];
/// The usual threshold for evidence of a leak.
const THRESHOLD: f64 = 4.5;

/// What one sample is made from.
#[derive(Clone, Copy)]
struct Draw {
    /// Which of the two classes the sample is in.
    is_varied: bool,
    random: [u8; 32],
}

impl Draw {
    /// Zero in the one class, and random in the other.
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

    // A low bit of u leaves the message as it was, so only the comparison finds the fault.
    let one_bit_off = |draw: Draw| {
        let mut bytes = ciphertext(draw.random);
        bytes[5 * (usize::from(draw.random[0]) % 192)] ^= u8::from(draw.is_varied);
        bytes
    };
    measure(backend, "ML-KEM valid or one bit off", one_bit_off, decapsulate);

    // These differ from their re-encryption everywhere, so a comparison that stops early would show.
    let random_bytes = |draw: Draw| {
        let choices = [ciphertext(draw.random), ChaCha8Rng::from_seed(draw.random).random()];
        choices[usize::from(draw.is_varied)]
    };
    measure(backend, "ML-KEM valid or random bytes", random_bytes, decapsulate);
}

/// Prints one row, and returns whether the two classes differ.
fn measure<K, T>(
    backend: Backend,
    name: &str,
    prepare: impl Fn(Draw) -> K,
    run: impl Fn(K) -> T,
) -> bool {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let mut samples = Vec::with_capacity(SAMPLES);
    // Keys are made in batches, so that making one leaves no trace in the time of using it.
    for _ in 0..SAMPLES / BATCH {
        let classes: [bool; BATCH] = random.random();
        let keys = classes.map(|is_varied| prepare(Draw { is_varied, random: random.random() }));
        for (is_varied, key) in classes.into_iter().zip(keys) {
            let start = Instant::now();
            black_box(run(black_box(key)));
            samples.push((is_varied, start.elapsed().as_secs_f64() * 1e9));
        }
    }

    samples.sort_by(|a, b| a.1.total_cmp(&b.1));
    let tests = PERCENTS_KEPT.map(|percent| welch(&samples[..SAMPLES * percent / 100]));
    let strongest = tests.into_iter().max_by(|a, b| a.0.abs().total_cmp(&b.0.abs()));
    let (t, difference) = strongest.expect("there is a test");
    let differs = t.abs() > THRESHOLD;
    let flag = if differs { "  differs" } else { "" };
    println!("{:19}{name:30}{t:8.1}{difference:16.1}{flag}", backend.name());
    differs
}

/// The statistic t, and the difference of the means of the two classes.
fn welch(samples: &[(bool, f64)]) -> (f64, f64) {
    let [fixed, varied] = [false, true].map(|class| {
        let times: Vec<f64> =
            samples.iter().filter(|sample| sample.0 == class).map(|sample| sample.1).collect();
        (times.iter().mean(), times.iter().variance() / times.len() as f64)
    });
    let difference = varied.0 - fixed.0;
    (difference / (fixed.1 + varied.1).sqrt(), difference)
}

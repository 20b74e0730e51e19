//! Searches this process's memory for secrets that the unproved wrappers might leave behind: the
//! methods of `StaticSecret`, and the functions that draw a seed from a random number generator.

#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

use std::convert::Infallible;
use std::fs::File;
use std::hint::black_box;
use std::os::unix::fs::FileExt;

use keyshare_kernels::ed25519::SigningKey;
use keyshare_kernels::mlkem768::{DecapsulationKey, EncapsulationKey};
use keyshare_kernels::rand_core::{Rng, TryCryptoRng, TryRng};
use keyshare_kernels::x25519::{EphemeralSecret, PublicKey, StaticSecret};

static SECRET: [u8; 32] = *b"a secret that must not be copied";
const SEARCHED_BYTES: usize = 96 * 1024;

/// A fake random number generator that repeats `SECRET`, so that a test knows what to search for.
struct KnownBytes;

impl TryRng for KnownBytes {
    type Error = Infallible;

    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        unreachable!("seeds are drawn as bytes")
    }

    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        unreachable!("seeds are drawn as bytes")
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Infallible> {
        bytes.as_chunks_mut().0.fill(SECRET);
        Ok(())
    }
}

impl TryCryptoRng for KnownBytes {}

/// Returns whether either half of `SECRET` is among the `length` bytes at `address`.
fn holds_secret(address: usize, length: usize) -> bool {
    let mut memory = vec![0; length];
    File::open("/proc/self/mem").unwrap().read_exact_at(&mut memory, address as u64).unwrap();
    memory.windows(16).any(|window| SECRET.chunks(16).any(|half| half == window))
}

/// Runs `operation` on a cleared stack, and returns whether it left part of `SECRET` there.
fn leaves_secret(operation: &dyn Fn()) -> bool {
    #[inline(never)]
    fn clear_stack() {
        black_box(&mut [0_u8; SEARCHED_BYTES]);
    }
    /// Runs `operation` with a 16 KiB array above it on the stack, and returns the array's address.
    /// The code that later searches the stack for secrets runs in the array's space, and so does
    /// not overwrite what `operation` left.
    #[inline(never)]
    fn run_below_padding(operation: &dyn Fn()) -> usize {
        let padding = [0_u8; 16 * 1024];
        let top = black_box(&padding).as_ptr().addr();
        clear_stack();
        black_box(operation)();
        black_box(&padding);
        top
    }
    holds_secret(run_below_padding(operation) - SEARCHED_BYTES, SEARCHED_BYTES)
}

#[test]
fn search_finds_a_seed_that_was_not_wiped() {
    assert!(leaves_secret(&|| KnownBytes.fill_bytes(black_box(&mut [0; 32]))));
}

#[test]
fn static_secret_is_wiped_when_dropped() {
    // Clearing a vector drops the secret in place, and keeps its memory allocated.
    let mut secrets = vec![StaticSecret::from_bytes(&SECRET)];
    let address = black_box(&secrets)[0].as_bytes().as_ptr().addr();
    assert!(holds_secret(address, 32));
    black_box(&mut secrets).clear();
    assert!(!holds_secret(address, 32));
}

#[test]
fn static_secret_leaves_no_copy_on_the_stack() {
    let secret = StaticSecret::from_bytes(&SECRET);
    assert!(!leaves_secret(&|| _ = black_box(&StaticSecret::from_bytes(&SECRET))));
    assert!(!leaves_secret(&|| _ = black_box(&secret.to_bytes())));
    assert!(!leaves_secret(&|| _ = black_box(&secret.public_key())));
    for peer in [[9; 32], [0; 32]] {
        assert!(!leaves_secret(&|| _ = black_box(&secret.agree(&PublicKey::from_bytes(&peer)))));
    }
}

#[test]
fn seed_from_a_generator_leaves_no_copy_on_the_stack() {
    assert!(!leaves_secret(&|| _ = black_box(&EphemeralSecret::from_rng(&mut KnownBytes))));
    assert!(!leaves_secret(&|| _ = black_box(&StaticSecret::from_rng(&mut KnownBytes))));
    assert!(!leaves_secret(&|| _ = black_box(&SigningKey::from_rng(&mut KnownBytes))));
    assert!(!leaves_secret(&|| _ = black_box(&DecapsulationKey::from_rng(&mut KnownBytes))));

    let private = DecapsulationKey::from_seed(&[1; 64]);
    let key = EncapsulationKey::from_bytes(private.encapsulation_key()).unwrap();
    assert!(!leaves_secret(&|| _ = black_box(&key.encapsulate_with_rng(&mut KnownBytes))));
}

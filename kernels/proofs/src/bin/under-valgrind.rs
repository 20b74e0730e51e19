//! Runs the X25519, Ed25519 and ML-KEM operations with their secrets marked as uninitialised
//! memory, so that valgrind reports any branch or address that depends on a secret.

use std::hint::black_box;

use clap::Parser;
use keyshare_kernels::{ed25519, mlkem768, x25519};

#[derive(Parser)]
struct Arguments {
    /// The name of the backend to run, which must be the backend that NUMBER selects
    name: String,
    /// The number of the backend to run. Detection cannot choose it, since valgrind hides ADX
    #[arg(value_parser = 0..=6 * i64::from(cfg!(target_arch = "x86_64")))]
    number: i64,
    /// Also index a table by the shared secret, a deliberate leak that valgrind must report
    #[arg(long)]
    leak: bool,
}

fn main() {
    let Arguments { name, number, leak } = Arguments::parse();
    let backend = system::backend(number as u8);
    assert_eq!(backend.name(), name);

    let peer = x25519::EphemeralSecret::with_backend(&[7; 32], backend).public_key();
    let mut secret = [1; 32];
    system::mark_undefined(&mut secret);

    let key = x25519::EphemeralSecret::with_backend(&secret, backend);
    black_box(key.public_key());
    let shared = key.agree(&peer).expect("the peer's key is sound");
    let key = x25519::EphemeralSecret::with_backend(&secret, backend);
    black_box(key.respond(&peer).expect("the peer's key is sound"));
    let key = ed25519::SigningKey::with_backend(&secret, backend);
    for length in [0, 130, 146, 1000] {
        black_box(key.sign(&vec![2; length]));
    }

    let mut seed = [2; 64];
    let public = *mlkem768::DecapsulationKey::with_backend(&seed, backend).encapsulation_key();
    let public = mlkem768::EncapsulationKey::with_backend(&public, backend).expect("it is a key");
    system::mark_undefined(&mut seed);
    let (ciphertext, _) = public.encapsulate(&secret);
    black_box(mlkem768::DecapsulationKey::with_backend(&seed, backend).decapsulate(&ciphertext));
    if leak {
        black_box(black_box(&[0; 256])[usize::from(shared.as_bytes()[0])]);
    }
}

#[allow(unsafe_code)]
mod system {
    use keyshare_kernels::Backend;

    pub(super) fn backend(number: u8) -> Backend {
        // SAFETY: a backend is its number, which the argument parser has bounded. valgrind
        // emulates the instructions; anywhere else a CPU without them stops the process.
        unsafe { std::mem::transmute(number) }
    }

    /// Tells valgrind to treat `bytes` as uninitialised. The request is a sequence of instructions
    /// that does nothing on a real CPU.
    pub(super) fn mark_undefined(bytes: &mut [u8]) {
        const MAKE_MEM_UNDEFINED: usize = 0x4d43_0001;
        let request =
            [MAKE_MEM_UNDEFINED, bytes.as_mut_ptr().expose_provenance(), bytes.len(), 0, 0, 0];
        #[cfg(target_arch = "x86_64")]
        // SAFETY: the rotations add up to 128 bits, and so leave rdi as it was.
        unsafe {
            std::arch::asm!(
                "rol rdi, 3", "rol rdi, 13", "rol rdi, 61", "rol rdi, 51", "xchg rbx, rbx",
                in("rax") request.as_ptr(),
                inout("rdx") 0usize => _,
            );
        }
        std::hint::black_box(request);
    }
}

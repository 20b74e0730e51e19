//! Runs the X25519, Ed25519 and ML-KEM-768 functions that the proofs cover, with every
//! implementation that this CPU supports. The proofs for Arm64 check the machine code of this
//! program, as the proofs for x86-64 check that of `keyshare`.

#[cfg(target_arch = "aarch64")]
#[path = "../../proofs/src/operations/interface.rs"]
mod interface;

use std::error::Error;
use std::hint::black_box;

use keyshare_kernels::{Backend, ed25519, mlkem768, x25519};

fn main() -> Result<(), Box<dyn Error>> {
    for backend in Backend::available() {
        // Real keys take their 32 bytes from a cryptographic random source.
        let [alice, bob] = [[1; 32], [2; 32]]
            .map(|bytes| x25519::EphemeralSecret::with_backend(black_box(&bytes), backend));
        let (to_alice, shared) = bob.respond(&alice.public_key())?;
        assert_eq!(alice.agree(&to_alice)?.as_bytes(), shared.as_bytes());

        let key = ed25519::SigningKey::with_backend(black_box(&[3; 32]), backend);
        let signature = key.sign(black_box(b"hello"));
        ed25519::VerifyingKey::with_backend(key.public_key(), backend)?
            .verify(b"hello", &signature)?;

        let client = mlkem768::DecapsulationKey::with_backend(black_box(&[4; 64]), backend);
        let server = mlkem768::EncapsulationKey::with_backend(client.encapsulation_key(), backend)?;
        let (ciphertext, shared) = server.encapsulate(black_box(&[5; 32]));
        assert_eq!(client.decapsulate(&ciphertext).as_bytes(), shared.as_bytes());
        println!("{}", backend.name());
    }
    Ok(())
}

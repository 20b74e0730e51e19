//! Runs the ML-KEM workloads on the AVX2 code of libcrux-ml-kem. The client keeps its key unpacked,
//! which is libcrux's fastest way to use a key once. Random bytes come from aws-lc-rs, as in
//! Keyshare.

use std::hint::black_box;

use keyshare_speed::workloads::{ML_KEM, Workload};
use keyshare_speed::{Fallible, Timed, time};
use libcrux_ml_kem::MlKemSharedSecret;
use libcrux_ml_kem::mlkem768::avx2::unpacked::{self, MlKem768KeyPairUnpacked};
use libcrux_ml_kem::mlkem768::{MlKem768Ciphertext, MlKem768PublicKey, avx2};

use crate::pick;

pub(crate) fn timed(workload: &Workload) -> Option<Timed> {
    // libcrux's AVX2 functions expect the caller to check that the CPU has AVX2.
    pick(workload, ML_KEM, [generate, encapsulate, decapsulate])
        .filter(|_| is_x86_feature_detected!("avx2"))
}

fn generate() -> Timed {
    Box::new(|| {
        let mut key = unpacked::init_key_pair();
        time(|| start(black_box(&mut key)))
    })
}

fn encapsulate() -> Timed {
    Box::new(|| {
        let share = start(&mut unpacked::init_key_pair())?;
        time(|| respond(&share))
    })
}

fn decapsulate() -> Timed {
    Box::new(|| {
        let mut key = unpacked::init_key_pair();
        let (ciphertext, _) = respond(&start(&mut key)?)?;
        time(|| Ok::<_, &str>(unpacked::decapsulate(&key, &ciphertext)))
    })
}

fn start(key: &mut MlKem768KeyPairUnpacked) -> Fallible<MlKem768PublicKey> {
    unpacked::generate_key_pair_mut(random()?, key);
    Ok(unpacked::key_pair_serialized_public_key(key))
}

/// Validates the client's public key and encapsulates to it. The validation is timed too, because
/// TLS requires it and every other library in the benchmark performs it.
fn respond(share: &MlKem768PublicKey) -> Fallible<(MlKem768Ciphertext, MlKemSharedSecret)> {
    if !avx2::validate_public_key(share) {
        return Err("a good key was refused".into());
    }
    Ok(avx2::encapsulate(share, random()?))
}

fn random<const N: usize>() -> Fallible<[u8; N]> {
    let mut bytes = [0; N];
    aws_lc_rs::rand::fill(&mut bytes)?;
    Ok(bytes)
}

//! Runs the workloads on graviola, a library built on s2n-bignum's assembly, mostly through its
//! rustls provider.

use std::hint::black_box;

use graviola::key_agreement::mlkem768::{DecapKey, EncapKey};
use keyshare_speed::workloads::{ML_KEM, Workload};
use keyshare_speed::{Fallible, Timed, time};

use crate::pick;

pub(crate) fn timed(workload: &Workload) -> Fallible<Option<Timed>> {
    // graviola has no portable fallback, and panics on an older CPU.
    if !graviola::util::is_cpu_supported() {
        return Ok(None);
    }
    // rustls-graviola has ML-KEM only inside its hybrid group, so pure ML-KEM calls graviola
    // directly.
    match pick(workload, ML_KEM, [generate, encapsulate, decapsulate]) {
        None => workload.on(rustls_graviola::default_provider()),
        ml_kem => Ok(ml_kem),
    }
}

fn generate() -> Timed {
    Box::new(|| {
        time(|| DecapKey::generate().map(|key| black_box(&key).encapsulation_key().as_bytes()))
    })
}

fn encapsulate() -> Timed {
    Box::new(|| {
        let share = DecapKey::generate()?.encapsulation_key().as_bytes();
        time(|| EncapKey::from_bytes(&share)?.encaps())
    })
}

fn decapsulate() -> Timed {
    Box::new(|| {
        let key = DecapKey::generate()?;
        let (_, ciphertext) = key.encapsulation_key().encaps()?;
        time(|| Ok::<_, &str>(key.decaps(&ciphertext)))
    })
}

//! graviola, which runs the assembly of s2n-bignum.

use graviola::key_agreement::x25519::PrivateKey;
use graviola::signing::eddsa::{Ed25519SigningKey, Ed25519VerifyingKey};
use keyshare_speed::time;
use keyshare_speed::workloads::{MESSAGE, verification};

use crate::{Peer, SEED};

/// It has no fallback, and panics on an older CPU.
pub(crate) fn peer() -> Option<Peer> {
    graviola::util::is_cpu_supported().then_some(Peer {
        name: "graviola",
        key_generation: || {
            Box::new(|| time(|| PrivateKey::new_random().map(|key| key.public_key())))
        },
        shared_secret: || {
            Box::new(|| {
                let (secret, peer) =
                    (PrivateKey::new_random()?, PrivateKey::new_random()?.public_key());
                time(|| secret.diffie_hellman(&peer))
            })
        },
        sign: || {
            let key = Ed25519SigningKey::from_bytes(&SEED).expect("the seed has 32 bytes");
            Box::new(move || time(|| Ok::<_, &str>(key.sign(&MESSAGE))))
        },
        verify: || {
            verification(|key, signature| {
                Ed25519VerifyingKey::from_bytes(key)
                    .and_then(|key| key.verify(signature, &MESSAGE))
                    .is_ok()
            })
        },
    })
}

//! Runs the X25519 and Ed25519 workloads on x25519-dalek and ed25519-dalek.

use ed25519_dalek::{Signature, Signer, SigningKey, Verifier, VerifyingKey};
use keyshare_speed::time;
use keyshare_speed::workloads::{MESSAGE, verification};
use x25519_dalek::{EphemeralSecret, PublicKey};

use crate::{Curve25519, SEED};

pub(crate) const OPERATIONS: Curve25519 = Curve25519 {
    key_generation: || {
        Box::new(|| time(|| Ok::<_, &str>(PublicKey::from(&EphemeralSecret::random()))))
    },
    shared_secret: || {
        let peer = PublicKey::from(&EphemeralSecret::random());
        Box::new(move || {
            let secret = EphemeralSecret::random();
            time(|| Ok::<_, &str>(secret.diffie_hellman(&peer)))
        })
    },
    sign: || {
        let key = SigningKey::from_bytes(&SEED);
        Box::new(move || time(|| key.try_sign(&MESSAGE)))
    },
    verify: || {
        verification(|key, signature| {
            VerifyingKey::try_from(key)
                .and_then(|key| key.verify(&MESSAGE, &Signature::from_slice(signature)?))
                .is_ok()
        })
    },
};

//! Runs the X25519 and Ed25519 workloads on the ring crate.

use keyshare_speed::time;
use keyshare_speed::workloads::{MESSAGE, verification};
use ring::agreement::{self, EphemeralPrivateKey, X25519};
use ring::error::Unspecified;
use ring::rand::SystemRandom;
use ring::signature::{ED25519, Ed25519KeyPair, UnparsedPublicKey};

use crate::{Curve25519, SEED};

pub(crate) const OPERATIONS: Curve25519 = Curve25519 {
    key_generation: || Box::new(|| time(|| secret()?.compute_public_key())),
    shared_secret: || {
        Box::new(|| {
            let peer = agreement::UnparsedPublicKey::new(&X25519, secret()?.compute_public_key()?);
            let secret = secret()?;
            time(|| agreement::agree_ephemeral(secret, &peer, |shared| shared[0]))
        })
    },
    sign: || {
        let key = Ed25519KeyPair::from_seed_unchecked(&SEED).expect("the seed has 32 bytes");
        Box::new(move || time(|| Ok::<_, &str>(key.sign(&MESSAGE))))
    },
    verify: || {
        verification(|key, signature| {
            UnparsedPublicKey::new(&ED25519, key).verify(&MESSAGE, signature).is_ok()
        })
    },
};

fn secret() -> Result<EphemeralPrivateKey, Unspecified> {
    EphemeralPrivateKey::generate(&X25519, &SystemRandom::new())
}

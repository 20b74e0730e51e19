//! Fuzzes key shares. Keyshare must accept exactly the shares that aws-lc-rs accepts, and must
//! derive the same secret as its peer.

#![no_main]

mod input;

use aws_lc_rs::agreement::{self, PrivateKey, UnparsedPublicKey};
use curve25519_dalek::constants::EIGHT_TORSION;
use input::Input;
use keyshare_kernels::Backend;
use keyshare_kernels::x25519::{EphemeralSecret, PublicKey};
use keyshare_provider::kx_group::{MLKEM768, X25519, X25519MLKEM768};
use rustls::NamedGroup;
use rustls::crypto::aws_lc_rs::ALL_KX_GROUPS;
use rustls::crypto::{SharedSecret, SupportedKxGroup};

type Group = &'static dyn SupportedKxGroup;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let input = &mut Input(bytes);
    // The provider's other groups come from aws-lc-rs, so there is nothing to compare in them.
    let ours = [X25519MLKEM768, X25519, MLKEM768][input.below(3)];
    let theirs = *ALL_KX_GROUPS.iter().find(|group| group.name() == ours.name()).unwrap();
    [as_server, as_client, hybrid_component, chosen_scalar][input.below(4)](input, ours, theirs);
});

fn as_server(input: &mut Input, ours: Group, theirs: Group) {
    let client = theirs.start().unwrap();
    let honest = client.pub_key().to_vec();
    let share = share(input, &honest);
    let reply = ours.start_and_complete(&share);
    assert_eq!(reply.as_ref().err(), theirs.start_and_complete(&share).err().as_ref());
    if let Ok(reply) = reply {
        let peer = client.complete(&reply.pub_key).unwrap();
        compare(ours.name(), [&honest, &share], [&reply.secret, &peer]);
    }
}

fn as_client(input: &mut Input, ours: Group, theirs: Group) {
    let client = ours.start().unwrap();
    let reply = theirs.start_and_complete(client.pub_key()).unwrap();
    let share = share(input, &reply.pub_key);
    let secret = client.complete(&share);
    assert_eq!(secret.as_ref().err(), theirs.start().unwrap().complete(&share).err().as_ref());
    if let Ok(secret) = secret {
        compare(ours.name(), [&reply.pub_key, &share], [&secret, &reply.secret]);
    }
}

/// Checks a hybrid client against a classical server, which answers only the X25519 half of its
/// share.
fn hybrid_component(input: &mut Input, ours: Group, _: Group) {
    let client = ours.start().unwrap();
    let Some((name, half)) = client.hybrid_component() else { return };
    let theirs = rustls::crypto::aws_lc_rs::kx_group::X25519;
    let reply = theirs.start_and_complete(half).unwrap();
    let share = share(input, &reply.pub_key);
    let secret = client.complete_hybrid_component(&share);
    assert_eq!(secret.as_ref().err(), theirs.start().unwrap().complete(&share).err().as_ref());
    if let Ok(secret) = secret {
        compare(name, [&reply.pub_key, &share], [&secret, &reply.secret]);
    }
}

/// Compares X25519 with aws-lc-rs on a scalar and a point that the fuzzer chooses. This calls the
/// kernels directly, because the provider always draws a random scalar.
fn chosen_scalar(input: &mut Input, _: Group, _: Group) {
    let (point, scalar) = (point(input), input.bytes());
    let key = PrivateKey::from_private_key(&agreement::X25519, &scalar).unwrap();
    let peer = UnparsedPublicKey::new(&agreement::X25519, point);
    let expected = agreement::agree(&key, peer, (), |secret| Ok(secret.to_vec())).ok();
    let public = key.compute_public_key().unwrap();
    for backend in Backend::available() {
        let key = || EphemeralSecret::with_backend(&scalar, backend);
        let peer = PublicKey::from_bytes(&point);
        assert_eq!(key().public_key().as_bytes(), public.as_ref());
        assert_eq!(key().agree(&peer).ok().map(|secret| secret.as_bytes().to_vec()), expected);
        let response = key().respond(&peer).ok();
        assert!(response.iter().all(|(own, _)| own.as_bytes() == public.as_ref()));
        assert_eq!(response.map(|(_, secret)| secret.as_bytes().to_vec()), expected);
    }
}

fn point(input: &mut Input) -> [u8; 32] {
    match input.below(3) {
        0 => input.bytes(),
        1 => input.edge(),
        _ => EIGHT_TORSION[input.below(8)].to_montgomery().0,
    }
}

fn share(input: &mut Input, honest: &[u8]) -> Vec<u8> {
    let mut share = honest.to_vec();
    match input.below(3) {
        0 => *share.last_chunk_mut().unwrap() = point(input),
        // This case overwrites two ML-KEM coefficients with values near the modulus.
        1 => {
            let start = 3 * input.below(share.len() / 3);
            let pair = (3322 + input.below(8)) | (3322 + input.below(8)) << 12;
            share[start..][..3].copy_from_slice(&pair.to_le_bytes()[..3]);
        }
        _ => return input.corrupt(honest),
    }
    share
}

/// Asserts that the two sides agree on the ML-KEM or X25519 half of the secret if and only if that
/// half of the key share arrived unchanged. `shares` holds the share as sent and as received.
fn compare(group: NamedGroup, shares: [&[u8]; 2], secrets: [&SharedSecret; 2]) {
    let [sent, received] = shares.map(|share| {
        let classical = if group == NamedGroup::MLKEM768 { 0 } else { 32 };
        let (ml_kem, x25519) = share.split_at(share.len() - classical);
        let mut x25519 = x25519.to_vec();
        // X25519 ignores the top bit of a public key (RFC 7748).
        x25519.last_mut().into_iter().for_each(|top| *top &= 0x7f);
        Vec::from_iter([ml_kem.to_vec(), x25519].into_iter().filter(|half| !half.is_empty()))
    });
    let [own, peer] = secrets.map(|secret| Vec::from_iter(secret.secret_bytes().chunks(32)));
    assert_eq!(own.len(), sent.len());
    for half in 0..sent.len() {
        assert_eq!(own[half] == peer[half], sent[half] == received[half], "{group:?}, {half}");
    }
}

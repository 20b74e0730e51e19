//! Looks through the dead part of the stack for secrets.

#![cfg(target_os = "linux")]

use std::fs::File;
use std::hint::black_box;
use std::os::unix::fs::FileExt;

use aws_lc_rs::signature::Ed25519KeyPair;
use keyshare_kernels::Backend;
use keyshare_kernels::x25519::EphemeralSecret;
use keyshare_provider::{default_provider, kx_group, provider_with_backend};
use rustls::crypto::tls13::OkmBlock;
use rustls::pki_types::PrivatePkcs8KeyDer;

const SEARCHED_BYTES: usize = 128 * 1024;
/// What the stack holds where an operation has not been.
const PAINT: u8 = 0xa5;

/// The result of `operation`, and the stack that it left.
fn leavings<T>(operation: impl FnOnce() -> T) -> (T, Vec<u8>) {
    #[inline(never)]
    fn paint() {
        black_box(&mut [PAINT; SEARCHED_BYTES]);
    }
    /// The padding keeps the reading below from running over what it is to read.
    #[inline(never)]
    fn deep<T, F: FnOnce() -> T>(operation: F) -> (T, usize) {
        let padding = [0_u8; 16 * 1024];
        let top = black_box(&padding).as_ptr().addr();
        paint();
        let call: fn(_) -> T = black_box(|operation: F| operation());
        (call(operation), top)
    }
    let (result, top) = deep(operation);
    let mut stack = vec![0; SEARCHED_BYTES];
    let memory = File::open("/proc/self/mem").unwrap();
    memory.read_exact_at(&mut stack, (top - SEARCHED_BYTES) as u64).unwrap();
    (result, stack)
}

fn holds_part_of(stack: &[u8], secret: &[u8]) -> bool {
    secret.chunks(16).any(|part| stack.windows(16).any(|window| window == part))
}

fn holds_private_key_of(stack: &[u8], share: &[u8]) -> bool {
    let looks_random =
        |bytes: &&[u8]| bytes.iter().filter(|&&byte| byte == 0 || byte == PAINT).count() < 6;
    stack.windows(32).filter(looks_random).any(|bytes| {
        share.ends_with(
            EphemeralSecret::from_bytes(bytes.try_into().unwrap()).public_key().as_bytes(),
        )
    })
}

/// Whether the deepest thing on the stack is a wipe, but for the frames of the wipe's own calls.
fn ends_in_a_wipe(stack: &[u8]) -> bool {
    let deepest = stack.iter().position(|&byte| byte != PAINT).unwrap();
    stack[deepest + 256..].starts_with(&[0; 8 * 1024])
}

#[test]
fn search_finds_a_secret_that_was_left() {
    #[inline(never)]
    fn careless() -> Vec<u8> {
        let mut secret = [[0x48_u8; 32]; 32];
        black_box(&mut secret)[0].to_vec()
    }
    let (secret, stack) = leavings(careless);
    assert!(holds_part_of(&stack, &secret) && !ends_in_a_wipe(&stack));
    assert!(holds_private_key_of(
        &stack,
        EphemeralSecret::from_bytes(&[0x48; 32]).public_key().as_bytes()
    ));
}

#[test]
fn key_exchange_leaves_no_secret() {
    for group in [kx_group::X25519, kx_group::X25519MLKEM768, kx_group::MLKEM768] {
        let (client, after_start) = leavings(|| group.start().unwrap());
        let share = client.pub_key().to_vec();
        let (server, after_answer) = leavings(|| group.start_and_complete(&share).unwrap());
        let (secret, after_complete) = leavings(|| client.complete(&server.pub_key).unwrap());

        assert!(!holds_private_key_of(&after_start, &share));
        for (stack, own_share) in [(after_answer, &server.pub_key), (after_complete, &share)] {
            assert!(!holds_private_key_of(&stack, own_share));
            assert!(!holds_part_of(&stack, secret.secret_bytes()));
        }
    }
}

#[test]
fn wipes_go_deeper_than_key_exchange() {
    for backend in Backend::available() {
        let ours = provider_with_backend(backend).kx_groups;
        for group in [ours[0], ours[1], kx_group::MLKEM768] {
            // The first use of the random source and of each C function sets it up.
            let first = group.start().unwrap();
            let answer = group.start_and_complete(first.pub_key()).unwrap();
            first.complete(&answer.pub_key).unwrap();

            let (client, start) = leavings(|| group.start().unwrap());
            let (server, answer) = leavings(|| group.start_and_complete(client.pub_key()).unwrap());
            let (_, complete) = leavings(|| client.complete(&server.pub_key).unwrap());
            let wiped = [start, answer, complete].map(|stack| ends_in_a_wipe(&stack));
            assert_eq!(wiped, [true; 3], "{group:?}");
        }
    }
}

#[test]
fn hkdf_leaves_no_secret() {
    let secret = Vec::from_iter(1..=48);
    for suite in default_provider().cipher_suites.iter().filter_map(|suite| suite.tls13()) {
        let hkdf = suite.hkdf_provider;
        let extracted = hkdf.hmac_sign(&OkmBlock::new(&[]), &secret);
        let (expander, after_extract) = leavings(|| hkdf.extract_from_secret(None, &secret));
        let mut output = vec![0; 96];
        let ((), after_expand) = leavings(|| expander.expand_slice(&[b"a"], &mut output).unwrap());

        let secrets = [&secret, extracted.as_ref(), &output].concat();
        assert!(!holds_part_of(&after_extract, &secrets));
        assert!(!holds_part_of(&after_expand, &secrets));
    }
}

#[test]
fn loading_a_key_and_signing_leave_no_secret() {
    let seed = Vec::from_iter(1..=32);
    let document = Ed25519KeyPair::from_seed_unchecked(&seed).unwrap().to_pkcs8v1().unwrap();
    let der = PrivatePkcs8KeyDer::from(document.as_ref().to_vec());
    let expanded = aws_lc_rs::digest::digest(&aws_lc_rs::digest::SHA512, &seed);
    let secrets = [&seed, expanded.as_ref()].concat();

    let keys = default_provider().key_provider;
    let (key, after_load) = leavings(|| keys.load_private_key(der.into()).unwrap());
    let signer = key.choose_scheme(&[rustls::SignatureScheme::ED25519]).unwrap();
    let (_, after_sign) = leavings(|| signer.sign(b"message"));
    assert!(!holds_part_of(&after_load, &secrets) && !holds_part_of(&after_sign, &secrets));
}

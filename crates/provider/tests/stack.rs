//! Searches the stack for secrets that the provider's operations leave behind after they return.

#![cfg(target_os = "linux")]

use std::fs::File;
use std::hint::black_box;
use std::os::unix::fs::FileExt;

use aws_lc_rs::signature::Ed25519KeyPair;
use keyshare_kernels::mlkem768::DecapsulationKey;
use keyshare_kernels::x25519::EphemeralSecret;
use keyshare_kernels::{Backend, guarded};
use keyshare_provider::{MlKem, all_kx_groups_with, default_provider, kx_group};
use rustls::NamedGroup::{MLKEM768, X25519, X25519MLKEM768};
use rustls::crypto::SupportedKxGroup;
use rustls::crypto::tls13::OkmBlock;
use rustls::pki_types::PrivatePkcs8KeyDer;

const SEARCHED_BYTES: usize = 128 * 1024;
/// The byte that fills the stack before the code under test runs, to show which parts that code
/// wrote.
const PAINT: u8 = 0xa5;

/// Runs `operation`, and returns its result and a copy of the stack memory that it left behind.
fn stack_after<T>(operation: impl FnOnce() -> T) -> (T, Vec<u8>) {
    #[inline(never)]
    fn paint() {
        black_box(&mut [PAINT; SEARCHED_BYTES]);
    }
    /// Runs `operation` below 16 KiB of padding, so that the calls which later read the stack do
    /// not overwrite it. Returns the result and the address where the padding starts.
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

fn is_blank(byte: u8) -> bool {
    byte == 0 || byte == PAINT
}

/// Returns every 32-byte window of the stack that looks random enough to be a seed or a key.
/// Pointers and lengths have too many zero bytes to qualify.
fn random_runs(stack: &[u8]) -> impl Iterator<Item = &[u8]> {
    let windows = stack.windows(32).filter(|run| !is_blank(run[0]) || !is_blank(run[1]));
    windows.filter(|run| run.iter().filter(|&&byte| is_blank(byte)).count() < 6)
}

fn holds_private_key_of(stack: &[u8], share: &[u8]) -> bool {
    random_runs(stack).any(|bytes| {
        share.ends_with(
            EphemeralSecret::from_bytes(bytes.try_into().unwrap()).public_key().as_bytes(),
        )
    })
}

/// Returns whether the deepest part of the stack that was written has been wiped with zeros.
///
/// The deepest 256 bytes are skipped, since they hold the frames of the wiping code. Only the next
/// 3 KiB must be zero. Keyshare's ML-KEM wipes the stack first, and the provider's shallower wipe
/// then leaves its own frames 4 KiB above the deepest point.
fn ends_in_a_wipe(stack: &[u8]) -> bool {
    let deepest = stack.iter().position(|&byte| byte != PAINT).unwrap();
    stack[deepest + 256..].starts_with(&[0; 3 * 1024])
}

/// Returns whether the stack holds no random-looking bytes, and too little data to be a polynomial.
///
/// Each library stores ML-KEM secrets in a different layout, so the test cannot search for their
/// values. It allows only the few pointers left by the wiping code and by the calls around it.
fn is_clean(stack: &[u8]) -> bool {
    const CALLERS_BYTES: usize = 1024;
    let below_the_callers = &stack[..stack.len() - CALLERS_BYTES];
    let written = below_the_callers.iter().filter(|&&byte| !is_blank(byte)).count();
    written < 128 && random_runs(stack).next().is_none()
}

/// Returns the three groups that Keyshare implements, both as the public statics and for every
/// combination of backend and ML-KEM library.
fn groups() -> Vec<&'static dyn SupportedKxGroup> {
    let mut groups = vec![kx_group::X25519, kx_group::X25519MLKEM768, kx_group::MLKEM768];
    for backend in Backend::available() {
        for ml_kem in MlKem::available() {
            groups.extend(all_kx_groups_with(backend, ml_kem).unwrap());
        }
    }
    groups.retain(|group| [X25519, X25519MLKEM768, MLKEM768].contains(&group.name()));
    // Each group runs once, so that one-time initialisation does not show up on the searched stack.
    for group in &groups {
        let client = group.start().unwrap();
        let answer = group.start_and_complete(client.pub_key()).unwrap();
        client.complete(&answer.pub_key).unwrap();
    }
    groups
}

#[test]
fn search_finds_the_copy_that_boxing_an_ml_kem_key_leaves() {
    let boxed = || Box::new(DecapsulationKey::from_seed(black_box(&[1; 64])));
    assert!(!is_clean(&stack_after(boxed).1));
    assert!(!is_clean(&stack_after(|| guarded::<{ 4 * 1024 }, _>(boxed)).1));
    assert!(is_clean(&stack_after(|| guarded::<{ 96 * 1024 }, _>(boxed)).1));
}

#[test]
fn returning_an_ml_kem_key_leaves_no_copy() {
    let seed: &[u8; 64] = &std::array::from_fn(|i| i as u8 + 1);
    let mut key = Box::new_uninit();
    let make = black_box(DecapsulationKey::from_seed as fn(_) -> _);
    let (_, stack) = stack_after(|| _ = black_box(&make(seed)));
    assert!(!holds_part_of(&stack, seed));
    // A move that the caller makes is out of the guard's reach, and shows that the search works.
    assert!(holds_part_of(&stack_after(|| _ = key.write(make(seed))).1, seed));
}

#[test]
fn search_finds_a_secret_that_was_left() {
    #[inline(never)]
    fn careless() -> Vec<u8> {
        let mut secret = [[0x48_u8; 32]; 32];
        black_box(&mut secret)[0].to_vec()
    }
    let (secret, stack) = stack_after(careless);
    assert!(holds_part_of(&stack, &secret) && !ends_in_a_wipe(&stack));
    assert!(holds_private_key_of(
        &stack,
        EphemeralSecret::from_bytes(&[0x48; 32]).public_key().as_bytes()
    ));
}

#[test]
fn key_exchange_leaves_no_secret_with_any_library() {
    for group in groups() {
        let (client, after_start) = stack_after(|| group.start().unwrap());
        let share = client.pub_key().to_vec();
        let (server, after_answer) = stack_after(|| group.start_and_complete(&share).unwrap());
        let (secret, after_complete) = stack_after(|| client.complete(&server.pub_key).unwrap());

        for (step, stack, own_share) in [
            ("start", after_start, &share),
            ("answer", after_answer, &server.pub_key),
            ("complete", after_complete, &share),
        ] {
            assert!(!holds_private_key_of(&stack, own_share), "{group:?}, {step}");
            assert!(!holds_part_of(&stack, secret.secret_bytes()), "{group:?}, {step}");
            assert!(is_clean(&stack), "{group:?}, {step}");
            assert!(ends_in_a_wipe(&stack), "{group:?}, {step}");
        }
    }
}

#[test]
fn hybrid_that_fails_or_falls_back_to_x25519_leaves_no_secret() {
    for group in groups().into_iter().filter(|group| group.name() == X25519MLKEM768) {
        let honest = group.start().unwrap().pub_key().to_vec();
        let (ml_kem, classical) = honest.split_at(1184);
        let refusal_of =
            |share: Vec<u8>| stack_after(|| assert!(group.start_and_complete(&share).is_err())).1;
        let [failing, classical_client] = [(); 2].map(|()| group.start().unwrap());
        let stacks = [
            refusal_of([&[0xff; 1184], classical].concat()),
            refusal_of([ml_kem, &[0; 32]].concat()),
            stack_after(|| assert!(failing.complete(&[0; 1120]).is_err())).1,
            stack_after(|| classical_client.complete_hybrid_component(classical).unwrap()).1,
        ];
        assert_eq!(stacks.map(|stack| is_clean(&stack)), [true; 4], "{group:?}");
    }
}

#[test]
fn hkdf_leaves_no_secret() {
    let secret = Vec::from_iter(1..=48);
    for suite in default_provider().cipher_suites.iter().filter_map(|suite| suite.tls13()) {
        let hkdf = suite.hkdf_provider;
        let extracted = hkdf.hmac_sign(&OkmBlock::new(&[]), &secret);
        let (expander, after_extract) = stack_after(|| hkdf.extract_from_secret(None, &secret));
        let mut output = vec![0; 96];
        let ((), after_expand) =
            stack_after(|| expander.expand_slice(&[b"a"], &mut output).unwrap());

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
    let (key, after_load) = stack_after(|| keys.load_private_key(der.into()).unwrap());
    let signer = key.choose_scheme(&[rustls::SignatureScheme::ED25519]).unwrap();
    let (_, after_sign) = stack_after(|| signer.sign(b"message"));
    assert!(!holds_part_of(&after_load, &secrets) && !holds_part_of(&after_sign, &secrets));
}

//! Tests the list of available backends, and their names. The other tests loop over
//! `Backend::available()`, so a backend that is missing from that list would go untested.

use keyshare_kernels::Backend;
use keyshare_kernels::ed25519::{SigningKey, VerifyingKey};

fn names() -> Vec<&'static str> {
    Backend::available().map(Backend::name).collect()
}

#[test]
fn default_is_the_first_backend_and_portable_the_last() {
    assert_eq!(names().first(), Some(&Backend::detect().name()));
    assert_eq!(names().last(), Some(&"portable"));
}

#[test]
fn backend_is_displayed_as_its_name_and_parsed_back_in_any_case() {
    for backend in Backend::available() {
        assert_eq!(backend.to_string(), backend.name());
        assert_eq!(format!("{backend:>20}"), format!("{:>20}", backend.name()));
        assert_eq!(backend.name().parse(), Ok(backend));
        assert_eq!(backend.name().to_uppercase().parse(), Ok(backend));
    }
}

#[test]
fn name_parses_only_if_this_cpu_runs_that_backend() {
    let x86_64 =
        ["x86-64-ifma", "x86-64-adx-avx512", "x86-64-avx2", "x86-64-adx-avx2", "x86-64-adx"];
    let others = ["x86-64", "arm64-schoolbook", "arm64-karatsuba", "", "x86", "portable "];
    for name in x86_64.into_iter().chain(others) {
        let parsed = name.parse().map(Backend::name).ok();
        assert_eq!(parsed, names().contains(&name).then_some(name));
    }
}

#[test]
fn parse_error_lists_the_backends_of_this_cpu() {
    let error: Box<dyn core::error::Error> = "fastest".parse::<Backend>().unwrap_err().into();
    let list = names().join(", ");
    assert_eq!(
        error.to_string(),
        format!("the backend is unknown, or this CPU cannot run it; use one of {list}")
    );
}

#[test]
#[ignore = "needs a CPU with ADX, BMI2 and AVX2; `cargo xtask test` runs it on one"]
fn every_assembly_backend_is_available_once() {
    let mut without_avx512 = names();
    without_avx512.retain(|name| !["x86-64-ifma", "x86-64-adx-avx512"].contains(name));
    without_avx512.sort_unstable();
    assert_eq!(
        without_avx512,
        ["portable", "x86-64", "x86-64-adx", "x86-64-adx-avx2", "x86-64-avx2"]
    );
    assert!(!["portable", "x86-64"].contains(&Backend::detect().name()));
}

#[test]
#[cfg(target_arch = "x86_64")]
fn ifma_is_the_default_wherever_it_runs() {
    let runs = is_x86_feature_detected!("avx512ifma") && is_x86_feature_detected!("avx512vl");
    assert_eq!(Backend::detect().name() == "x86-64-ifma", runs);
}

#[test]
#[cfg(target_arch = "x86_64")]
fn keccak_on_avx512_is_offered_wherever_it_runs() {
    assert_eq!(names().contains(&"x86-64-adx-avx512"), is_x86_feature_detected!("avx512vl"));
}

/// Checks, on a CPU model that QEMU emulates, that identifying the CPU leads to the right backend.
#[test]
#[ignore = "needs KEYSHARE_EXPECTED_BACKEND; `cargo xtask test` sets it for each emulated CPU"]
fn emulated_cpu_gets_the_expected_backend() {
    assert_eq!(Backend::detect().name(), std::env::var("KEYSHARE_EXPECTED_BACKEND").unwrap());
}

/// Verifies an Ed25519 signature on each available backend, to check that none uses an instruction
/// that the emulated CPU lacks. No proof covers signature verification, so only this test would
/// catch a backend that calls another backend's routines there.
#[test]
#[ignore = "is for a CPU that lacks some features; `cargo xtask test` emulates several"]
fn emulated_cpu_verifies_on_each_backend_that_it_is_offered() {
    for backend in Backend::available() {
        let key = SigningKey::with_backend(&[3; 32], backend);
        let verifier = VerifyingKey::with_backend(key.public_key(), backend).unwrap();
        assert_eq!(verifier.verify_strict(b"hello", &key.sign(b"hello")), Ok(()), "{backend:?}");
    }
}

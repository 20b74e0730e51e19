//! Tests of the output and the usage errors of `keyshare speed`. The timings depend on the machine,
//! and are not tested.

mod support;

use keyshare_speed::{Backend, MlKem};
use serde_json::Value;
use support::Folder;

/// The names of the benchmarks, in the order in which `keyshare speed` reports them. Users'
/// programs may pick one from the JSON by its index, so a new benchmark must go last.
const OPERATIONS: [&str; 22] = [
    "X25519 key generation",
    "X25519 shared secret",
    "X25519 exchange",
    "Ed25519 sign",
    "Ed25519 verify",
    "ML-KEM-768 key generation",
    "ML-KEM-768 encapsulate",
    "ML-KEM-768 decapsulate",
    "Hybrid handshake, client",
    "Hybrid handshake, server",
    "X25519 handshake, client",
    "X25519 handshake, server",
    "ECDSA P-256 handshake, client",
    "ECDSA P-256 handshake, server",
    "RSA-2048 handshake, client",
    "RSA-2048 handshake, server",
    "ML-DSA-44 handshake, client",
    "ML-DSA-44 handshake, server",
    "Plain X25519, client",
    "Plain X25519, server",
    "Hybrid exchange, client",
    "Hybrid exchange, server",
];

fn names(list: &Value) -> Vec<&str> {
    list.as_array().unwrap().iter().map(|item| item["name"].as_str().unwrap()).collect()
}

#[test]
fn json_has_every_operation_on_every_backend() {
    let output = Folder::new().succeeds("speed --json --seconds 1");
    let json: Value = serde_json::from_str(&output).unwrap();
    assert!(!json["cpu"].as_str().unwrap().is_empty());
    assert_eq!(names(&json["backends"]), Vec::from_iter(Backend::available().map(Backend::name)));

    for (backend, kernels) in json["backends"].as_array().unwrap().iter().zip(Backend::available())
    {
        assert_eq!(backend["ml_kem"], MlKem::default_for(kernels).name());
        assert_eq!(backend["default"], backend["name"] == Backend::detect().name());
        assert_eq!(names(&backend["operations"]), OPERATIONS);
        assert_eq!(names(&backend["beside_plain_x25519"]), OPERATIONS[20..]);
        let lists = ["operations", "beside_plain_x25519"].map(|list| backend[list].as_array());
        for operation in lists.into_iter().flat_map(Option::unwrap) {
            let [ours, theirs, ratio, median_ratio] =
                ["keyshare_per_second", "aws_lc_per_second", "ratio", "median_ratio"]
                    .map(|field| operation[field].as_f64().unwrap());
            assert!(
                (ours / theirs / ratio - 1.0).abs() < 1e-9 && median_ratio > 0.0,
                "{operation}"
            );
        }
    }
}

#[test]
fn ml_kem_of_another_library_is_timed_once_so_that_noise_cannot_rank_the_backends_by_it() {
    let output = Folder::new().succeeds("speed --json --seconds 1 --ml-kem AWS-LC");
    let json: Value = serde_json::from_str(&output).unwrap();
    let backends = json["backends"].as_array().unwrap();
    assert!(backends.iter().all(|backend| backend["ml_kem"] == "aws-lc"));
    for (row, name) in OPERATIONS.iter().enumerate().filter(|(_, name)| name.starts_with("ML-KEM"))
    {
        let first = &backends[0]["operations"][row];
        assert!(backends.iter().all(|backend| backend["operations"][row] == *first), "{name}");
    }
}

#[test]
fn table_of_a_forced_backend_has_no_other_and_fits_a_terminal() {
    let table = Folder::new().succeeds("speed --backend PorTable --ml-kem keyshare --seconds 1");
    assert!(table.starts_with("CPU: "));
    assert!(OPERATIONS.iter().all(|name| table.matches(name).count() == 1), "{table}");
    assert!(table.lines().any(|line| line.starts_with("portable ")), "{table}");
    let parts =
        ["ML-KEM library: keyshare", "From plain X25519", "portable, server", "% for a client"];
    assert!(parts.iter().all(|part| table.contains(part)), "{table}");
    assert!(table.lines().skip(1).all(|line| line.chars().count() <= 80), "{table}");
}

#[test]
fn backend_that_cannot_run_is_refused_with_those_that_can() {
    let available = Vec::from_iter(Backend::available().map(Backend::name)).join(", ");
    let folder = Folder::new();
    folder.fails("speed --backend abacus", 2, "\"abacus\" is unknown, or this CPU cannot run it");
    folder.fails("speed --json --backend abacus", 2, &format!("use one of {available}"));
}

#[test]
fn unknown_ml_kem_library_is_refused_with_those_that_run() {
    let available = Vec::from_iter(MlKem::available().map(MlKem::name)).join(", ");
    Folder::new().fails("speed --ml-kem kyber", 2, &format!("use one of {available}"));
}

#[test]
fn pqcrypto_is_accepted_only_where_it_is_built_in_and_runs() {
    let arguments = "speed --ml-kem pqcrypto --help";
    let output = Folder::new().command(support::keyshare(), arguments).output().unwrap();
    let error = String::from_utf8_lossy(&output.stderr);
    let is_available = MlKem::available().any(|each| each == MlKem::PqCrypto);
    assert_eq!(output.status.code(), Some(if is_available { 0 } else { 2 }), "{error}");
    assert_eq!(error.contains("the ML-KEM library \"pqcrypto\""), !is_available, "{error}");
}

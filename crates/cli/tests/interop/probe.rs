//! Tests of `probe` against OpenSSL's `s_server` in unusual configurations. `KEYSHARE_OPENSSL` is
//! the path of OpenSSL 3.5 or newer.

use serde_json::Value;

use crate::openssl::{openssl, their_server};
use crate::process::output;
use crate::support::{Folder, Running, keyshare};

#[test]
#[ignore = "needs OpenSSL 3.5 or newer"]
fn server_that_refuses_http_has_its_hybrid_and_its_chain_found() {
    let folder = Folder::with_chain("ed25519");
    let (_server, port) = their_server(&folder, "-alpn imap");
    let (status, found) = findings(&folder, port, "");
    assert!(status == 0 && found["hybrid"] == true && found["chain"]["trusted"] == true, "{found}");
    let sizes = |chain: &str| {
        let answer = folder.succeeds(&format!("cost --chain {chain} --sizes-only --json"));
        let answer: Value = serde_json::from_str(&answer).unwrap();
        answer["options"][0]["chain_bytes"].as_u64().unwrap()
    };
    assert_eq!(sizes(&format!("https://localhost:{port}")), sizes("a/chain.pem"));
}

#[test]
#[ignore = "needs OpenSSL 3.5 or newer"]
fn leaf_of_version_1_does_not_hide_the_hybrid() {
    let folder = Folder::with_chain("ecdsa-p256");
    let request = "req -x509v1 -key a/key.pem -subj /CN=localhost -out old.pem";
    output(&mut openssl(&folder, request)).unwrap();
    let text = output(&mut openssl(&folder, "x509 -in old.pem -noout -text")).unwrap();
    assert!(text.contains("Version: 1 "), "{text}");
    let serve = "s_server -accept 127.0.0.1:0 -www -cert old.pem -key a/key.pem";
    let (_server, port) = Running::listening(openssl(&folder, serve));

    let (status, found) = findings(&folder, port, "");
    assert!(status == 0 && found["hybrid"] == true, "{found}");
    let cause = found["chain"]["problem"]["cause"].as_str().unwrap_or_default();
    assert!(cause.contains("X.509 version 1"), "{found}");
}

#[test]
#[ignore = "needs OpenSSL 3.5 or newer"]
fn ecdsa_and_ml_dsa_certificates_on_one_server_are_both_found() {
    let folder = Folder::with_chain("ecdsa-p256");
    folder.succeeds("cert --out b --algorithm ml-dsa-65");
    let (_server, port) = their_server(&folder, "-dcert b/chain.pem -dkey b/key.pem");
    let (_, found) = findings(&folder, port, "");
    let others = found["other_chains"].as_array().into_iter().flatten();
    let leaf_key = |chain: &Value| chain["certificates"][0]["key_algorithm"].to_string();
    let mut keys = Vec::from_iter(others.chain([&found["chain"]]).map(leaf_key));
    keys.sort();
    assert_eq!(keys, ["\"ecdsa-p256\"", "\"ml-dsa-65\""], "{found}");
}

#[test]
#[ignore = "needs OpenSSL 3.5 or newer"]
fn server_with_only_tls_1_2_is_confirmed_with_its_chain_and_groups() {
    for algorithm in ["ecdsa-p256", "rsa-2048"] {
        let folder = Folder::with_chain(algorithm);
        let (_server, port) = their_server(&folder, "-tls1_2 -groups X25519:P-256");
        let (status, found) = findings(&folder, port, "");
        assert!(status == 1 && found["hybrid"] == false, "{found}");
        assert_eq!(found["chain"]["trusted"], true, "{found}");
        assert_eq!(found["older_tls"]["version"], "TLS 1.2", "{found}");
        let groups = found["older_tls"]["groups"].to_string();
        assert!(groups.contains("secp256r1") && !groups.contains("secp384r1"), "{found}");
        assert!(algorithm != "rsa-2048" || groups.contains("X25519"), "{found}");
    }
}

#[test]
#[ignore = "needs OpenSSL 3.5 or newer"]
fn server_with_only_x448_or_p521_is_not_taken_for_an_older_one() {
    let folder = Folder::with_chain("rsa-2048");
    for options in
        ["-groups X448", "-groups P-521", "-groups X448 -tls1_3", "-groups P-521 -tls1_3"]
    {
        let (_server, port) = their_server(&folder, options);
        let (status, found) = findings(&folder, port, "");
        assert!(status == 1 && found["hybrid"] == false, "{options}: {found}");
        assert!(found["older_tls"].is_null(), "{options}: {found}");
        assert!(!found["verdict"].to_string().contains("TLS 1.2"), "{options}: {found}");
    }
}

/// Runs `probe --require-hybrid`, trusting `a/ca.pem`, and returns the exit status and the JSON.
pub(crate) fn findings(folder: &Folder, port: u16, options: &str) -> (i32, Value) {
    let arguments = format!(
        "probe localhost:{port} --ca a/ca.pem --timeout 60s --require-hybrid --json {options}"
    );
    let output = folder.command(keyshare(), &arguments).output().unwrap();
    let found = serde_json::from_slice(&output.stdout);
    let found = found.unwrap_or_else(|_| panic!("{}", String::from_utf8_lossy(&output.stderr)));
    (output.status.code().unwrap(), found)
}

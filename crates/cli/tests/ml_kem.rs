//! Tests of `--ml-kem` and the scenario key `ml_kem`. `cargo xtask test` runs them a second time on
//! a build without the `pqcrypto` feature.

mod support;

use std::net::TcpListener;

use keyshare_lab::{Scenario, rehearse};
use keyshare_provider::MlKem;
use support::Folder;

fn available() -> Vec<&'static str> {
    MlKem::available().map(MlKem::name).collect()
}

/// Returns a listener and a `get` command aimed at that listener. If invalid flags were wrongly
/// accepted, the command would connect to nothing outside the test.
fn get_from_own_listener() -> (TcpListener, String) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let command = format!("get https://{}/", listener.local_addr().unwrap());
    (listener, command)
}

fn scenario(library: &str) -> String {
    format!(
        "network = {{ bandwidth = '20mbit', rtt = '20ms' }}\n\
         [[tls]]\nname = 'a'\ngroup = 'X25519MLKEM768'\nml_kem = '{library}'\n"
    )
}

#[test]
fn client_and_server_agree_in_every_pairing_of_libraries() {
    let folder = Folder::with_chain("ed25519");
    for server in available() {
        let (_server, port) =
            folder.serve(&format!("--ml-kem {server} --groups X25519MLKEM768,MLKEM768"));
        for client in available() {
            for group in ["X25519MLKEM768", "MLKEM768"] {
                let got = folder.get(port, &format!("/healthz --ml-kem {client} --groups {group}"));
                assert_eq!([&got["ml_kem"], &got["group"]], [client, group], "{server}");
            }
        }
    }
}

#[test]
fn default_is_ours_on_just_the_backends_with_avx2() {
    let folder = Folder::with_chain("ed25519");
    let (_server, port) = folder.serve("");
    let got = folder.get(port, "/healthz");
    let has_avx2 = got["backend"].as_str().unwrap().starts_with("x86-64-");
    assert_eq!(got["ml_kem"] == "keyshare", has_avx2, "{got}");
    for baseline in ["--provider aws-lc", "--provider aws-lc --ml-kem AWS-LC"] {
        assert_eq!(folder.get(port, &format!("/healthz {baseline}"))["ml_kem"], "aws-lc");
    }
}

#[test]
fn unknown_library_or_one_that_the_baseline_lacks_is_wrong_usage() {
    let (_listener, get) = get_from_own_listener();
    for command in ["serve --listen 127.0.0.1:0", &get] {
        for (flags, cause) in [
            ("--ml-kem kyber", "use one of keyshare, pqcrypto, aws-lc"),
            ("--ml-kem keyshare --provider aws-lc", "cannot go with the provider \"aws-lc\""),
        ] {
            Folder::new().fails(&format!("{command} {flags}"), 2, cause);
        }
    }
}

#[test]
fn scenario_records_its_library_and_completes_a_handshake_on_it() {
    for library in available() {
        let text = scenario(&library.to_uppercase());
        let scenario = Scenario::from_text(&text, "s.toml".as_ref()).unwrap();
        assert_eq!(scenario.record().tls[0].features.ml_kem.as_deref(), Some(library));
        assert_eq!(rehearse(&scenario).unwrap()[0].negotiated.group, "X25519MLKEM768");
    }
}

#[test]
#[cfg(not(feature = "pqcrypto"))]
fn pqcrypto_that_is_not_built_in_is_refused_with_the_way_to_get_it() {
    let cause = if cfg!(all(target_arch = "x86_64", target_os = "linux")) {
        "is not built in; build with the Cargo feature \"pqcrypto\", or choose"
    } else {
        "is built only for x86-64 Linux; choose"
    };
    let folder = Folder::new();
    folder.fails("serve --listen 127.0.0.1:0 --ml-kem pqcrypto", 2, cause);
    let (_listener, get) = get_from_own_listener();
    folder.fails(&format!("{get} --ml-kem pqcrypto"), 2, cause);
    folder.write("s.toml", scenario("pqcrypto"));
    for part in ["s.toml:5: ml_kem \"pqcrypto\" is not available", cause] {
        folder.fails("lab run s.toml --out out", 1, part);
    }
    assert!(!folder.path("out").exists());
}

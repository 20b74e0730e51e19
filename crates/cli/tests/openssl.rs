//! Handshakes with OpenSSL in both directions. `cargo xtask test` names the program in
//! `KEYSHARE_OPENSSL`.

mod support;

use std::process::{Command, Stdio};

use support::{Folder, Running, stdout_of};

fn openssl(folder: &Folder, arguments: &str) -> Command {
    let program = std::env::var_os("KEYSHARE_OPENSSL").expect("KEYSHARE_OPENSSL is not set");
    let mut command = folder.command(program, arguments);
    // OpenSSL's own defaults: a host's configuration may put other groups first.
    command.env("OPENSSL_CONF", "/dev/null");
    command
}

/// The group and handshake kind that our server saw. OpenSSL verifies the chain and the name.
fn their_client(folder: &Folder, options: &str) -> [String; 2] {
    let (_server, port) = folder.serve("");
    folder.write(
        "request",
        "GET /connection.json HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n",
    );
    let arguments = format!(
        "s_client -connect 127.0.0.1:{port} -quiet -CAfile a/ca.pem -verify_hostname localhost \
         -verify_return_error -x509_strict {options}"
    );
    let request = Stdio::from(std::fs::File::open(folder.path("request")).unwrap());
    let response = stdout_of(openssl(folder, &arguments).stdin(request).output().unwrap());
    group_and_kind(&serde_json::from_str(response.split_once("\r\n\r\n").unwrap().1).unwrap())
}

fn their_server(folder: &Folder, options: &str) -> (Running, u16) {
    let files = "-cert a/chain.pem -cert_chain a/intermediate.pem -key a/key.pem";
    let chain = folder.read("a/chain.pem");
    folder.write("a/intermediate.pem", &chain[chain.rfind("-----BEGIN").unwrap()..]);
    Running::listening(openssl(
        folder,
        &format!("s_server -accept 127.0.0.1:0 -www {files} {options}"),
    ))
}

fn our_client(folder: &Folder, server_options: &str) -> [String; 2] {
    let (_server, port) = their_server(folder, server_options);
    let got = folder.get(port, "/");
    assert_eq!(got["status"], 200);
    group_and_kind(&got)
}

fn group_and_kind(json: &serde_json::Value) -> [String; 2] {
    ["group", "handshake_kind"].map(|key| json[key].as_str().unwrap().to_owned())
}

mod post_quantum {
    use super::*;

    #[test]
    #[ignore = "needs OpenSSL 3.5 or newer"]
    fn hybrid_works_in_both_directions() {
        for algorithm in ["ed25519", "ed25519 --chain-size 8KB", "ml-dsa-65"] {
            let folder = Folder::with_chain(algorithm);
            assert_eq!(their_client(&folder, "-groups X25519MLKEM768"), ["X25519MLKEM768", "full"]);
            assert_eq!(our_client(&folder, "-groups X25519MLKEM768"), ["X25519MLKEM768", "full"]);
        }
    }

    #[test]
    #[ignore = "needs OpenSSL 3.5 or newer"]
    fn client_that_sends_only_an_x25519_share_is_retried_to_the_hybrid() {
        let seen = their_client(&Folder::with_chain("ed25519"), "-groups *X25519:X25519MLKEM768");
        assert_eq!(seen, ["X25519MLKEM768", "hello-retry"]);
    }
}

mod classical {
    use super::*;

    #[test]
    #[ignore = "needs OpenSSL 3.0"]
    fn defaults_fall_back_to_x25519_with_no_retry_in_both_directions() {
        for algorithm in ["ed25519", "ecdsa-p256", "rsa-2048"] {
            let folder = Folder::with_chain(algorithm);
            assert_eq!(their_client(&folder, ""), ["X25519", "full"]);
            assert_eq!(our_client(&folder, ""), ["X25519", "full"]);
        }
    }

    #[test]
    #[ignore = "needs OpenSSL 3.0"]
    fn server_with_nothing_in_common_is_explained() {
        let folder = Folder::with_chain("ed25519");
        for (server, client, cause) in
            [("", "--groups X25519MLKEM768", "group"), ("-tls1_2", "", "TLS 1.3")]
        {
            let (_server, port) = their_server(&folder, server);
            folder.fails(&format!("get localhost:{port} --ca a/ca.pem {client}"), 1, cause);
        }
    }
}

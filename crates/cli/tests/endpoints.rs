//! End-to-end tests of `cert`, `serve` and `get`, run as a user would run them.

mod support;

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};

use serde_json::{Value, json};
use support::Folder;

#[test]
fn providers_agree_on_the_hybrid_in_every_pairing() {
    let folder = Folder::with_chain("ed25519");
    for server_provider in ["keyshare", "aws-lc"] {
        let (_server, port) = folder.serve(&format!("--provider {server_provider}"));
        for provider in ["keyshare", "aws-lc"] {
            let got =
                folder.get(port, &format!("/bytes/100001 --provider {provider} --output body"));
            let keys =
                ["group", "cipher_suite", "handshake_kind", "status", "body_bytes", "provider"];
            let expected =
                json!(["X25519MLKEM768", "TLS_AES_256_GCM_SHA384", "full", 200, 100_001, provider]);
            assert_eq!(json!(keys.map(|key| &got[key])), expected);
            assert_eq!([&got["client_share_bytes"], &got["server_share_bytes"]], [1216, 1120]);
            assert!(got["handshake_ms"].as_f64().unwrap() < got["ttlb_ms"].as_f64().unwrap());
            assert!((100_001..104_000).contains(&got["bytes_received"].as_u64().unwrap()));
            assert_eq!(folder.read("body").len(), 100_001);
        }
    }
}

#[test]
fn groups_decide_what_is_negotiated_and_whether_it_costs_a_retry() {
    let folder = Folder::with_chain("ed25519");
    let (_server, port) = folder.serve("");
    for (groups, group, kind) in [
        ("x25519", "X25519", "full"),
        ("X25519:SECP384R1", "X25519", "full"),
        ("secp384r1,secp256r1", "secp256r1", "hello-retry"),
    ] {
        let got = folder.get(port, &format!("/connection.json --groups {groups} --output seen"));
        let seen_by_server: Value = serde_json::from_str(&folder.read("seen")).unwrap();
        for view in [got, seen_by_server] {
            assert_eq!([&view["group"], &view["handshake_kind"]], [group, kind]);
            assert_eq!(view["post_quantum"], false);
        }
    }
}

#[test]
fn routes_answer_with_their_status() {
    let folder = Folder::with_chain("ed25519");
    let (_server, port) = folder.serve("");
    for (path, status, text) in [
        ("/", 200, "Your key exchange is post-quantum"),
        ("/healthz?probe=1", 200, "ok"),
        ("/bytes/1073741825", 400, "from 0 to 1073741824"),
        ("/bytes/-1", 400, "must be a number"),
        ("/elsewhere", 404, "/bytes/N"),
    ] {
        assert_eq!(folder.get(port, &format!("{path} --output body"))["status"], status);
        assert!(folder.read("body").contains(text), "{path}");
    }
    assert_eq!(folder.get(port, "/bytes/0")["body_bytes"], 0);
}

#[test]
fn every_algorithm_serves_at_the_size_asked_for() {
    for (algorithm, size) in [
        ("ed25519", 8000),
        ("ECDSA-P256", 2500),
        ("rsa-2048", 16_000),
        ("ml-dsa-44", 9000),
        ("ml-dsa-65", 12_000),
        ("ml-dsa-87", 60_000),
    ] {
        let folder =
            Folder::with_chain(&format!("{algorithm} --chain-size {}KB", f64::from(size) / 1e3));
        let (_server, port) = folder.serve("");
        assert_eq!(folder.get(port, "/")["chain_bytes"], size, "{algorithm}");
    }
}

#[test]
fn cert_refuses_what_it_cannot_make_and_overwrites_nothing() {
    let folder = Folder::with_chain("ed25519");
    let key = folder.read("a/key.pem");
    folder.fails("cert --out a", 1, "key.pem exists already");
    assert_eq!(folder.read("a/key.pem"), key);
    #[cfg(unix)]
    assert_eq!(
        std::os::unix::fs::MetadataExt::mode(&folder.path("a/key.pem").metadata().unwrap()) & 0o777,
        0o600
    );

    folder.fails("cert --out b --algorithm ml-dsa-65 --chain-size 8KB", 1, "with no padding");
    folder.fails("cert --out b --chain-size 61KB", 1, "too large");
    folder.fails("cert --out b --chain-size 8", 2, "no unit");
    folder.fails("cert --out b --algorithm dsa", 2, "ml-dsa-87");
    folder.fails("cert --out b --name https://example.com", 2, "not a DNS name");
    folder.fails("cert --out b --name *.127.0.0.1", 2, "not a DNS name");
    assert!(!folder.path("b").exists());
}

#[test]
fn get_refuses_a_wrong_issuer_name_or_group() {
    let folder = Folder::with_chain("ed25519");
    folder.succeeds("cert --out b --name other.example");
    let (_server, port) = folder.serve_files("--cert b/chain.pem --key b/key.pem --groups X25519");
    folder.write("kept", "earlier");

    let get = format!("get localhost:{port} --output kept");
    folder.fails(&format!("{get} --ca a/ca.pem"), 1, "--ca FILE");
    folder.fails(&format!("{get} --ca b/ca.pem"), 1, "not valid for name \"localhost\"");
    folder.fails(&format!("{get} --ca b/ca.pem --groups X25519MLKEM768"), 1, "key exchange group");
    folder.fails(&format!("{get} --ca b/key.pem"), 1, "no PEM certificate");
    folder.fails(&format!("{get} --groups kyber"), 2, "unknown group");
    folder.fails(&format!("get http://localhost:{port}"), 2, "not https");
    assert_eq!(folder.read("kept"), "earlier");
}

#[test]
fn get_names_a_peer_that_is_not_tls_or_sends_a_bad_key_share() {
    let folder = Folder::with_chain("ed25519");
    let server_hello_with_zero_share = |client_hello: &[u8]| {
        let session_id = &client_hello[43..76];
        let extensions =
            [&[0, 46, 0, 43, 0, 2, 3, 4, 0, 51, 0, 36, 0, 29, 0, 32][..], &[0; 32]].concat();
        [
            &[22, 3, 3, 0, 122, 2, 0, 0, 118, 3, 3][..],
            &[7; 32],
            session_id,
            &[0x13, 1, 0],
            &extensions,
        ]
        .concat()
    };
    let answers = [
        (
            (|_| b"HTTP/1.1 400 Bad Request\r\n\r\n".to_vec()) as fn(&[u8]) -> Vec<u8>,
            "not valid TLS",
        ),
        (|_| Vec::new(), "ended in mid-handshake"),
        (server_hello_with_zero_share, "invalid key share"),
    ];
    for (answer, cause) in answers {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        let peer = std::thread::spawn(move || {
            let (mut stream, mut hello) = (listener.accept().unwrap().0, [0; 4096]);
            let length = stream.read(&mut hello).unwrap();
            stream.write_all(&answer(&hello[..length])).unwrap();
        });
        folder.fails(&format!("get {address} --ca a/ca.pem"), 1, cause);
        peer.join().unwrap();
    }
}

#[test]
fn server_outlives_a_client_that_is_not_tls() {
    let folder = Folder::with_chain("ed25519");
    let (_server, port) = folder.serve("");
    let mut stranger = TcpStream::connect(("127.0.0.1", port)).unwrap();
    stranger.write_all(b"GET / HTTP/1.1\r\n\r\n").unwrap();
    let mut record_type = [0];
    stranger.read_exact(&mut record_type).unwrap();
    assert_eq!(record_type, [21], "an alert");
    assert_eq!(folder.get(port, "/healthz")["status"], 200);
}

#[test]
fn serve_names_what_is_wrong_with_its_files_or_port() {
    let folder = Folder::with_chain("ed25519");
    folder.succeeds("cert --out b");
    let (chain, key) = (folder.read("a/chain.pem"), folder.read("a/key.pem"));
    let (leaf, intermediate) = chain.split_at(chain.rfind("-----BEGIN").unwrap());
    folder.write("reversed", [intermediate, leaf].concat());
    folder.write("cut", &chain[..chain.len() - 40]);
    folder.write("garbled", chain.replacen("MII", "M!I", 1));
    folder.write("not-x509", key.replace("PRIVATE KEY", "CERTIFICATE"));
    folder.write("not-a-key", leaf.replace("CERTIFICATE", "PRIVATE KEY"));
    folder.write("encrypted", key.replace("PRIVATE KEY", "ENCRYPTED PRIVATE KEY"));
    folder.write("two-keys", key.repeat(2));
    folder.write("huge", vec![b'\n'; (1 << 20) + 1]);

    for (chain, key, cause) in [
        ("a/chain.pem", "b/key.pem", "does not match"),
        ("reversed", "a/key.pem", "put the leaf first"),
        ("cut", "a/key.pem", "cut: PEM block 2 has no END line"),
        ("garbled", "a/key.pem", "bad base64"),
        ("not-x509", "a/key.pem", "certificate 1 is not a valid X.509"),
        ("a/key.pem", "a/chain.pem", "no PEM certificate"),
        ("a/chain.pem", "a/chain.pem", "no PEM private key"),
        ("a/chain.pem", "not-a-key", "the key cannot be used"),
        ("a/chain.pem", "encrypted", "encrypted"),
        ("a/chain.pem", "two-keys", "more than one"),
        ("absent", "a/key.pem", "cannot read absent"),
        ("huge", "a/key.pem", "limit of 1 MiB"),
    ] {
        folder.fails(&format!("serve --listen 127.0.0.1:0 --cert {chain} --key {key}"), 1, cause);
    }
    folder.fails("serve --listen 4433", 2, "127.0.0.1:4433");
    let (_server, port) = folder.serve("");
    folder.fails(&format!("serve --listen 127.0.0.1:{port}"), 1, "choose another with --listen");
}

#[test]
fn pem_files_load_whole_as_people_save_them() {
    let folder = Folder::with_chain("ed25519 --chain-size 2KB");
    let forms: [fn(&str) -> Vec<u8>; 6] = [
        |text| text.replace('\n', "\r\n").into(),
        |text| text.replace("-----BEGIN", "\u{feff}-----BEGIN").into(),
        |text| text.replace("-----BEGIN", "subject=CN=server\n\n-----BEGIN").into(),
        |text| text.replace("-----\n-----", "----------").trim_end().into(),
        |text| text.replace('\n', " \n    ").into(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ];
    let [root, identity] =
        [folder.read("a/ca.pem"), folder.read("a/key.pem") + &folder.read("a/chain.pem")];
    for form in forms {
        folder.write("a/ca.pem", form(&root));
        folder.write("both", form(&identity));
        let (_server, port) = folder.serve_files("--cert both --key both");
        assert_eq!(folder.get(port, "/")["chain_bytes"], 2000);
    }
}

#[test]
fn transfer_that_breaks_off_leaves_the_earlier_file() {
    let folder = Folder::with_chain("ed25519");
    let (server, port) = folder.serve("");
    std::fs::create_dir(folder.path("saved")).unwrap();
    folder.write("saved/body", "earlier");
    let sizes = || -> Vec<u64> {
        let files = folder.path("saved").read_dir().unwrap().flatten();
        files.filter_map(|file| Some(file.metadata().ok()?.len())).collect()
    };

    let get = format!("get localhost:{port}/bytes/1073741824 --ca a/ca.pem --output saved/body");
    std::thread::scope(|scope| {
        scope.spawn(|| folder.fails(&get, 1, "the request failed"));
        support::wait_until("the body starts", || sizes().iter().any(|&size| size > 100));
        drop(server);
    });
    assert_eq!((folder.read("saved/body").as_str(), sizes().len()), ("earlier", 1));
}

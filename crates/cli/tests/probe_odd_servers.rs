//! Tests of `keyshare probe` against servers that an ordinary client misjudges or gives up on.

mod peers;
mod support;

use std::io::{Read, Write};
use std::net::{Shutdown, TcpStream};
use std::thread;

use peers::certificates::{CURRENT, authority, chain, key, leaf};
use peers::probing::{assert_verdict, groups, probe};
use peers::{Mock, listen, run, stay_silent};
use serde_json::json;
use support::Folder;

fn read_record(stream: &mut TcpStream) -> Option<Vec<u8>> {
    let mut record = vec![0; 5];
    stream.read_exact(&mut record).ok()?;
    record.resize(5 + usize::from(u16::from_be_bytes([record[3], record[4]])), 0);
    stream.read_exact(&mut record[5..]).ok().map(|()| record)
}

/// Encodes a TLS vector: `body` preceded by its length in `width` bytes.
fn vector(width: usize, body: &[u8]) -> Vec<u8> {
    [&(body.len() as u32).to_be_bytes()[4 - width..], body].concat()
}

fn handshake_record(messages: &[(u8, Vec<u8>)]) -> Vec<u8> {
    let messages = messages.iter().flat_map(|(kind, body)| [vec![*kind], vector(3, body)].concat());
    [vec![22, 3, 3], vector(2, &Vec::from_iter(messages))].concat()
}

/// Parses a ClientHello record, and returns its cipher suites and the 16-bit code points that are
/// listed in the extension of type `extension`.
fn offered(hello: &[u8], extension: u16) -> [Vec<u16>; 2] {
    let code = |bytes: &[u8]| u16::from_be_bytes([bytes[0], bytes[1]]);
    let list = |bytes: &[u8]| Vec::from_iter(bytes[2..][..code(bytes).into()].chunks(2).map(code));
    let suites = &hello[44 + usize::from(hello[43])..];
    let mut rest = &suites[usize::from(code(suites)) + 6..];
    while code(rest) != extension {
        rest = &rest[4 + usize::from(code(&rest[2..]))..];
    }
    [list(suites), list(&rest[4..])]
}

fn refuse(mut stream: TcpStream, alert: u8) {
    drop(stream.write_all(&[21, 3, 3, 0, 2, 2, alert]));
    stay_silent(stream);
}

/// Starts a relay to the server at `port`, and returns the relay's port. Each record from the
/// server goes through `edit`, and the relay closes the connection when `edit` returns `None`.
fn tampering(port: u16, edit: fn(Vec<u8>) -> Option<Vec<u8>>) -> u16 {
    listen(move |mut client| {
        let mut server = TcpStream::connect(("127.0.0.1", port)).unwrap();
        let (mut from, mut to) = (client.try_clone().unwrap(), server.try_clone().unwrap());
        thread::spawn(move || {
            std::io::copy(&mut from, &mut to).and_then(|_| to.shutdown(Shutdown::Both))
        });
        while let Some(record) = read_record(&mut server).and_then(edit) {
            drop(client.write_all(&record));
        }
        drop(client.shutdown(Shutdown::Write));
    })
}

#[test]
fn server_hello_with_the_hybrid_is_no_proof_until_a_record_decrypts() {
    let folder = Folder::with_chain("ed25519");
    let port = Mock::of(&folder).start();
    let cut = tampering(port, |record| (record[0] != 23).then_some(record));
    let garbled = tampering(port, |mut record| {
        record[5] ^= u8::from(record[0] == 23);
        Some(record)
    });
    for port in [cut, garbled] {
        let (status, found) = probe(&folder, port, "");
        assert_eq!(
            (status, &found["hybrid"], groups(&found, "accepted").len()),
            (1, &json!(false), 0)
        );
    }
    assert_eq!(probe(&folder, tampering(port, Some), "--require-hybrid").0, 0);
}

#[test]
fn no_certificate_changes_the_verdict_on_the_key_exchange() {
    let folder = Folder::with_chain("ed25519");
    let root = authority("root", CURRENT, None);
    let me = leaf("me", CURRENT, &root);
    let not_x509 = "-----BEGIN CERTIFICATE-----\nMAMCAQE=\n-----END CERTIFICATE-----\n";
    let huge = chain(&[&me]) + &authority(&"x".repeat(42_000), CURRENT, None).pem();
    for (chain, least_bytes) in [(not_x509.into(), 5), (huge, 84_000)] {
        let (status, found) =
            probe(&folder, Mock::new(chain, key(&me)).start(), "--require-hybrid");
        assert_eq!(
            (status, &found["chain"]["trusted"]),
            (0, &json!(false)),
            "{}",
            found["verdict"]
        );
        assert!(found["chain"]["bytes"].as_u64().unwrap() >= least_bytes);
        assert!(found["migration"][0]["problem"].is_object());
    }
}

#[test]
fn each_certificate_of_a_server_is_found() {
    let folders = ["ecdsa-p256", "rsa-2048", "ml-dsa-65"].map(Folder::with_chain);
    let servers = folders.each_ref().map(|folder| Mock::of(folder).start());
    let port = listen(move |mut client| {
        let Some(hello) = read_record(&mut client) else { return };
        let [_, schemes] = offered(&hello, 13);
        let Some(index) = [0x0403, 0x0805, 0x0905].iter().position(|own| schemes.contains(own))
        else {
            return refuse(client, 40);
        };
        let mut server = TcpStream::connect(("127.0.0.1", servers[index])).unwrap();
        server.write_all(&hello).unwrap();
        let (mut from, mut to) = (client.try_clone().unwrap(), server.try_clone().unwrap());
        thread::spawn(move || std::io::copy(&mut from, &mut to));
        drop(std::io::copy(&mut server, &mut client).and_then(|_| client.shutdown(Shutdown::Both)));
    });
    let (_, found) = probe(&folders[0], port, "");
    let algorithms =
        found["migration"].as_array().unwrap().iter().map(|chain| chain["key_algorithm"].clone());
    assert_eq!(Vec::from_iter(algorithms), ["ecdsa-p256", "rsa-2048", "ml-dsa-65"]);
    assert_eq!(found["other_chains"][1]["certificates"][0]["key_algorithm"], "ml-dsa-65");
    assert_verdict(&found, "the ml-dsa-65 chain is not trusted");
}

#[test]
fn server_of_another_protocol_is_asked_again_without_alpn() {
    let folder = Folder::with_chain("ed25519");
    let port = Mock { alpn: vec![b"imap".into()], ..Mock::of(&folder) }.start();
    let (status, found) = probe(&folder, port, "--require-hybrid");
    assert_eq!((status, &found["refused_alpn"]), (0, &json!(["h2", "http/1.1"])));
    let (_, found) = probe(&folder, port, "--alpn pop3,imap");
    assert_eq!((&found["alpn"], &found["refused_alpn"]), (&json!("imap"), &json!([])));
    folder.succeeds(&format!("cost --sizes-only --chain https://localhost:{port}"));
}

#[test]
fn advice_follows_from_the_alert_that_came() {
    let folder = Folder::with_chain("ed25519");
    for (alert, name, advice) in [
        (120, "no application protocol", "--alpn"),
        (112, "unrecognised name", "--sni"),
        (222, "number 222", "log"),
    ] {
        let port = listen(move |mut stream| {
            read_record(&mut stream).map_or((), |_| refuse(stream, alert))
        });
        let (status, found) = probe(&folder, port, "");
        assert_verdict(&found, &format!("the alert \"{name}\""));
        assert!(status == 1 && found["advice"][0].as_str().unwrap().contains(advice), "{found}");
        assert!(!found["verdict"].as_str().unwrap().contains("1.2"));
    }
}

#[test]
fn sni_is_the_name_that_is_asked_for_and_checked() {
    let folder = Folder::with_chain("ed25519 --name other.test");
    let serve = Mock::of(&folder).handler();
    let port = listen(move |stream| {
        let mut hello = [0; 4096];
        let length = stream.peek(&mut hello).unwrap();
        let is_known = length < 1000 || hello.windows(10).any(|name| name == b"other.test");
        if is_known { serve(stream) } else { refuse(stream, 112) }
    });
    assert_eq!(probe(&folder, port, "--require-hybrid").0, 1);
    let (status, found) = probe(&folder, port, "--require-hybrid --sni other.test");
    assert_eq!(
        (status, &found["chain"]["trusted"], &found["sni"]),
        (0, &json!(true), &json!("other.test"))
    );
}

/// Starts a mock TLS 1.2 server with X25519 and P-256 that stops after its ServerHelloDone, and
/// returns its port.
fn older_server(folder: &Folder, random: [u8; 32]) -> u16 {
    use rustls::pki_types::CertificateDer;
    use rustls::pki_types::pem::PemObject;
    let pem = folder.read("a/chain.pem");
    let chain =
        CertificateDer::pem_slice_iter(pem.as_bytes()).flat_map(|der| vector(3, &der.unwrap()));
    let chain = vector(3, &Vec::from_iter(chain));
    listen(move |mut stream| {
        let Some(hello) = read_record(&mut stream) else { return };
        let [suites, curves] = offered(&hello, 10);
        let curve = [29_u8, 23].into_iter().find(|&own| curves.contains(&own.into()));
        let Some(curve) = curve.filter(|_| suites.contains(&0xc02b) && curves.contains(&23)) else {
            return refuse(stream, 40);
        };
        let hello = [&[3, 3][..], &random, &[0, 0xc0, 0x2b, 0]].concat();
        let flight = [(2, hello), (11, chain.clone()), (12, vec![3, 0, curve, 1, 9]), (14, vec![])];
        drop(stream.write_all(&handshake_record(&flight)));
        stay_silent(stream);
    })
}

#[test]
fn older_server_is_confirmed_with_its_chain_and_groups() {
    let folder = Folder::with_chain("ecdsa-p256");
    let port = older_server(&folder, [7; 32]);
    let (status, found) = probe(&folder, port, "");
    assert_eq!(
        (status, &found["fix"], &found["chain"]["trusted"]),
        (0, &json!("enable-tls-1-3"), &json!(true))
    );
    assert_eq!(found["older_tls"]["version"], "TLS 1.2");
    assert_eq!(found["older_tls"]["groups"], json!(["X25519", "secp256r1"]));
    assert_eq!(probe(&folder, port, "--require-hybrid").0, 1);
    folder.succeeds(&format!("cost --sizes-only --chain https://localhost:{port}"));

    let has_tls_1_3 = older_server(&folder, *b"........................DOWNGRD\x01");
    assert_verdict(&probe(&folder, has_tls_1_3, "").1, "has TLS 1.3, but no handshake");
}

#[test]
fn closed_port_gives_an_object_with_the_problem() {
    let (status, found) = probe(&Folder::with_chain("ed25519"), 1, "");
    assert_eq!(
        (status, &found["hybrid"], &found["status"]),
        (1, &json!(false), &json!("unreachable"))
    );
    assert!(found["problem"]["cause"].is_string() && found["problem"]["help"].is_string());
}

#[test]
fn lines_that_turn_the_hybrid_on_are_given_only_where_it_is_off() {
    let folder = Folder::with_chain("ed25519");
    for (mock, is_needed) in [(Mock::of(&folder), false), (Mock::of(&folder).classical(), true)] {
        let (_, text, _) = run(&folder, &format!("probe localhost:{} --timeout 180", mock.start()));
        assert_eq!(
            [text.contains("ssl_ecdh_curve X25519MLKEM768"), text.contains("least version")],
            [is_needed; 2]
        );
    }
}

#[test]
fn quic_is_probed_like_tcp() {
    let folder = Folder::with_chain("ml-dsa-44");
    let (_server, port) = folder.serve("--http3 --groups X25519MLKEM768,X25519");
    let (status, found) = probe(&folder, port, "--quic --require-hybrid");
    assert_eq!((status, &found["transport"], &found["alpn"]), (0, &json!("quic"), &json!("h3")));
    assert_eq!(groups(&found, "accepted"), ["X25519MLKEM768", "X25519"]);
    assert_eq!(
        (&found["chain"]["trusted"], &found["migration"][0]["steps"][1]["fit"]),
        (&json!(true), &json!("over"))
    );
    assert_verdict(&probe(&folder, port, "--quic --alpn doq").1, "no application protocol");

    let (_server, port) = folder.serve("--http3 --groups X25519 --client-ca a/ca.pem");
    let (status, found) = probe(&folder, port, "--quic --require-hybrid");
    assert_eq!((status, &found["fix"]), (1, &json!("enable-hybrid")));
    assert_ne!(found["client_certificate"], "not-requested");
    let (_server, port) = folder.serve("");
    assert_eq!(probe(&folder, port, "--quic").1["status"], "unreachable");
}

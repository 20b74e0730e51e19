//! Tests of fragmented, retried and malformed handshakes, of kinds that have broken other TLS
//! stacks.

mod peers;
mod support;

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use keyshare_endpoint::{ChainSpec, Client, Name, Provider};
use keyshare_provider::kx_group::X25519MLKEM768;
use peers::{listen, stay_silent};
use rustls::ClientConnection;
use support::client::{config, tcp};
use support::server::logged_server;
use support::{Folder, wait_until};

/// The TLS code point of X25519MLKEM768.
const HYBRID: [u8; 2] = [0x11, 0xec];

/// Returns a new client connection, and the bytes of its ClientHello for the test to send.
fn client(folder: &Folder) -> (ClientConnection, Vec<u8>) {
    let config = config(&folder.read("a/ca.pem"), "http/1.1");
    let mut tls = ClientConnection::new(config.into(), "localhost".try_into().unwrap()).unwrap();
    let mut hello = Vec::new();
    tls.write_tls(&mut hello).unwrap();
    (tls, hello)
}

/// Finishes the handshake, and returns the server's response to `GET /connection.json`.
fn servers_view(tls: &mut ClientConnection, stream: &mut TcpStream) -> String {
    let (mut stream, mut answer) = (rustls::Stream::new(tls, stream), String::new());
    stream
        .write_all(b"GET /connection.json HTTP/1.1\r\nhost: localhost\r\nconnection: close\r\n\r\n")
        .unwrap();
    stream.read_to_string(&mut answer).unwrap();
    answer
}

/// Returns `bytes` preceded by their length as a 16-bit big-endian number.
fn length_prefixed(bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u16).to_be_bytes(), bytes].concat()
}

fn record(fragment: &[u8]) -> Vec<u8> {
    [&[22, 3, 3], &length_prefixed(fragment)[..]].concat()
}

fn message(kind: u8, body: &[&[u8]]) -> Vec<u8> {
    record(&[&[kind, 0], &length_prefixed(&body.concat())[..]].concat())
}

#[test]
fn client_hello_in_pieces_with_pauses_completes() {
    let folder = Folder::with_chain("ed25519");
    let (_server, port) = folder.serve("");
    type Cut = fn(&[u8]) -> Vec<Vec<u8>>;
    let cuts: [Cut; 5] = [
        |hello| vec![hello[..3].into(), hello[3..].into()],
        |hello| hello[..12].chunks(1).chain([&hello[12..]]).map(Vec::from).collect(),
        |hello| hello.chunks(hello.len() - 1).map(Vec::from).collect(),
        |hello| hello[5..].chunks(300).map(record).collect(),
        |hello| vec![record(&hello[5..7]), record(&hello[7..])],
    ];
    for cut in cuts {
        let ((mut tls, hello), mut stream) = (client(&folder), tcp(port));
        for piece in cut(&hello) {
            stream.write_all(&piece).unwrap();
            std::thread::sleep(Duration::from_millis(15));
        }
        assert!(servers_view(&mut tls, &mut stream).contains("X25519MLKEM768"));
    }
}

#[tokio::test]
async fn client_that_sends_only_an_x25519_share_is_retried_to_the_hybrid() {
    let (folder, issued) = (Folder::new(), ChainSpec::default().issue(&Name::loopback()).unwrap());
    issued.save(&folder.path("a")).unwrap();
    let (_server, port) = folder.serve("");
    let (hybrid, timeout) = ("X25519MLKEM768".parse().unwrap(), Duration::from_secs(180));
    let client = Client::for_lab(Provider::Keyshare, hybrid, true, &issued, timeout).unwrap();
    let (target, mut view) = (format!("127.0.0.1:{port}/connection.json"), Vec::new());
    let exchange = client.fetch(&target.parse().unwrap(), &mut view).await.unwrap();

    let view = String::from_utf8(view).unwrap();
    assert!(view.contains("X25519MLKEM768") && view.contains("hello-retry"), "{view}");
    assert!(exchange.handshake.negotiated.is_retried());
    let got = folder.get(port, "/ --groups MLKEM768,X25519,X25519MLKEM768");
    assert_eq!([&got["group"], &got["handshake_kind"]], ["X25519MLKEM768", "hello-retry"]);
}

/// Derives invalid X25519MLKEM768 key shares from `share`: some have the wrong length, and some
/// have an X25519 point of low order.
fn invalid_shares(share: &[u8]) -> Vec<Vec<u8>> {
    let ml_kem = &share[..share.len() - 32];
    vec![
        [ml_kem, &[0; 32]].concat(),
        [ml_kem, &[1], &[0; 31]].concat(),
        share[1..].into(),
        [share, &[0]].concat(),
        ml_kem.into(),
        share[ml_kem.len()..].into(),
    ]
}

#[test]
fn serve_answers_a_bad_hybrid_share_with_illegal_parameter() {
    let folder = Folder::with_chain("ed25519");
    let (_server, port) = folder.serve("");
    let answer = |share: &[u8]| {
        let key_share =
            length_prefixed(&length_prefixed(&[&HYBRID, &length_prefixed(share)[..]].concat()));
        let versions_and_ed25519 = [0, 43, 0, 3, 2, 3, 4, 0, 13, 0, 4, 0, 2, 8, 7];
        let extensions =
            [&versions_and_ed25519[..], &[0, 10, 0, 4, 0, 2], &HYBRID, &[0, 51], &key_share];
        let hello = message(
            1,
            &[&[3, 3], &[7; 32], &[0, 0, 2, 0x13, 1, 1, 0], &length_prefixed(&extensions.concat())],
        );
        let (mut stream, mut start) = (tcp(port), [0; 7]);
        stream.write_all(&hello).and_then(|()| stream.read_exact(&mut start)).unwrap();
        start
    };
    let good = X25519MLKEM768.start().unwrap().pub_key().to_vec();
    assert_eq!(answer(&good)[0], 22, "a ServerHello");

    // Three bytes hold two ML-KEM coefficients. One is set to the modulus, 3329 or 0xd01, which is
    // out of range.
    let out_of_range = [(0, [1, 0x0d, 0]), (1149, [0, 0x10, 0xd0])]
        .map(|(at, pair)| [&good[..at], &pair, &good[at + 3..]].concat());
    for share in invalid_shares(&good).iter().chain(&out_of_range) {
        assert_eq!(answer(share), [21, 3, 3, 0, 2, 2, 47]);
    }
}

#[test]
fn get_names_a_bad_hybrid_share() {
    let folder = Folder::with_chain("ed25519");
    // Any 1,088 bytes are a valid ML-KEM ciphertext, so a server's share cannot have a coefficient
    // that is out of range.
    for share in invalid_shares(&[9; 1120]) {
        let port = listen(move |mut stream| {
            let mut hello = [0; 76];
            stream.read_exact(&mut hello).unwrap();
            let key_share = length_prefixed(&[&HYBRID, &length_prefixed(&share)[..]].concat());
            let extensions =
                length_prefixed(&[&[0, 43, 0, 2, 3, 4, 0, 51], &key_share[..]].concat());
            let session_id = &hello[43..];
            stream
                .write_all(&message(
                    2,
                    &[&[3, 3], &[7; 32], session_id, &[0x13, 1, 0], &extensions],
                ))
                .unwrap();
            stay_silent(stream);
        });
        folder.fails(&format!("get 127.0.0.1:{port} --ca a/ca.pem"), 1, "invalid key share");
    }
}

#[test]
fn peer_that_has_only_tls_1_0_is_named_by_both_sides() {
    let folder = Folder::with_chain("ed25519");
    let (_server, port) = logged_server(&folder, "");
    let (mut stream, renegotiation_info) = (tcp(port), length_prefixed(&[0xff, 1, 0, 1, 0]));
    let hello = message(1, &[&[3, 1], &[7; 32], &[0, 0, 2, 0, 0x2f, 1, 0], &renegotiation_info]);
    stream.write_all(&hello).unwrap();
    wait_until("it is logged", || folder.read("log").contains("cause="));
    assert!(folder.read("log").contains("cause=protocol_version"), "{}", folder.read("log"));

    let port = listen(move |mut stream| {
        let hello = message(2, &[&[3, 1], &[7; 32], &[0, 0, 0x2f, 0], &renegotiation_info]);
        stream.write_all(&hello).unwrap();
        stay_silent(stream);
    });
    folder.fails(&format!("get 127.0.0.1:{port} --ca a/ca.pem"), 1, "does not speak TLS 1.3");
}

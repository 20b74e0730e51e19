//! Tests of `keyshare get` against servers whose HTTP is unusual or broken.

mod peers;
mod support;

use std::io::{Read, Write};
use std::net::{Shutdown, TcpStream};
use std::sync::Arc;

use peers::{listen, run, stay_silent};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use support::Folder;

type Tls = StreamOwned<ServerConnection, TcpStream>;

// These constants are the frame types and flags of HTTP/2 (RFC 9113, section 6).
const DATA: u8 = 0;
const HEADERS: u8 = 1;
const RST_STREAM: u8 = 3;
const SETTINGS: u8 = 4;
const GOAWAY: u8 = 7;
const END_STREAM: u8 = 1;
const END_HEADERS: u8 = 4;
/// The header `:status: 200`, encoded in HPACK.
const STATUS_200: &[u8] = &[0x88];

/// Starts a server that offers only the ALPN `protocol`, and returns its port. The server replies
/// to a request with the bytes of `answer`, and then closes the connection with no close_notify.
fn answering(folder: &Folder, protocol: &'static str, answer: impl Into<Vec<u8>>) -> u16 {
    let chain = CertificateDer::pem_file_iter(folder.path("a/chain.pem")).unwrap();
    let key = PrivateKeyDer::from_pem_file(folder.path("a/key.pem")).unwrap();
    let builder = ServerConfig::builder_with_provider(keyshare_provider::default_provider().into());
    let builder = builder.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    let mut config = builder.with_single_cert(chain.flatten().collect(), key).unwrap();
    config.alpn_protocols = vec![protocol.into()];
    let (config, answer) = (Arc::new(config), answer.into());
    listen(move |stream| {
        let mut tls = StreamOwned::new(ServerConnection::new(config.clone()).unwrap(), stream);
        let request = match protocol {
            "h2" => read_request_in_http_2(&mut tls),
            _ => tls.read_exact(&mut [0]),
        };
        drop(request.and_then(|()| tls.write_all(&answer)).and_then(|()| tls.flush()));
        // Closing with anything unread would send a reset, which could overtake the answer.
        drop(tls.sock.shutdown(Shutdown::Write));
        stay_silent(tls.sock);
    })
}

fn read_request_in_http_2(tls: &mut Tls) -> std::io::Result<()> {
    tls.read_exact(&mut [0; b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n".len()])?;
    tls.write_all(&frame(SETTINGS, 0, 0, &[]))?;
    let mut head = [0; 9];
    while head[3] != HEADERS {
        tls.read_exact(&mut head)?;
        tls.read_exact(&mut vec![0; u16::from_be_bytes([head[1], head[2]]).into()])?;
    }
    Ok(())
}

fn frame(kind: u8, flags: u8, stream: u32, payload: &[u8]) -> Vec<u8> {
    let length = (payload.len() as u32).to_be_bytes();
    [&length[1..], &[kind, flags], &stream.to_be_bytes(), payload].concat()
}

fn get(port: u16) -> String {
    format!("get localhost:{port} --ca a/ca.pem")
}

#[test]
fn server_with_only_http_2_is_fetched_from() {
    let folder = Folder::with_chain("ed25519");
    let answer = [frame(HEADERS, END_HEADERS, 1, STATUS_200), frame(DATA, END_STREAM, 1, b"ok")];
    let port = answering(&folder, "h2", answer.concat());
    for options in ["", "--http2", "--http2 --repeat 2"] {
        let got = folder.get(port, &format!("/ {options}"));
        assert!(got["protocol"] == "http2" && got["body_bytes"] == 2, "{got}");
    }
    folder.fails(&format!("{} --repeat 2", get(port)), 1, "help: try --http2");
}

#[test]
fn server_with_both_versions_gets_http_1_1_unless_http_2_is_asked_for() {
    let folder = Folder::with_chain("ed25519");
    let (_server, port) = folder.serve("");
    assert_eq!(folder.get(port, "/")["protocol"], "http1");
    assert_eq!(folder.get(port, "/ --http2")["protocol"], "http2");
    assert_eq!(run(&folder, &format!("{} --http2 --http3", get(port))).0, 2);
}

#[test]
fn server_with_no_version_of_http_is_named() {
    let folder = Folder::with_chain("ed25519");
    folder.fails(&get(answering(&folder, "imap", "")), 1, "neither HTTP/1.1 nor HTTP/2");
}

#[test]
fn many_small_headers_are_read_and_too_many_are_named() {
    let folder = Folder::with_chain("ed25519");
    let with_headers = |count| {
        let headers = String::from_iter((0..count).map(|number| format!("x-{number}: y\r\n")));
        let answer = format!("HTTP/1.1 200 OK\r\n{headers}content-length: 2\r\n\r\nok");
        answering(&folder, "http/1.1", answer)
    };
    for count in [120, 999] {
        assert_eq!(folder.get(with_headers(count), "/")["body_bytes"], 2);
    }
    folder.fails(&get(with_headers(1000)), 1, "the answer has too many headers");

    // Each header is `x: y` as an HPACK literal, and counts as 34 bytes against HTTP/2's limit on
    // the header list.
    let headers = [STATUS_200, &[0, 1, b'x', 1, b'y'].repeat(999)].concat();
    let port = answering(&folder, "h2", frame(HEADERS, END_HEADERS | END_STREAM, 1, &headers));
    assert_eq!(folder.get(port, "/")["status"], 200);
}

#[test]
fn answer_that_breaks_off_in_http_1_1_is_named() {
    let folder = Folder::with_chain("ed25519");
    for (answer, cause) in [
        ("content-length: 100\r\n\r\nabc", "cut short after 3 of the stated 100 bytes"),
        ("transfer-encoding: chunked\r\n\r\n3\r\nabc\r\n", "cut short after 3 bytes"),
        ("\r\nabc", "after 3 bytes: the connection ended with no sign that the body was whole"),
        ("content-le", "closed the connection before it had answered"),
        ("no colon\r\n\r\n", "the answer is not valid HTTP/1.1"),
    ] {
        let port = answering(&folder, "http/1.1", format!("HTTP/1.1 200 OK\r\n{answer}"));
        folder.fails(&get(port), 1, cause);
    }
}

#[test]
fn answer_that_breaks_off_in_http_2_is_named_in_words() {
    let folder = Folder::with_chain("ed25519");
    let start = [frame(HEADERS, END_HEADERS, 1, STATUS_200), frame(DATA, 0, 1, b"abc")].concat();
    let internal_error = [0, 0, 0, 2];
    let goodbye = frame(GOAWAY, 0, 0, &[&[0; 4][..], &internal_error, b"\xff\x00"].concat());
    for (answer, cause) in [
        (start.clone(), "the body was cut short"),
        ([start, frame(RST_STREAM, 0, 1, &internal_error)].concat(), "with HTTP/2 code 2"),
        (goodbye, "with HTTP/2 code 2"),
    ] {
        let (status, _, error) = run(&folder, &get(answering(&folder, "h2", answer)));
        assert!(status == 1 && error.contains(cause) && !error.contains("b\""), "{error}");
    }
}

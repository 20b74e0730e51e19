//! Tests of `keyshare probe` against servers that start in plain text and upgrade to TLS.

mod peers;
mod support;

use std::io::{Read, Write};
use std::net::TcpStream;

use peers::probing::{assert_verdict, probe};
use peers::{Mock, listen, run, stay_silent};
use serde_json::json;
use support::Folder;

/// A mock server's plain-text dialogue, as pairs of the bytes that it expects and the reply it
/// sends.
type Script = &'static [(&'static [u8], &'static str)];

const SSL_REQUEST: &[u8] = &[0, 0, 0, 8, 4, 210, 22, 47];
const EHLO: &[u8] = b"EHLO [127.0.0.1]\r\n";
const WILLING: [(&str, Script); 4] = [
    (
        "smtp",
        &[
            (b"", "220-mail\r\n220 ESMTP\r\n"),
            (EHLO, "250-mail\r\n250-StartTLS\r\n250 SIZE\r\n"),
            (b"STARTTLS\r\n", "220 go\r\n"),
        ],
    ),
    (
        "imap",
        &[(b"", "* OK ready\r\n"), (b"a STARTTLS\r\n", "* CAPABILITY IMAP4rev1\r\na OK go\r\n")],
    ),
    ("pop3", &[(b"", "+OK ready\n"), (b"STLS\r\n", "+OK\n")]),
    ("postgres", &[(SSL_REQUEST, "S")]),
];
const UNWILLING: [(&str, Script); 4] = [
    ("smtp", &[(b"", "220 ESMTP\r\n"), (EHLO, "250-mail\r\n250 SIZE\r\n")]),
    ("imap", &[(b"", "* OK ready\r\n"), (b"a STARTTLS\r\n", "a BAD no\r\n")]),
    ("pop3", &[(b"", "+OK ready\r\n"), (b"STLS\r\n", "-ERR no\r\n")]),
    ("postgres", &[(SSL_REQUEST, "N")]),
];

fn scripted_server(script: Script, then: impl Fn(TcpStream) + Send + Sync + 'static) -> u16 {
    listen(move |mut stream| {
        for (expected, reply) in script {
            let mut heard = vec![0; expected.len()];
            if stream.read_exact(&mut heard).is_err() || heard != *expected {
                return stream
                    .shutdown(std::net::Shutdown::Write)
                    .map_or((), |()| stay_silent(stream));
            }
            drop(stream.write_all(reply.as_bytes()));
        }
        then(stream);
    })
}

#[test]
fn each_protocol_is_upgraded_by_flag_or_scheme_and_hinted_at_without() {
    let folder = Folder::with_chain("ed25519");
    for (protocol, script) in WILLING {
        let port = scripted_server(script, Mock::of(&folder).handler());
        let (status, found) = probe(
            &folder,
            port,
            &format!("--require-hybrid --starttls {}", protocol.to_uppercase()),
        );
        assert_eq!(
            (status, &found["transport"], &found["advice"]),
            (0, &json!(protocol), &json!([]))
        );
        folder.succeeds(&format!("cost --sizes-only --chain {protocol}://localhost:{port}"));

        let (status, _, error) = run(&folder, &format!("probe localhost:{port} --timeout 180"));
        assert!(status == 1 && error.contains(&format!("--starttls {protocol}")), "{error}");
    }
    folder.fails("probe imap://localhost:1 --starttls smtp", 1, "contradicts --starttls");
}

#[test]
fn server_that_will_not_upgrade_is_unencrypted() {
    let folder = Folder::with_chain("ed25519");
    for (protocol, script) in UNWILLING {
        let (status, found) =
            probe(&folder, scripted_server(script, stay_silent), &format!("--starttls {protocol}"));
        assert_eq!(
            (status, &found["status"], &found["fix"]),
            (1, &json!("no-hybrid"), &json!("enable-tls"))
        );
    }
}

#[test]
fn greeting_that_turns_us_away_is_quoted_as_text_and_an_endless_one_ends() {
    let folder = Folder::with_chain("ed25519");
    let port = scripted_server(&[(b"", "554 go \u{1b}[2J away\r\n")], stay_silent);
    let (status, text, error) =
        run(&folder, &format!("probe smtp://localhost:{port} --timeout 180"));
    assert!(status == 1 && error.contains("554 go") && !(text + &error).contains('\u{1b}'));

    let endless = listen(|mut stream| while stream.write_all(b"220-and so on\r\n").is_ok() {});
    assert_verdict(&probe(&folder, endless, "--starttls smtp").1, "before TLS could start");
}

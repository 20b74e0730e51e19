//! Interop tests with headless Chromium as the client. `KEYSHARE_CHROMIUM` is the browser's path.
//! Chromium verifies each chain in full, against a CA that the program in `KEYSHARE_CERTUTIL` adds
//! to a temporary NSS database.

use std::fs;
use std::os::unix::fs::MetadataExt;

use crate::ours::Temporary;
use crate::process::{both_outputs, json, output, program};
use crate::support::Folder;
use crate::table::{ConnectionReport, Table, refused};

const GROUPS: &[&str] = &["X25519MLKEM768", "X25519", "secp256r1", "secp384r1"];
const POST_QUANTUM: &str = "Your key exchange is post-quantum";

#[test]
#[ignore = "needs Chromium"]
fn every_group_and_chain_works() {
    let mut table = Table::new("Chromium", GROUPS);
    for chain in ["ecdsa-p256", "rsa-2048"] {
        let folder = Folder::with_chain(chain);
        trust(&folder, "a/ca.pem");
        // Chromium has no option for its groups, so here the server decides.
        table.row("client", chain, |group| {
            let (_ours, port) = folder.serve(&format!("--groups {group}"));
            connection(&folder, port)
        });
    }
    table.finish(8);
}

#[test]
#[ignore = "needs Chromium"]
fn page_says_post_quantum_only_with_the_hybrid() {
    let folder = Folder::with_chain("ecdsa-p256");
    trust(&folder, "a/ca.pem");
    let page = |options| {
        let (_ours, port) = folder.serve(options);
        dom(&folder, &format!("https://localhost:{port}/")).unwrap()
    };
    assert_says_hybrid(&page(""));
    let classical = page("--groups X25519");
    assert!(classical.contains("X25519") && !classical.contains(POST_QUANTUM), "{classical}");
}

#[test]
#[ignore = "needs Chromium"]
fn page_opens_under_the_temporary_ca() {
    let folder = Folder::new();
    let server = Temporary::start(&folder);
    trust(&folder, server.ca());
    assert_says_hybrid(&dom(&folder, &server.url).unwrap());
}

#[test]
#[ignore = "needs Chromium"]
fn page_opens_over_http_3_with_the_hybrid() {
    let folder = Folder::with_chain("ecdsa-p256");
    trust(&folder, "a/ca.pem");
    let (_ours, port) = folder.serve("--http3");
    // Without these flags, Chromium uses QUIC only with certificates from a public root.
    let forced = format!("--enable-quic --origin-to-force-quic-on=127.0.0.1:{port}");
    let page = dom_with(&folder, &format!("https://127.0.0.1:{port}/"), &forced).unwrap();
    assert_says_hybrid(&page);
    assert!(page.contains("HTTP/3"), "{page}");
}

#[test]
#[ignore = "needs Chromium"]
fn wrong_ca_or_no_common_group_is_refused() {
    let [folder, stranger] = ["ecdsa-p256"; 2].map(Folder::with_chain);
    trust(&folder, "a/ca.pem");
    let (_stranger, port) = stranger.serve("");
    refused(connection(&folder, port), "ERR_CERT_AUTHORITY_INVALID");
    let (_ours, port) = folder.serve("--groups SecP256r1MLKEM768");
    refused(connection(&folder, port), "ERR_SSL_VERSION_OR_CIPHER_MISMATCH");
}

#[track_caller]
fn assert_says_hybrid(page: &str) {
    assert!(page.contains(POST_QUANTUM) && page.contains("X25519MLKEM768"), "{page}");
}

fn trust(home: &Folder, ca: &str) {
    fs::create_dir_all(home.path(".pki/nssdb")).unwrap();
    let certutil = |arguments| {
        home.command(program("KEYSHARE_CERTUTIL"), &format!("-d sql:.pki/nssdb {arguments}"))
    };
    output(&mut certutil("-N --empty-password")).unwrap();
    output(certutil("-A -n test -t C,, -i").arg(ca)).unwrap();
}

fn connection(home: &Folder, port: u16) -> ConnectionReport {
    let dom = dom(home, &format!("https://localhost:{port}/connection.json"))?;
    let text = dom.split_once("<pre>").and_then(|(_, rest)| rest.split_once("</pre>"));
    json(text.map_or(&dom, |(text, _)| text))
}

fn dom(home: &Folder, url: &str) -> Result<String, String> {
    dom_with(home, url, "--disable-quic")
}

fn dom_with(home: &Folder, url: &str, quic_options: &str) -> Result<String, String> {
    let options = "--headless --disable-gpu --no-first-run --no-proxy-server \
        --disable-background-networking --disable-component-update --disable-sync \
        --disable-dev-shm-usage --password-store=basic --dump-dom";
    let mut chromium = home.command(program("KEYSHARE_CHROMIUM"), options);
    chromium.args(quic_options.split(' '));
    chromium.arg("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1");
    let profile = Folder::new();
    chromium.arg(format!("--user-data-dir={}", profile.path("").display()));
    // Chromium's sandbox refuses to run as root. The owner of the new folder is the current user.
    if fs::metadata(profile.path("")).unwrap().uid() == 0 {
        chromium.arg("--no-sandbox");
    }
    for name in ["HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME"] {
        chromium.env(name, home.path(""));
    }
    // Chromium exits with 0 even if the page does not load, and gives the reason on standard error.
    let (dom, log) = both_outputs(chromium.arg(url))?;
    if dom.trim().is_empty() { Err(log) } else { Ok(dom) }
}

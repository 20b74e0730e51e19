//! Tests of how `serve` and `get` load a certificate and key, and of client certificates.

mod peers;
mod support;

use std::time::Duration;

use keyshare_endpoint::{ProbeSettings, Prober, Service, Transport};
use peers::certificates::{CURRENT, FUTURE, PAST, authority, chain, key, leaf};
use peers::{Mock, run};
use rustls::pki_types::PrivateKeyDer;
use rustls::pki_types::pem::PemObject;
use support::Folder;

#[test]
fn identity_that_no_peer_would_accept_is_refused_with_its_cause() {
    let (folder, root) = (Folder::new(), authority("root", CURRENT, None));
    folder.write("ca", root.pem());
    let [good, old, early] = [CURRENT, PAST, FUTURE].map(|years| leaf("me", years, &root));
    let locked = key(&good).replacen("KEY-----", "KEY-----\nProc-Type: 4,ENCRYPTED\n", 1);
    for (certificates, private, cause) in [
        (chain(&[&good, &root]), key(&old), "the key does not match"),
        (chain(&[&old, &good]), key(&good), "wrong order: the key belongs to certificate 2"),
        (old.pem(), key(&old), "(CN=me) expired on 2001-03-04"),
        (early.pem(), key(&early), "not valid yet, until 2998-01-02"),
        (good.pem(), locked, "the key is encrypted"),
    ] {
        folder.write("chain", certificates);
        folder.write("key", private);
        for command in ["serve --listen 127.0.0.1:0", "get 127.0.0.1:1 --ca ca"] {
            folder.fails(&format!("{command} --cert chain --key key"), 1, cause);
        }
    }
}

#[test]
fn untidy_chain_still_works_on_both_sides_with_a_warning_where_it_matters() {
    let (folder, root) = (Folder::new(), authority("root", CURRENT, None));
    let upper = authority("upper", CURRENT, Some(&root));
    let lower = authority("lower", CURRENT, Some(&upper));
    let me = leaf("me", CURRENT, &lower);
    let other = authority("other", CURRENT, None);
    let [cross, stale, early] =
        [CURRENT, PAST, FUTURE].map(|years| authority("root", years, Some(&other)));
    folder.write("ca", root.pem());
    folder.write("key", key(&me));
    for (certificates, warning) in [
        (chain(&[&me, &lower, &upper, &root]), ""),
        (chain(&[&me, &lower, &upper, &cross, &other]), ""),
        (chain(&[&me, &upper, &lower]), "out of order: certificate 1 was issued by certificate 3"),
        (chain(&[&me, &lower, &upper, &stale]), "4 of the chain (CN=root) expired on 2001-03-04"),
        (chain(&[&me, &lower, &upper, &early]), "not valid yet, until 2998-01-02"),
    ] {
        folder.write("chain", certificates);
        let (_server, port) = folder.serve_files("--cert chain --key key");
        let (status, _, notes) =
            run(&folder, &format!("get localhost:{port} --ca ca --cert chain --key key"));
        assert_eq!((status, notes.is_empty()), (0, warning.is_empty()), "{notes}");
        assert!(notes.contains(warning), "{notes}");
    }
}

#[test]
fn client_certificate_is_shown_and_each_refusal_is_named() {
    let (folder, root) = (Folder::with_chain("ed25519"), authority("root", CURRENT, None));
    let lapsed = authority("lapsed", PAST, Some(&root));
    for (name, issuer) in [
        ("good", &root),
        ("stranger", &authority("other", CURRENT, None)),
        ("namesake", &authority("root", CURRENT, None)),
        ("lapsed", &lapsed),
    ] {
        let me = leaf("me", CURRENT, issuer);
        folder.write(name, chain(&[&me, issuer]) + &key(&me));
    }
    let port = Mock { clients: Some((root.pem(), true)), ..Mock::of(&folder) }.start();
    assert_eq!(folder.get(port, "/ --cert good --key good")["status"], 200);
    for (options, cause) in [
        ("", "requires a client certificate"),
        ("--cert stranger --key stranger", "does not trust our client certificate"),
        ("--cert namesake --key namesake", "cannot verify a signature"),
        ("--cert lapsed --key lapsed", "finds our certificate expired"),
    ] {
        folder.fails(&format!("get localhost:{port} --ca a/ca.pem {options}"), 1, cause);
    }
}

/// Checks that `get` reports the server's alert even though the connection is reset. The reset
/// comes because the server closes with part of the client's large flight unread.
#[test]
fn refusal_of_a_large_client_certificate_is_named() {
    let folder = Folder::with_chain("ed25519");
    for name in ["known", "namesake"] {
        folder.succeeds(&format!("cert --out {name} --client --algorithm ml-dsa-87"));
    }
    let (_server, port) = folder.serve("--client-ca known/ca.pem");
    let identity = "--cert namesake/chain.pem --key namesake/key.pem";
    let get = format!("get localhost:{port} --ca a/ca.pem {identity}");
    folder.fails(&get, 1, "cannot verify a signature");
}

#[test]
fn ed25519_keys_load_in_both_pkcs8_versions_and_are_written_in_the_first() {
    let version =
        |pem: &str| PrivateKeyDer::from_pem_slice(pem.as_bytes()).unwrap().secret_der()[4] + 1;
    let (folder, root) = (Folder::with_chain("ed25519"), authority("root", CURRENT, None));
    let me = leaf("me", CURRENT, &root);
    assert_eq!([version(&folder.read("a/key.pem")), version(&key(&me))], [1, 2]);
    folder.write("second", me.pem() + &key(&me));
    folder.write("a/ca.pem", folder.read("a/ca.pem") + &root.pem());
    for files in ["--cert a/chain.pem --key a/key.pem", "--cert second --key second"] {
        let (_server, port) = folder.serve_files(files);
        assert_eq!(folder.get(port, &format!("/ {files}"))["status"], 200);
    }
}

#[tokio::test]
async fn chain_can_be_fetched_without_trusting_it() {
    let folder = Folder::with_chain("ed25519 --name other.test");
    let target = format!("127.0.0.1:{}", Mock::of(&folder).start());
    let prober = Prober::new(ProbeSettings::new(Duration::from_secs(180)));
    let fetched =
        prober.fetch_chain(&Service::parse(&target, Transport::Tls).unwrap()).await.unwrap();
    assert_eq!((fetched.depth(), fetched.to_pem()), (2, folder.read("a/chain.pem")));
}

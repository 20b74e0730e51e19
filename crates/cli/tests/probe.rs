//! Tests of `keyshare probe` against working and faulty servers.

mod peers;
mod support;

use std::io::{Read, Write};
use std::sync::atomic::Ordering;

use keyshare_lateness::again_if_late;
use peers::certificates::{CURRENT, PAST, authority, key, leaf};
use peers::probing::{assert_verdict, groups, probe};
use peers::{Mock, listen, stay_silent};
use serde_json::{Value, json};
use support::Folder;

#[test]
fn ready_server_passes_with_its_groups_and_chain_listed() {
    let folder = Folder::with_chain("ml-dsa-44 --chain-size 9KB");
    let (_server, port) = folder.serve("--groups X25519MLKEM768,MLKEM1024,X25519");
    let (status, found) = probe(&folder, port, "--require-hybrid");
    assert_eq!(groups(&found, "accepted"), ["X25519MLKEM768", "X25519", "MLKEM1024"]);
    assert_eq!((status, groups(&found, "refused").len(), &found["advice"]), (0, 5, &json!([])));
    assert_eq!(found["verdict"], "post-quantum: a modern client gets X25519MLKEM768");
    assert_eq!(found["split_client_hello"]["outcome"], "accepted");
    let leaf = &found["chain"]["certificates"][0];
    assert_eq!(
        [&found["chain"]["bytes"], &leaf["key_bytes"], &leaf["signature_bytes"]],
        [9000, 1312, 2420]
    );
    assert_eq!([&leaf["key_algorithm"], &leaf["signature_algorithm"]], ["ml-dsa-44"; 2]);
}

#[test]
fn every_group_with_ml_kem_counts_as_post_quantum() {
    let folder = Folder::with_chain("ed25519");
    let (_server, port) = folder.serve("--groups SecP384r1MLKEM1024");
    for trial in probe(&folder, port, "").1["groups"].as_array().unwrap() {
        assert_eq!(trial["post_quantum"], trial["group"].as_str().unwrap().contains("MLKEM"));
    }
    assert_eq!(folder.get(port, "/ --groups SecP384r1MLKEM1024")["post_quantum"], true);
}

#[test]
fn server_without_a_hybrid_fails_only_if_one_is_required() {
    let folder = Folder::with_chain("ecdsa-p256");
    for (groups, verdict) in [
        ("X25519", "classical: a modern client gets X25519"),
        ("secp256r1", "classical: a modern client gets secp256r1, after a retry"),
        ("SecP256r1MLKEM768", "broken: the server has none of a modern client's groups"),
    ] {
        let (_server, port) = folder.serve(&format!("--groups {groups}"));
        let (status, found) = probe(&folder, port, "");
        assert_eq!((status, &found["verdict"]), (0, &json!(verdict)));
        assert_eq!(found["chain"]["certificates"][0]["key_algorithm"], "ecdsa-p256");
        assert_eq!(probe(&folder, port, "--require-hybrid").0, 1);
    }
}

#[test]
fn bad_chain_is_a_finding_and_no_request_is_sent() {
    let (folder, root) =
        (Folder::with_chain("ed25519 --name other.test"), authority("root", CURRENT, None));
    folder.write("a/ca.pem", folder.read("a/ca.pem") + &root.pem());
    let [old, stranger] =
        [leaf("me", PAST, &root), leaf("me", CURRENT, &authority("x", CURRENT, None))];
    for (mock, cause) in [
        (Mock::new(old.pem(), key(&old)), "expired on 2001-03-04"),
        (Mock::new(stranger.pem(), key(&stranger)), "unknown issuer"),
        (Mock::of(&folder), "not valid for name"),
    ] {
        let requests = mock.requests.clone();
        let (status, found) = probe(&folder, mock.start(), "--require-hybrid");
        assert_eq!((status, requests.load(Ordering::SeqCst)), (0, 0));
        assert!(found["chain"]["problem"]["cause"].as_str().unwrap().contains(cause), "{found}");
        assert_verdict(&found, "not trusted");
    }
}

#[test]
fn server_that_lacks_the_key_of_its_certificate_has_the_hybrid_but_no_trust() {
    let folder = Folder::with_chain("ed25519");
    let port = Mock { key: key(&authority("x", CURRENT, None)), ..Mock::of(&folder) }.start();
    let (status, found) = probe(&folder, port, "--require-hybrid");
    assert_eq!((status, &found["chain"]["trusted"]), (0, &json!(false)));
    assert!(found["chain"]["problem"]["cause"].as_str().unwrap().contains("does not verify"));
}

#[test]
fn wish_for_a_client_certificate_is_reported() {
    let folder = Folder::with_chain("ed25519");
    for (required, word) in [(true, "required"), (false, "requested")] {
        let mock = Mock { clients: Some((folder.read("a/ca.pem"), required)), ..Mock::of(&folder) };
        let (status, found) = probe(&folder, mock.start(), "--require-hybrid");
        assert_eq!((status, &found["client_certificate"]), (0, &json!(word)));
    }
}

#[test]
fn silence_is_told_from_a_refusal_and_from_older_tls() {
    again_if_late(10, || {
        let folder = Folder::with_chain("ed25519");
        let (status, found) = probe(&folder, listen(stay_silent), "--timeout 50ms");
        assert_eq!((status, groups(&found, "no-answer").len()), (1, 8));
        for (answer, status, verdict) in [
            (&[21, 3, 3, 0, 2, 2, 70][..], 0, "only TLS 1.2"),
            (&[21, 3, 3, 0, 2, 2, 40], 1, "refuses every"),
            (b"HTTP/1.1 400 Bad Request\r\n\r\n", 1, "no handshake finishes"),
        ] {
            let port = listen(move |mut stream| {
                drop(stream.read(&mut [0; 4096]).and_then(|_| stream.write_all(answer)));
                stay_silent(stream);
            });
            let (exit, found) = probe(&folder, port, "");
            assert_eq!(exit, status);
            assert_verdict(&found, verdict);
        }
        folder.fails("probe 127.0.0.1:1", 1, "cannot connect");
    });
}

#[test]
fn server_that_drops_a_split_or_a_large_hello_is_found_out() {
    let folder = Folder::with_chain("ed25519");
    let dropping = |bad: fn(usize, usize) -> bool| {
        let (serve, seen) = (Mock::of(&folder).handler(), std::sync::atomic::AtomicUsize::new(0));
        listen(move |stream| {
            if !bad(seen.fetch_add(1, Ordering::SeqCst), stream.peek(&mut [0; 4096]).unwrap()) {
                serve(stream);
            }
        })
    };
    // The split ClientHello comes on the second connection. Recognizing it by the size of the first
    // read would race with the client's pause between the pieces.
    assert_verdict(
        &probe(&folder, dropping(|number, _| number == 1), "").1,
        "split ClientHello fails",
    );
    assert_verdict(
        &probe(&folder, dropping(|_, bytes| bytes > 1000), "").1,
        "though a classical one can",
    );
}

#[test]
fn passing_fault_is_not_blamed_on_the_offer_and_is_no_all_clear() {
    let folder = Folder::with_chain("ed25519");
    let verdict = |mock: Mock, is_dropped: fn(usize) -> bool| {
        let (serve, seen) = (mock.handler(), std::sync::atomic::AtomicUsize::new(0));
        let port = listen(move |stream| {
            if !is_dropped(seen.fetch_add(1, Ordering::SeqCst)) {
                serve(stream);
            }
        });
        probe(&folder, port, "").1["verdict"].as_str().unwrap().to_owned()
    };
    assert_eq!(
        verdict(Mock::of(&folder).classical(), |number| number < 2),
        "classical: a modern client gets X25519"
    );
    assert!(
        verdict(Mock::of(&folder), |number| number == 0)
            .starts_with("unknown: a modern client's handshake failed")
    );
    assert!(
        verdict(Mock::of(&folder), |number| number > 0)
            .ends_with("MLKEM768; it then stopped answering, so not all was tried")
    );
}

#[test]
fn text_from_a_certificate_cannot_steer_the_terminal() {
    const UNSEEN: &str = "\u{1b}\r\u{7f}\u{9b}\u{ad}\u{202e}\u{2066}\u{200b}\u{2028}\u{feff}\u{3164}\u{fe0f}\u{e0041}";
    let (folder, name) = (Folder::with_chain("ed25519"), format!("Zo\u{eb}{UNSEEN}\nVerdict"));
    let me = leaf(&name, CURRENT, &authority(&name, CURRENT, None));
    let port = Mock::new(me.pem(), key(&me)).start();
    let probe = format!("probe localhost:{port} --ca a/ca.pem --timeout 180");
    let [text, json] = ["", "--json"].map(|form| folder.succeeds(&format!("{probe} {form}")));
    assert!(!format!("{text}{json}").contains(|c| UNSEEN.contains(c)));
    assert!(text.contains("Zo\u{eb}\\u{1b}") && !text.contains("\nVerdict"), "{text}");
    let found: Value = serde_json::from_str(&json).unwrap();
    assert_eq!(found["chain"]["certificates"][0]["subject"], format!("CN={name}"));
}

//! Tests that every command reads certificate files in each format that CAs and tools produce.

mod peers;
mod support;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use peers::certificates::{CURRENT, CertAndKey, authority, chain, key, leaf};
use peers::public_pki::{der_value, identifier, pkcs7};
use peers::run;
use support::Folder;

const SERVER_AUTH: &[u64] = &[1, 3, 6, 1, 5, 5, 7, 3, 1];
const EMAIL_PROTECTION: &[u64] = &[1, 3, 6, 1, 5, 5, 7, 3, 4];

fn block(label: &str, bytes: &[u8]) -> Vec<u8> {
    let body = BASE64_STANDARD.encode(bytes);
    format!("-----BEGIN {label}-----\n{body}\n-----END {label}-----\n").into_bytes()
}

/// Encodes a certificate as an OpenSSL `TRUSTED CERTIFICATE` block. `list` is the DER tag 0x30 to
/// mark the certificate as trusted for `usage`, or 0xa0 to mark it as rejected for `usage`.
fn trusted(certificate: &CertAndKey, list: u8, usage: &[u64]) -> Vec<u8> {
    let settings = der_value(0x30, &[&der_value(list, &[&identifier(usage)])]);
    block("TRUSTED CERTIFICATE", &[certificate.der(), &settings[..]].concat())
}

/// Encodes `certificates` in every supported file format, starting with plain PEM.
fn forms(certificates: &[&CertAndKey]) -> Vec<Vec<u8>> {
    let (pem, der) =
        (chain(certificates), Vec::from_iter(certificates.iter().map(|one| &one.der()[..])));
    let root_first = Vec::from_iter(der.iter().rev().copied());
    let (last, others) = certificates.split_last().unwrap();
    vec![
        pem.clone().into_bytes(),
        [chain(others).into_bytes(), trusted(last, 0x30, SERVER_AUTH)].concat(),
        [chain(others).into_bytes(), block("TRUSTED CERTIFICATE", last.der())].concat(),
        der.iter().flat_map(|one| block("X509 CERTIFICATE", one)).collect(),
        pem.replace('=', "").into_bytes(),
        der.concat(),
        [&der.concat()[..], b"\r\n"].concat(),
        pkcs7(&der, false),
        pkcs7(&root_first, true),
        block("PKCS7", &pkcs7(&root_first, false)),
        block("CERTIFICATE", &pkcs7(&der, false)),
        BASE64_STANDARD.encode(&pem).into_bytes(),
        format!("\u{feff}{}\r\n", BASE64_STANDARD.encode(der.concat())).into_bytes(),
    ]
}

/// Returns a folder with the files `ca` and `key`, and the matching certificates: the leaf, two
/// intermediates and the root, in that order.
fn identity() -> (Folder, [CertAndKey; 4]) {
    let (folder, root) = (Folder::new(), authority("root", CURRENT, None));
    // The upper intermediate is chosen so that a DER chain ends with a whitespace byte, which the
    // parser must not trim.
    let mut uppers = std::iter::repeat_with(|| authority("upper", CURRENT, Some(&root)));
    let upper = uppers.find(|one| one.der().last().unwrap().is_ascii_whitespace()).unwrap();
    let lower = authority("lower", CURRENT, Some(&upper));
    let me = leaf("me", CURRENT, &lower);
    folder.write("ca", root.pem());
    folder.write("key", key(&me));
    (folder, [me, lower, upper, root])
}

#[test]
fn every_form_gives_the_result_of_plain_pem_in_every_command() {
    let (folder, [me, lower, upper, root]) = identity();
    let mut answers = Vec::new();
    for (chain, ca) in forms(&[&me, &lower, &upper]).into_iter().zip(forms(&[&root])) {
        folder.write("chain", chain);
        folder.write("ca", ca);
        let (_server, port) = folder.serve_files("--cert chain --key key");
        let (status, _, notes) =
            run(&folder, &format!("get localhost:{port} --ca ca --cert chain --key key"));
        assert_eq!((status, &notes[..]), (0, ""), "form {}", answers.len());
        answers
            .push(folder.succeeds("cost --sizes-only --json --chain chain --client-chain chain"));
        assert_eq!(answers.last(), answers.first());
    }
}

#[test]
fn block_that_is_not_used_is_named_by_every_command() {
    let (folder, [me, lower, upper, root]) = identity();
    let request = block("CERTIFICATE REQUEST", &[1, 2, 3]);
    folder.write(
        "chain",
        [me.pem().into_bytes(), request.clone(), chain(&[&lower, &upper]).into()].concat(),
    );
    folder.write("ca", [root.pem().into_bytes(), request].concat());
    folder.write("s.toml", "[network]\nbandwidth = '1mbit'\nrtt = '1ms'\n[[tls]]\nname = 'a'\ngroup = 'X25519'\nchain = { like = 'chain' }");
    let (_server, port) = folder.serve_files("--cert chain --key key");
    for (command, file) in [
        ("cost --sizes-only --chain chain".into(), "chain"),
        // The output folder cannot be created, so the command ends before it needs the lab.
        ("lab run s.toml --out key/out".into(), "chain"),
        (format!("get localhost:{port} --ca ca"), "ca"),
        (format!("get localhost:{port} --ca ca --cert chain --key key"), "chain"),
    ] {
        let (_, _, notes) = run(&folder, &command);
        let warning = format!("warning: {file}: PEM block 2 is labelled \"CERTIFICATE REQUEST\"");
        assert!(notes.contains(&warning), "{command}: {notes}");
    }
}

#[test]
fn certificate_in_another_form_beside_pem_blocks_gets_a_warning() {
    let (folder, [me, lower, ..]) = identity();
    let utf_16 = Vec::from_iter(lower.pem().encode_utf16().flat_map(u16::to_le_bytes));
    let comment = b"Bag Attributes\n    friendlyName: caf\xe9\n".to_vec();
    for (joined, is_warned) in [
        (lower.der().to_vec(), true),
        (utf_16, true),
        (BASE64_STANDARD.encode(lower.der()).into(), true),
        (comment, false),
    ] {
        folder.write("chain", [me.pem().into_bytes(), joined].concat());
        let (_, _, notes) = run(&folder, "cost --sizes-only --chain chain");
        assert_eq!(notes.contains("outside its PEM blocks"), is_warned, "{notes}");
    }
}

#[test]
fn file_that_cannot_be_read_whole_is_refused_with_its_format_or_its_damage() {
    let (folder, [me, lower, ..]) = identity();
    let damaged = |from, to| (me.pem() + &lower.pem().replacen(from, to, 1)).into_bytes();
    let pkcs12 = der_value(0x30, &[&der_value(0x02, &[&[3]]), &der_value(0x30, &[&[0; 200]])]);
    for (contents, cause) in [
        (pkcs12, "openssl pkcs12 -in FILE -nokeys"),
        (vec![0xfe, 0xed, 0xfe, 0xed, 0, 0, 0, 2], "keytool"),
        (damaged("-----BEGIN", "----BEGIN"), "block 2 has a bad BEGIN line"),
        (damaged("-----BEGIN", "\u{2014}\u{2013}BEGIN"), "block 2 has a bad BEGIN line"),
        (damaged("BEGIN CERTIFICATE", "begin certificate"), "block 2 has a bad BEGIN line"),
        (damaged("-----END CERTIFICATE-----", ""), "block 2 has no END line"),
        ([me.der(), &lower.der()[..100]].concat(), "is not valid"),
        (pkcs7(&[], true), "no PEM certificate"),
    ] {
        folder.write("chain", contents);
        for command in [
            "cost --sizes-only --chain chain",
            "serve --cert chain --key key",
            "get 127.0.0.1:1 --ca chain",
        ] {
            folder.fails(command, 1, cause);
        }
    }
    folder.write("chain", BASE64_STANDARD.encode(me.pem() + &key(&me)));
    folder.fails("cost --sizes-only --chain chain", 1, "holds a private key");
}

#[test]
fn root_that_is_marked_as_untrusted_for_servers_is_never_trusted() {
    let (folder, [me, lower, upper, root]) = identity();
    let other = authority("other", CURRENT, None);
    folder.write("chain", chain(&[&me, &lower, &upper]));
    let (_server, port) = folder.serve_files("--cert chain --key key");
    let get = format!("get localhost:{port} --ca ca");
    for marked in [trusted(&root, 0xa0, SERVER_AUTH), trusted(&root, 0x30, EMAIL_PROTECTION)] {
        folder.write("ca", &marked);
        folder.fails(&get, 1, "marked as not trusted");
        folder.write("ca", [other.pem().into_bytes(), marked].concat());
        folder.fails(&get, 1, "are left out: 2");
    }
    folder.write("ca", [trusted(&other, 0xa0, SERVER_AUTH), root.pem().into_bytes()].concat());
    folder.succeeds(&get);
    folder.write("ca", trusted(&root, 0x30, SERVER_AUTH));
    folder.fails("serve --listen 127.0.0.1:0 --client-ca ca", 1, "marked as not trusted");
}

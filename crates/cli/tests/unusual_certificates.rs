//! Tests with certificates that occur in practice, but that plain rustls would refuse or report
//! with a misleading error.

mod peers;
mod support;

use peers::certificates::{CURRENT, CertAndKey, authority, chain, key, leaf};
use peers::unusual::{
    RsaPublicKey, for_localhost, labelled_as_sha_1, rsa_8192, self_signed, version_1,
};
use peers::{Mock, run};
use rcgen::{CertificateParams, CustomExtension, ExtendedKeyUsagePurpose, KeyPair, date_time_ymd};
use support::Folder;

/// Returns a folder whose file `ca` holds a new root certificate, and that root.
fn trusting_a_root() -> (Folder, CertAndKey) {
    let (folder, root) = (Folder::new(), authority("root", CURRENT, None));
    folder.write("ca", root.pem());
    (folder, root)
}

fn get_from(chain: String, key: String) -> String {
    format!("get localhost:{} --ca ca", Mock::new(chain, key).start())
}

#[track_caller]
fn is_refused(folder: &Folder, command: &str, cause: &str, advice: &str) {
    let (status, _, error) = run(folder, command);
    let (said, help) = error.split_once("help: ").unwrap_or((&error, ""));
    assert!(status == 1 && said.contains(cause) && help.contains(advice), "{command}: {error}");
}

#[test]
fn certificate_in_the_ca_file_is_trusted_as_the_servers_own() {
    let (folder, root) = trusting_a_root();
    let (marked, issued) = (self_signed(|_| {}), leaf("me", CURRENT, &root));
    let common_name_only = self_signed(|params| params.subject_alt_names.clear());
    for (certificate, holder) in [
        (marked.pem(), &marked),
        (common_name_only.pem(), &common_name_only),
        (version_1(&marked, &marked), &marked),
        (issued.pem(), &issued),
    ] {
        folder.write("ca", &certificate);
        folder.write("key", key(holder));
        let (_server, port) = folder.serve_files("--cert ca --key key --http3");
        for protocol in ["", "--http3"] {
            folder.succeeds(&format!("get localhost:{port} --ca ca {protocol}"));
        }
        let found = folder.succeeds(&format!("probe localhost:{port} --ca ca --json"));
        let found: serde_json::Value = serde_json::from_str(&found).unwrap();
        assert_eq!(found["chain"]["trusted"], true, "{found}");
        let wrong_name = format!("get 127.0.0.1:{port} --ca ca");
        folder.fails(&wrong_name, 1, "not valid for name \"127.0.0.1\"; it is for localhost");
    }
}

#[test]
fn certificate_in_the_ca_file_still_needs_its_dates_purpose_name_and_key() {
    let folder = Folder::new();
    type Change = fn(&mut CertificateParams);
    let changes: [(Change, &str); 5] = [
        (|params| params.not_after = date_time_ymd(2001, 3, 4), "expired on 2001-03-04"),
        (|params| params.not_before = date_time_ymd(2998, 1, 2), "not valid yet, until 2998"),
        (
            |params| params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ClientAuth],
            "does not allow server authentication",
        ),
        // The certificate's common name is still localhost, which must not count.
        (|params| params.subject_alt_names = names(&["other.test".into()]), "it is for other.test"),
        (|params| params.custom_extensions.push(critical_extension()), "critical extension"),
    ];
    for (change, cause) in changes {
        let own = self_signed(change);
        folder.write("ca", own.pem());
        folder.fails(&get_from(own.pem(), key(&own)), 1, cause);
    }
    let (own, namesake) = (self_signed(|_| {}), self_signed(|_| {}));
    folder.write("ca", own.pem());
    folder.fails(&get_from(own.pem(), key(&namesake)), 1, "does not verify");
    let untrusted = get_from(namesake.pem(), key(&namesake));
    is_refused(&folder, &untrusted, "it is self-signed", "--ca FILE");
}

#[test]
fn certificate_in_the_client_ca_file_is_trusted_as_a_clients_own() {
    let folder = Folder::with_chain("ed25519");
    let (own, namesake) = (self_signed(|_| {}), self_signed(|_| {}));
    let for_servers = self_signed(|params| {
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
    });
    folder.write("clients", chain(&[&own, &for_servers]));
    let (_server, port) = folder.serve("--client-ca clients");
    let status = |client: &CertAndKey| {
        folder.write("me", client.pem() + &key(client));
        run(&folder, &format!("get localhost:{port} --ca a/ca.pem --cert me --key me")).0
    };
    assert_eq!([&own, &namesake, &for_servers].map(status), [0, 1, 1]);
    folder.fails(&format!("get localhost:{port} --ca a/ca.pem"), 1, "requires a client");
}

#[test]
fn signature_with_sha_1_is_named() {
    let (folder, root) = trusting_a_root();
    let issuer = authority("issuer", CURRENT, Some(&root));
    let me = leaf("me", CURRENT, &issuer);
    for chain in [
        labelled_as_sha_1(&me, &issuer) + &issuer.pem(),
        me.pem() + &labelled_as_sha_1(&issuer, &root),
    ] {
        is_refused(&folder, &get_from(chain, key(&me)), "made with SHA-1", "SHA-256");
    }
}

#[test]
fn missing_intermediate_is_named() {
    let (folder, root) = trusting_a_root();
    let [issuer, other] = ["issuer", "other"].map(|name| authority(name, CURRENT, Some(&root)));
    let me = leaf("me", CURRENT, &issuer);
    for sent in [me.pem(), chain(&[&me, &other])] {
        let get = get_from(sent, key(&me));
        is_refused(&folder, &get, "sent no intermediate for CN=issuer", "add that intermediate");
    }
    folder.succeeds(&get_from(chain(&[&me, &issuer]), key(&me)));
}

#[test]
fn leaf_that_only_some_peers_take_is_served_with_a_warning_and_named_by_get() {
    let (folder, root) = trusting_a_root();
    let me = leaf("me", CURRENT, &root);
    let mut params = for_localhost();
    params.custom_extensions.push(critical_extension());
    for (certificate, warning, cause) in [
        (version_1(&me, &root), "1 is X.509 version 1", "X.509 version 1"),
        (params.signed_by(me.key(), &root).unwrap().pem(), "critical", "critical extension"),
    ] {
        folder.write("chain", certificate);
        folder.write("key", key(&me));
        let (_server, port) = folder.serve_files("--cert chain --key key");
        folder.fails(&format!("get localhost:{port} --ca ca"), 1, cause);

        // The port is taken, so this second server exits as soon as it has read its files.
        let serve = format!("serve --listen 127.0.0.1:{port} --cert chain --key key");
        let (_, _, notes) = run(&folder, &serve);
        assert!(notes.contains(warning) && !notes.contains("damaged"), "{notes}");
        folder.write("key", key(&root));
        folder.fails(&serve, 1, "the key does not match");
    }
}

#[test]
fn chain_of_85_kb_is_named_as_too_large() {
    let (folder, root) = trusting_a_root();
    let key = KeyPair::generate_for(&rcgen::PKCS_ED25519).unwrap();
    // Each name adds 20 bytes. The second chain is under 64 KiB, but too long for rustls's buffer.
    for count in [4250, 3260] {
        let mut params = for_localhost();
        let hosts = Vec::from_iter((0..count).map(|number| format!("host-{number:08}.test")));
        params.subject_alt_names.extend(names(&hosts));
        folder.write("chain", params.signed_by(&key, &root).unwrap().pem());
        folder.write("key", key.serialize_pem());
        let (_server, port) = folder.serve_files("--cert chain --key key --http3");
        let get = format!("get localhost:{port} --ca ca");
        is_refused(&folder, &get, "over our limit of 64 KiB", "shorten the chain");
        if count > 4000 {
            let as_its_own_ca = format!("get localhost:{port} --ca chain");
            is_refused(&folder, &as_its_own_ca, "over our limit of 64 KiB", "fewer names");
            is_refused(&folder, &format!("{get} --http3"), "64 KiB", "shorten the chain");
        }
        let cost = "cost --chain chain --sizes-only";
        is_refused(&folder, cost, "over the limit of 60KB", "shorten the chain");
        let serve = format!("serve --listen 127.0.0.1:{port} --cert chain --key key");
        is_refused(&folder, &serve, "warning: the chain has", "shorten the chain");
    }
}

#[test]
fn rsa_8192_key_is_served_verified_and_sized() {
    let ((folder, root), key) = (trusting_a_root(), rsa_8192());
    folder.write("chain", for_localhost().signed_by(&key, &root).unwrap().pem());
    folder.write("key", key.serialize_pem());
    let (_server, port) = folder.serve_files("--cert chain --key key");
    folder.succeeds(&format!("get localhost:{port} --ca ca"));
    folder.succeeds("cost --chain chain --sizes-only");

    let shape = keyshare_endpoint::Shape::from_file(&folder.path("chain")).unwrap();
    let error = shape.check_keys(Default::default()).unwrap_err();
    assert!(error.to_string().ends_with("cannot make: rsa-8192"), "{error}");
    assert!(error.help().unwrap().to_string().contains("--sizes-only"));
}

#[test]
fn rsa_key_of_a_size_that_we_cannot_verify_is_named() {
    let ((folder, root), signer) = (trusting_a_root(), rsa_8192());
    for bits in [1024, 16_384] {
        let me = for_localhost().signed_by(&RsaPublicKey::of_bits(bits), &root).unwrap();
        let get = get_from(me.pem(), signer.serialize_pem());
        is_refused(&folder, &get, &format!("an RSA key of {bits} bits"), "replace that key");
    }
}

fn names(hosts: &[String]) -> Vec<rcgen::SanType> {
    CertificateParams::new(hosts).unwrap().subject_alt_names
}

fn critical_extension() -> CustomExtension {
    let mut extension =
        CustomExtension::from_oid_content(&[1, 3, 6, 1, 4, 1, 32473, 9], vec![5, 0]);
    extension.set_criticality(true);
    extension
}

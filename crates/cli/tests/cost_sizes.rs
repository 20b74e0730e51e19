//! Tests of `cost --sizes-only`, which needs no network emulator: the predicted handshake sizes,
//! the warnings about the certificate chain, the written advice and `--require-fit`.

mod peers;
mod support;

use keyshare_lab::{Scenario, rehearse};
use peers::certificates::{CURRENT, CertAndKey, authority, chain, key, leaf};
use peers::public_pki::{OCSP_SIGNATURE_BYTES, PublicPki, SCT_SIGNATURE_BYTES, ocsp_response};
use peers::{Mock, status_and_output};
use rcgen::{BasicConstraints, CertificateParams, DnType, IsCa, KeyPair};
use serde_json::{Value, json};
use support::cost::{column, costs, number};
use support::{Folder, keyshare};

type Chain<'a> = &'a [&'a CertAndKey];

const ML_DSA_44_SIGNATURE_BYTES: usize = 2420;

/// Runs `cost --sizes-only` with `trusted.pem` as the system's only trusted roots. Returns the exit
/// status, standard output and standard error.
fn sizes_only(folder: &Folder, options: &str) -> (i32, String, String) {
    let mut command = folder.command(keyshare(), &format!("cost --sizes-only {options}"));
    status_and_output(
        command.env("SSL_CERT_FILE", "trusted.pem").env_remove("SSL_CERT_DIR").output().unwrap(),
    )
}

fn answer(folder: &Folder, options: &str) -> Value {
    let (status, output, error) = sizes_only(folder, &format!("--json {options}"));
    assert_eq!(status, 0, "{error}");
    serde_json::from_str(&output).unwrap()
}

fn with_chain(certificates: &[&CertAndKey]) -> Folder {
    let folder = Folder::new();
    folder.write("chain.pem", chain(certificates));
    folder
}

/// Returns the first paragraph that contains `words` in the advice (the `verdict` array) that
/// `keyshare cost --json` printed. Panics if none does.
#[track_caller]
fn paragraph<'a>(answer: &'a Value, words: &str) -> &'a str {
    let mut all = answer["verdict"].as_array().unwrap().iter().map(|text| text.as_str().unwrap());
    all.find(|text| text.contains(words))
        .unwrap_or_else(|| panic!("{words}: {}", answer["verdict"]))
}

#[test]
fn migrated_scts_cost_a_public_chain_the_round_trip_that_classical_ones_hide() {
    let pki = PublicPki::new(2);
    let folder = with_chain(&[&pki.leaf, &pki.intermediate]);
    let [migrated, classical] = ["", "--scts Classical"]
        .map(|option| answer(&folder, &format!("--chain chain.pem {option}")));
    let names = [
        "today",
        "hybrid",
        "ML-DSA-44",
        "ML-DSA-65",
        "ML-DSA-87",
        "ML-DSA-44 leaf key",
        "MTC landmark",
        "MTC standalone",
    ];
    assert_eq!(column(&migrated["options"], "name"), json!(names));
    assert_eq!(column(&migrated["options"], "extra_round_trips"), json!([0, 0, 1, 1, 1, 0, 0, 0]));
    assert_eq!(column(&classical["options"], "extra_round_trips"), json!([0, 0, 0, 1, 1, 0, 0, 0]));
    assert_eq!(column(&migrated["options"], "client_segments"), json!([1, 2, 2, 2, 2, 2, 2, 2]));

    // Two DER lengths around the list of SCTs grow by a byte each.
    let [with, without] =
        [&migrated, &classical].map(|of| number(&of["options"][2]["chain_bytes"]));
    let growth = 2 * (ML_DSA_44_SIGNATURE_BYTES - SCT_SIGNATURE_BYTES) as u64;
    assert!((growth..=growth + 2).contains(&(with - without)), "{with} and {without}");
    paragraph(&migrated, "assume that the SCTs are migrated");
    paragraph(&classical, "assume that the SCTs stay classical");
    assert!(paragraph(&migrated, "likely future").starts_with("Merkle Tree Certificates"));
    paragraph(&migrated, "not yet secure against a quantum attacker");

    let parts = |step: usize| &migrated["options"][step]["server_flight_parts"];
    assert_eq!(parts(5)["scts"], parts(0)["scts"]);
    // The Merkle Tree Certificates draft adds 18 bytes of framing to a proof, and 7 to each
    // signature in the proof.
    assert_eq!([&parts(6)["certificate_signatures"], &parts(6)["scts"]], [736 + 18, 0]);
    assert_eq!(parts(7)["certificate_signatures"], 384 + 18 + 2 * (2420 + 7));

    assert!(migrated["folder"].is_null() && migrated["options"][0]["handshake_p50_ms"].is_null());
    assert_eq!(std::fs::read_dir(folder.path(".")).unwrap().count(), 1, "it wrote nothing");
}

#[test]
fn stapled_ocsp_response_is_fetched_and_migrated_with_any_responder() {
    let pki = PublicPki::new(0);
    let stapled = |responder| {
        let response = ocsp_response(responder);
        let server = Mock::new(chain(&[&pki.leaf, &pki.intermediate]), key(&pki.leaf));
        let port = Mock { ocsp: Some(response.clone()), ..server }.start();
        let answer = answer(&Folder::new(), &format!("--chain https://127.0.0.1:{port}"));
        paragraph(&answer, "OCSP response is migrated");
        let parts = column(&answer["options"], "server_flight_parts");
        let [today, ml_dsa, leaf_key, merkle] =
            [0, 2, 5, 6].map(|step| number(&parts[step]["ocsp_response"]));
        assert_eq!([today, leaf_key, merkle], [response.len() as u64, today, 0]);
        (ml_dsa - today) as usize
    };
    // ML-DSA's identifier is two bytes shorter than RSA's.
    let direct = ML_DSA_44_SIGNATURE_BYTES - OCSP_SIGNATURE_BYTES - 2;
    assert_eq!(stapled(None), direct);
    let responder = stapled(Some(&pki.intermediate)) - direct;
    assert!(responder.abs_diff((1312 - 32) + (ML_DSA_44_SIGNATURE_BYTES - 64)) < 40, "{responder}");
}

/// Compares the sizes that `cost` predicts with real handshakes. Returns the name of each TLS
/// configuration with two errors (predicted minus real bytes): one in what the client sends, and
/// one in what the server sends.
fn errors(folder: &Folder, options: &str) -> Vec<(String, [i64; 2])> {
    let answer = answer(folder, &format!("{options} --out out"));
    let scenario = Scenario::from_file(&folder.path("out/scenario.toml")).unwrap();
    std::fs::remove_dir_all(folder.path("out")).unwrap();
    let real = scenario.record().tls.into_iter().zip(rehearse(&scenario).unwrap());
    let error =
        |(variant, real): (keyshare_lab::record::VariantRecord, keyshare_endpoint::Handshake)| {
            let cost = costs(&answer).find(|cost| cost["name"] == variant.name)?;
            let sent =
                number(&cost["client_flight_bytes"]) + number(&cost["client_last_flight_bytes"]);
            let received = number(&cost["server_flight_bytes"]);
            let over_tcp = [real.handshake_bytes_sent, real.handshake_bytes_received];
            let real =
                real.tls_flights.map_or(over_tcp, |[hello, server, last]| [hello + last, server]);
            let errors = [(sent, real[0]), (received, real[1])];
            Some((variant.name, errors.map(|(predicted, real)| predicted as i64 - real as i64)))
        };
    real.filter_map(error).collect()
}

#[test]
fn predicted_bytes_are_those_of_real_handshakes() {
    let (pki, folder) = (PublicPki::new(3), Folder::with_chain("ecdsa-p384"));
    let untidy = chain(&[&pki.leaf, &pki.cross_signed_root, &pki.intermediate, &pki.intermediate]);
    folder.write("untidy.pem", &untidy);
    folder.write("alone.pem", pki.root.pem());
    let stapling =
        Mock { ocsp: Some(ocsp_response(Some(&pki.root))), ..Mock::new(untidy, key(&pki.leaf)) };
    let url = format!("--chain https://127.0.0.1:{}", stapling.start());
    for (options, slack) in [
        (&url[..], 0),
        ("--chain alone.pem --client-chain untidy.pem --scts classical", 0),
        // The lengths of ECDSA signatures are random.
        ("--chain a/chain.pem --client-chain a/chain.pem", 10),
        ("--chain untidy.pem --protocol http2", 0),
        // A Retry adds a connection ID to the server's transport parameters.
        ("--chain alone.pem --client-chain untidy.pem --protocol http3", 12),
    ] {
        let errors = errors(&folder, options);
        assert!(errors.len() >= 12, "{options}: {errors:?}");
        for (name, errors) in errors {
            let allowed = if name.ends_with("compressed") { -100..=500 } else { -slack..=slack };
            assert!(
                errors.iter().all(|error| allowed.contains(error)),
                "{options}: {name}: {errors:?}"
            );
        }
    }
}

#[test]
fn stored_scenario_keeps_classical_scts_and_an_unpadded_client_hello() {
    let pki = PublicPki::new(2);
    let folder = with_chain(&[&pki.leaf, &pki.intermediate]);
    let handshake = |settings: &str, scts: &str| {
        let text = format!(
            "[network]\nbandwidth = '1mbit'\nrtt = '1ms'\n[[tls]]\nname = 'a'\ngroup = 'X25519MLKEM768'\n\
             {settings}\nchain = {{ like = 'chain.pem', algorithm = 'ml-dsa-44' {scts} }}"
        );
        let scenario = Scenario::from_text(&text, &folder.path("s.toml")).unwrap();
        rehearse(&scenario).map(|all| (all[0].handshake_bytes_sent - 80, all[0].chain_bytes))
    };
    let classical = answer(&folder, "--chain chain.pem --scts classical");
    let (hello, chain_bytes) = handshake("", "").unwrap();
    assert_eq!((hello, chain_bytes), (1401, number(&classical["options"][2]["chain_bytes"])));
    // These ClientHello sizes lie around the points at which the padding needs another list entry.
    for bytes in [1403, 1656, 1657, 1658, 1659] {
        let (padded, migrated) =
            handshake(&format!("client_hello_bytes = {bytes}"), ", scts = 'migrated'").unwrap();
        assert!(padded == bytes && migrated > chain_bytes + 4000, "{padded}, {migrated}");
    }
    let error = handshake("client_hello_bytes = '1KB'", "").unwrap_err();
    assert!(format!("{error:#}").contains("has 1401 bytes with no padding"), "{error:#}");
}

#[test]
fn certificates_that_need_not_be_sent_are_noted_and_left_out_first() {
    let PublicPki { leaf, intermediate, root, cross_signed_root: cross, old_root } =
        &PublicPki::new(0);
    let namesake = authority("Root", CURRENT, None);
    let cases: [(Chain<'_>, Chain<'_>, &[&str], usize); 10] = [
        (&[leaf, intermediate], &[], &[], 2),
        (&[leaf, intermediate], &[intermediate], &[], 2),
        (&[leaf, intermediate, root], &[], &["root_sent"], 2),
        (&[leaf, root, intermediate], &[root], &["root_sent"], 2),
        (&[leaf, leaf, intermediate, intermediate], &[], &["duplicate", "duplicate"], 2),
        (&[leaf, intermediate, cross], &[root], &["cross_signed"], 2),
        (&[leaf, intermediate, cross, old_root], &[root], &["cross_signed", "root_sent"], 2),
        (&[leaf, intermediate, cross, old_root], &[old_root], &["root_sent"], 3),
        (&[leaf, intermediate, cross], &[old_root, &namesake], &[], 3),
        (&[root], &[], &[], 1),
    ];
    let first_remedy = |answer: &Value| answer["options"][4]["remedies"][0].clone();
    for (sent, trusted, kinds, needed) in cases {
        let folder = with_chain(sent);
        folder.write("trusted.pem", chain(trusted));
        let answer = answer(&folder, "--chain chain.pem --out out");
        assert_eq!(column(&answer["notes"], "kind"), json!(kinds));
        assert_eq!(first_remedy(&answer)["remedy"] == "shorter_chain", !kinds.is_empty());
        if !kinds.is_empty() {
            assert!(answer["verdict"][0].as_str().unwrap().starts_with("Send a shorter chain."));
            assert_eq!(
                folder.read("out/shorter-chain.pem"),
                chain(&[leaf, intermediate, cross][..needed])
            );
            let shorter = self::answer(&folder, "--chain out/shorter-chain.pem");
            assert_eq!(first_remedy(&answer)["chain_bytes"], shorter["options"][4]["chain_bytes"]);
        }
    }
}

#[test]
fn missing_intermediate_is_noted_first_unless_the_issuer_is_trusted() {
    let root = authority("root", CURRENT, None);
    let issuer = authority("<b>\u{1b}[2J\u{202e}", CURRENT, Some(&root));
    let me = leaf("me", CURRENT, &issuer);
    let folder = with_chain(&[&me]);
    let alone = answer(&folder, "--chain chain.pem");
    assert_eq!(column(&alone["notes"], "kind"), json!(["no_intermediate"]));
    assert!(alone["verdict"][0].as_str().unwrap().contains("an intermediate seems to be missing"));
    let (_, text, _) = sizes_only(&folder, "--chain chain.pem --out out");
    let page = folder.read("out/report.html");
    assert!(text.contains("<b>") && page.contains("CN=&lt;b&gt;"));
    assert!(!(text + &page).contains(['\u{1b}', '\u{202e}']));

    folder.write("gap.pem", chain(&[&me, &root]));
    assert_eq!(
        column(&answer(&folder, "--chain gap.pem")["notes"], "kind"),
        json!(["no_intermediate", "root_sent"])
    );
    folder.write("trusted.pem", issuer.pem());
    assert_eq!(answer(&folder, "--chain chain.pem")["notes"], json!([]));
}

#[test]
fn every_other_sign_of_a_missing_certificate_leads_the_verdict_and_makes_require_fit_warn() {
    let PublicPki { leaf, intermediate, old_root, .. } = &PublicPki::new(2);
    let root = authority("root", CURRENT, None);
    let issuer = authority_without_hosts("issuer", &root);
    let cases: [(Chain<'_>, &[&str]); 3] = [
        (&[&issuer, &root], &["no_leaf", "root_sent"]),
        (&[leaf, intermediate, old_root], &["no_intermediate", "root_sent"]),
        (&[leaf, intermediate], &[]),
    ];
    for (sent, kinds) in cases {
        let folder = with_chain(sent);
        folder.write("trusted.pem", root.pem());
        assert_eq!(column(&answer(&folder, "--chain chain.pem")["notes"], "kind"), json!(kinds));
        let (status, text, error) = sizes_only(&folder, "--chain chain.pem --require-fit hybrid");
        assert!(status == 0 && text.starts_with("* Check the chain first"), "{text}");
        assert!(error.contains("fits only if the chain is whole"), "{error}");
    }
}

/// Makes a CA certificate that has no host names and, like a real CA's, has an authority key
/// identifier.
fn authority_without_hosts(name: &str, issuer: &CertAndKey) -> CertAndKey {
    let mut params = CertificateParams::default();
    params.distinguished_name.push(DnType::CommonName, name);
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.use_authority_key_identifier_extension = true;
    CertAndKey::signed_by(params, KeyPair::generate_for(&rcgen::PKCS_ED25519).unwrap(), issuer)
        .unwrap()
}

#[test]
fn link_from_a_roots_old_key_to_its_new_one_is_needed() {
    let link = authority_without_hosts("root", &authority("root", CURRENT, None));
    let folder = with_chain(&[&leaf("me", CURRENT, &link), &link]);
    assert_eq!(answer(&folder, "--chain chain.pem")["notes"], json!([]));
    assert!(errors(&folder, "--chain chain.pem").contains(&("ML-DSA-65".into(), [0, 0])));
}

#[test]
fn chain_that_overflows_today_is_told_so_and_what_ends_that() {
    let answer = answer(&Folder::with_chain("ml-dsa-65"), "--chain a/chain.pem");
    assert_eq!(answer["notes"], json!([{ "kind": "overflows_today", "round_trips": 1 }]));
    assert_eq!(column(&answer["options"], "window_round_trips"), json!([1, 1, 0, 1, 1, 0, 0, 0]));
    let today = answer["verdict"][0].as_str().unwrap();
    assert!(today.contains("overflows the initial window today"), "{today}");
    assert!(today.contains("initcwnd to 20") && today.contains("use ML-DSA-44"), "{today}");
    paragraph(&answer, "Moving to ML-DSA-44 saves a round trip");
    assert!(!answer["verdict"].to_string().contains("costs no extra round trip"));
}

#[test]
fn hybrid_gets_a_yes_or_the_change_that_must_come_first() {
    for (size, advice) in
        [("11KB", ": turn it on."), ("13.5KB", ": raise initcwnd, then turn it on.")]
    {
        let folder = Folder::with_chain(&format!("ecdsa-p256 --chain-size {size}"));
        let (_, text, _) = sizes_only(&folder, "--chain a/chain.pem");
        assert!(text.starts_with(&format!("* Hybrid key exchange{advice}")), "{text}");
    }
}

#[test]
fn advice_on_the_hybrid_names_the_remedy_that_is_the_first_change() {
    // Both chains overflow today too, so the hybrid itself adds no round trip.
    for (size, protocol, remedy, advice) in [
        ("7KB", "http3", "padded_hello", "have clients pad their first flight"),
        ("16KB", "http1", "initcwnd", "raise initcwnd"),
    ] {
        let folder = Folder::with_chain(&format!("ed25519 --chain-size {size}"));
        let answer = answer(&folder, &format!("--chain a/chain.pem --protocol {protocol}"));
        assert_eq!(answer["first_change"]["remedy"], remedy);
        let text = paragraph(&answer, &format!("Hybrid key exchange: {advice}"));
        assert!(text.contains(", then turn it on."), "{text}");
    }
}

#[test]
fn require_fit_fails_exactly_when_a_flight_of_the_step_overflows_and_still_answers() {
    // With the hybrid, the server's flight is 1,406 bytes plus the size of the Ed25519 chain.
    let folder = Folder::with_chain("ed25519 --chain-size 13074B");
    folder.succeeds("cert --out over --chain-size 13075B");
    folder.succeeds("cert --out small");
    for (options, status) in [
        ("a/chain.pem --require-fit hybrid", 0),
        ("over/chain.pem --require-fit hybrid", 1),
        ("over/chain.pem --require-fit today", 0),
        ("over/chain.pem --require-fit hybrid --initcwnd 11", 0),
        ("a/chain.pem --require-fit hybrid --ipv6", 1),
        ("a/chain.pem --require-fit hybrid --mtu 1499", 1),
        ("small/chain.pem --require-fit mtc-standalone", 0),
        ("small/chain.pem --require-fit ml-dsa-65", 1),
        ("small/chain.pem --require-fit Hybrid --client-chain a/chain.pem", 1),
        ("small/chain.pem --require-fit hybrid --client-chain a/chain.pem --initcwnd 20", 1),
        ("small/chain.pem --require-fit hybrid --client-chain a/chain.pem --client-initcwnd 20", 0),
    ] {
        let (found, text, error) = sizes_only(&folder, &format!("--chain {options}"));
        assert_eq!(
            (found, error.contains("overflows the initial window")),
            (status, status == 1),
            "{options}"
        );
        let row =
            text.lines().find(|line| line.starts_with(" hybrid") && line.contains('|')).unwrap();
        assert_eq!(row.contains("| "), !row.contains(" over") || row.contains("client"), "{row}");
    }
    paragraph(&answer(&folder, "--chain a/chain.pem"), "it is close");
    folder.fails("cost --chain a/chain.pem --require-fit rsa", 2, "MTC landmark");
    folder.fails("cost --chain a/chain.pem --ipv6 --mtu 1000", 1, "too small for IPv6");
}

#[test]
fn step_that_rustls_would_refuse_is_predicted_and_left_out_of_the_scenario() {
    let folder = Folder::with_chain("ed25519 --chain-size 50KB");
    let answer = answer(&folder, "--chain a/chain.pem --out out");
    assert_eq!(column(&answer["options"], "window_round_trips"), json!([2, 2, 2, 2, 2, 2, 2, 2]));
    let scenario = folder.read("out/scenario.toml");
    assert!(scenario.contains("\"ML-DSA-44\"") && !scenario.contains("ML-DSA-87"));
    // No initcwnd lets a server send past the client's first receive window.
    assert_eq!(column(&answer["options"][4]["remedies"], "worked")[0], false);
}

#[test]
fn chain_that_fits_the_window_of_tcp_can_overflow_the_first_flight_of_quic() {
    let folder = Folder::with_chain("ecdsa-p256");
    let [tcp, quic] = ["", "--protocol HTTP/3"]
        .map(|option| answer(&folder, &format!("--chain a/chain.pem {option}")));
    assert_eq!(column(&tcp["options"], "window_round_trips"), json!([0, 0, 0, 1, 1, 0, 0, 0]));
    assert_eq!(column(&quic["options"], "window_round_trips"), json!([0, 0, 1, 1, 2, 0, 0, 1]));
    assert_eq!(
        column(&tcp["options"], "quic_round_trips"),
        column(&quic["options"], "window_round_trips")
    );
    assert!(
        paragraph(&tcp, "Over QUIC")
            .contains("1 for ML-DSA-44 and MTC standalone; 2 for ML-DSA-87.")
    );
    let wide_route = answer(&folder, "--chain a/chain.pem --initcwnd 40");
    assert_eq!(
        column(&wide_route["options"], "quic_round_trips"),
        column(&tcp["options"], "quic_round_trips")
    );
    assert_eq!(quic["options"][2]["limit"], "amplification");
    let remedies = column(&quic["options"][7]["remedies"], "remedy");
    let expected = [
        "padded_hello",
        "address_token",
        "address_token_and_initcwnd",
        "retry",
        "compression",
        "resumption",
    ];
    assert_eq!(remedies, json!(expected));

    let status = |options| {
        sizes_only(&folder, &format!("--chain a/chain.pem --require-fit ML-DSA-44 {options}"))
    };
    assert_eq!([status("").0, status("--protocol http3").0], [0, 1]);
    assert!(status("--protocol http3 --mtu 1200").2.contains("too small for QUIC"));
}

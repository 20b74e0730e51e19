//! Tests of the network lab's dummy signature schemes, whose keys and signatures are padding of a
//! chosen size, and of the Merkle Tree Certificates that the lab generates.

mod peers;
mod support;

use std::net::Ipv4Addr;
use std::time::{Duration, SystemTime};

use keyshare_endpoint::{
    Algorithm, ChainSpec, Client, Group, Handshake, Identity, Issued, Keys, Levels, MerkleForm,
    Migration, Name, Provider, Role, Scts, Server, ServerSettings, Shape,
};
use keyshare_lab::{Scenario, rehearse};
use miette::Result;
use peers::certificates::chain;
use peers::public_pki::{PublicPki, ocsp_response};
use rustls::pki_types::PrivateKeyDer;
use rustls::pki_types::pem::PemObject;
use support::Folder;

/// The signature schemes that the lab imitates with padding of the right size: each one's name,
/// public key size and signature size in bytes.
const PRESETS: [(&str, usize, usize); 5] = [
    ("fn-dsa-512", 897, 666),
    ("fn-dsa-1024", 1793, 1280),
    ("slh-dsa-128s", 32, 7856),
    ("slh-dsa-128f", 32, 17_088),
    ("slh-dsa-192s", 48, 16_224),
];

/// Builds and parses a scenario file with one `[[tls]]` table for each string of TOML in
/// `variants`. The first string starts on line 7 of that file. The strings can name the files
/// `ocsp.der` and `public.pem`, which is a chain of two certificates with two SCTs.
fn scenario(variants: &[&str]) -> Result<Scenario> {
    let (folder, pki) = (Folder::new(), PublicPki::new(2));
    folder.write("public.pem", chain(&[&pki.leaf, &pki.intermediate]));
    folder.write("ocsp.der", ocsp_response(None));
    let mut text = "[network]\nbandwidth = '1mbit'\nrtt = '5ms'\n".to_owned();
    for (name, settings) in variants.iter().enumerate() {
        text += &format!("[[tls]]\nname = '{name}'\ngroup = 'X25519MLKEM768'\n{settings}\n");
    }
    Scenario::from_text(&text, &folder.path("s.toml"))
}

#[track_caller]
fn handshakes<const N: usize>(variants: [&str; N]) -> [Handshake; N] {
    rehearse(&scenario(&variants).unwrap()).unwrap().try_into().unwrap()
}

fn spec(leaf: &str, intermediate: &str, root: &str) -> ChainSpec {
    let [algorithm, intermediate, root] =
        [leaf, intermediate, root].map(|name| Algorithm::for_lab(name).unwrap());
    ChainSpec {
        algorithm,
        intermediate: Some(intermediate),
        root: Some(root),
        ..ChainSpec::default()
    }
}

fn issue(spec: ChainSpec) -> Issued {
    spec.issue(&Name::loopback()).unwrap()
}

/// Makes a handshake on loopback with the chain `issued`. The chain is first serialized to JSON and
/// parsed again, as it is when the lab sends it to a virtual machine.
fn connect(issued: &Issued) -> Result<Handshake> {
    let issued: Issued = serde_json::from_str(&serde_json::to_string(issued).unwrap()).unwrap();
    let timeout = Duration::from_secs(60);
    let client = Client::for_lab(Provider::Keyshare, Group::HYBRID, false, &issued, timeout)?;
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let (identities, settings) = ([Identity::of(&issued)?], ServerSettings::default());
        let server = Server::bind((Ipv4Addr::LOCALHOST, 0).into(), &identities, &settings).await?;
        let target = server.address()?.to_string().parse()?;
        tokio::spawn(server.run());
        Ok(client.connect(&target).await?.handshake().clone())
    })
}

#[track_caller]
fn assert_bad_signature(issued: &Issued) {
    let error = format!("{:#}", connect(issued).unwrap_err());
    assert!(error.to_lowercase().contains("signature"), "{error}");
}

#[test]
fn presets_have_their_sizes_in_certificates_and_in_the_handshake() {
    let real = connect(&issue(ChainSpec::default())).unwrap();
    let framing = real.handshake_bytes_received - real.chain_bytes - 64;
    for (name, key_bytes, signature_bytes) in PRESETS {
        let issued = issue(spec(name, name, name));
        for facts in Shape::from_pem(&issued.chain).unwrap().facts() {
            assert_eq!([facts.key_bytes, facts.signature_bytes], [key_bytes, signature_bytes]);
        }
        let made = connect(&issued).unwrap();
        let payload = issued.chain_bytes + signature_bytes as u64;
        // Each further record of 16 KiB adds a header, a content type and a tag.
        let records = 22 * (payload / 16_384);
        assert_eq!(made.handshake_bytes_received, framing + payload + records, "{name}");
        assert_eq!(made.handshake_bytes_sent, real.handshake_bytes_sent + 2, "{name}");
    }
}

#[test]
fn each_flight_grows_by_exactly_the_sizes_asked_for() {
    for (origin, leaf_only) in [("", false), ("like = 'public.pem',", false), ("", true)] {
        let settings = |key: &str, signature: &str| {
            let sizes = format!("{origin} key_bytes = {key}, signature_bytes = {signature}");
            format!(
                "chain = {{ {sizes}, send_intermediates = {} }}\nclient_chain = {{ {sizes} }}",
                !leaf_only
            )
        };
        let [base, key, signature] = handshakes([
            &settings("897", "666"),
            &settings("'1KB'", "666"),
            &settings("897", "'1KiB'"),
        ]);
        let growth = |of: &Handshake| {
            [
                of.handshake_bytes_received - base.handshake_bytes_received,
                of.handshake_bytes_sent - base.handshake_bytes_sent,
            ]
        };
        let sent = if leaf_only { 1 } else { 2 };
        assert_eq!(growth(&key), [sent * 103, 2 * 103]);
        assert_eq!(growth(&signature), [(sent + 1) * 358, 3 * 358]);
    }
}

#[test]
fn only_a_chain_with_such_a_scheme_changes_the_client_hello() {
    let all = handshakes([
        "",
        "chain = { like = 'public.pem' }",
        "chain = { algorithm = 'mtc-landmark' }",
        "chain = { root = 'slh-dsa-128s' }\nprovider = 'aws-lc'",
        "provider = 'aws-lc'",
    ]);
    let [plain, stand_in, merkle, sized, baseline] = all.map(|made| made.handshake_bytes_sent);
    assert_eq!([stand_in, merkle, sized], [plain, plain, baseline + 2]);
}

#[test]
fn any_level_can_be_sized_among_real_ones() {
    for real in ["ml-dsa-44", "ecdsa-p256"] {
        for sized_levels in 1..7 {
            let [leaf, intermediate, root] =
                [1, 2, 4].map(|level| if sized_levels & level == 0 { real } else { "fn-dsa-512" });
            let whole = issue(spec(leaf, intermediate, root));
            for issued in [whole.clone(), whole.without_intermediates().unwrap()] {
                assert_eq!(connect(&issued).unwrap().chain_bytes, issued.chain_bytes);
            }
        }
    }
}

#[test]
fn real_signatures_beside_sized_ones_are_still_verified() {
    let [one, other] = [(); 2].map(|()| issue(spec("ml-dsa-44", "ml-dsa-44", "slh-dsa-128s")));
    assert_bad_signature(&Issued { key: other.key.clone(), ..one.clone() });
    let part = |of: &Issued, index| {
        of.chain.split_inclusive("-----END CERTIFICATE-----\n").nth(index).unwrap().to_owned()
    };
    assert_bad_signature(&Issued { chain: part(&one, 0) + &part(&other, 1), ..one });

    let [one, other] = [(); 2].map(|()| issue(spec("fn-dsa-512", "fn-dsa-512", "ml-dsa-44")));
    assert_bad_signature(&Issued { ca: other.ca, ..one });
}

#[test]
fn signature_of_the_wrong_length_is_refused() {
    let [shorter, right, longer] = [99, 100, 101].map(|bytes| {
        issue(ChainSpec { algorithm: Algorithm::sized(32, bytes).unwrap(), ..ChainSpec::default() })
    });
    connect(&right).unwrap();
    for wrong in [shorter, longer] {
        assert_bad_signature(&Issued { key: wrong.key, ..right.clone() });
        assert_bad_signature(&Issued { ca: wrong.ca, ..right.clone() });
    }
}

#[test]
fn compression_cannot_shrink_the_padding() {
    let [made] = handshakes(["chain = { algorithm = 'fn-dsa-1024' }\ncompression = 'brotli'"]);
    assert!(made.handshake_bytes_received > 1120 + 2 * 1793 + 3 * 1280);
}

#[test]
fn scts_and_ocsp_response_of_a_stand_in_take_the_new_size() {
    let stapled = |bytes: usize| {
        format!(
            "chain = {{ like = 'public.pem', scts = 'migrated', ocsp = 'ocsp.der', \
             key_bytes = 897, signature_bytes = {bytes} }}"
        )
    };
    let [small, large] = handshakes([&stapled(600), &stapled(700)]);
    // Two certificates, two SCTs, the response and the handshake have a signature each.
    assert_eq!(large.handshake_bytes_received - small.handshake_bytes_received, 6 * 100);

    let pki = PublicPki::new(2);
    let shape = Shape::from_pem(&chain(&[&pki.leaf, &pki.intermediate, &pki.root])).unwrap();
    let shape = shape.with_ocsp_response(ocsp_response(Some(&pki.intermediate)));
    let all = Algorithm::for_lab("fn-dsa-512").ok();
    let levels = Levels { leaf: all, intermediate: all, root: all };
    let migration = Migration { levels, scts: Scts::Migrated, merkle_tree: None };
    let issued = shape.stand_in(migration, &Keys::default()).unwrap();
    let predicted = shape.credentials(migration).unwrap().stapled_chain_bytes();
    assert_eq!(
        connect(&issued).unwrap().chain_bytes + issued.ocsp_response.len() as u64,
        predicted
    );
}

#[test]
fn generated_merkle_tree_certificate_is_one_leaf_with_a_proof() {
    let [landmark, standalone, small_key, alone, mutual] = handshakes([
        "chain = { algorithm = 'mtc-landmark' }",
        "chain = { algorithm = 'mtc-standalone' }",
        "chain = { algorithm = 'mtc-landmark', leaf = 'fn-dsa-512' }",
        "chain = { algorithm = 'mtc-landmark', send_intermediates = false }",
        "client_chain = { algorithm = 'mtc-landmark' }",
    ]);
    let flight = landmark.handshake_bytes_received;
    assert!((5900..6300).contains(&flight), "{flight}");
    // A standalone proof has 11 hashes fewer, and two signatures with 7 bytes of framing each.
    assert_eq!(standalone.handshake_bytes_received, flight - 11 * 32 + 2 * (2420 + 7));
    // The algorithm identifier of a stand-in key is three bytes longer than that of ML-DSA.
    assert_eq!(small_key.handshake_bytes_received, flight - (1312 - 897) - (2420 - 666) + 3);
    assert_eq!(alone.handshake_bytes_received, flight);
    assert!(mutual.handshake_bytes_sent > landmark.handshake_bytes_sent + 1312 + 736 + 2420);
}

#[test]
fn merkle_tree_certificate_is_dated_by_the_clock_that_it_is_made_for() {
    let spec = ChainSpec { merkle_tree: Some(MerkleForm::Landmark), ..ChainSpec::default() };
    let in_2001 = SystemTime::UNIX_EPOCH + Duration::from_secs(1_000_000_000);
    let issued = spec.issue_for(Role::Server, &Name::loopback(), in_2001).unwrap();
    assert!(Shape::from_pem(&issued.chain).unwrap().facts()[0].not_after.starts_with("2002"));
    assert_eq!(connect(&issued).unwrap().chain_bytes, issued.chain_bytes);
}

#[test]
fn chains_are_padded_to_a_size_up_to_the_largest_flight() {
    let all = handshakes([
        "chain = { algorithm = 'fn-dsa-512', size = '9KB' }",
        "chain = { algorithm = 'mtc-landmark', size = '5KB' }",
        "chain = { key_bytes = 16, signature_bytes = 1, size = '1KB' }",
        "chain = { key_bytes = 16, signature_bytes = '5KB', size = '60KB' }\n\
         client_chain = { key_bytes = 16, signature_bytes = '5KB', size = '60KB' }",
        "chain = { key_bytes = 16, signature_bytes = '20KB', size = '45KB' }",
    ]);
    assert_eq!(all.map(|made| made.chain_bytes), [9000, 5000, 1000, 60_000, 45_000]);
}

#[test]
fn flight_too_large_for_rustls_is_refused_with_its_cause() {
    for (settings, cause) in [
        ("chain = { key_bytes = '30KB', signature_bytes = 64 }", "over the limit of 60KB"),
        ("chain = { key_bytes = 32, signature_bytes = '22KB' }", "signature of 22000"),
        ("chain = { algorithm = 'slh-dsa-128s', size = '60KB' }", "signature of 7856"),
        ("client_chain = { key_bytes = 32, signature_bytes = '22KB' }", "signature of 22000"),
        (
            "chain = { like = 'public.pem', algorithm = 'slh-dsa-128f', scts = 'migrated' }",
            "over the limit of 60KB",
        ),
        (
            "chain = { like = 'public.pem', algorithm = 'slh-dsa-128f', ocsp = 'ocsp.der' }",
            "signature of 17088",
        ),
    ] {
        let error = rehearse(&scenario(&[settings]).unwrap()).unwrap_err();
        assert!(format!("{error:#}").contains(cause), "{settings}: {error:#}");
        assert!(error.help().unwrap().to_string().contains("smaller"), "{settings}");
    }
}

#[test]
fn results_name_the_scheme_and_say_that_it_is_padding() {
    for (chain, algorithm, padding) in [
        ("key_bytes = 897, signature_bytes = 666", "sized-897-666", Some("sized-scheme")),
        ("algorithm = 'FN-DSA-512'", "fn-dsa-512", Some("sized-scheme")),
        ("algorithm = 'ml-dsa-44', root = 'slh-dsa-128s'", "ml-dsa-44", Some("sized-scheme")),
        ("algorithm = 'fn-dsa-512', like = 'public.pem'", "fn-dsa-512", Some("sized-scheme")),
        (
            "algorithm = 'fn-dsa-512', like = 'public.pem', scts = 'migrated'",
            "fn-dsa-512",
            Some("migrated-scts"),
        ),
        ("algorithm = 'mtc-landmark'", "ml-dsa-44", Some("mtc-landmark")),
        ("algorithm = 'mtc-standalone', leaf = 'fn-dsa-512'", "fn-dsa-512", Some("mtc-standalone")),
        ("algorithm = 'ml-dsa-44'", "ml-dsa-44", None),
    ] {
        let record = scenario(&[&format!("chain = {{ {chain} }}")]).unwrap().record().tls.remove(0);
        assert_eq!((&*record.algorithm, record.features.padding.as_deref()), (algorithm, padding));
    }
}

#[test]
fn sizes_that_make_no_sense_are_refused_with_their_line() {
    for (settings, cause, help) in [
        ("chain = { key_bytes = 897 }", "key_bytes needs signature_bytes", "add"),
        ("client_chain = { signature_bytes = 666 }", "signature_bytes needs key_bytes", "add"),
        (
            "chain = { algorithm = 'ed25519', key_bytes = 32, signature_bytes = 64 }",
            "key_bytes cannot go with algorithm",
            "remove",
        ),
        ("chain = { key_bytes = 15, signature_bytes = 1 }", "key_bytes \"15\" is out of", "16 to"),
        ("chain = { key_bytes = 32, signature_bytes = 0 }", "signature_bytes \"0\" is out", "1 to"),
        ("chain = { key_bytes = '1MB', signature_bytes = 1 }", "key_bytes \"1MB\" is out", "60000"),
        ("chain = { key_bytes = -1, signature_bytes = 1 }", "key_bytes \"-1\"", ""),
        ("chain = { algorithm = 'falcon' }", "algorithm \"falcon\" is unknown", "mtc-landmark"),
        ("chain = { leaf = 'mtc-landmark' }", "leaf \"mtc-landmark\" is unknown", "fn-dsa-512"),
        ("chain = { algorithm = 'mtc-landmark', root = 'ed25519' }", "root cannot go", "remove"),
        ("chain = { size = ['2KB', '2000B'] }", "size has the same entry twice", "remove"),
        ("chain = { size = ['2KB', '61KB'] }", "size \"61KB\" is out of range", "60KB"),
        ("client_chain = { size = ['2KB', '3KB'] }", "size cannot be of type array", "one value"),
    ] {
        let error = scenario(&[settings]).unwrap_err();
        assert!(error.to_string().contains(&format!("s.toml:7: {cause}")), "{error}");
        assert!(error.help().unwrap().to_string().contains(help), "{error}");
    }
}

#[test]
fn cert_refuses_the_presets_and_says_where_they_exist() {
    let folder = Folder::new();
    for (name, ..) in PRESETS {
        folder.fails(&format!("cert --out a --algorithm {name}"), 2, "only in lab scenarios");
    }
    assert!(!folder.path("a").exists());
}

#[test]
fn serve_get_and_the_provider_refuse_the_files_of_such_a_chain() {
    let folder = Folder::with_chain("ed25519");
    let (_server, port) = folder.serve("");
    let (serve, get) = ("serve --listen 127.0.0.1:0", format!("get https://localhost:{port}/"));
    let all_sized = issue(spec("fn-dsa-512", "fn-dsa-512", "fn-dsa-512"));
    all_sized.save(&folder.path("all")).unwrap();
    issue(spec("ml-dsa-44", "ml-dsa-44", "slh-dsa-128s")).save(&folder.path("root")).unwrap();
    for name in ["all", "root"] {
        let identity = format!("--cert {name}/chain.pem --key {name}/key.pem");
        for command in [
            format!("{serve} {identity}"),
            format!("{serve} --cert a/chain.pem --key a/key.pem --client-ca {name}/ca.pem"),
            format!("{get} --ca {name}/ca.pem"),
            format!("{get} --ca a/ca.pem {identity}"),
        ] {
            folder.fails(&command, 1, "padding in place of a key or a signature");
        }
    }
    folder.fails(&format!("{serve} --cert a/chain.pem --key all/key.pem"), 1, "cannot be used");
    let key = PrivateKeyDer::from_pem_slice(all_sized.key.as_bytes()).unwrap();
    assert!(keyshare_provider::default_provider().key_provider.load_private_key(key).is_err());
}

#[test]
fn get_refuses_a_lab_server_whose_chain_has_padding_below_a_real_root() {
    let merkle_tree = Some(MerkleForm::Landmark);
    for spec in [
        spec("fn-dsa-512", "ed25519", "ed25519"),
        spec("ed25519", "fn-dsa-512", "ed25519"),
        ChainSpec { merkle_tree, ..ChainSpec::default() },
    ] {
        let (folder, issued) = (Folder::new(), issue(spec));
        folder.write("ca.pem", &issued.ca);
        let (identities, settings) = ([Identity::of(&issued).unwrap()], ServerSettings::default());
        let runtime = tokio::runtime::Runtime::new().unwrap();
        let bind = Server::bind((Ipv4Addr::LOCALHOST, 0).into(), &identities, &settings);
        let server = runtime.block_on(bind).unwrap();
        let address = server.address().unwrap();
        runtime.spawn(server.run());
        folder.fails(&format!("get https://{address}/ --ca ca.pem"), 1, "cannot connect");
    }
}

//! Tests of the features of `serve`: its protocols, certificates, home page, metrics and logs.

mod support;

use std::io::{Read, Write};
use std::sync::Arc;

use http_body_util::{BodyExt, Empty};
use hyper::Request;
use hyper::body::Bytes;

use rustls::SignatureScheme;
use rustls::crypto::WebPkiSupportedAlgorithms;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use serde_json::{Value, json};
use support::client::{BlockingClient, client_config, config, connect_http_1, http_2, tcp};
use support::server::{logged, logged_server, metric};
use support::{Folder, keyshare, stdout_of, wait_until};
use x509_parser::extensions::GeneralName;

fn json_of(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

#[tokio::test]
async fn http_2_serves_the_same_routes_and_bounds_headers() {
    let folder = Folder::with_chain("ed25519");
    let (_server, port) = folder.serve("");
    let mut sender = http_2(&folder.read("a/ca.pem"), port).await;
    let mut ask = async |method: &str, path: &str, padding: usize| {
        let request = Request::builder().method(method).uri(format!("https://localhost{path}"));
        let request = request.header("padding", "a".repeat(padding)).body(Empty::<Bytes>::new());
        let (head, body) = sender.send_request(request.unwrap()).await.unwrap().into_parts();
        (head, body.collect().await.unwrap().to_bytes())
    };

    let seen: Value = serde_json::from_slice(&ask("GET", "/connection.json", 0).await.1).unwrap();
    assert_eq!([&seen["protocol"], &seen["group"]], ["HTTP/2", "X25519MLKEM768"]);
    assert_eq!(ask("GET", "/bytes/3000001", 30_000).await.1.len(), 3_000_001);
    let (head, body) = ask("HEAD", "/bytes/77", 0).await;
    assert_eq!((head.headers["content-length"].as_bytes(), body.len()), (&b"77"[..], 0));
    assert_eq!(ask("POST", "/", 0).await.0.status, 405);
    assert_eq!(ask("GET", "/", 33_000).await.0.status, 431);
}

#[test]
fn temporary_ca_is_constrained_and_serves_what_the_client_accepts() {
    let folder = Folder::new();
    let serve = folder.command(keyshare(), "serve --listen 127.0.0.1:0 --name Demo.Example");
    let (_server, port) = logged(&folder, serve);
    wait_until("it prints how to reach it", || folder.read("log").contains("browser"));
    let log = folder.read("log");
    let get = shlex::split(log.lines().find(|line| line.contains(" get ")).unwrap()).unwrap();
    let printed = stdout_of(folder.command(&get[0], "").args(&get[1..]).output().unwrap());
    assert!(printed.contains("X25519MLKEM768") && printed.contains("HTTP 200"));

    let ca = std::fs::read_to_string(get.last().unwrap()).unwrap();
    assert!(!ca.contains("KEY"));
    let der = CertificateDer::from_pem_slice(ca.as_bytes()).unwrap();
    let (_, root) = x509_parser::parse_x509_certificate(&der).unwrap();
    assert!(root.validity().time_to_expiration().unwrap().whole_hours() <= 7 * 24);
    let constraints = root.name_constraints().unwrap().unwrap();
    let permitted = constraints.value.permitted_subtrees.iter().flatten().map(|tree| &tree.base);
    let ipv6 = [&[0; 15][..], &[1], &[255; 16]].concat();
    let expected = [
        GeneralName::DNSName("localhost"),
        GeneralName::IPAddress(&[127, 0, 0, 1, 255, 255, 255, 255]),
        GeneralName::IPAddress(&ipv6),
        GeneralName::DNSName("demo.example"),
    ];
    assert!(constraints.critical && permitted.eq(&expected));

    let leaf_algorithm = |refused: Option<SignatureScheme>| {
        let mut provider = keyshare_provider::default_provider();
        let algorithms = provider.signature_verification_algorithms;
        let mapping = algorithms.mapping.iter().filter(|(scheme, _)| Some(*scheme) != refused);
        let mapping = mapping.copied().collect::<Vec<_>>().leak();
        provider.signature_verification_algorithms =
            WebPkiSupportedAlgorithms { mapping, ..algorithms };
        let mut roots = rustls::RootCertStore::empty();
        roots.add(der.clone()).unwrap();
        let config = rustls::ClientConfig::builder_with_provider(provider.into());
        let config = config.with_safe_default_protocol_versions().unwrap();
        let config = Arc::new(config.with_root_certificates(roots).with_no_client_auth());
        let client = BlockingClient::connected(&config, port);
        let leaf = &client.0.get_ref().conn.peer_certificates().unwrap()[0];
        let (_, leaf) = x509_parser::parse_x509_certificate(leaf).unwrap();
        leaf.public_key().algorithm.algorithm.to_id_string()
    };
    assert_eq!(leaf_algorithm(None), "1.3.101.112");
    assert_eq!(leaf_algorithm(Some(SignatureScheme::ED25519)), "1.2.840.10045.2.1");
}

#[test]
fn page_draws_the_bytes_that_the_client_counted() {
    let folder = Folder::with_chain("ed25519 --chain-size 5KB");
    let (_server, port) = folder.serve("");
    let got = folder.get(port, "/connection.json --output seen");
    let seen = json_of(&folder.read("seen"));
    assert_eq!(seen["flight_bytes"].as_array().unwrap().len(), 3);
    assert_eq!(seen["flight_bytes"][1], got["handshake_bytes_received"]);
    assert_eq!(seen["chain_bytes"], 5000);

    let page = |port, groups: &str| {
        folder.get(port, &format!("/ --groups {groups} --output page"));
        folder.read("page")
    };
    let hybrid = page(port, "X25519MLKEM768");
    for text in ["is post-quantum", "key share 1,216", "key share 1,120", "certificates 5,000"] {
        assert!(hybrid.contains(text), "{text}");
    }
    assert!(!["What to do", "HelloRetryRequest", "//"].iter().any(|text| hybrid.contains(text)));
    assert!(page(port, "MLKEM768,X25519MLKEM768").contains("HelloRetryRequest"));
}

#[test]
fn page_names_the_side_that_lacks_the_hybrid() {
    let folder = Folder::with_chain("ed25519");
    let (hybrid, other) = ("X25519MLKEM768,X25519", "MLKEM1024,X25519");
    for (server_groups, client_groups, finding) in [
        ("X25519", hybrid, "This server lacks the hybrid, X25519MLKEM768. Your client is ready"),
        (other, hybrid, "This server lacks the hybrid, X25519MLKEM768. Your client is ready"),
        ("X25519", "X25519", "This server lacks the hybrid, X25519MLKEM768, and so does your"),
        (hybrid, "X25519", "Your client lacks the hybrid, X25519MLKEM768: it offered no post-"),
        (hybrid, other, "Your client lacks the hybrid, X25519MLKEM768: it offered only post-"),
    ] {
        let (_server, port) = folder.serve(&format!("--http3 --groups {server_groups}"));
        for transport in ["", "--http3"] {
            folder.get(port, &format!("/ --groups {client_groups} --output page {transport}"));
            let page = folder.read("page");
            assert!(page.contains(finding), "{server_groups} and {client_groups}: {page}");
            assert_eq!(page.contains("Start the server with"), server_groups != hybrid);
            assert_eq!(page.contains("In a browser"), client_groups != hybrid);
        }
    }
}

#[test]
fn order_of_groups_has_no_effect_as_the_help_says() {
    let folder = Folder::with_chain("ed25519");
    assert!(folder.succeeds("serve --help").contains("order has no effect"));
    for order in
        ["X25519MLKEM768,secp384r1,X25519,secp256r1", "secp256r1,X25519,secp384r1,X25519MLKEM768"]
    {
        let (_server, port) = folder.serve(&format!("--groups {order}"));
        for (offered, chosen) in [
            ("X25519,secp384r1,X25519MLKEM768", "X25519MLKEM768"),
            ("X25519,secp384r1", "secp384r1"),
            ("X25519,secp256r1", "X25519"),
            ("secp256r1,X25519", "secp256r1"),
        ] {
            assert_eq!(folder.get(port, &format!("/ --groups {offered}"))["group"], chosen);
        }
    }
}

#[test]
fn metrics_are_in_the_format_that_their_label_names() {
    let folder = Folder::with_chain("ed25519");
    let (_server, port) = folder.serve("");
    let mut client = connect_http_1(&folder, port);
    for (accept, is_open_metrics) in [
        ("*/*", false),
        ("text/plain;version=0.0.4", false),
        ("application/openmetrics-text; q=0", false),
        ("application/openmetrics-text;q=0.2, text/plain", false),
        ("Application/OpenMetrics-Text", true),
        ("application/openmetrics-text;version=1.0.0;q=0.5,text/plain;q=0.3,*/*;q=0.2", true),
    ] {
        client.send(format!("GET /metrics HTTP/1.1\r\nHost: a\r\nAccept: {accept}\r\n\r\n"));
        let answer = client.read_head();
        let text = std::io::read_to_string(client.0.by_ref().take(answer.length)).unwrap();
        let (label, family) = match is_open_metrics {
            true => ("application/openmetrics-text; version=1.0.0", "keyshare_handshakes"),
            false => ("text/plain; version=0.0.4", "keyshare_handshakes_total"),
        };
        assert!(answer.head.contains(label), "{accept}: {}", answer.head);
        assert!(text.contains(&format!("# TYPE {family} counter\n")), "{accept}: {text}");
        assert_eq!(text.ends_with("# EOF\n"), is_open_metrics, "{accept}");
        assert_eq!(metric(&text, r#"connections_total{protocol="http1"}"#), Some(1));
    }
}

#[test]
fn failed_handshakes_are_logged_in_words() {
    let folder = Folder::with_chain("ed25519");
    let (_server, port) = logged_server(&folder, "--log-format json --handshake-timeout 1500ms");
    let openings: [&[u8]; 7] = [
        b"GET / HTTP/1.1\r\n\r\n",
        &[22, 3, 1, 0, 4, 1, 0, 0, 0],
        &[22, 3, 1, 255, 255],
        &[23, 3, 3, 0, 1, 0],
        &[21, 3, 3, 0, 2, 2, 80],
        &[21, 3, 3, 0, 2, 2, 222],
        &[22, 3, 1],
    ];
    let _held = openings.map(|opening| {
        let mut stranger = tcp(port);
        stranger.write_all(opening).unwrap();
        stranger
    });
    wait_until("all are logged", || {
        folder.read("log").matches("handshake failed").count() == openings.len()
    });
    for event in folder.read("log").lines().map(json_of) {
        let error = event["error"].as_str().unwrap_or_default().as_bytes();
        let joins_words =
            |pair: &[u8]| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase();
        assert!(!error.windows(2).any(joins_words) && !error.contains(&b'{'), "{event}");
    }
    assert!(folder.read("log").contains("did not finish in 1.5 s"));
}

#[test]
fn metrics_and_logs_tell_each_kind_of_handshake_and_failure() {
    let folder = Folder::with_chain("ed25519");
    folder.succeeds("cert --out b");
    let (_server, port) = logged_server(&folder, "--log-format JSON");
    let shared = client_config(&folder, "http/1.1");
    let mut client = BlockingClient::connected(&shared, port);
    client.get("/healthz");
    assert!(BlockingClient::connected(&shared, port).get("/").contains("resuming your session"));
    folder.get(port, "/ --groups secp384r1,X25519");
    folder.fails(&format!("get localhost:{port} --ca a/ca.pem --groups MLKEM768"), 1, "group");
    folder.fails(&format!("get localhost:{port} --ca b/ca.pem"), 1, "--ca");
    let mut stranger = tcp(port);
    stranger.write_all(b"GET / HTTP/1.1\r\n\r\n").unwrap();
    drop(tcp(port));

    wait_until("all are logged", || folder.read("log").matches("\"handshake").count() == 7);
    let text = client.get("/metrics");
    for series in [
        r#"handshakes_total{group="X25519MLKEM768",kind="full"}"#,
        r#"handshakes_total{group="X25519MLKEM768",kind="resumed"}"#,
        r#"handshakes_total{group="X25519",kind="hello-retry"}"#,
        r#"handshake_duration_seconds_count{group="X25519",kind="hello-retry"}"#,
        r#"handshake_failures_total{cause="no_common_group"}"#,
        r#"handshake_failures_total{cause="certificate_refused"}"#,
        r#"handshake_failures_total{cause="not_tls"}"#,
        r#"handshake_failures_total{cause="closed"}"#,
    ] {
        assert_eq!(metric(&text, series), Some(1), "{series} in {text}");
    }
    let events: Vec<_> = folder.read("log").lines().map(json_of).collect();
    let first = events.iter().find(|event| event["message"] == "handshake").unwrap();
    assert_eq!([&first["group"], &first["kind"]], ["X25519MLKEM768", "full"]);
    assert!(events.iter().any(|event| event["cause"] == "not_tls" && event["level"] == "WARN"));
}

#[tokio::test]
async fn debug_log_has_requests_with_their_paths_escaped_and_no_frames() {
    let folder = Folder::with_chain("ed25519");
    let (_server, port) = logged_server(&folder, "--log-level debug --log-format json");
    let mut sender = http_2(&folder.read("a/ca.pem"), port).await;
    let request = Request::get("https://localhost/\u{9b}\u{202e}").body(Empty::new());
    assert_eq!(sender.send_request(request.unwrap()).await.unwrap().status(), 404);

    let log = folder.read("log");
    assert!(log.contains(r#""path":"/\\u{9b}\\u{202e}""#) && !log.contains("frame"), "{log}");
}

#[test]
fn client_certificates_are_required_or_optional() {
    let folder = Folder::with_chain("ed25519");
    folder.succeeds("cert --out known --client --algorithm ml-dsa-44");
    folder.succeeds("cert --out stranger --client");
    let visit = |port, identity: Option<&str>| {
        let mut config = config(&folder.read("a/ca.pem"), "http/1.1");
        if let Some(name) = identity {
            let chain = CertificateDer::pem_file_iter(folder.path(&format!("{name}/chain.pem")));
            let key =
                PrivateKeyDer::from_pem_file(folder.path(&format!("{name}/key.pem"))).unwrap();
            let chain = chain.unwrap().flatten().collect();
            let key = rustls::sign::CertifiedKey::from_der(chain, key, config.crypto_provider());
            config.client_auth_cert_resolver =
                Arc::new(rustls::sign::SingleCertAndKey::from(key.unwrap()));
        }
        let mut client = BlockingClient::connected(&Arc::new(config), port);
        let request = b"GET /connection.json HTTP/1.0\r\n\r\n";
        let answer =
            client.0.get_mut().write_all(request).and_then(|()| std::io::read_to_string(client.0));
        answer.map_or(json!("refused"), |text| {
            json_of(text.split_once("\r\n\r\n").unwrap().1)["client_certificate"].clone()
        })
    };
    for (option, anonymous) in [("", json!("refused")), ("--client-auth optional", json!(false))] {
        let (_server, port) = folder.serve(&format!("--client-ca known/ca.pem {option}"));
        assert_eq!(visit(port, Some("known")), true);
        assert_eq!(visit(port, Some("stranger")), "refused");
        assert_eq!(visit(port, None), anonymous);
    }
}

#[test]
#[cfg(unix)]
fn key_log_is_private_and_has_the_secrets_that_the_client_derived() {
    use std::os::unix::fs::PermissionsExt;

    let folder = Folder::with_chain("ed25519");
    let serve = "serve --listen 127.0.0.1:0 --cert a/chain.pem --key a/key.pem";
    folder.write("old", "# earlier\n");
    for (file, earlier) in [("new", ""), ("old", "# earlier\n")] {
        let mut command = folder.command(keyshare(), serve);
        command.env("SSLKEYLOGFILE", file);
        let (_server, port) = logged(&folder, command);
        let mut config = config(&folder.read("a/ca.pem"), "http/1.1");
        let client_file = format!("{file}-client");
        config.key_log = keyshare_endpoint::KeyLog::open(&folder.path(&client_file)).unwrap();
        BlockingClient::connected(&Arc::new(config), port).get("/healthz");

        let secrets = folder.read(&client_file);
        assert_eq!(secrets.lines().count(), 5);
        assert_eq!(folder.read(file), earlier.to_owned() + &secrets);
        assert_eq!(folder.path(file).metadata().unwrap().permissions().mode() & 0o777, 0o600);
        assert!(!folder.read("log").contains(secrets.split_whitespace().last().unwrap()));
    }
}

//! Tests of `keyshare cost` that measure real handshakes. The ignored tests need network
//! namespaces, and the programs that `KEYSHARE_OPENSSL` and `KEYSHARE_TSHARK` name.

#![cfg(target_os = "linux")]

mod support;

use keyshare_lateness::again_if_late;
use serde_json::{Value, json};
use support::cost::{column, costs};
use support::{Folder, keyshare, stdout_of};

fn run(folder: &Folder, variable: &str, arguments: &str) -> String {
    let mut command = folder.command(std::env::var_os(variable).expect(variable), arguments);
    stdout_of(command.env("OPENSSL_CONF", "/dev/null").output().unwrap())
}

/// Has OpenSSL make `chain.pem` in a new folder. `keys` has the key type of each certificate, from
/// the root down. Without `extensions`, the certificates are of X.509 version 1.
fn openssl_chain(keys: &[&str], extensions: bool, with_root: bool) -> Folder {
    let folder = Folder::new();
    let openssl = |arguments: String| run(&folder, "KEYSHARE_OPENSSL", &arguments);
    folder.write("ca", "basicConstraints=critical,CA:TRUE\nkeyUsage=keyCertSign\n");
    folder.write("leaf", "subjectAltName=DNS:*.shop.example\n1.2.3.4=critical,DER:0500\n");
    let mut chain = String::new();
    for (level, key) in keys.iter().enumerate() {
        openssl(format!(
            "req -new -nodes -newkey {key} -keyout {level}.key -subj /O=Shop/CN=Level{level} -out csr"
        ));
        let issuer = level
            .checked_sub(1)
            .map_or("-key 0.key".into(), |up| format!("-CA {up}.pem -CAkey {up}.key"));
        let kind = if level + 1 == keys.len() { "leaf" } else { "ca" };
        let extensions = if extensions { format!("-extfile {kind}") } else { String::new() };
        openssl(format!("x509 -req -in csr {issuer} {extensions} -out {level}.pem"));
        if level > 0 || with_root {
            chain.insert_str(0, &folder.read(&format!("{level}.pem")));
        }
    }
    folder.write("chain.pem", chain);
    folder
}

fn cost(folder: &Folder, options: &str) -> Value {
    serde_json::from_str(&folder.succeeds(&format!("cost --json --samples 3 {options}"))).unwrap()
}

fn stand_in_is_within_two_percent(answer: &Value) {
    let [real, stand_in] =
        [answer, &answer["options"][0]].map(|of| of["chain_bytes"].as_f64().unwrap());
    assert!((stand_in / real - 1.0).abs() < 0.02, "{stand_in} for {real}");
}

#[test]
fn bad_input_is_refused_and_nothing_is_left_or_lost() {
    let folder = Folder::with_chain("ed25519");
    let chain = folder.read("a/chain.pem");
    let (leaf, intermediate) = chain.split_at(chain.rfind("-----BEGIN").unwrap());
    folder.write("with-key", folder.read("a/key.pem") + &chain);
    folder.write("reversed", [intermediate, leaf].concat());
    folder.write("bundle", chain.repeat(5));
    folder.write("not-x509", "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n");
    folder.write("empty", "");
    for (file, cause) in [
        ("with-key", "holds a private key"),
        ("reversed", "wrong order"),
        ("bundle", "over the limit of 8"),
        ("not-x509", "certificate 1 is not valid"),
        ("empty", "no PEM certificate"),
        ("http://localhost/", "use one of https"),
    ] {
        folder.fails(&format!("cost --chain {file}"), 1, cause);
    }
    for (flag, cause) in
        [("--rtt 100", "no unit"), ("--loss 60%", "out of range"), ("--network 5g", "lte")]
    {
        folder.fails(&format!("cost --chain a/chain.pem {flag}"), 2, cause);
    }
    assert!(!folder.path("keyshare-cost").exists());

    for file in ["report.html", "scenario.toml", "certificates.pem"] {
        std::fs::create_dir(folder.path(&format!("out-{file}"))).unwrap();
        folder.write(&format!("out-{file}/{file}"), "mine");
        folder.fails(&format!("cost --chain a/chain.pem --out out-{file}"), 1, file);
        assert_eq!(folder.read(&format!("out-{file}/{file}")), "mine");
    }
}

#[test]
#[ignore = "needs namespaces, OpenSSL and tshark"]
fn ml_dsa_65_costs_a_round_trip_at_initcwnd_10_and_tshark_agrees_on_the_bytes() {
    again_if_late(5, || {
        let folder = openssl_chain(&["rsa:3072", "rsa:2048", "rsa:2048"], true, false);
        let answer = cost(&folder, "--chain chain.pem --out out --capture");
        let options = &answer["options"];
        stand_in_is_within_two_percent(&answer);
        assert_eq!(
            column(options, "signature"),
            json!([
                "rsa-2048",
                "rsa-2048",
                "ml-dsa-44",
                "ml-dsa-65",
                "ml-dsa-87",
                "ml-dsa-44",
                "ml-dsa-44",
                "ml-dsa-44"
            ])
        );
        assert_eq!(column(options, "extra_round_trips"), json!([0, 0, 0, 1, 1, 0, 0, 0]));
        assert_eq!(column(options, "round_trips_predicted"), json!(vec![false; 8]));
        assert!(options[3]["handshake_p50_ms"].as_f64().unwrap() > 300.0);
        let remedies = &options[3]["remedies"];
        let tried =
            json!(["initcwnd", "smaller_level", "no_intermediate", "compression", "resumption"]);
        assert_eq!(column(remedies, "remedy"), tried);
        assert_eq!(column(remedies, "worked"), json!([true, true, true, false, true]));
        // A larger window speeds today's download up too, and only like for like shows the step's
        // cost.
        let [against_today, alike] = [&remedies[0], &remedies[0]["like_for_like"]]
            .map(|of| of["ttlb_change"]["ms"].as_f64().unwrap());
        assert!(against_today < alike - 50.0, "{against_today}, {alike}");
        let responses = &options[3]["responses"];
        assert_eq!(column(responses, "response_bytes"), json!([2048, 16_384, 51_200, 204_800]));
        assert!(responses[0]["ttlb_change"]["ms"].as_f64().unwrap() > 50.0);
        let page = folder.read("out/report.html");
        assert!(
            page.contains("head -n 1) initcwnd 20")
                && page.matches(">extra round trip<").count() == 2
        );

        for (number, option) in (1..).zip(options.as_array().unwrap()) {
            let name = format!("out/lab/captures/path-1-response-51200-variant-{number}");
            let fields =
                "-T fields -e tcp.srcport -e tcp.len -e tls.handshake.type -e http.response.code";
            let decode = format!(
                "-r {name}.pcap -o tls.keylog_file:{name}.keys -d tcp.port=={},tls",
                4432 + number
            );
            let read = run(&folder, "KEYSHARE_TSHARK", &format!("{decode} -Y tcp.len>0 {fields}"));
            let rows = Vec::from_iter(read.lines().map(|line| Vec::from_iter(line.split('\t'))));
            assert!(rows.iter().any(|row| row[3] == "200"), "the key log decrypts the response");
            // A flight ends with the packet that completes the ClientHello, or the server's
            // Finished.
            for (side, is_server, last_message) in [("client", false, "1"), ("server", true, "20")]
            {
                let own =
                    Vec::from_iter(rows.iter().filter(|row| (row[0] != rows[0][0]) == is_server));
                let count = 1 + own
                    .iter()
                    .position(|row| row[2].split(',').any(|kind| kind == last_message))
                    .unwrap();
                let bytes: u64 =
                    own[..count].iter().map(|row| row[1].parse::<u64>().unwrap()).sum();
                assert_eq!(option[format!("{side}_flight_bytes")], bytes, "{name}");
                assert_eq!(option[format!("{side}_segments")], count, "{name}");
            }
        }

        folder.succeeds("cost --sizes-only --samples 3 --chain chain.pem --out out");
        assert_eq!(folder.read("out/report.html"), page, "a prediction keeps the measured page");

        // The scenario is one that the lab takes as its own.
        assert!(
            folder
                .succeeds("lab run out/scenario.toml --out out/lab")
                .contains("ML-DSA-87, resumed")
        );
    });
}

#[test]
#[ignore = "needs namespaces and OpenSSL"]
fn nothing_costs_a_round_trip_at_initcwnd_20_and_a_url_gives_the_chain() {
    again_if_late(5, || {
        let folder = Folder::with_chain("ecdsa-p256");
        let (_server, port) = folder.serve("");
        let answer =
            cost(&folder, &format!("--chain https://localhost:{port} --initcwnd 20 --response 0"));
        stand_in_is_within_two_percent(&answer);
        assert_eq!(column(&answer["options"], "extra_round_trips"), json!(vec![0; 8]));
        assert_eq!(column(&answer["options"], "remedies"), json!(vec![[0; 0]; 8]));
        assert_eq!(folder.read("keyshare-cost/certificates.pem"), folder.read("a/chain.pem"));
    });
}

/// Returns a row for each TLS configuration in the JSON of `keyshare cost`, except those with
/// compression. A row has the name, the initial window, the segments that each side sends, and the
/// round trips spent waiting for the window.
fn packets_and_round_trips(answer: &Value) -> Vec<Value> {
    // The saving of compression is only estimated.
    let exact = costs(answer).filter(|cost| cost["remedy"] != "compression");
    let keys = ["name", "initcwnd", "client_segments", "server_segments", "window_round_trips"];
    exact.map(|cost| keys.iter().map(|&key| cost[key].clone()).collect()).collect()
}

#[test]
#[ignore = "needs namespaces"]
fn sizes_only_agrees_with_the_capture_on_both_sides_of_each_edge() {
    again_if_late(5, || {
        // Beside an Ed25519 chain, the hybrid's flight has 1,406 bytes and the client's last 164.
        // Each further record adds 22. A client's window must also hold two packets that are not of
        // its chain.
        for (path, flag, last_to_fit, waits) in [
            ("", "--chain", 10 * 1448 - 1406, 0),
            ("", "--chain", 30 * 1448 - 1406 - 2 * 22, 1),
            ("--ipv6 --mtu 1280 --initcwnd 20", "--chain", 20 * 1208 - 1406 - 22, 0),
            ("--chain a/chain.pem --initcwnd 20", "--client-chain", 8 * 1448 - 164, 0),
        ] {
            let mut sides = Vec::new();
            for over in [0, 1] {
                // After a flight of this size, the client's ChangeCipherSpec always has its own
                // packet.
                let folder = Folder::with_chain("ed25519 --chain-size 6KB");
                folder.succeeds(&format!("cert --out edge --chain-size {}B", last_to_fit + over));
                let options = format!(
                    "{path} {flag} edge/chain.pem --rtt 60ms --bandwidth 20mbit --response 2KiB --samples 1"
                );
                let [predicted, captured] = ["--sizes-only", ""].map(|mode| {
                    serde_json::from_str::<Value>(
                        &folder.succeeds(&format!("cost --json {mode} {options}")),
                    )
                    .unwrap()
                });
                assert_eq!(captured["options"][1]["round_trips_predicted"], false);
                assert_eq!(captured["options"][1]["window_round_trips"], waits + over, "{options}");
                assert_eq!(
                    packets_and_round_trips(&predicted),
                    packets_and_round_trips(&captured),
                    "{options}"
                );
                sides.push(packets_and_round_trips(&captured));
            }
            assert_ne!(sides[0], sides[1], "one byte more must show");
        }
    });
}

#[test]
#[ignore = "needs user namespaces and OpenSSL"]
fn without_privilege_a_folder_that_cannot_be_written_gives_way_to_a_temporary_one() {
    let folder = Folder::with_chain("ed25519");
    let mut command =
        folder.command(keyshare(), "cost --json --samples 1 --rtt 10ms --initcwnd 20 --chain");
    command.arg(folder.path("a/chain.pem")).current_dir("/proc").env("TMPDIR", folder.path("a"));
    let answer: Value = serde_json::from_str(&stdout_of(command.output().unwrap())).unwrap();
    let written = std::path::Path::new(answer["folder"].as_str().unwrap());
    assert!(written.starts_with(folder.path("a")) && written.join("report.html").exists());
}

#[test]
#[ignore = "needs user namespaces and OpenSSL"]
fn without_privilege_or_namespaces_sizes_and_predicted_round_trips_still_come() {
    let [p256, p384] =
        ["P-256", "P-384"].map(|curve| format!("ec -pkeyopt ec_paramgen_curve:{curve}"));
    for (extensions, with_root, trips) in
        [(false, false, [0, 0, 0, 1, 1, 0, 0, 0]), (true, true, [0, 0, 1, 1, 1, 0, 0, 0])]
    {
        let folder = openssl_chain(&[&p384, &p256, &p256], extensions, with_root);
        // With no user mapped, no further namespace is allowed.
        let confined = |options: &str| {
            let mut command = folder.command("unshare", "--user");
            command.args([keyshare(), "cost", "--chain", "chain.pem", "--network", "LTE"]);
            stdout_of(command.args(options.split_whitespace()).output().unwrap())
        };
        let answer: Value = serde_json::from_str(&confined("--json")).unwrap();
        stand_in_is_within_two_percent(&answer);
        assert_eq!(
            [&answer["predicted"], &answer["network"]["rtt_ms"]],
            [&json!(true), &json!(70.0)]
        );
        assert_eq!(column(&answer["options"], "extra_round_trips"), json!(trips));
        assert!(answer["options"][0]["ttlb_p50_ms"].is_null());
        assert!(confined("").contains("1 (predicted)"));
    }
}

#[test]
#[ignore = "needs namespaces"]
fn quic_is_measured_as_its_sizes_predict_and_so_are_its_remedies() {
    again_if_late(10, || {
        let folder = Folder::with_chain("ecdsa-p256");
        let options = "--chain a/chain.pem --protocol http3 --rtt 60ms --response 2KiB";
        let [measured, predicted] =
            ["", "--sizes-only"].map(|more| cost(&folder, &format!("{options} {more}")));
        assert_eq!(
            column(&measured["options"], "round_trips_predicted"),
            json!([false; 8].to_vec())
        );
        let [counted, foreseen] =
            [&measured, &predicted].map(|answer| column(&answer["options"], "window_round_trips"));
        assert_eq!(foreseen, json!([0, 0, 1, 1, 2, 0, 0, 1]));
        // ML-DSA-87 has 13 datagrams left after its first wait. The window then holds from 9 to 15,
        // depending on how the client's first acknowledgements are spaced, so the second wait may
        // not happen. The prediction takes the smallest window.
        assert!(counted == foreseen || counted == json!([0, 0, 1, 1, 1, 0, 0, 1]), "{counted}");
        for step in [2, 7] {
            let [own, foreseen] =
                [&measured, &predicted].map(|answer| &answer["options"][step]["remedies"]);
            assert_eq!(column(own, "worked"), column(foreseen, "worked"));
            for remedy in own.as_array().unwrap() {
                let is_slower = remedy["handshake_increase_ms"].as_f64().unwrap() > 45.0;
                assert_eq!(remedy["worked"], !is_slower, "{remedy}");
            }
        }
    });
}

#[test]
#[ignore = "needs namespaces"]
fn clients_flight_that_overflows_does_not_pass_for_want_of_a_request() {
    let folder = Folder::with_chain("ecdsa-p256");
    let options = "--chain a/chain.pem --client-chain a/chain.pem --rtt 20ms --response 0 --client-initcwnd 5";
    for protocol in ["http1", "http3"] {
        let answer = cost(&folder, &format!("{options} --protocol {protocol} --bandwidth 50mbit"));
        let landmark = &answer["options"][6];
        assert_eq!(
            [&landmark["fit"], &landmark["client_overflows"]],
            [&json!("over"), &json!(true)]
        );
    }
}

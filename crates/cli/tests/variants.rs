//! Tests of the settings in a scenario's `[[tls]]` tables. The ignored tests need network
//! namespaces. The tests named `shipped_*` also need nginx on `PATH`, or the Go peer to be built.

#![cfg(target_os = "linux")]

mod support;

use keyshare_lateness::again_if_late;
use keyshare_provider::MlKem;
use serde_json::{Value, json};
use support::lab::{number, samples, summary, with_scenario};
use support::{Folder, keyshare};

const PATH: &str = "samples = 3\nnetwork = { bandwidth = '20mbit', rtt = '20ms' }\n";

fn hybrid(name: &str, settings: &str) -> String {
    format!("[[tls]]\nname = '{name}'\ngroup = 'X25519MLKEM768'\n{settings}\n")
}

#[test]
fn settings_that_make_no_sense_are_refused_with_their_line() {
    for (settings, cause) in [
        ("command = 'nginx -c x'", "s.toml:6: command must be a list"),
        ("template = 's.toml'", "has no command"),
        ("command = ['a']\ntemplate = 'absent'", "cannot read absent"),
        ("resumption = 'yes'", "not true or false"),
        ("compression = 'gzip'", "brotli"),
        ("ml_kem = 'kyber'", "s.toml:6: ml_kem \"kyber\" is unknown"),
        (
            "provider = 'aws-lc'\nml_kem = 'keyshare'",
            "s.toml:7: ml_kem \"keyshare\" cannot go with",
        ),
        ("chain = { like = 'a/key.pem' }", "holds a private key"),
        ("chain = { like = 'a/chain.pem', size = '8KB' }", "cannot go with like"),
        ("chain = { scts = 'migrated' }", "scts applies only to a stand-in"),
        ("chain = { like = 'a/chain.pem', scts = 'none' }", "scts \"none\" is unknown"),
        (
            "chain = { like = 'a/chain.pem', algorithm = 'mtc-landmark', root = 'ed25519' }",
            "root cannot go with",
        ),
        (
            "command = ['a']\nchain = { like = 'a/chain.pem', ocsp = 'a/ca.pem' }",
            "cannot go with chain.ocsp",
        ),
        ("client_hello_bytes = '17KB'", "out of range"),
        ("chain = { root = 'dsa' }", "root \"dsa\" is unknown"),
    ] {
        let folder = Folder::with_chain("ed25519");
        folder.write("s.toml", PATH.to_owned() + &hybrid("a", settings));
        folder.fails("lab run s.toml --out out", 1, cause);
    }
}

#[test]
fn commands_do_not_run_unless_allowed() {
    let folder =
        with_scenario(&(PATH.to_owned() + &hybrid("a", "command = ['touch', '{here}/ran']")));
    folder.fails("lab run s.toml --out out", 1, "--allow-commands");
    folder.fails(
        "lab run s.toml --out out --allow-commands --engine vm",
        1,
        "no programs but ours",
    );
    assert!(!folder.path("ran").exists() && !folder.path("out").exists());
}

#[test]
#[ignore = "needs namespaces"]
fn each_setting_changes_the_wire_and_is_recorded_in_every_sample() {
    let variants = [
        ("plain", ""),
        ("resumed", "resumption = true"),
        ("retried", "retry = true"),
        ("mutual", "client_chain = { algorithm = 'ml-dsa-44' }"),
        ("compressed", "compression = 'Brotli'"),
        ("mixed", "chain = { root = 'ml-dsa-65' }"),
        ("alone", "chain = { send_intermediates = false }"),
        ("like", "chain = { like = 'a/chain.pem' }"),
    ];
    let folder = Folder::with_chain("ed25519 --chain-size 3KB");
    let tables: String = variants.iter().map(|(name, settings)| hybrid(name, settings)).collect();
    folder.write("s.toml", format!("{PATH}transfer.response = [0, '20KB']\n{tables}"));
    folder.succeeds("lab run s.toml --out out");

    let all = samples(&folder, "out");
    assert_eq!(all.len(), 48);
    let bytes =
        |sample: &Value, way: &str| sample[format!("handshake_bytes_{way}")].as_i64().unwrap();
    let plain = all.iter().find(|sample| sample["tls"] == "plain").unwrap();
    for sample in &all {
        let [sent, received] =
            ["sent", "received"].map(|way| bytes(sample, way) - bytes(plain, way));
        let (key, value, kind, wire_differs) = match sample["tls"].as_str().unwrap() {
            "plain" => ("compression", Value::Null, "full", (sent, received) == (0, 0)),
            "resumed" => ("resumption", json!(true), "resumed", received < -700),
            "retried" => ("retry", json!(true), "hello-retry", sent > 150 && received > 50),
            "mutual" => ("client_algorithm", json!("ml-dsa-44"), "full", sent > 10_000),
            "compressed" => ("compression", json!("brotli"), "full", received < -50),
            // Only the intermediate's signature grows, from 64 bytes to 3,309.
            "mixed" => (
                "mixed_algorithms",
                json!(["ed25519", "ed25519", "ml-dsa-65"]),
                "full",
                (3245..3275).contains(&received),
            ),
            "alone" => ("leaf_only", json!(true), "full", received < -300),
            _ => ("chain_bytes", json!(3000), "full", sample["stand_in"].is_string()),
        };
        assert!(sample["error"].is_null() && wire_differs, "{sample}");
        assert_eq!([&sample[key], &sample["handshake_kind"]], [&value, &json!(kind)]);
    }
    let page = folder.read("out/report.html");
    assert_eq!(page.matches("<figure").count(), 16);
    assert_eq!(page.matches(">HelloRetryRequest<").count(), 2);
}

#[test]
#[ignore = "needs namespaces"]
fn chosen_ml_kem_is_in_every_sample_and_the_default_in_the_set_up() {
    let names = Vec::from_iter(MlKem::available().map(MlKem::name));
    let tables = names.iter().map(|name| hybrid(name, &format!("ml_kem = '{name}'")));
    let folder =
        with_scenario(&format!("{PATH}{}{}", hybrid("plain", ""), String::from_iter(tables)));
    folder.succeeds("lab run s.toml --out out");

    let all = samples(&folder, "out");
    assert_eq!(all.len(), 3 * (names.len() + 1));
    for sample in all {
        let expected = if sample["tls"] == "plain" { &Value::Null } else { &sample["tls"] };
        assert!(sample["error"].is_null() && sample["ml_kem"] == *expected, "{sample}");
    }
    let run: Value = serde_json::from_str(&folder.read("out/run.json")).unwrap();
    assert_eq!(run["ml_kem"], names[0]);
    let page = folder.read("out/report.html");
    assert!(page.contains(&format!("default ML-KEM from {},", names[0])));
    assert!(names.iter().all(|name| page.contains(&format!("with ML-KEM from {name}"))));
}

#[test]
#[ignore = "needs namespaces"]
fn bursty_loss_is_a_path_of_its_own_and_its_retransmissions_are_drawn() {
    let network = "network = { bandwidth = '20mbit', rtt = '20ms', loss = '5%', burst = [1, 4] }";
    let folder = with_scenario(&format!(
        "samples = 5\n{network}\ntransfer.response = '200KB'\n{}",
        hybrid("a", "")
    ));
    assert!(folder.succeeds("lab run s.toml --out out").contains("5% loss in bursts of 4"));
    let rows = summary(&folder, "out");
    assert_eq!([number(&rows[0], "burst"), number(&rows[1], "burst")], [1.0, 4.0]);
    assert!(rows.iter().all(|row| number(row, "lost") > 0.0));
    assert_eq!(samples(&folder, "out").iter().filter(|sample| sample["burst"] == 4).count(), 5);
    let page = folder.read("out/report.html");
    assert!(page.contains("<line class=\"again\"") && page.contains("<text class=\"lost\""));
}

#[test]
#[ignore = "needs namespaces"]
fn server_that_fails_stops_the_run_with_its_own_output() {
    let program = keyshare();
    let ours = |group| {
        format!(
            "['{program}', 'serve', '--listen', '{{address}}', '--cert', '{{cert}}', '--key', '{{key}}', '--groups', '{group}']"
        )
    };
    for (command, cause) in [
        (
            "['sh', '-c', 'echo no room on {port} >&2; exit 3']".into(),
            "stopped (exit status: 3). It printed: no room on 4433",
        ),
        ("['no-such-server']".into(), "did not start: no-such-server"),
        (ours("X25519"), "cause=no_common_group"),
    ] {
        let folder =
            with_scenario(&(PATH.to_owned() + &hybrid("a", &format!("command = {command}"))));
        folder.fails("lab run s.toml --out out --allow-commands", 1, cause);
        assert!(!folder.path("out").exists());
    }

    let logging = ours("{group}").replacen(
        '[',
        r#"['sh', '-c', 'echo >>"$0/starts"; exec "$@"', '{here}', "#,
        1,
    );
    let folder = with_scenario(&(PATH.to_owned() + &hybrid("a", &format!("command = {logging}"))));
    folder.succeeds("lab run s.toml --out out --allow-commands");
    let starts = folder.read("starts");
    folder.succeeds("lab report out");
    assert_eq!(folder.read("starts"), starts);
}

fn shipped(name: &str) {
    again_if_late(5, || {
        let (folder, scenario) = (
            Folder::new(),
            format!("{}/../../experiments/{name}.toml", env!("CARGO_MANIFEST_DIR")),
        );
        let mut run = folder.command(keyshare(), "lab run --out out --allow-commands --samples 3");
        support::stdout_of(run.arg(scenario).output().unwrap());
        let all = samples(&folder, "out");
        assert_eq!(all.len(), 9);
        for sample in all {
            let group = if sample["tls"] == "classical" { "X25519" } else { "X25519MLKEM768" };
            assert!(
                sample["error"].is_null()
                    && sample["group"] == group
                    && sample["command"].is_array()
            );
        }
        let timelines: Vec<Value> =
            serde_json::from_str(&folder.read("out/timelines.json")).unwrap();
        let waits = timelines.iter().map(|timeline| {
            timeline["waits"]
                .as_array()
                .unwrap()
                .iter()
                .filter(|wait| wait["in_handshake"] == true)
                .count()
        });
        assert_eq!(Vec::from_iter(waits), [0, 0, 1]);
    });
}

#[test]
#[ignore = "needs namespaces and nginx"]
fn shipped_nginx_scenario_runs() {
    shipped("nginx");
}

#[test]
#[ignore = "needs namespaces and the Go peer"]
fn shipped_go_scenario_runs() {
    shipped("go");
}

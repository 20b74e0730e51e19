use std::path::Path;

use super::Scenario;

const EXAMPLE: &str = r#"name = "slow-link"
samples = 100
seed = 1

[network]
bandwidth = "1mbit"
rtt = ["35ms", "200ms"]
loss = ["0%", "10%"]
initcwnd = 20
congestion = "cubic"
drop = "packet"

[transfer]
response = ["0KiB", "200KiB"]

[[tls]]
name = "classical"
group = "X25519"
chain = { algorithm = "rsa-2048", size = "2.5KB" }

[[tls]]
name = "post-quantum"
group = "X25519MLKEM768"
chain = { algorithm = "rsa-2048", size = "16KB" }
"#;

fn parse(text: &str) -> miette::Result<Scenario> {
    Scenario::from_text(text, Path::new("slow.toml"))
}

#[test]
fn cells_cover_every_combination_once() {
    let scenario = parse(EXAMPLE).unwrap();
    let cells: std::collections::BTreeSet<_> = (0..16)
        .map(|number| scenario.record().grid().cell(number))
        .map(|cell| {
            let network = &scenario.networks[cell.network].conditions;
            let chain = scenario.record().tls[cell.variant].padded_to_bytes;
            (
                network.rtt.as_millis(),
                network.loss.percent() as u8,
                scenario.transfers[cell.transfer].workload.bytes(),
                chain,
            )
        })
        .collect();
    assert_eq!((cells.len(), scenario.total_samples()), (16, 1600));
    assert_eq!(cells.first(), Some(&(35, 0, 0, Some(2500))));
    assert_eq!(cells.last(), Some(&(200, 10, 204_800, Some(16_000))));
    assert!(scenario.paths().all(|network| network.initcwnd == 20));
}

#[test]
fn omitted_keys_take_their_defaults() {
    let short =
        "[network]\nbandwidth = '1mbit'\nrtt = '5ms'\n[[tls]]\nname = 'a'\ngroup = 'x25519'";
    let long = "name = 'slow'\nsamples = 100\nseed = 1\n\
        [network]\nbandwidth = '1mbit'\nrtt = '5ms'\nloss = '0%'\ninitcwnd = 10\ncongestion = 'CUBIC'\n\
        uplink = '1 Mbps'\njitter = '0ms'\nmtu = 1500\nqueue = 1000\ndrop = 'Packet'\nip = 'v4'\n\
        [transfer]\nresponse = '0B'\n\
        [[tls]]\nname = 'a'\ngroup = 'X25519'\nprovider = 'keyshare'\nchain = { algorithm = 'Ed25519' }";
    assert_eq!(parse(short).unwrap(), parse(long).unwrap());
}

#[test]
fn every_experiment_is_a_valid_scenario() {
    let files =
        std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../experiments")).unwrap();
    let scenarios = files
        .map(|file| file.unwrap().path())
        .filter(|path| path.extension() == Some("toml".as_ref()));
    let parsed: Vec<_> = scenarios.map(|path| Scenario::from_file(&path).unwrap()).collect();
    assert!(parsed.len() >= 7);
}

#[test]
fn every_setting_of_a_path_survives_its_record() {
    let all = "initcwnd = 7\nuplink = '64kbit'\njitter = '1.001ms'\nmtu = 1280\nqueue = 9\nburst = 3\nip = 'IPv6'\nclient_initcwnd = 8";
    let text = EXAMPLE
        .replace("initcwnd = 20", all)
        .replace("packet", "gso-bundle")
        .replace("cubic", "bbr");
    let scenario = parse(&text).unwrap();
    let stored = serde_json::to_string(&scenario.record()).unwrap();
    let read: crate::record::ScenarioRecord = serde_json::from_str(&stored).unwrap();
    assert!(
        read.networks
            .iter()
            .map(|network| network.conditions().unwrap())
            .eq(scenario.paths().cloned())
    );
}

#[test]
fn several_network_tables_add_up() {
    let extra = "[[network]]\nbandwidth = '1gbit'\nrtt = '1ms'\n[transfer]";
    let text = EXAMPLE.replace("[network]", "[[network]]").replace("[transfer]", extra);
    assert_eq!(parse(&text).unwrap().networks.len(), 5);
}

#[test]
fn preset_gives_the_figures_that_no_key_overrides() {
    let text =
        "network = { preset = ['LTE', '3g'], rtt = '5ms' }\ntls = { name = 'a', group = 'X25519' }";
    let figures = parse(text).unwrap().record().networks.into_iter().map(|network| {
        (network.preset.unwrap(), network.bandwidth_bps, network.uplink_bps, network.rtt_ms)
    });
    let expected = [
        ("lte".into(), 12_000_000, Some(5_000_000), 5.0),
        ("3g".into(), 1_600_000, Some(768_000), 5.0),
    ];
    assert_eq!(Vec::from_iter(figures), expected);
}

#[test]
fn transfers_cover_every_combination_and_survive_their_record() {
    let keys = "[transfer]\nprotocol = ['HTTP/1.1', 'h3']\nrequest = '2KiB'\nrequests = [1, 4]";
    let record = parse(&EXAMPLE.replace("[transfer]", keys)).unwrap().record();
    let read: crate::record::ScenarioRecord =
        serde_json::from_value(serde_json::json!(record)).unwrap();
    assert_eq!(read.transfers, record.transfers);
    let bytes = Vec::from_iter(read.transfers.iter().map(|transfer| transfer.total_bytes() >> 10));
    assert_eq!(bytes, [2, 202, 8, 808].repeat(2));
    assert!(!read.transfers[3].protocol.is_quic() && read.transfers[4].protocol.is_quic());
}

#[test]
fn list_of_sizes_makes_a_variant_of_each() {
    let record = parse(&EXAMPLE.replace("\"16KB\"", "['12.9KB', '16KiB']")).unwrap().record();
    let variants = record.tls.iter().map(|variant| (&variant.name[..], variant.padded_to_bytes));
    let expected = [
        ("classical", Some(2500)),
        ("post-quantum, 12.9 KB", Some(12_900)),
        ("post-quantum, 16.384 KB", Some(16_384)),
    ];
    assert_eq!(Vec::from_iter(variants), expected);
}

#[test]
fn path_that_quic_cannot_use_is_refused_only_for_quic() {
    for (setting, cause) in [
        ("mtu = 1227", "too small for QUIC"),
        ("congestion = 'vegas'", "no congestion control named"),
        ("client_initcwnd = 1", "too small for QUIC"),
        ("drop = 'gso-bundle'", "no bundles to drop"),
    ] {
        let text = |protocol| {
            format!(
                "network = {{ preset = 'lte', {setting} }}\ntransfer.protocol = '{protocol}'\n\
                 tls = {{ name = 'a', group = 'X25519' }}"
            )
        };
        assert!(parse(&text("http2")).is_ok());
        let error = parse(&text("http3")).unwrap_err().to_string();
        assert!(error.starts_with("slow.toml:2: protocol") && error.contains(cause), "{error}");
    }
}

#[test]
fn errors_name_the_line_the_cause_and_a_fix() {
    let many = format!("initcwnd = {:?}", (1..=100).collect::<Vec<_>>());
    let wide = many.clone() + "\ncongestion = ['a', 'b', 'c']";
    let cases = [
        ("\"35ms\"", "\"35\"", "7: rtt \"35\" has no unit", "write \"35ms\""),
        ("\"35ms\"", "35", "7: rtt \"35\" has no unit", "write \"35ms\""),
        ("\"1mbit\"", "1mbit", "6: ", "go in quotes"),
        ("rtt = ", "rtt =\u{a0}", "7: ", "U+00A0"),
        ("\"1mbit\"", "\u{201c}1mbit\u{201d}", "6: ", "U+201C"),
        ("\"35ms\"", "\"0.2s\"", "7: rtt has the same entry twice", "remove"),
        ("\"35ms\"", "\"11s\"", "7: rtt of 11s is out of range", "10s"),
        ("\"35ms\"", "true", "7: rtt cannot be of type boolean", "one value"),
        ("[\"0%\", \"10%\"]", "[]", "8: loss is an empty list", "at least one"),
        ("initcwnd", "initcwd", "9: initcwd is an unknown key", "initcwnd"),
        ("initcwnd = 20", "initcwnd = 0", "9: initcwnd cannot be 0", "1 to 1000"),
        (
            "initcwnd = 20\ncongestion = \"cubic\"",
            &wide,
            "5: network makes more combinations",
            "shorten",
        ),
        ("bandwidth = \"1mbit\"\n", "", "5: network has no bandwidth", "add bandwidth"),
        ("\"packet\"", "\"bundle\"", "11: drop \"bundle\" is unknown", "\"gso-bundle\""),
        (
            "initcwnd = 20",
            "jitter = '18ms'",
            "9: jitter of 18ms is too much for an rtt of 35ms",
            "half",
        ),
        ("initcwnd = 20", "jitter = 5", "9: jitter \"5\" has no unit", "write \"5ms\""),
        ("initcwnd = 20", "uplink = '1'", "9: uplink \"1\" has no unit", "write \"1mbit\""),
        ("initcwnd = 20", "mtu = 100", "9: mtu cannot be 100", "576 to 9000"),
        ("initcwnd = 20", "ip = 'v6'\nmtu = 1279", "10: mtu of 1279 is too small for IPv6", "1280"),
        ("initcwnd = 20", "ip = 'v5'", "9: ip \"v5\" is unknown", "v6"),
        ("initcwnd = 20", "queue = 0", "9: queue cannot be 0", "from 4"),
        ("initcwnd = 20", "mtu = -1", "9: mtu cannot be -1", "whole number"),
        ("initcwnd = 20", "preset = '5g'", "9: preset \"5g\" is unknown", "lte"),
        ("initcwnd = 20", "trace = 'a'", "9: trace cannot go with bandwidth", "remove one"),
        (
            "[transfer]",
            "[transfer]\nprotocol = 'spdy'",
            "14: protocol \"spdy\" is unknown",
            "http3",
        ),
        ("[transfer]", "[transfer]\nrequests = 0", "14: requests cannot be 0", "1 to 1000"),
        (
            "[transfer]",
            "[transfer]\npage = 'a.har'",
            "15: response cannot go with page",
            "remove one",
        ),
        (
            "\"X25519\"",
            "{ client_bytes = 800 }",
            "18: group has no server_bytes",
            "add server_bytes",
        ),
        (
            "\"X25519\"",
            "{ client_bytes = 0, server_bytes = 1 }",
            "18: client_bytes \"0\" is out",
            "1 to 48000",
        ),
        ("seed = 1", "timeout = '0s'", "3: timeout \"0s\" is out of range", "1ms"),
        (
            "group = \"X25519\"",
            "group = 'X25519'\nprovider = 'ring'",
            "19: provider \"ring\" is unknown",
            "aws-lc",
        ),
        ("samples = 100", "samples = -1", "2: samples cannot be -1", "from 1"),
        ("samples = 100", "samples = 9000000", "2: samples asks too much", "fewer"),
        ("\"X25519\"", "\"kyber\"", "18: group \"kyber\" is unknown", "X25519MLKEM768"),
        ("\"16KB\"", "\"61KB\"", "24: size \"61KB\" is out of range", "60KB"),
        ("size = \"16KB\"", "sise = \"16KB\"", "24: sise is an unknown key", "size"),
        ("\"post-quantum\"", "\"classical\"", "21: tls repeats the name", "own name"),
        (
            "\"slow-link\"",
            "\"a\\u001b[2J\"",
            "1: name is empty, too long or not printable",
            "printable",
        ),
    ];
    for (from, to, message, help) in cases {
        let error = parse(&EXAMPLE.replacen(from, to, 1)).unwrap_err();
        assert!(error.to_string().starts_with(&format!("slow.toml:{message}")), "{error}");
        assert!(error.help().unwrap().to_string().contains(help), "{error}");
    }
}

#[test]
fn no_truncation_or_deletion_panics() {
    let accepted = (0..EXAMPLE.len())
        .flat_map(|at| [EXAMPLE[..at].to_owned(), [&EXAMPLE[..at], &EXAMPLE[at + 1..]].concat()])
        .filter(|text| parse(text).is_ok())
        .count();
    assert!((1..EXAMPLE.len()).contains(&accepted));
}

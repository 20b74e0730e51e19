//! Tests of `cost --audience` and `--resumed`, of the server load that `cost` reports, and of the
//! change that it recommends first. The ignored tests need network namespaces.

mod peers;
mod support;

use peers::status_and_output;
use serde_json::{Value, json};
use support::cost::{column, costs, number};
use support::{Folder, keyshare};

const SIZES: &str = "cost --sizes-only --chain a/chain.pem";
const PLAIN: &str = "name,rtt_ms,bandwidth_mbit,loss_percent,weight\n\
    phone,70,12,0.5,6000\nhome,20.5,100,0,3000\nrural,1200,1.6,2,1000\n";

fn sizes(folder: &Folder, options: &str) -> Value {
    serde_json::from_str(&folder.succeeds(&format!("{SIZES} --json {options}"))).unwrap()
}

fn run(folder: &Folder, options: &str) -> (i32, String, String) {
    status_and_output(folder.command(keyshare(), &format!("{SIZES} {options}")).output().unwrap())
}

/// Returns the name, share, RTT, bandwidth and loss of each network in the JSON that `cost`
/// printed.
fn networks(answer: &Value) -> Value {
    let row = |one: &Value| {
        let path = &one["network"];
        json!([
            one["name"],
            one["share_percent"],
            path["rtt_ms"],
            path["bandwidth_bps"],
            path["loss_percent"]
        ])
    };
    answer["audience"].as_array().unwrap().iter().map(row).collect()
}

#[test]
fn named_networks_take_their_shares_and_the_flags_that_they_have_in_common() {
    let folder = Folder::with_chain("ed25519");
    let expected = json!([
        ["lte", 60.0, 70.0, 12_000_000, 1.0],
        ["cable", 30.0, 20.0, 100_000_000, 1.0],
        ["3g", 10.0, 300.0, 1_600_000, 1.0]
    ]);
    for mix in
        ["lte=60,cable=30,3g=10", "LTE=60%,Cable=30%,3G=10%", "lte=.6,satellite=0,cable=.3,3g=.1"]
    {
        let answer =
            sizes(&folder, &format!("--audience {mix} --loss 1% --mtu 1280 --initcwnd 20"));
        assert_eq!(networks(&answer), expected, "{mix}");
        let last = &answer["audience"][2]["network"];
        assert_eq!([&last["mtu"], &last["initcwnd"]], [1280, 20]);
        for time in ["handshake_p95_ms", "ttlb_p95_interval_ms", "server_cpu_us"] {
            assert_eq!(column(&answer["options"], time), json!(vec![(); 8]));
        }
    }
}

#[test]
fn unclear_mix_or_clashing_flags_are_wrong_usage() {
    let folder = Folder::with_chain("ed25519");
    folder.write("mix.csv", PLAIN);
    for (options, cause) in [
        ("--audience 5g=60", "unknown network"),
        ("--audience lte,cable", "with its weight"),
        ("--audience lte=60,lte=40", "named twice"),
        ("--audience lte=-1", "zero or more"),
        ("--audience lte=nan", "zero or more"),
        ("--audience lte=0", "add up to 0"),
        ("--audience lte=60%,cable=0.4", "scale"),
        ("--audience mix.csv --loss 1%", "column for loss"),
        ("--resumed 0.4", "not a percentage"),
        ("--resumed 101%", "not a percentage"),
    ] {
        folder.fails(&format!("{SIZES} {options}"), 2, cause);
    }
    for flag in ["--network lte", "--rtt 10ms", "--bandwidth 1mbit", "--uplink 1mbit"] {
        let (status, _, error) = run(&folder, &format!("--audience lte=1 {flag}"));
        assert!(status == 2 && error.contains("cannot be used with"), "{error}");
    }
}

#[test]
fn audience_file_reads_the_same_however_it_was_saved() {
    let folder = Folder::with_chain("ed25519");
    let expected = json!([
        ["phone", 60.0, 70.0, 12_000_000, 0.5],
        ["home", 30.0, 20.5, 100_000_000, 0.0],
        ["rural", 10.0, 1200.0, 1_600_000, 2.0]
    ]);
    let tabs = format!("\u{feff}{}", PLAIN.replace(',', "\t").replace('\n', "\r\n"));
    let texts = [
        PLAIN,
        &PLAIN.replace(
            "_ms,bandwidth_mbit,loss_percent,weight",
            ",bandwidth,loss,weight\n,ms,Mbit/s,%,",
        ),
        &format!(
            "\u{feff}Our clients, by network\r\n,,,,\r\n{}\r\n,,,,\r\n",
            PLAIN.replace('\n', "\r\n\r\n")
        ),
        "sep=;\nName;RTT (ms);Bandwidth [Mbit/s];Loss %;Users\nphone;70;12;0,5;6.000\n\
         home;20,5;100;0;3.000\nrural;1.200;1,6;2;1.000\nTotal;;;;10.000\n",
        "SHARE, LOSS, RATE, Round-trip time, NETWORK\n60%, 0.5 %, 12 Mbps, 70 ms, phone\n\
         30%, , 0.1gbit, 20.5ms, home\n10%, 2%, 1600kbit, 1.2s, rural",
        ",name,rttMs,rate_kbit_s,loss_pct,count\n,phone,70,\"12,000\",.5,\"4,000\"\n,home,20.5,1E+05,0,3 000\n\
         ,rural,\"1,200\",1600,2,1000\n,unused,5,5000,0,0\n,tablet,70,12000,0.5,2000\n",
    ];
    let utf_16 = Vec::from_iter(tabs.encode_utf16().flat_map(u16::to_le_bytes));
    for file in texts.map(str::as_bytes).into_iter().chain([&utf_16[..]]) {
        folder.write("mix.csv", file);
        let answer = sizes(&folder, "--audience mix.csv");
        assert_eq!(networks(&answer), expected, "{}", String::from_utf8_lossy(file));
    }

    folder.write("mix.csv", "network,weight\nlte,3\n3g,1\n");
    assert_eq!(sizes(&folder, "--audience mix.csv"), sizes(&folder, "--audience lte=75,3g=25"));
}

#[test]
fn comment_gives_the_headings_only_if_no_other_row_does() {
    let folder = Folder::with_chain("ed25519");
    let read = |text: &str| {
        folder.write("mix.csv", text);
        networks(&sizes(&folder, "--audience mix.csv"))
    };
    let expected = read(PLAIN);
    for start in [
        "# network, RTT, bandwidth, loss, share\n",
        "#network;RTT;bandwidth;uplink;loss;share\n",
        "# ",
    ] {
        assert_eq!(read(&format!("{start}{PLAIN}")), expected, "{start}");
    }
}

#[test]
fn row_that_may_be_commented_out_counts_and_gets_a_warning() {
    let folder = Folder::with_chain("ed25519");
    for (start, is_read) in [("#", true), ("# ", false)] {
        folder.write("mix.csv", format!("{PLAIN}{start}3g,300,1,2,10\n"));
        let (status, report, warnings) = run(&folder, "--audience mix.csv --json");
        let found = networks(&serde_json::from_str::<Value>(&report).unwrap());
        assert_eq!((status, found.as_array().unwrap().len()), (0, 3 + usize::from(is_read)));
        for part in ["mix.csv:5: the row that begins with \"#3g\"", "put a space after the #"] {
            assert_eq!(warnings.contains(part), is_read, "{warnings}");
        }
    }
}

#[test]
fn ambiguous_audience_file_is_refused_with_its_line_and_value() {
    let folder = Folder::with_chain("ed25519");
    let below = |rows: &str| format!("A title\n\nrtt_ms,rate_mbit,weight\n70,12,1\n{rows}");
    let many =
        String::from_iter((1..=20_000).map(|n| format!("{},{},1\n", n % 500 + 1, n / 500 + 1)));
    for (text, cause) in [
        (below("\"1,200\",12,1"), "mix.csv:5: rtt \"1,200\" has a mark"),
        (below("70,1,5,1"), "mix.csv:5: the row has 4 cells"),
        (below("\n70,fast,1"), "mix.csv:6: bandwidth \"fast\""),
        (below("70,1.2.3,1"), "\"1.2.3\" is not a number"),
        (below("70,12"), "has no weight"),
        (below("-70,12,1"), "zero or more"),
        (below("20,12,40%"), "scale"),
        (below(&many), "over 12 different networks"),
        ("rtt_ms;rate_mbit;weight\n70;12;1.500".into(), "mix.csv:2: weight \"1.500\""),
        ("rtt,rate,weight\n70,12mbit,1".into(), "rtt \"70\" has no unit"),
        ("rtt,rate,loss,weight\n70ms,12mbit,0.01,1".into(), "loss \"0.01\" has no unit"),
        ("rtt_ms,rate (MB/s),weight\n70,12,1".into(), "bytes or bits"),
        ("rtt_ms,rate_mbit,users,share\n70,12,1,1".into(), "both \"users\" and \"share\""),
        ("rtt_ms,rate_mbit\n70,12".into(), "names the weight"),
        ("rtt_ms,rate_mbit,weight\n".into(), "no rows"),
        ("70ms,12mbit,1\n".into(), "no row of headings"),
    ] {
        folder.write("mix.csv", text);
        folder.fails(&format!("{SIZES} --audience mix.csv"), 1, cause);
    }

    folder.write("mix.csv", "rtt_ms,rate_mbit,los,weight\n70,12,5%,80%\n");
    let (status, _, warnings) = run(&folder, "--audience mix.csv");
    assert!(
        status == 0 && warnings.contains("not used: \"los\"") && warnings.contains("add up to 80%")
    );
}

#[test]
fn hostile_name_of_a_network_stays_text() {
    let folder = Folder::with_chain("ed25519");
    let name = "<script>\u{1b}[2J\u{202e}\n[[tls]]";
    folder.write("mix.csv", PLAIN.replace("phone", &format!("\"{name}\"")));
    let printed = folder.succeeds(&format!("{SIZES} --audience mix.csv --out out"));
    let page = folder.read("out/report.html");
    assert!(
        page.contains("&lt;script&gt;")
            && !page.contains("<script")
            && printed.contains("<script>")
    );
    assert!(!(printed + &page).contains(['\u{1b}', '\u{202e}']));
    assert!(!folder.read("out/scenario.toml").contains("script"));
    assert_eq!(sizes(&folder, "--audience mix.csv")["audience"][0]["name"], name);
}

#[test]
fn neither_a_small_share_nor_resumption_hides_an_overflow() {
    // With the hybrid, the server's flight is 29 segments. On the cable network, a delayed
    // acknowledgement makes that cost a second extra round trip.
    let folder = Folder::with_chain("ed25519 --chain-size 40KB");
    let waits = |mix: &str| sizes(&folder, mix)["options"][1]["window_round_trips"].clone();
    assert_eq!(
        [waits("--audience lte"), waits("--audience lte=999,cable=1 --resumed 99%")],
        [1, 2]
    );
    let (status, _, error) = run(&folder, "--audience lte=1 --resumed 100% --require-fit hybrid");
    assert!(status == 1 && error.contains("hybrid overflows"), "{error}");
}

#[test]
fn egress_is_the_mean_of_full_and_resumed_flights() {
    let folder = Folder::with_chain("ed25519");
    let [new, mixed] = ["", "--resumed 40%"].map(|flag| sizes(&folder, flag));
    assert!(costs(&new).all(|cost| cost["egress_bytes"] == cost["server_flight_bytes"]));
    let step = &mixed["options"][4];
    let resumption = step["remedies"].as_array().unwrap().last().unwrap();
    let [full, resumed] = [step, resumption].map(|cost| number(&cost["server_flight_bytes"]));
    assert!(full > 10 * resumed);
    assert_eq!(step["egress_bytes_per_million"], 600_000 * full + 400_000 * resumed);
}

#[test]
fn first_change_follows_from_the_findings_and_ends_the_answer() {
    let first = |chain: &str, options: &str| {
        let change = &sizes(&Folder::with_chain(chain), options)["first_change"];
        json!([change["kind"], change["remedy"]])
    };
    assert_eq!(first("ed25519", ""), json!(["hybrid", null]));
    assert_eq!(
        first("ed25519 --chain-size 13.5KB", "--resumed 90%"),
        json!(["remedy", "initcwnd"])
    );
    assert_eq!(first("ed25519 --chain-size 13.5KB", "--initcwnd 20"), json!(["hybrid", null]));
    assert_eq!(
        first("ed25519 --chain-size 7KB", "--protocol http3"),
        json!(["remedy", "padded_hello"])
    );

    let folder = Folder::with_chain("ed25519");
    let chain = folder.read("a/chain.pem");
    folder.write("a/chain.pem", &chain[..chain.rfind("-----BEGIN").unwrap()]);
    assert_eq!(sizes(&folder, "")["first_change"]["kind"], "complete_chain");
    let ending = "The one change to make first\nCheck that the chain is whole.";
    let printed = folder.succeeds(SIZES);
    assert!(printed.rsplit("\n\n").next().unwrap().starts_with(ending), "{printed}");
    folder.succeeds(&format!("{SIZES} --out out"));
    let page = folder.read("out/report.html");
    assert!(page.rsplit("<h2>").next().unwrap().contains("Check that the chain is whole."));
}

/// Returns the smallest time at which the cumulative weight of the sorted samples reaches `share`.
/// Each entry of `strata` is a weight and a list of times, and each time gets an equal part of that
/// weight.
fn weighted_percentile(strata: &[(f64, Vec<f64>)], share: f64) -> f64 {
    let each = |(weight, times): &(f64, Vec<f64>)| {
        Vec::from_iter(times.iter().map(|&time| (time, weight / times.len() as f64)))
    };
    let (mut samples, mut sum) = (Vec::from_iter(strata.iter().flat_map(each)), 0.0);
    samples.sort_by(|one, other| one.0.total_cmp(&other.0));
    let reaches = |(_, weight): &&(f64, f64)| {
        sum += weight;
        sum > share - 1e-9
    };
    samples.iter().find(reaches).unwrap().0
}

#[test]
#[ignore = "needs namespaces"]
fn every_time_is_a_weighted_percentile_of_the_saved_samples() {
    let folder = Folder::with_chain("ecdsa-p256");
    folder.write("mix.csv", "rtt_ms,rate_mbit,weight\n60,20,20\n15,20,80\n");
    let options = "--audience mix.csv --resumed 40% --response 2KiB --samples 7 --out out --json";
    let answer: Value =
        serde_json::from_str(&folder.succeeds(&format!("cost --chain a/chain.pem {options}")))
            .unwrap();
    let saved = |lab: &str, name: &str, field: &str| {
        let lines = folder.read(&format!("out/{lab}/samples.jsonl"));
        let samples = lines.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        let own = samples.filter(|sample| sample["tls"] == name);
        Vec::from_iter(own.map(|sample| sample[field].as_f64().unwrap()))
    };
    assert!(costs(&answer).count() > 12);
    for cost in costs(&answer) {
        let (name, remedy) = (cost["name"].as_str().unwrap(), cost["remedy"].as_str());
        let returning = if name == "today" { "today, resumed" } else { "hybrid, resumed" };
        let lab = if remedy == Some("initcwnd") { "lab-larger-window" } else { "lab" };
        let resumed = if remedy == Some("resumption") { 1.0 } else { 0.4 };
        if saved(lab, name, "ttlb_ms").is_empty() && resumed < 1.0 {
            assert!(cost["worked"] == false && cost["ttlb_p50_ms"].is_null(), "{name}");
            continue;
        }
        for time in ["handshake", "ttlb"] {
            let field = format!("{time}_ms");
            let strata = [("", 0.2), ("-2", 0.8)].map(|(suffix, weight)| {
                [
                    (weight * (1.0 - resumed), saved(&format!("{lab}{suffix}"), name, &field)),
                    (weight * resumed, saved(&format!("{lab}{suffix}"), returning, &field)),
                ]
            });
            for percent in [50, 95] {
                let expected =
                    weighted_percentile(strata.as_flattened(), f64::from(percent) / 100.0);
                assert_eq!(cost[format!("{time}_p{percent}_ms")], expected, "{name}, {remedy:?}");
                let ends = &cost[format!("{time}_p{percent}_interval_ms")];
                let [low, high] = [0, 1].map(|end| ends[end].as_f64().unwrap_or(f64::INFINITY));
                assert!(0.0 < low && low <= expected && expected <= high, "{name}: {ends}");
            }
        }
    }

    // A p95 this high can come only from the slower network, with its two round trips of 60 ms.
    assert!(answer["options"][0]["handshake_p95_ms"].as_f64().unwrap() >= 120.0);
    let [mean, full, resumed] = ["", "_full", "_resumed"]
        .map(|kind| answer["options"][4][format!("server_cpu{kind}_us")].as_f64().unwrap());
    assert!(0.0 < resumed && resumed < full, "a resumed handshake signs nothing");
    assert!((mean - (0.6 * full + 0.4 * resumed)).abs() < 0.2);
    assert!(folder.read("out/report.html").contains("The handshake over the whole mix"));
}

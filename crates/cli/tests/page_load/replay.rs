//! Has the network lab repeat the requests in Chromium's HAR file, and checks their sizes and order
//! against the definition of the test site. Checking against the HAR file instead could repeat a
//! mistake of the lab's HAR parser.

use std::time::Duration;

use keyshare_lab::Times;
use keyshare_netsim::{BitRate, Conditions, Path, Privilege};
use serde_json::Value;
use time::OffsetDateTime;
use time::format_description::well_known::Rfc3339;

use crate::site::{COOKIE, RESOURCES, Resource, UPLOAD_BYTES};
use crate::support::Folder;
use crate::support::lab::{run_record, samples, with_scenario};
use crate::{browser, site};

/// The scenario in which the network lab repeats the requests in `site.har`, with the same network
/// and handshake as Chromium's page load.
const SCENARIO: &str = r#"
network = { bandwidth = "10mbit", rtt = "100ms" }
transfer = { protocol = "http2", page = "site.har" }
tls = { name = "ECDSA", group = "X25519MLKEM768", chain.algorithm = "ecdsa-p256", client_hello_bytes = 1900 }
"#;

/// Loads the site in Chromium `loads` times, prints the load times, and returns the last HAR file.
pub(crate) fn load_in_chromium(loads: usize) -> String {
    let privilege = Privilege::acquire().unwrap();
    let rate = BitRate::from_bits_per_second(10_000_000).unwrap();
    let load = |_| {
        let path =
            Path::new(&privilege, &Conditions::new(rate, Duration::from_millis(100))).unwrap();
        let log = site::serve(&path);
        let har = browser::record(&path);
        assert_eq!(log.lock().unwrap().len(), RESOURCES.len(), "{log:?}");
        har
    };
    let mut hars = Vec::from_iter((0..loads).map(load));
    report("Chromium", hars.iter().map(|har| time_to_last_byte(har)).collect());
    hars.pop().unwrap()
}

pub(crate) fn lab_replays_the_bytes_and_the_order_of_the_site(har: &str, loads: usize) {
    let folder = with_scenario(SCENARIO);
    folder.write("site.har", har);
    folder.succeeds(&format!("lab run s.toml --out out --engine userspace --samples {loads}"));
    let samples = samples(&folder, "out");
    report("The lab", samples.iter().map(|sample| sample["ttlb_ms"].as_f64().unwrap()).collect());
    assert_eq!(samples[0]["request_bytes"], UPLOAD_BYTES);
    assert_replayed_in_order(&folder);

    assert!(har.contains(COOKIE), "the control");
    for file in ["run.json", "samples.jsonl", "timelines.json", "summary.csv", "report.html"] {
        let text = folder.read(&format!("out/{file}"));
        assert!(
            ["secret", "static.test", "app.js"].iter().all(|private| !text.contains(private)),
            "{file}"
        );
    }
}

/// Asserts that the lab asked for each resource as soon as the resource that refers to it had
/// arrived, and from the right origin. Resources are identified by their unique body sizes.
fn assert_replayed_in_order(folder: &Folder) {
    let timelines: Value = serde_json::from_str(&folder.read("out/timelines.json")).unwrap();
    let requests = timelines[0]["requests"].as_array().unwrap();
    assert_eq!(requests.len(), RESOURCES.len());
    let replayed = |resource: &Resource| {
        let found = requests.iter().find(|request| request["response_bytes"] == resource.bytes);
        found.unwrap_or_else(|| panic!("{}: {}", resource.path, run_record(folder, "out")))
    };
    for resource in &RESOURCES {
        let cause = RESOURCES.iter().find(|other| Some(other.path) == resource.named_by);
        let due_ms = cause.map_or(0.0, |cause| replayed(cause)["last_byte_ms"].as_f64().unwrap());
        assert_eq!(replayed(resource)["wanted_ms"], due_ms, "{}", resource.path);
        for other in &RESOURCES {
            let shares_a_connection = replayed(other)["origin"] == replayed(resource)["origin"];
            assert_eq!(shares_a_connection, other.origin == resource.origin);
        }
    }
}

/// Returns the page's load time in milliseconds. As in the lab, the time runs from the start of the
/// first TCP connect to the last byte of the last response.
fn time_to_last_byte(har: &str) -> f64 {
    let har: Value = serde_json::from_str(har).unwrap();
    let entries = har["log"]["entries"].as_array().unwrap();
    let began_ms = |entry: &Value| {
        let time = OffsetDateTime::parse(entry["startedDateTime"].as_str().unwrap(), &Rfc3339);
        time.unwrap().unix_timestamp_nanos() as f64 / 1e6
    };
    let ends = entries.iter().map(|entry| began_ms(entry) + entry["time"].as_f64().unwrap());
    let before_connect =
        ["blocked", "dns"].map(|phase| entries[0]["timings"][phase].as_f64().unwrap());
    let start_ms = began_ms(&entries[0]) + before_connect.iter().map(|ms| ms.max(0.0)).sum::<f64>();
    ends.fold(0.0, f64::max) - start_ms
}

fn report(who: &str, times_ms: Vec<f64>) {
    let times = Times::new(times_ms).unwrap();
    let (sorted, median) = (times.sorted(), times.at(50));
    println!("{who}: median {median:.0} ms, from {:.0} to {:.0}", sorted[0], times.at(100));
}

//! Tests of `probe --targets`, which probes a list of endpoints.

mod peers;
mod support;

use std::net::TcpStream;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;

use keyshare_lateness::again_if_late;
use peers::certificates::{CURRENT, authority, key, leaf};
use peers::{Mock, listen, run, stay_silent};
use serde_json::{Value, json};
use support::Folder;

const PROBE: &str = "probe --targets list --ca a/ca.pem --timeout 180";

fn probe_list(folder: &Folder, list: impl AsRef<[u8]>, options: &str) -> (i32, Vec<Value>) {
    folder.write("list", list);
    let arguments = if options.contains("--timeout") { "probe --targets list" } else { PROBE };
    let (status, output, error) = run(folder, &format!("{arguments} --json {options}"));
    let found: Value = serde_json::from_str(&output).expect(&error);
    (status, found["endpoints"].as_array().unwrap().clone())
}

fn column(entries: &[Value], field: &str) -> Vec<Value> {
    entries.iter().map(|entry| entry[field].clone()).collect()
}

fn table(folder: &Folder) -> Vec<Vec<String>> {
    let rows = csv::Reader::from_path(folder.path("out/endpoints.csv")).unwrap().into_records();
    rows.map(|row| row.unwrap().iter().map(Into::into).collect()).collect()
}

/// Counts the connections to mock servers: the total, the number now open, and the most open at
/// once.
#[derive(Clone, Default)]
struct ConnectionCounter(Arc<[AtomicUsize; 3]>);

impl ConnectionCounter {
    fn counting<S: Fn(TcpStream) + Send + Sync + 'static>(&self, serve: S) -> u16 {
        let counts = self.0.clone();
        listen(move |stream| {
            let [all, open, most] = &*counts;
            all.fetch_add(1, SeqCst);
            most.fetch_max(open.fetch_add(1, SeqCst) + 1, SeqCst);
            // The clone keeps the socket open until the count has been lowered, so that the client
            // cannot open its next connection before then.
            let _held = stream.try_clone();
            serve(stream);
            open.fetch_sub(1, SeqCst);
        })
    }

    fn all(&self) -> usize {
        self.0[0].load(SeqCst)
    }

    fn most_at_once(&self) -> usize {
        self.0[2].load(SeqCst)
    }
}

#[test]
fn each_line_has_an_entry_in_order_in_the_form_of_a_single_probe() {
    let folder = Folder::with_chain("ecdsa-p256");
    let [ready, classical] = [Mock::of(&folder), Mock::of(&folder).classical()].map(Mock::start);
    let list = format!(
        "# Ours\nlocalhost:{classical}\n\nlocalhost:1\nnot a host!\nhttps://localhost:{ready}/x # new\nlocalhost:{classical}\n"
    );
    let (status, entries) = probe_list(&folder, &list, "--out out");
    assert_eq!(
        column(&entries, "fix"),
        ["enable-hybrid", "reach", "probe", "nothing", "enable-hybrid"]
    );
    assert_eq!(column(&entries, "hybrid"), [false, false, false, true, false]);
    assert!(status == 0 && entries[1..3].iter().all(|entry| entry["problem"]["cause"].is_string()));
    assert_eq!(entries[2]["server"], "line 5");
    assert_eq!(entries[3], peers::probing::probe(&folder, ready, "").1);

    let hybrid = Vec::from_iter(table(&folder).iter().map(|row| row[2].clone()));
    assert_eq!(hybrid, ["false", "false", "false", "true", "false"]);
    let (page, headline) =
        (folder.read("out/report.html"), "1 of 5 endpoints gives a modern client the hybrid");
    assert!(page.contains(&format!("<h1>{headline}")) && page.contains("ssl_ecdh_curve"));
    assert!(!page.contains("<script") && !page.contains("src=") && !page.contains("href=\"http"));
    let (status, text, _) = run(&folder, &format!("{PROBE} --require-hybrid"));
    assert!(status == 1 && text.contains(headline), "{text}");

    assert_eq!(probe_list(&folder, format!("localhost:{ready}"), "--require-hybrid").0, 0);
    for other in ["localhost:1", "no host"] {
        assert_eq!(
            probe_list(&folder, format!("localhost:{ready}\n{other}"), "--require-hybrid").0,
            1
        );
    }
}

#[test]
fn steps_that_overflow_are_those_that_cost_predicts() {
    for chain in ["ecdsa-p256", "rsa-2048 --chain-size 9KB", "ml-dsa-65"] {
        let folder = Folder::with_chain(chain);
        let (_server, port) = folder.serve("--http3");
        let (_, entries) =
            probe_list(&folder, format!("localhost:{port}\nquic://localhost:{port}"), "--out out");
        for ((entry, row), protocol) in entries.iter().zip(table(&folder)).zip(["http1", "http3"]) {
            let cost = folder.succeeds(&format!(
                "cost --chain a/chain.pem --sizes-only --json --protocol {protocol}"
            ));
            let options = serde_json::from_str::<Value>(&cost).unwrap()["options"]
                .as_array()
                .unwrap()
                .clone();
            for field in ["name", "fit", "server_flight_bytes", "window_round_trips"] {
                assert_eq!(
                    column(entry["migration"][0]["steps"].as_array().unwrap(), field),
                    column(&options, field)
                );
            }
            let over = options
                .iter()
                .filter(|step| step["fit"] == "over")
                .map(|step| step["name"].as_str().unwrap());
            assert_eq!(row[13], Vec::from_iter(over).join(", "));
        }
    }
}

#[test]
fn endpoint_that_the_hybrid_would_slow_down_is_marked() {
    for (size, is_marked) in [("13.5KB", true), ("4KB", false)] {
        let folder = Folder::with_chain(&format!("ecdsa-p256 --chain-size {size}"));
        folder.write("list", format!("localhost:{}", Mock::of(&folder).classical().start()));
        assert_eq!(folder.succeeds(PROBE).contains("raise initcwnd first"), is_marked);
    }
}

#[test]
fn list_gives_the_same_as_a_spreadsheet_or_windows_saves_it() {
    let folder = Folder::with_chain("ed25519");
    let [one, other] = [Mock::of(&folder), Mock::of(&folder).classical()].map(Mock::start);
    let clean = probe_list(&folder, format!("localhost:{one}\n127.0.0.1:{other}\n"), "");
    let sheet = format!(
        "\u{feff}Our servers;;\r\nOwner;Host;Port\r\n\"Ann; Bo\";LocalHost;{one}\r\n;;\r\n;127.0.0.1;{other}\r\n"
    );
    let utf_16 = Vec::from_iter(sheet.replace(';', "\t").encode_utf16().flat_map(u16::to_le_bytes));
    for saved in [
        sheet.into_bytes(),
        utf_16,
        format!("\u{feff}host\r\nlocalhost:{one};\r\n127.0.0.1:{other};").into(),
    ] {
        assert_eq!(probe_list(&folder, saved, ""), clean);
    }
}

#[test]
fn one_address_has_one_connection_at_a_time_and_jobs_bound_them_all() {
    again_if_late(50, || {
        let folder = Folder::with_chain("ed25519");
        let (shared, all) = (ConnectionCounter::default(), ConnectionCounter::default());
        let port = shared.counting(Mock::of(&folder).handler());
        let names = String::from_iter((0..6).map(|number| format!("n{number}.invalid:{port}\n")));
        let (status, _) =
            probe_list(&folder, names, &format!("--require-hybrid --resolve *:{port}:127.0.0.1"));
        assert_eq!((status, shared.most_at_once()), (0, 1));

        let list = String::from_iter(
            (0..6).map(|_| format!("127.0.0.1:{}\n", all.counting(Mock::of(&folder).handler()))),
        );
        probe_list(&folder, list, "--jobs 2");
        assert_eq!(all.most_at_once(), 2);
    });
}

#[test]
fn address_that_gives_no_answer_is_tried_once_whatever_its_names() {
    again_if_late(50, || {
        let (folder, connections) = (Folder::new(), ConnectionCounter::default());
        let port = connections.counting(stay_silent);
        let list = format!("127.0.0.1:{port}\na.invalid:{port}\nsmtp://127.0.0.1:{port}");
        let (_, entries) =
            probe_list(&folder, list, &format!("--timeout 0.5 --resolve *:{port}:127.0.0.1"));
        assert_eq!((connections.all(), column(&entries, "status")), (1, vec![json!("unknown"); 3]));
    });
}

#[cfg(unix)]
#[test]
fn interrupt_still_reports_what_was_found() {
    use rustix::process::{Pid, Signal, kill_process};
    let (folder, connections) = (Folder::with_chain("ed25519"), ConnectionCounter::default());
    let (ready, silent) = (Mock::of(&folder).start(), connections.counting(stay_silent));
    folder.write("list", format!("localhost:{ready}\nlocalhost:{silent}\nlocalhost:1"));
    let mut command =
        folder.command(support::keyshare(), &format!("{PROBE} --jobs 1 --json --out out"));
    let piped = std::process::Stdio::piped;
    let child = command.stdout(piped()).stderr(piped()).spawn().unwrap();
    support::wait_until("the second endpoint is probed", || connections.all() > 0);
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();

    let (status, output, error) = peers::status_and_output(child.wait_with_output().unwrap());
    assert!(status == 1 && error.contains("interrupted after 1 of 3"), "{error}");
    let found: Value = serde_json::from_str(&output).unwrap();
    assert_eq!(
        column(found["endpoints"].as_array().unwrap(), "fix"),
        ["nothing", "probe", "probe"]
    );
    assert!(
        table(&folder).len() == 3 && folder.read("out/report.html").contains("was interrupted")
    );
}

#[test]
fn hostile_subject_stays_text_in_the_page_the_table_and_the_terminal() {
    let folder = Folder::with_chain("ed25519");
    let name = "<script>alert(1)</script>\u{1b}[2J\u{202e}\n\",=1+1;=2+2;\"@x";
    let me = leaf(name, CURRENT, &authority(name, CURRENT, None));
    folder.write("list", format!("localhost:{}\n=cmd()", Mock::new(me.pem(), key(&me)).start()));
    let (_, text, error) = run(&folder, &format!("{PROBE} --out out"));
    let (page, file) = (folder.read("out/report.html"), folder.read("out/endpoints.csv"));
    assert!(!format!("{text}{error}{page}{file}").contains(['\u{1b}', '\u{202e}']));
    assert!(page.contains("&lt;script&gt;alert(1)") && !page.contains("<script"));
    let rows = table(&folder);
    assert!(file.lines().count() == 3 && rows[0][8].contains("<script>alert(1)"));
    for cell in rows.iter().flatten().flat_map(|cell| cell.split(';')) {
        assert!(!cell.trim_start_matches([' ', '"']).starts_with(['=', '+', '-', '@']), "{cell}");
    }
}

#[test]
fn list_or_folder_that_cannot_be_used_is_refused_before_any_probe() {
    let (folder, connections) = (Folder::new(), ConnectionCounter::default());
    let line = format!("127.0.0.1:{}\n", connections.counting(drop));
    for (list, cause) in
        [(line.repeat(100_001), "over the limit"), ("# none".into(), "no endpoint")]
    {
        folder.write("list", list);
        folder.fails("probe --targets list", 1, cause);
    }
    folder.write("endpoints.csv", &line);
    folder.fails("probe --targets endpoints.csv --out .", 1, "no report.html");
    folder.write("report.html", "");
    folder.fails("probe --targets endpoints.csv --out .", 1, "would replace the list");
    assert_eq!((connections.all(), folder.read("endpoints.csv")), (0, line));
}

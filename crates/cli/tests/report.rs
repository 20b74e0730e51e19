//! Tests of `lab report`, on copies of a results folder that release 0.1.0 wrote.

mod support;

use std::fs;

use keyshare_lab::Scenario;
use keyshare_lab::record::RunRecord;
use support::Folder;
use support::lab::{samples, summary};

const SCENARIO: &str = include_str!("format-1/scenario.toml");
const RUN: &str = include_str!("format-1/run.json");
const SAMPLES: &str = include_str!("format-1/samples.jsonl");
const SUMMARY: &str = include_str!("format-1/summary.csv");

fn put(folder: &Folder, name: &str, run: &str, samples: &str) {
    fs::create_dir_all(folder.path(name)).unwrap();
    folder.write(&format!("{name}/run.json"), run);
    folder.write(&format!("{name}/samples.jsonl"), samples);
}

/// Splits the stored samples between two results folders, `a` and `b`, by alternate lines.
fn in_two_parts() -> Folder {
    let folder = Folder::new();
    for (part, name) in ["a", "b"].into_iter().enumerate() {
        put(
            &folder,
            name,
            RUN,
            &String::from_iter(SAMPLES.split_inclusive('\n').skip(part).step_by(2)),
        );
    }
    folder
}

#[track_caller]
fn assert_has_the_stored_summary(folder: &Folder, name: &str) {
    let csv = folder.read(&format!("{name}/summary.csv"));
    assert_eq!(csv.lines().count(), SUMMARY.lines().count());
    for (now, then) in csv.lines().zip(SUMMARY.lines()) {
        assert!(now.starts_with(&format!("{then},")), "{now}\n{then}");
    }
}

#[test]
fn stored_results_open_whole_however_an_editor_saved_them() {
    let windows = |text: &str| format!("\u{feff}{}\r\n", text.replace('\n', "\r\n"));
    for (run, lines) in
        [(RUN, SAMPLES), (&windows(RUN), &windows(SAMPLES)), (RUN, SAMPLES.trim_end())]
    {
        let folder = Folder::new();
        put(&folder, "a", run, lines);
        assert!(!folder.succeeds("lab report a").contains("Warning"));
        assert_has_the_stored_summary(&folder, "a");
        assert_eq!([folder.read("a/run.json"), folder.read("a/samples.jsonl")], [run, lines]);
        assert_eq!(summary(&folder, "a")[0]["retransmissions"], "", "they were not counted");
        assert!(folder.read("a/charts/path-1-increase-p90.svg").starts_with("<svg xmlns"));

        folder.succeeds("lab report a --out copy");
        assert_eq!(samples(&folder, "copy").len(), SAMPLES.lines().count());
    }
}

#[test]
fn stored_scenario_still_means_what_its_results_say() {
    let mut then = serde_json::from_str::<RunRecord>(RUN).unwrap().scenario;
    then.tls.iter_mut().for_each(|variant| variant.chain_bytes = 0);
    let now = Scenario::from_text(SCENARIO, "scenario.toml".as_ref()).unwrap().record();
    assert_eq!(serde_json::json!(now), serde_json::json!(then));
}

#[test]
fn stored_results_name_the_ml_kem_of_their_own_release() {
    for (backend, library) in [
        ("x86-64-adx", "pqcrypto"),
        ("arm64-karatsuba", "aws-lc"),
        ("x86-64", "pqcrypto or aws-lc"),
    ] {
        let folder = Folder::new();
        put(&folder, "a", &RUN.replace("x86-64-adx", backend), SAMPLES);
        folder.succeeds("lab report a --out copy");
        assert!(folder.read("copy/report.html").contains(&format!("ML-KEM from {library},")));
        assert!(!folder.read("copy/run.json").contains("ml_kem"), "it was not recorded");
    }
}

#[test]
fn parts_with_different_default_ml_kem_merge_with_a_warning() {
    let folder = in_two_parts();
    folder.write("b/run.json", RUN.replace("\"backend\"", "\"ml_kem\": \"keyshare\", \"backend\""));
    assert!(folder.succeeds("lab report a b --out all").contains("2 different set-ups"));
    let page = folder.read("all/report.html");
    assert!(page.contains("ML-KEM from pqcrypto,") && page.contains("ML-KEM from keyshare,"));
}

#[test]
fn files_of_a_newer_format_are_refused_and_left_alone() {
    let folder = Folder::new();
    put(&folder, "a", r#"{"format": 2, "scenario": "of another shape"}"#, SAMPLES);
    folder.fails(
        "lab report a",
        1,
        "is in format 2, and this release reads up to 1\n  help: use a newer release",
    );
    assert_eq!(fs::read_dir(folder.path("a")).unwrap().count(), 2);

    folder.write("s.toml", format!("format = 2\n{SCENARIO}"));
    for cause in ["s.toml:1: format is an unknown key", "for a newer release"] {
        folder.fails("lab run s.toml --out out", 1, cause);
    }
    assert!(!folder.path("out").exists());
}

#[test]
fn parts_merge_and_a_merge_replaces_only_a_smaller_one_of_its_own() {
    let folder = in_two_parts();
    assert!(folder.succeeds("lab report a --out all").contains("samples are here"));
    assert!(!folder.succeeds("lab report a b --out all").contains("Warning"));
    assert_has_the_stored_summary(&folder, "all");
    for refused in ["a --out all", "a b --out b"] {
        folder.fails(&format!("lab report {refused}"), 1, "holds the results of another run");
    }
    folder.succeeds("lab report all");
    assert_has_the_stored_summary(&folder, "all");
}

#[test]
fn what_is_not_one_run_is_not_pooled() {
    for (from, to, cause) in [
        ("\"userspace\"", "\"vm\"", "a and b differ in their engine"),
        ("\"seed\": 1", "\"seed\": 2", "a and b differ in their seed"),
        ("\"initcwnd\": 20", "\"initcwnd\": 10", "a and b differ in their [network]"),
        ("\"X25519\"", "\"secp256r1\"", "a and b differ in their [[tls]]"),
        ("\"group\"", "\"ml_kem\": \"aws-lc\", \"group\"", "a and b differ in their [[tls]]"),
    ] {
        let folder = in_two_parts();
        folder.write("b/run.json", RUN.replace(from, to));
        folder.fails("lab report a b --out all", 1, cause);
        assert!(!folder.path("all").exists());
    }
    in_two_parts().fails(
        "lab report a b a",
        1,
        "a/samples.jsonl:1: this sample is in a/samples.jsonl already",
    );
}

#[test]
fn damage_is_named_with_its_file_and_line() {
    let first = SAMPLES.lines().next().unwrap();
    for (run, lines, cause) in [
        (RUN[..50].into(), String::new(), "a/run.json is damaged"),
        (
            RUN.replace("\"bandwidth_bps\": 1000000", "\"bandwidth_bps\": 0"),
            String::new(),
            "impossible",
        ),
        (
            RUN.into(),
            format!("{first}\n{}\n", &first[..40]),
            "samples.jsonl:2: this is not a sample",
        ),
        (RUN.into(), SAMPLES.replace('\n', "\r"), "samples.jsonl:1: this is not a sample"),
        (RUN.into(), "x".repeat(1 << 20), "samples.jsonl:1: this is not a sample"),
        (
            RUN.into(),
            first.replace("\"tls\":\"", "\"tls\":\"x"),
            "samples.jsonl:1: this is no sample of",
        ),
    ] {
        let folder = Folder::new();
        put(&folder, "a", &run, &lines);
        folder.fails("lab report a", 1, cause);
    }
    Folder::new().fails("lab report absent", 1, "cannot read absent");
}

#[test]
fn line_cut_by_a_crash_is_left_out() {
    let (whole, last) = SAMPLES.trim_end().rsplit_once('\n').unwrap();
    for cut in (1..last.len()).step_by(37) {
        let folder = Folder::new();
        put(&folder, "a", RUN, &format!("{whole}\n{}{}", &last[..cut], "\0".repeat(cut % 3)));
        assert!(folder.succeeds("lab report a").contains("Only 11 of 12 samples"), "{cut}");
    }
}

#[test]
fn summary_is_kept_when_its_samples_have_been_taken_away() {
    let folder = Folder::new();
    put(&folder, "a", RUN, SAMPLES);
    folder.succeeds("lab report a");
    fs::remove_file(folder.path("a/samples.jsonl")).unwrap();
    folder.fails("lab report a", 1, "cannot read a/samples.jsonl");
    assert_has_the_stored_summary(&folder, "a");
}

#[test]
fn names_stay_text_in_every_file() {
    let rename = |text: &str| {
        text.replace("slow-link", "=1+1")
            .replace("classical", "<b>&x")
            .replace("post-quantum", "@<i>\\u001b[2J")
    };
    let folder = Folder::new();
    put(&folder, "a", &rename(RUN), &rename(SAMPLES));
    assert!(!folder.succeeds("lab report a").contains('\u{1b}'));
    for name in ["report.html", "charts/path-1-handshake.svg", "charts/path-1-increase-p50.svg"] {
        let text = folder.read(&format!("a/{name}"));
        assert!(
            text.contains("&lt;b&gt;&amp;x") && !text.contains("<b>&") && !text.contains("<i>"),
            "{name}"
        );
    }
    let row = &summary(&folder, "a")[1];
    assert!(row["scenario"] == "'=1+1" && row["tls"].starts_with("'@"), "{row:?}");
}

#[test]
#[cfg(unix)]
fn folder_from_someone_else_runs_no_command_and_overwrites_no_other_file() {
    let folder = Folder::new();
    let command = r#""chain_bytes": 2500, "command": ["touch", "ran"]"#;
    put(&folder, "a", &RUN.replace(r#""chain_bytes": 2500"#, command), SAMPLES);
    folder.write("mine", "kept");
    for name in ["a/summary.csv.partial", "a/report.html"] {
        std::os::unix::fs::symlink("../mine", folder.path(name)).unwrap();
    }
    assert!(folder.succeeds("lab report a").contains("served by touch"));
    assert!(!folder.path("ran").exists() && !folder.path("a/ran").exists());
    assert_eq!(folder.read("mine"), "kept");
    assert_has_the_stored_summary(&folder, "a");
}

#[test]
fn unseen_characters_in_stored_names_are_accepted_and_shown_escaped() {
    let rename = |text: &str| text.replace("classical", "a\u{202e}b\u{fffe}");
    let folder = Folder::new();
    put(&folder, "a", &rename(RUN), &rename(SAMPLES));
    let printed = folder.succeeds("lab report a");
    let files = ["report.html", "summary.csv", "charts/paper/path-1-distribution.svg"];
    for text in files.map(|name| folder.read(&format!("a/{name}"))).into_iter().chain([printed]) {
        assert!(text.contains(r"a\u{202e}b\u{fffe}") && !text.contains(['\u{202e}', '\u{fffe}']));
    }
}

#[test]
fn charts_of_an_earlier_report_go_and_the_users_own_files_stay() {
    let folder = Folder::new();
    put(&folder, "a", RUN, SAMPLES);
    folder.succeeds("lab report a");
    let chart = folder.read("a/charts/path-1-distribution.svg");
    let stale =
        ["path-12-increase-p99.svg", "paper/along-rtt-1-ttlb-p50.svg", "path-1-tail-http3.svg"];
    let copies = ["figure-1.svg", "path-1-distribution-2.svg", "paper/path-1-tail.svg.bak"];
    for name in stale.into_iter().chain(copies) {
        folder.write(&format!("a/charts/{name}"), &chart);
    }
    folder.write("a/charts/path-2-handshake.svg", "<svg>drawn by the user</svg>".repeat(9));

    folder.succeeds("lab report a");
    let exists = |name| folder.path("a/charts").join(name).exists();
    assert_eq!([stale.map(exists), copies.map(exists)], [[false; 3], [true; 3]]);
    assert!(exists("path-2-handshake.svg") && exists("path-1-distribution.svg"));
}

#[test]
#[cfg(unix)]
fn no_chart_is_written_or_removed_through_a_link_to_another_folder() {
    let folder = Folder::new();
    for name in ["a", "mine"] {
        put(&folder, name, RUN, SAMPLES);
    }
    folder.succeeds("lab report mine");
    let kept = ["mine/charts/path-2-tail.svg", "mine/charts/paper/path-2-tail.svg"];
    folder.write("mine/charts/path-1-handshake.svg", "mine");
    for name in kept {
        folder.write(name, folder.read("mine/charts/path-1-distribution.svg"));
    }
    std::os::unix::fs::symlink("../mine/charts", folder.path("a/charts")).unwrap();
    drop(folder.command(support::keyshare(), "lab report a").output().unwrap());
    assert_eq!(folder.read("mine/charts/path-1-handshake.svg"), "mine");
    assert!(kept.iter().all(|name| folder.path(name).exists()));
}

#[test]
#[cfg(unix)]
fn read_only_folder_gives_the_table_and_a_note() {
    use std::os::unix::fs::{MetadataExt, PermissionsExt};
    use std::os::unix::process::CommandExt;
    const NOBODY: u32 = 65534;

    let folder = Folder::new();
    put(&folder, "a", RUN, SAMPLES);
    let allow = |name, mode| {
        fs::set_permissions(folder.path(name), PermissionsExt::from_mode(mode)).unwrap()
    };
    let mut command = folder.command(support::keyshare(), "lab report a");
    // Root can write to a read-only folder, so `nobody` runs a copy of the program instead.
    if folder.path("a").metadata().unwrap().uid() == 0 {
        fs::copy(support::keyshare(), folder.path("keyshare")).unwrap();
        allow("", 0o755);
        command = folder.command(folder.path("keyshare"), "lab report a");
        command.uid(NOBODY).gid(NOBODY);
    }
    allow("a", 0o555);
    let output = command.output().unwrap();
    allow("a", 0o755);

    let note = String::from_utf8_lossy(&output.stderr).into_owned();
    assert!(support::stdout_of(output).contains("compared with classical"));
    assert!(note.contains("Nothing was saved: cannot write to a (permission denied)"), "{note}");
    assert_eq!(fs::read_dir(folder.path("a")).unwrap().count(), 2);
}

#[test]
fn table_is_printed_even_if_a_file_of_the_report_cannot_be_written() {
    let folder = Folder::new();
    put(&folder, "a", RUN, SAMPLES);
    fs::create_dir(folder.path("a/report.html")).unwrap();
    let output = folder.command(support::keyshare(), "lab report a").output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stdout).contains("compared with classical"));
}

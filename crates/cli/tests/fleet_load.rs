//! A load test of `probe --targets` on a large fleet on loopback. It needs a release build, whose
//! path `cargo xtask test` puts in `KEYSHARE_BINARY`.

#![cfg(target_os = "linux")]

mod peers;
mod support;

use std::fs::File;
use std::time::Instant;

use peers::certificates::{CURRENT, authority, chain, key, leaf};
use peers::{Mock, listen, stay_silent};
use serde_json::{Value, json};
use support::{Folder, Running, keyshare, wait_until};

#[test]
#[ignore = "needs a release build"]
fn thousand_endpoints_of_which_a_hundred_never_answer_fit_in_200_mib() {
    assert!(
        rlimit::increase_nofile_limit(4000).unwrap() >= 4000,
        "this needs `ulimit -Hn` of 4000"
    );
    let (folder, root) = (Folder::new(), authority("root", CURRENT, None));
    let issuer = authority("issuer", CURRENT, Some(&root));
    let start = |number: usize| {
        let me = leaf(&format!("server {number}"), CURRENT, &issuer);
        let mock = Mock::new(chain(&[&me, &issuer]), key(&me));
        match number % 10 {
            0 => listen(stay_silent),
            1..4 => mock.classical().start(),
            _ => mock.start(),
        }
    };
    folder.write(
        "list",
        String::from_iter((0..1000).map(|number| format!("localhost:{}\n", start(number)))),
    );
    folder.write("ca.pem", root.pem());

    let mut command =
        folder.command(keyshare(), "probe --targets list --ca ca.pem --out out --json");
    command.stdout(File::create(folder.path("found.json")).unwrap());
    let (began, mut probe, mut peak_kib) = (Instant::now(), Running(command.spawn().unwrap()), 0);
    wait_until("the probe has ended", || {
        peak_kib = probe.peak_kib().unwrap_or(peak_kib);
        probe.0.try_wait().unwrap().is_some()
    });
    println!("{:.1} s, {} MiB", began.elapsed().as_secs_f64(), peak_kib / 1024);

    let found: Value = serde_json::from_str(&folder.read("found.json")).unwrap();
    assert_eq!(
        found["counts"],
        json!({"hybrid": 600, "no-hybrid": 300, "unknown": 100, "unreachable": 0})
    );
    assert!((1..200 * 1024).contains(&peak_kib), "{peak_kib}");
}

//! Runs checks side by side where they can be, so that no core idles while one downloads or links.

use std::path::Path;
use std::time::{Duration, Instant};
use std::{fs, panic, thread};

use crate::run::failed;
use crate::{Outcome, transcript};

/// The checks of a lane run in order. Each of the first three builds mostly in a folder of its own,
/// so they seldom wait for each other's cargo lock.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Lane {
    Debug,
    Release,
    Emulated,
    /// After the others have ended, for checks that depend on the wall clock.
    Alone,
}

pub(crate) type Check = (Lane, &'static str, fn() -> Outcome);

pub(crate) struct Finished {
    pub(crate) name: &'static str,
    pub(crate) outcome: Outcome,
    pub(crate) time: Duration,
}

/// Those whose names contain `text`.
pub(crate) fn select(checks: &[Check], text: &str) -> Result<Vec<Check>, String> {
    let chosen: Vec<_> = checks.iter().filter(|check| check.1.contains(text)).copied().collect();
    if chosen.is_empty() {
        let names: Vec<_> = checks.iter().map(|check| check.1).collect();
        return Err(format!(
            "no check's name contains {text:?}; they are\n  {}",
            names.join("\n  ")
        ));
    }
    Ok(chosen)
}

/// The results are in the order of `checks`. The output of those under way is in `logs`.
pub(crate) fn run(checks: &[Check], logs: &Path) -> Vec<Finished> {
    let in_lane = |lane| checks.iter().filter(move |check| check.0 == lane);
    let mut lanes = vec![Lane::Debug, Lane::Release, Lane::Emulated];
    lanes.retain(|&lane| in_lane(lane).next().is_some());

    let mut finished: Vec<_> = match lanes[..] {
        [lane] => in_lane(lane).map(live).collect(),
        _ => thread::scope(|scope| {
            let work = |lane| in_lane(lane).map(|check| recorded(check, logs)).collect::<Vec<_>>();
            let threads: Vec<_> =
                lanes.iter().map(|&lane| scope.spawn(move || work(lane))).collect();
            let ended = threads.into_iter().map(|thread| thread.join());
            ended.flat_map(|lane| lane.unwrap_or_else(|why| panic::resume_unwind(why))).collect()
        }),
    };
    finished.extend(in_lane(Lane::Alone).map(live));
    finished.sort_by_key(|done| checks.iter().position(|check| check.1 == done.name));
    finished
}

fn live(&(_, name, check): &Check) -> Finished {
    println!("\n== {name}");
    timed(name, check)
}

fn recorded(&(_, name, check): &Check, logs: &Path) -> Finished {
    let log = logs.join(name.replace(|c: char| !c.is_ascii_alphanumeric(), "-") + ".log");
    println!("-- started: {name}");
    timed(name, || {
        fs::create_dir_all(logs).map_err(failed)?;
        let (outcome, output) = transcript::record(&log, check).map_err(failed)?;
        println!("\n== {name}\n{output}");
        outcome
    })
}

fn timed(name: &'static str, check: impl FnOnce() -> Outcome) -> Finished {
    let start = Instant::now();
    Finished { name, outcome: check(), time: start.elapsed() }
}

#[cfg(all(test, unix))]
mod tests {
    use std::path::PathBuf;
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

    use super::Lane::{Alone, Debug, Emulated, Release};
    use super::*;
    use crate::run::{command, succeed, tests_pass, workspace};

    fn logs(test: &str) -> PathBuf {
        workspace().join("target/tmp/xtask").join(test)
    }

    fn outcomes(checks: &[Check], test: &str) -> Vec<(&'static str, Outcome)> {
        run(checks, &logs(test)).into_iter().map(|done| (done.name, done.outcome)).collect()
    }

    #[test]
    fn lanes_overlap_and_end_before_a_check_that_runs_alone() {
        static STARTED: AtomicUsize = AtomicUsize::new(0);
        static ENDED: AtomicUsize = AtomicUsize::new(0);
        fn meet() -> Outcome {
            STARTED.fetch_add(1, SeqCst);
            let met = (0..6000).any(|_| {
                thread::sleep(Duration::from_millis(10));
                STARTED.load(SeqCst) == 3
            });
            ENDED.fetch_add(1, SeqCst);
            met.then_some(()).ok_or_else(|| failed("no overlap"))
        }
        let last = || (ENDED.load(SeqCst) == 3).then_some(()).ok_or_else(|| failed("too soon"));
        let checks: [Check; 4] =
            [(Alone, "a", last), (Emulated, "b", meet), (Debug, "c", meet), (Release, "d", meet)];
        assert_eq!(outcomes(&checks, "overlap"), ["a", "b", "c", "d"].map(|name| (name, Ok(()))));
    }

    #[test]
    fn failure_stops_nothing_and_each_check_keeps_its_own_output() {
        let checks: [Check; 3] = [
            (Debug, "a", || succeed(command("sh").args(["-c", "echo 1; echo 2 >&2; exit 1"]))),
            (Debug, "b", || succeed(command("echo").arg("3"))),
            (Release, "c", || tests_pass(command("echo").arg("test result: ok. 4 passed;"))),
        ];
        let passed = outcomes(&checks, "output").into_iter().map(|(_, outcome)| outcome.is_ok());
        assert_eq!(passed.collect::<Vec<_>>(), [false, true, true]);
        let read = |name| fs::read_to_string(logs("output").join(name)).unwrap();
        assert_eq!(
            ["a.log", "b.log", "c.log"].map(read),
            ["1\n2\n", "3\n", "test result: ok. 4 passed;\n"]
        );
    }

    #[test]
    fn selection_is_by_part_of_a_name_and_may_not_be_empty() {
        let checks: [Check; 2] = [(Debug, "with Go", || Ok(())), (Alone, "with curl", || Ok(()))];
        let count = |text| select(&checks, text).map(|chosen| chosen.len());
        assert_eq!([count(""), count("with"), count("curl")], [Ok(2), Ok(2), Ok(1)]);
        assert!(count("nginx").unwrap_err().contains("with Go"));
    }
}

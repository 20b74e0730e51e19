//! Runs the checks in parallel queues, so that no core idles while a check downloads or links.

use std::path::Path;
use std::time::{Duration, Instant};
use std::{fs, panic, thread};

use crate::run::{command, failed};
use crate::{Outcome, transcript};

/// A group of checks that run in order on one thread, in parallel with the other queues. Each queue
/// builds in a separate folder, so queues seldom wait for each other's cargo lock.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Queue {
    /// The main queue holds every check that is sensitive to timing. The other queues run at idle
    /// priority, so that they do not disturb those checks.
    Main,
    /// The queue for the proofs, and for the linters that need no debug build.
    Proofs,
    /// The queue for the checks that cross-compile for Arm64.
    Arm64,
}

/// A check, given as its queue, its name, and the function that runs it.
pub(crate) type Check = (Queue, &'static str, fn() -> Outcome);

pub(crate) struct Finished {
    pub(crate) name: &'static str,
    pub(crate) outcome: Outcome,
    pub(crate) time: Duration,
}

/// Returns the checks whose names contain `text` and, if `quick` is given, are also listed in
/// `quick`. An empty selection is an error.
pub(crate) fn select(
    checks: &[Check],
    text: &str,
    quick: Option<&[&str]>,
) -> Result<Vec<Check>, String> {
    let mut chosen: Vec<_> =
        checks.iter().filter(|check| check.1.contains(text)).copied().collect();
    if chosen.is_empty() {
        let names: Vec<_> = checks.iter().map(|check| check.1).collect();
        return Err(format!(
            "no check's name contains {text:?}; they are\n  {}",
            names.join("\n  ")
        ));
    }
    chosen.retain(|check| quick.is_none_or(|names| names.contains(&check.1)));
    if chosen.is_empty() {
        return Err(format!("no quick check's name contains {text:?}; leave out --quick"));
    }
    Ok(chosen)
}

/// Runs `checks`, and returns their results in the same order. When several queues run at once,
/// each check writes its output to a file in the folder `logs`, which is printed when the check
/// ends.
pub(crate) fn run(checks: &[Check], logs: &Path) -> Vec<Finished> {
    let in_queue = |queue| checks.iter().filter(move |check| check.0 == queue);
    let mut queues = vec![Queue::Main, Queue::Proofs, Queue::Arm64];
    queues.retain(|&queue| in_queue(queue).next().is_some());

    let mut finished: Vec<_> = match queues[..] {
        [queue] => in_queue(queue).map(run_on_terminal).collect(),
        _ => thread::scope(|scope| {
            let work = |queue| {
                if queue != Queue::Main {
                    lower_priority();
                }
                in_queue(queue).map(|check| run_with_log(check, logs)).collect::<Vec<_>>()
            };
            let threads: Vec<_> =
                queues.iter().map(|&queue| scope.spawn(move || work(queue))).collect();
            let ended = threads.into_iter().map(|thread| thread.join());
            ended.flat_map(|done| done.unwrap_or_else(|why| panic::resume_unwind(why))).collect()
        }),
    };
    finished.sort_by_key(|done| checks.iter().position(|check| check.1 == done.name));
    finished
}

/// Moves the calling thread, and the programs that it starts, to Linux's idle scheduling class.
///
/// Unlike a thread at the lowest `nice` level, an idle-class thread yields as soon as another
/// thread wakes. On other systems this function does nothing, since the lab's tests do not run
/// there.
fn lower_priority() {
    if let Some(id) = fs::read_link("/proc/thread-self").ok().as_deref().and_then(Path::file_name) {
        drop(command("chrt").args(["--idle", "--pid", "0"]).arg(id).status());
    }
}

fn run_on_terminal(&(_, name, check): &Check) -> Finished {
    println!("\n== {name}");
    timed(name, check)
}

fn run_with_log(&(_, name, check): &Check, logs: &Path) -> Finished {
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

    use super::Queue::{Arm64, Main, Proofs};
    use super::*;
    use crate::run::{succeed, tests_pass, workspace};

    fn logs(test: &str) -> PathBuf {
        workspace().join("target/tmp/xtask").join(test)
    }

    fn outcomes(checks: &[Check], test: &str) -> Vec<(&'static str, Outcome)> {
        run(checks, &logs(test)).into_iter().map(|done| (done.name, done.outcome)).collect()
    }

    #[test]
    fn queues_overlap_and_results_keep_their_order() {
        static STARTED: AtomicUsize = AtomicUsize::new(0);
        fn meet() -> Outcome {
            STARTED.fetch_add(1, SeqCst);
            let met = (0..6000).any(|_| {
                thread::sleep(Duration::from_millis(10));
                STARTED.load(SeqCst) == 3
            });
            met.then_some(()).ok_or_else(|| failed("no overlap"))
        }
        let checks: [Check; 3] = [(Arm64, "a", meet), (Main, "b", meet), (Proofs, "c", meet)];
        assert_eq!(outcomes(&checks, "overlap"), ["a", "b", "c"].map(|name| (name, Ok(()))));
    }

    #[test]
    fn failure_stops_nothing_and_each_check_keeps_its_own_output() {
        let checks: [Check; 3] = [
            (Main, "a", || succeed(command("sh").args(["-c", "echo 1; echo 2 >&2; exit 1"]))),
            (Main, "b", || succeed(command("echo").arg("3"))),
            (Proofs, "c", || tests_pass(command("echo").arg("test result: ok. 4 passed;"))),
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
        let checks: [Check; 2] = [(Main, "with Go", || Ok(())), (Main, "with curl", || Ok(()))];
        let count = |text| select(&checks, text, None).map(|chosen| chosen.len());
        assert_eq!([count(""), count("with"), count("curl")], [Ok(2), Ok(2), Ok(1)]);
        assert!(count("nginx").unwrap_err().contains("with Go"));
    }

    #[test]
    fn quick_narrows_a_selection_and_may_not_empty_it() {
        let checks: [Check; 2] = [(Main, "with Go", || Ok(())), (Main, "with curl", || Ok(()))];
        let names = |text| {
            let chosen = select(&checks, text, Some(&["with curl"]))?;
            Ok::<_, String>(Vec::from_iter(chosen.iter().map(|check| check.1)))
        };
        assert_eq!([names(""), names("with")], [Ok(vec!["with curl"]), Ok(vec!["with curl"])]);
        assert!(names("Go").unwrap_err().contains("leave out --quick"));
    }
}

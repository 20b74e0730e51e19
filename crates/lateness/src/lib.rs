//! Retries a timing-sensitive test if it failed while the host was slow to schedule threads.
//!
//! While the test runs, threads that only sleep measure how late the host wakes them. They share no
//! code with what is tested, so a bug there cannot be mistaken for a late host.

#![forbid(unsafe_code)]

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

const TICK: Duration = Duration::from_millis(5);
const TRIES: usize = 8;

/// Runs `test`, and runs it again if it failed while the host woke sleeping threads more than
/// `tolerated_ms` late. Choose a value well under the smallest delay that could make the test fail.
///
/// # Panics
///
/// Panics if `test` fails while the host is on time, or if it fails eight times in a row. A late
/// host never makes a test pass: one whole try must succeed.
pub fn again_if_late(tolerated_ms: u64, test: impl Fn()) {
    let attempt = || measure_lateness(|| catch_unwind(AssertUnwindSafe(&test)));
    retry_while_late(Duration::from_millis(tolerated_ms), attempt)
        .unwrap_or_else(|why| resume_unwind(why));
}

fn retry_while_late<E>(
    tolerated: Duration,
    mut attempt: impl FnMut() -> (Result<(), E>, Duration),
) -> Result<(), E> {
    let mut tries = 0;
    loop {
        let (outcome, lateness) = attempt();
        tries += 1;
        if outcome.is_ok() || lateness <= tolerated {
            return outcome;
        }
        eprintln!("try {tries} of {TRIES} failed while the host was up to {lateness:.1?} late");
        if tries == TRIES {
            return outcome;
        }
    }
}

/// Runs `work`, which must not panic. Returns its result and the longest time by which a sleeping
/// thread was woken late while it ran.
fn measure_lateness<T>(work: impl FnOnce() -> T) -> (T, Duration) {
    let (start, done) = (Instant::now(), &AtomicBool::new(false));
    thread::scope(|scope| {
        let watcher = |cpu| {
            scope.spawn(move || {
                pin_to_cpu(cpu);
                longest_oversleep(start, done)
            })
        };
        let watchers = Vec::from_iter(allowed_cpus().into_iter().map(watcher));
        let result = work();
        done.store(true, Ordering::Relaxed);
        let seen = watchers.into_iter().filter_map(|watcher| watcher.join().ok());
        (result, seen.max().unwrap_or_default())
    })
}

fn longest_oversleep(mut woken: Instant, done: &AtomicBool) -> Duration {
    let mut longest = Duration::ZERO;
    loop {
        thread::sleep(TICK);
        // The clock is read after the flag, so that a stall at the very end is counted too.
        let (is_last, now) = (done.load(Ordering::Relaxed), Instant::now());
        longest = longest.max((now - woken).saturating_sub(TICK));
        if is_last {
            return longest;
        }
        woken = now;
    }
}

/// Returns the CPUs that this thread may run on. Each gets a watcher thread, since a hypervisor may
/// stall a single CPU.
#[cfg(target_os = "linux")]
fn allowed_cpus() -> Vec<usize> {
    let Ok(allowed) = rustix::thread::sched_getaffinity(None) else { return vec![0] };
    (0..rustix::thread::CpuSet::MAX_CPU).filter(|&cpu| allowed.is_set(cpu)).collect()
}

#[cfg(target_os = "linux")]
fn pin_to_cpu(cpu: usize) {
    let mut only = rustix::thread::CpuSet::new();
    only.set(cpu);
    // Failure is harmless: a watcher that is not pinned still sees a stall of the whole host.
    let _ = rustix::thread::sched_setaffinity(None, &only);
}

#[cfg(not(target_os = "linux"))]
fn allowed_cpus() -> Vec<usize> {
    vec![0]
}

#[cfg(not(target_os = "linux"))]
fn pin_to_cpu(_: usize) {}

#[cfg(test)]
mod tests {
    use super::*;

    /// Runs the retry loop on a simulated test. Each entry of `tries` says whether that try passes,
    /// and by how many milliseconds the host wakes threads late during it. Returns whether the test
    /// passed, and how many tries ran.
    fn simulate(tries: &[(bool, u64)]) -> (bool, usize) {
        let mut count = 0;
        let outcome = retry_while_late(Duration::from_millis(10), || {
            let (passes, lateness) = tries[count];
            count += 1;
            (passes.then_some(()).ok_or(()), Duration::from_millis(lateness))
        });
        (outcome.is_ok(), count)
    }

    #[test]
    fn only_a_failure_on_a_late_host_is_tried_again() {
        assert_eq!(simulate(&[(true, 500)]), (true, 1));
        assert_eq!(simulate(&[(false, 10), (true, 0)]), (false, 1));
        assert_eq!(simulate(&[(false, 11), (true, 11)]), (true, 2));
        assert_eq!(simulate(&[(false, 11), (false, 0), (true, 0)]), (false, 2));
    }

    #[test]
    fn lateness_never_passes_a_test() {
        assert_eq!(simulate(&[(false, 500); 20]), (false, TRIES));
    }

    #[test]
    #[should_panic = "the fault"]
    fn failure_keeps_its_message() {
        again_if_late(0, || panic!("the fault"));
    }

    #[test]
    fn watcher_sees_a_stall() {
        let stall = Duration::from_millis(200);
        let before = Instant::now() - stall;
        assert!(longest_oversleep(before, &AtomicBool::new(true)) >= stall);
    }
}

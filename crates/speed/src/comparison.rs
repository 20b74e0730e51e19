//! Times every workload on each kernel backend, and reports the speed as a ratio to aws-lc-rs.

use std::fmt::Display;
use std::time::{Duration, Instant};

use keyshare_basics::cpu_name;
use keyshare_kernels::Backend;
use keyshare_provider::MlKem;
use miette::{Report, Result, miette};
use serde::Serialize;

use crate::timing::take_turns;
use crate::workloads::{self, Workload};
use crate::{Fallible, Timed, Times};

/// How long one backend is timed against aws-lc-rs before the next backend takes its turn. Vector
/// code can lower the CPU's clock for a few milliseconds, which is a small part of a pass this
/// long.
const PASS: Duration = Duration::from_millis(50);

/// The results of one run of `keyshare speed`.
#[derive(Serialize)]
pub struct Comparison {
    /// The model name of the CPU that the measurements ran on.
    pub cpu: String,
    /// The results for each backend, in the order in which the caller listed the backends.
    pub backends: Vec<BackendSpeeds>,
}

/// The measured speeds of all workloads on one kernel backend.
#[derive(Serialize)]
pub struct BackendSpeeds {
    /// The backend's name, such as `x86-64-adx` or `portable`.
    pub name: &'static str,
    /// Whether the provider uses this backend by default on this CPU.
    pub default: bool,
    /// The speed of each workload, in the order of [`workloads::ALL`].
    pub operations: Vec<OperationSpeed>,
    /// The name of the ML-KEM library that Keyshare's provider used, such as `aws-lc`.
    pub ml_kem: &'static str,
    /// The speed of Keyshare's hybrid key exchange compared with plain X25519 on aws-lc-rs, first
    /// for the client and then for the server.
    pub beside_plain_x25519: Vec<OperationSpeed>,
}

/// The speed of one workload on one backend, compared with aws-lc-rs. A ratio above 1 means that
/// Keyshare is faster.
#[derive(Serialize)]
pub struct OperationSpeed {
    /// The workload's name, such as `Ed25519 sign`.
    pub name: &'static str,
    /// Keyshare's operations per second, computed from the 5th percentile of the measured times.
    pub keyshare_per_second: f64,
    /// The operations per second of aws-lc-rs, computed from the 5th percentile of its times.
    pub aws_lc_per_second: f64,
    /// Keyshare's speed divided by the speed of aws-lc-rs, both at the 5th percentile of time.
    pub ratio: f64,
    /// Keyshare's speed divided by the speed of aws-lc-rs, both computed from median times.
    pub median_ratio: f64,
}

impl OperationSpeed {
    fn new(workload: &Workload, [ours, baseline]: [Times; 2]) -> Self {
        Self {
            name: workload.name,
            keyshare_per_second: ours.low.recip(),
            aws_lc_per_second: baseline.low.recip(),
            ratio: baseline.low / ours.low,
            median_ratio: baseline.median / ours.median,
        }
    }
}

/// Times every workload on each backend and on aws-lc-rs, taking about `budget` in total. The
/// callback `starting` runs before each workload in [`workloads::ALL`].
pub fn compare(
    backends: &[Backend],
    budget: Duration,
    starting: impl FnMut(&Workload),
) -> Result<Comparison> {
    compare_with(backends, None, budget, starting)
}

/// Times every workload as [`compare`] does. If `ml_kem` is given, every backend uses that ML-KEM
/// library in place of its default.
pub fn compare_with(
    backends: &[Backend],
    ml_kem: Option<MlKem>,
    budget: Duration,
    mut starting: impl FnMut(&Workload),
) -> Result<Comparison> {
    let setups = Vec::from_iter(backends.iter().map(|&backend| Setup {
        backend,
        ml_kem: ml_kem.unwrap_or_else(|| MlKem::default_for(backend)),
    }));
    let mut results = Vec::from_iter(setups.iter().map(|setup| BackendSpeeds {
        name: setup.backend.name(),
        default: setup.backend == Backend::detect(),
        operations: Vec::new(),
        ml_kem: setup.ml_kem.name(),
        beside_plain_x25519: Vec::new(),
    }));
    let every_run = workloads::ALL.iter().chain(&workloads::HYBRID_EXCHANGE);
    let share = budget / every_run.map(Workload::time_weight).sum::<u32>();

    for workload in workloads::ALL {
        starting(workload);
        let speeds =
            measure(workload, Workload::on_aws_lc, &setups, share * workload.time_weight())?;
        results.iter_mut().zip(speeds).for_each(|(result, speed)| result.operations.push(speed));
    }
    for workload in &workloads::HYBRID_EXCHANGE {
        let plain = |workload: &Workload| {
            Ok(workload.on_aws_lc_with_plain_x25519()?.ok_or("it has no hybrid exchange")?)
        };
        let speeds = measure(workload, plain, &setups, share * workload.time_weight())?;
        for (result, speed) in results.iter_mut().zip(speeds) {
            result.beside_plain_x25519.push(speed);
        }
    }
    Ok(Comparison { cpu: cpu_name(), backends: results })
}

/// The backend and the ML-KEM library that Keyshare's provider uses in one measurement.
#[derive(Clone, Copy, PartialEq)]
struct Setup {
    backend: Backend,
    ml_kem: MlKem,
}

impl Setup {
    /// Returns whether two setups run the same code for `workload`. Such setups are timed only
    /// once, so that noise cannot make one look faster than the other.
    fn runs_the_same_code(self, other: Self, workload: &Workload) -> bool {
        self == other || (self.ml_kem == other.ml_kem && !workload.depends_on_backend(self.ml_kem))
    }
}

/// Keyshare with one backend and ML-KEM library, paired with the aws-lc-rs provider that it is
/// timed against. In both arrays, index 0 is Keyshare and index 1 is aws-lc-rs.
struct Pair {
    setup: Setup,
    contenders: [Timed; 2],
    batches: [Vec<Duration>; 2],
}

/// Times `workload` on each of the `setups` (a Keyshare backend with an ML-KEM library), beside the
/// aws-lc-rs code that `baseline` prepares. Returns one speed per setup. The setups take turns, so
/// that a period of load on the host does not affect only one of them.
fn measure(
    workload: &Workload,
    baseline: fn(&Workload) -> Fallible<Timed>,
    setups: &[Setup],
    budget: Duration,
) -> Result<Vec<OperationSpeed>> {
    let mut pairs: Vec<Pair> = Vec::new();
    let mut pair_of_each_setup = Vec::new();
    for &setup in setups {
        let known = pairs.iter().position(|pair| pair.setup.runs_the_same_code(setup, workload));
        pair_of_each_setup.push(known.unwrap_or(pairs.len()));
        if known.is_none() {
            let ours = workload.on_keyshare_with(setup.backend, setup.ml_kem);
            let contenders = ours.and_then(|ours| Ok([ours, baseline(workload)?]));
            let contenders = contenders.map_err(|cause| failure(workload, setup, cause))?;
            pairs.push(Pair { setup, contenders, batches: Default::default() });
        }
    }

    let (start, pass) = (Instant::now(), PASS.min(budget / pairs.len().max(1) as u32));
    loop {
        for Pair { setup, contenders, batches } in &mut pairs {
            take_turns(contenders, pass, batches)
                .map_err(|cause| failure(workload, *setup, cause))?;
        }
        // The setups get another turn only if at least half of it fits in the remaining time.
        if start.elapsed() + pass * pairs.len() as u32 / 2 >= budget || pairs.is_empty() {
            break;
        }
    }
    let times = Vec::from_iter(pairs.into_iter().map(|pair| pair.batches.map(Times::of)));
    let speed = |pair: usize| OperationSpeed::new(workload, times[pair]);
    Ok(pair_of_each_setup.into_iter().map(speed).collect())
}

fn failure(workload: &Workload, setup: Setup, cause: impl Display) -> Report {
    miette!(
        help = "report this, with the CPU's model",
        "{} failed on {}: {cause}",
        workload.name,
        setup.backend.name()
    )
}

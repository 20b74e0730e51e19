//! Every workload on each backend, as a ratio to aws-lc-rs.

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

/// How long one backend runs beside the baseline before the next has its turn. Vector code can
/// lower the clock for a few milliseconds, and so slows only the start of the next pass.
const PASS: Duration = Duration::from_millis(50);

/// What `keyshare speed` found.
#[derive(Serialize)]
pub struct Comparison {
    /// The CPU's model.
    pub cpu: String,
    /// In the order that they were asked for.
    pub backends: Vec<BackendSpeeds>,
}

/// The results of one backend.
#[derive(Serialize)]
pub struct BackendSpeeds {
    /// The backend's name.
    pub name: &'static str,
    /// Whether the provider picks it on this CPU.
    pub default: bool,
    /// One for each workload.
    pub operations: Vec<OperationSpeed>,
    /// The name of the ML-KEM library that our provider used.
    pub ml_kem: &'static str,
    /// Our hybrid exchange for the client and for the server, with plain X25519 as the baseline.
    pub beside_plain_x25519: Vec<OperationSpeed>,
}

/// One workload on one backend. A ratio above 1 means that Keyshare is faster.
#[derive(Serialize)]
pub struct OperationSpeed {
    /// The workload's name.
    pub name: &'static str,
    /// Operations a second, at the 5th percentile of time.
    pub keyshare_per_second: f64,
    /// The same for the baseline.
    pub aws_lc_per_second: f64,
    /// The ratio of those two.
    pub ratio: f64,
    /// The ratio at the median times.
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

/// Measures for about `budget` in all, and tells `starting` of each workload.
pub fn compare(
    backends: &[Backend],
    budget: Duration,
    starting: impl FnMut(&Workload),
) -> Result<Comparison> {
    compare_with(backends, None, budget, starting)
}

/// Like [`compare`], with a chosen ML-KEM library in place of each backend's default.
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
    let share = budget / every_run.map(Workload::shares).sum::<u32>();

    for workload in workloads::ALL {
        starting(workload);
        let speeds = measure(workload, Workload::on_aws_lc, &setups, share * workload.shares())?;
        results.iter_mut().zip(speeds).for_each(|(result, speed)| result.operations.push(speed));
    }
    for workload in &workloads::HYBRID_EXCHANGE {
        let plain = |workload: &Workload| {
            Ok(workload.on_aws_lc_with_plain_x25519()?.ok_or("it has no hybrid exchange")?)
        };
        let speeds = measure(workload, plain, &setups, share * workload.shares())?;
        for (result, speed) in results.iter_mut().zip(speeds) {
            result.beside_plain_x25519.push(speed);
        }
    }
    Ok(Comparison { cpu: cpu_name(), backends: results })
}

/// The choices that our provider is made with.
#[derive(Clone, Copy, PartialEq)]
struct Setup {
    backend: Backend,
    ml_kem: MlKem,
}

impl Setup {
    /// Setups that run the same code are timed once, so that noise cannot rank them.
    fn runs_the_same_code(self, other: Self, workload: &Workload) -> bool {
        self == other || (self.ml_kem == other.ml_kem && !workload.depends_on_backend(self.ml_kem))
    }
}

/// The speed of each setup beside the baseline. The setups take turns, so that a busy spell of the
/// host does not fall on one of them alone.
fn measure(
    workload: &Workload,
    baseline: fn(&Workload) -> Fallible<Timed>,
    setups: &[Setup],
    budget: Duration,
) -> Result<Vec<OperationSpeed>> {
    let mut pairs: Vec<(Setup, [Timed; 2], [Vec<Duration>; 2])> = Vec::new();
    let mut pair_of_each_setup = Vec::new();
    for &setup in setups {
        let known = pairs.iter().position(|pair| pair.0.runs_the_same_code(setup, workload));
        pair_of_each_setup.push(known.unwrap_or(pairs.len()));
        if known.is_none() {
            let ours = workload.on_keyshare_with(setup.backend, setup.ml_kem);
            let contenders = ours.and_then(|ours| Ok([ours, baseline(workload)?]));
            let contenders = contenders.map_err(|cause| failure(workload, setup, cause))?;
            pairs.push((setup, contenders, [Vec::new(), Vec::new()]));
        }
    }

    let (start, pass) = (Instant::now(), PASS.min(budget / pairs.len().max(1) as u32));
    loop {
        for (setup, contenders, batches) in &mut pairs {
            take_turns(contenders, pass, batches)
                .map_err(|cause| failure(workload, *setup, cause))?;
        }
        // Another round is begun only if most of it fits, so that the run keeps to its time.
        if start.elapsed() + pass * pairs.len() as u32 / 2 >= budget || pairs.is_empty() {
            break;
        }
    }
    let times = Vec::from_iter(pairs.into_iter().map(|(_, _, batches)| batches.map(Times::of)));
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

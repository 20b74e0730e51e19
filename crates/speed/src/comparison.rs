//! Every workload on each backend, as a ratio to aws-lc-rs.

use std::time::Duration;

use keyshare_kernels::Backend;
use miette::{Result, miette};
use serde::Serialize;

use crate::workloads::{self, Workload};
use crate::{Fallible, Times, cpu_name, interleave};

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

/// Measures for about `budget` in all, and tells `starting` of each workload.
pub fn compare(
    backends: &[Backend],
    budget: Duration,
    mut starting: impl FnMut(&Workload),
) -> Result<Comparison> {
    let mut results = Vec::from_iter(backends.iter().map(|&backend| BackendSpeeds {
        name: backend.name(),
        default: backend == Backend::detect(),
        operations: Vec::new(),
    }));
    let share = budget / workloads::ALL.iter().map(|workload| workload.shares).sum::<u32>();
    for workload in workloads::ALL {
        starting(workload);
        // A pass for each backend: one that lowers the clock would slow whichever came after it.
        let pass = share * workload.shares / backends.len().max(1) as u32;
        for (result, &backend) in results.iter_mut().zip(backends) {
            let [ours, baseline] = measure(workload, backend, pass).map_err(|cause| {
                miette!(
                    help = "report this, with the CPU's model",
                    "{} failed on {}: {cause}",
                    workload.name,
                    backend.name()
                )
            })?;
            result.operations.push(OperationSpeed {
                name: workload.name,
                keyshare_per_second: ours.low.recip(),
                aws_lc_per_second: baseline.low.recip(),
                ratio: baseline.low / ours.low,
                median_ratio: baseline.median / ours.median,
            });
        }
    }
    Ok(Comparison { cpu: cpu_name(), backends: results })
}

/// The times of a backend, and of the baseline.
fn measure(workload: &Workload, backend: Backend, budget: Duration) -> Fallible<[Times; 2]> {
    let times = interleave(&mut [workload.on_keyshare(backend)?, workload.on_aws_lc()?], budget)?;
    Ok([times[0], times[1]])
}

//! Describes the machine that takes the measurements, which may be a QEMU virtual machine. Also
//! checks that each emulated network on it has the configured delay, bandwidth and loss.

use std::num::NonZeroUsize;
use std::{fs, thread};

use keyshare_endpoint::Provider;
use miette::{Context, Result};

use super::Testbed;
use crate::explain;
use crate::record::{CalibrationRecord, Setup};

pub(crate) fn cores() -> usize {
    thread::available_parallelism().map_or(1, NonZeroUsize::get)
}

/// Describes this machine, and checks each emulated network against its settings. `lanes` gives the
/// number of parallel copies of each network, which is only stored in the result.
pub(crate) fn calibrate(testbed: Testbed<'_>, lanes: &[usize]) -> Result<Setup> {
    let mut setup = Setup {
        keyshare: env!("CARGO_PKG_VERSION").into(),
        kernel: kernel(),
        cpu: keyshare_basics::cpu_name(),
        backend: Provider::Keyshare.backend().unwrap_or_default().into(),
        ml_kem: Some(Provider::Keyshare.ml_kem().name().into()),
        ..Setup::default()
    };
    for (network, &lanes) in lanes.iter().enumerate() {
        let (path, conditions) = (testbed.path(network)?, &testbed.plan.paths[network]);
        let measured = path.verify(conditions).map_err(explain).wrap_err_with(|| {
            format!(
                "path {} of {} ({} bit/s, {:?})",
                network + 1,
                testbed.plan.paths.len(),
                conditions.bandwidth.bits_per_second(),
                conditions.rtt
            )
        })?;
        setup.seeded = path.takes_seeds();
        setup.calibration.push(CalibrationRecord::new(measured, lanes));
    }
    Ok(setup)
}

fn kernel() -> String {
    fs::read_to_string("/proc/sys/kernel/osrelease")
        .map_or("unknown".into(), |text| text.trim().into())
}

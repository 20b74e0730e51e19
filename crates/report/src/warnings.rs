//! Reasons not to trust a run's figures.

use keyshare_lab::record::{CalibrationRecord, Network};
use keyshare_lab::{SAMPLES_FILE, Summary};

use crate::words;

/// How far a path may measure from what was asked for.
const TOLERANCE: f64 = 0.1;

pub(crate) fn warnings(summary: &Summary) -> Vec<String> {
    let failures: usize = summary.cells.iter().map(|cell| cell.failures).sum();
    let failed = (failures > 0).then(|| {
        format!("{failures} of the samples failed and count as infinitely slow; {SAMPLES_FILE} has each error.")
    });
    let paths = summary.run.scenario.networks.iter().zip(&summary.run.calibration);
    let strained = paths.filter_map(|(network, measured)| {
        let signs = signs_of_strain(summary, network, measured).join(", and ");
        let path = words::path(summary, network);
        (!signs.is_empty()).then(|| {
            format!(
                "This host did not keep up with {path}: {signs}. Try an idle host or a slower path."
            )
        })
    });
    failed.into_iter().chain(strained).collect()
}

fn signs_of_strain(
    summary: &Summary,
    network: &Network,
    measured: &CalibrationRecord,
) -> Vec<String> {
    let cells = || summary.cells.iter().filter(|cell| cell.cell.network == *network);
    let off = |found: f64, wanted: f64| (found - wanted).abs() > TOLERANCE * wanted;
    let missed: u64 = cells().map(|cell| cell.missed_packets).sum();
    let late = cells().filter(|cell| 2 * cell.late_samples > cell.samples).count();

    let rtt = measured.rtt_ms.filter(|&rtt| off(rtt, network.rtt_ms));
    let rate =
        measured.bandwidth_bps.filter(|&rate| off(rate as f64, network.bandwidth_bps as f64));
    let signs = [
        rtt.map(|rtt| format!("its RTT measured {rtt} ms")),
        rate.map(|rate| format!("its rate measured {}", words::rate(rate))),
        (late > 0).then(|| format!("the link ran late in most samples of {late} of its rows")),
        (missed > 0).then(|| format!("the host dropped {missed} packets")),
    ];
    signs.into_iter().flatten().collect()
}

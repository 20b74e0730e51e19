//! Finds reasons not to trust a lab run's figures, such as missing samples or a host that ran late.

use keyshare_basics::thousands;
use keyshare_lab::record::TransferRecord;
use keyshare_lab::{CAPTURES_FOLDER, CellSummary, Comparison, Engine, SAMPLES_FILE, Summary};

use crate::selection::cells;
use crate::{method, words};

/// The report warns if an emulated network's measured round-trip time or rate differs from its
/// setting by more than this fraction. The lab's calibration before a run can accept a larger
/// error, because it allows for packets that the host delivered late.
const TOLERANCE: f64 = 0.1;
/// The report never warns of a difference this small between an emulated network's measured and
/// configured round-trip times, because the host's network stack adds about this much.
const RTT_FLOOR_MS: f64 = 0.3;
/// A run in a QEMU virtual machine gets a warning if a median time to last byte is below this. The
/// virtual machine's slower cryptography adds more than about 2% to such short connections.
const SHORT_IN_A_GUEST_MS: f64 = 300.0;

/// Returns the warnings to show with a run's figures. `percent` is the highest percentile that the
/// report shows, such as 95.
pub(crate) fn warnings(summary: &Summary, percent: usize) -> Vec<String> {
    let (found, expected) = (summary.samples, summary.expected_samples);
    let failures: usize = cells(&summary.comparisons).map(CellSummary::failures).sum();
    let machines = method::machines(summary).len();
    let short = cells(&summary.comparisons)
        .any(|cell| cell.ttlb.percentiles[0].value < SHORT_IN_A_GUEST_MS);
    let general = [
        summary.run.shard().map(|shard| match expected {
            0 => format!("The run is too small to give shard {shard} any samples; the first shards have them all."),
            _ => format!("This is only shard {shard}; `keyshare lab report` merges it with the others."),
        }),
        (found < expected).then(|| {
            let [found, expected] = [found, expected].map(|count| thousands(count as u64));
            format!("Only {found} of {expected} samples are here. Resume the run, or add the missing shards.")
        }),
        (failures > 0).then(|| format!("{failures} of the samples failed and count as infinitely slow; {SAMPLES_FILE} has each error.")),
        (machines > 1).then(|| format!("The samples are from {machines} different set-ups, which the page lists under Method.")),
        (short && summary.run.engine == Engine::Vm).then(|| {
            format!("Cryptography is several times slower in a guest, which shows in times under {SHORT_IN_A_GUEST_MS} ms. Measure those on another engine.")
        }),
        untimed_client_chain(summary),
        cut_captures(summary),
    ];
    let advice = if summary.run.engine == Engine::Vm { "" } else { "an idle host or " };
    let paths = words::paths(summary);
    let on_faulty_paths = summary.paths().filter_map(|(network, comparisons)| {
        let signs = emulation_faults(summary, network, comparisons, percent).join(", and ");
        (!signs.is_empty()).then(|| {
            format!(
                "The link did not keep to {}: {signs}. Try {advice}a slower path.",
                paths[network]
            )
        })
    });
    general.into_iter().flatten().chain(on_faulty_paths).collect()
}

/// Warns if a lab experiment has a client certificate, and times a bare handshake (a 0-byte
/// response). The clock then stops before the server has the certificate, so the certificate
/// appears to cost nothing.
fn untimed_client_chain(summary: &Summary) -> Option<String> {
    let scenario = &summary.run.scenario;
    let sends_chain = scenario
        .tls
        .iter()
        .any(|variant| variant.features.client_algorithm.is_some() && !variant.features.resumption);
    (sends_chain && scenario.transfers.iter().any(TransferRecord::is_handshake_only)).then(|| {
        "A client certificate looks free with a response of 0 KiB, because the clock stops before \
         the server has it. Ask for a response of 1 B or more to see its cost."
            .into()
    })
}

fn cut_captures(summary: &Summary) -> Option<String> {
    let timelines = cells(&summary.comparisons).filter_map(|cell| cell.timeline.as_ref());
    let count = timelines.filter(|timeline| timeline.capture_is_cut_short).count();
    (count > 0).then(|| {
        format!(
            "In {CAPTURES_FOLDER}/, {count} of the pcap files {} cut short before the end of the \
             connection. The times are not affected. Capture a smaller transfer to get a whole one.",
            if count == 1 { "is" } else { "are" }
        )
    })
}

fn emulation_faults(
    summary: &Summary,
    index: usize,
    comparisons: &[Comparison],
    percent: usize,
) -> Vec<String> {
    let network = &summary.run.scenario.networks[index];
    let measured = || summary.run.setups().map(|setup| &setup.calibration[index]);
    let off = |found: f64, wanted: f64| (found - wanted).abs() > TOLERANCE * wanted;
    let missed =
        cells(comparisons).fold(0_u64, |sum, cell| sum.saturating_add(cell.missed_packets));
    let flagged = cells(comparisons).filter(|cell| cell.is_flagged(percent)).count();

    let rtt = measured()
        .filter_map(|path| path.rtt_ms)
        .find(|&rtt| off(rtt, network.rtt_ms) && (rtt - network.rtt_ms).abs() > RTT_FLOOR_MS);
    let uplink = network.uplink_rate_bps();
    let mut rates = measured()
        .flat_map(|path| [(path.bandwidth_bps, network.bandwidth_bps), (path.uplink_bps, uplink)]);
    let rate =
        rates.find_map(|(found, wanted)| found.filter(|&found| off(found as f64, wanted as f64)));
    let signs = [
        rtt.map(|rtt| format!("its RTT measured {rtt} ms")),
        rate.map(|rate| format!("its rate measured {}", words::rate(rate))),
        (flagged > 0).then(|| {
            format!("it ran late in {flagged} of its rows, which the lab's table marks *")
        }),
        (missed > 0).then(|| format!("the host dropped {missed} packets")),
    ];
    signs.into_iter().flatten().collect()
}

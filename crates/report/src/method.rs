//! Renders the Method section of a lab report, which says how the figures were measured.

use keyshare_lab::record::{Setup, TransferRecord};
use keyshare_lab::{Engine, Summary};
use maud::{Markup, html};

use crate::names::Names;
use crate::{MAX_ROWS, words};

pub(crate) fn render(summary: &Summary, names: &Names<'_>) -> Markup {
    let (run, scenario) = (&summary.run, &summary.run.scenario);
    let or_dash = |text: Option<String>| text.unwrap_or_else(|| "\u{2013}".into());
    let any = |holds: fn(&TransferRecord) -> bool| scenario.transfers.iter().any(holds);
    html! {
        p {
            (words::counts(summary)) " Each is a TLS 1.3 handshake between a client and a \
            server in two network namespaces, timed " (words::start_of_times(scenario)) ". The first \
            byte is that of the first response's headers, and the last byte ends the last response. \
            After a warm-up, the cells of a path took turns in an order shuffled by seed "
            (scenario.seed) ". Failures and timeouts count as infinitely slow."
            @if !run.setups().all(|setup| setup.seeded) {
                " This netem takes no seed, so its losses and jitter differ from run to run."
            }
        }
        @if any(|transfer| !transfer.protocol.is_quic()) {
            p { "TCP is the kernel's, with the path's initcwnd and congestion control." }
        }
        @if any(|transfer| transfer.protocol.is_quic()) {
            p {
                "QUIC is quinn's, and its initial window is initcwnd \u{d7} 1,200 bytes. Until a server \
                has validated the client's address, it may also send only three times what it has received."
            }
        }
        @if any(|transfer| transfer.page.is_some()) {
            p {
                "A page load has one connection for each origin, and a request starts when the last byte \
                of the one that it depends on has arrived. It has no DNS, none of the page's headers or \
                priorities, and no time for rendering or scripts."
            }
        }
        p {
            "Round trips are told from times: they are the RTTs that a handshake's time has room for, \
            and that sending its bytes does not explain. They include TCP's own, so the fewest are two \
            over TCP and one over QUIC. They are not counted on a path under 10 ms, or on one that \
            follows a trace. A timeout is a retransmission timer that ran out at either end."
        }
        @if let Some(note) = names.size_only_note {
            p { (note) " Its bytes cross the path in a real handshake, but the time that the scheme would take to compute is left out." }
        }
        p { "Engine " b { (run.engine) } ": " (engine(run.engine)) }
        p {
            "Intervals are at 95%, and each holds for itself, not for all together. That of a percentile \
            comes from binomial ranks, and that of an increase from the two percentiles' intervals. They \
            cover chance within this run, and not what another host or kernel would give."
        }
        ul { @for machine in machines(summary) { li { (machine) } } }
        div.scroll { table.calibration {
            thead {
                tr { th {} th {} th.span colspan="4" { "Measured before the run" } th {} }
                tr { th { "Path" } th { "Settings" } th { "RTT" } th { "Down" } th { "Up" } th { "Loss" } th { "Lanes" } }
            }
            @for (index, (network, measured)) in scenario.networks.iter().zip(&run.setup.calibration).enumerate().take(MAX_ROWS) {
                tr {
                    td { (names.path(index)) }
                    td { (words::settings(network)) }
                    td { (or_dash(measured.rtt_ms.map(|rtt| format!("{rtt:.1} ms")))) }
                    td { (or_dash(measured.bandwidth_bps.map(words::rate))) }
                    td { (or_dash(measured.uplink_bps.map(words::rate))) }
                    td { (or_dash(measured.loss_percent.map(|loss| format!("{loss:.1}%")))) }
                    td { (measured.lanes) }
                }
            }
        } }
    }
}

fn engine(engine: Engine) -> &'static str {
    match engine {
        Engine::Netem => {
            "the host's netem, in real time. It does not report lateness, so a host that grew busy after calibration goes unflagged."
        }
        Engine::Userspace => "Keyshare's own link, in real time.",
        Engine::Vm => {
            "netem in a QEMU guest, on a clock that counts a nanosecond for each instruction. Cryptography \
             takes several times its native time there, so small differences on a fast path need another engine."
        }
    }
}

/// Describes each distinct setup (Keyshare version, backend, kernel and CPU) on which samples were
/// taken.
pub(crate) fn machines(summary: &Summary) -> Vec<String> {
    let describe = |setup @ Setup { keyshare, backend, kernel, cpu, guest, .. }: &Setup| {
        let ml_kem = setup.default_ml_kem();
        let guest = guest.as_ref().map(|hash| format!(", guest {hash:.12}")).unwrap_or_default();
        words::escaped(&format!(
            "Keyshare {keyshare} on the {backend} backend, default ML-KEM from {ml_kem}, \
             Linux {kernel}, {cpu}{guest}"
        ))
    };
    let mut machines: Vec<String> = summary.run.setups().map(describe).collect();
    machines.sort();
    machines.dedup();
    machines
}

//! Builds the table of the server's CPU time and bytes sent per handshake, for each post-quantum
//! option such as ML-DSA-44 certificates.

use keyshare_basics::thousands;
use keyshare_cost::{Answer, Cost};

use super::audience::share;
use super::tables::{Table, column, table};
use crate::words;

pub(super) fn server(answer: &Answer) -> Table {
    let whole = |figure: Option<f64>, unit: &str| {
        figure.map_or("not timed".into(), |figure| {
            format!("{} {unit}", thousands(figure.round() as u64))
        })
    };
    let mut columns = vec![column("Step", |step: &Cost| step.name.clone())];
    if answer.cpu.is_some() {
        columns.extend([
            column("CPU\nfor one", move |step: &Cost| whole(step.load.server_cpu_us, "\u{b5}s")),
            column("CPU for\na million", move |step: &Cost| {
                whole(step.load.server_cpu_seconds_per_million, "s")
            }),
        ]);
    }
    columns.extend([
        column("Egress\nfor one", |step: &Cost| format!("{} B", thousands(step.load.egress_bytes))),
        column("Egress for\na million", |step: &Cost| {
            format!("{:.2} GB", step.load.egress_bytes_per_million as f64 / 1e9)
        }),
    ]);
    let table = table("What the handshakes cost your server", &columns, &answer.options);
    Table { guide: Some(guide(answer)), ..table }
}

fn guide(answer: &Answer) -> String {
    let cpu = answer.cpu.as_ref().map(|cpu| {
        format!(
            "CPU time is that of TLS alone, on one core of this machine ({}), as the mean of {} real handshakes.",
            words::escaped(&cpu.name),
            cpu.handshakes
        )
    });
    let egress =
        "Egress is the server's handshake, without packet headers, tickets or the response.";
    let resumed = answer.resumed_percent.map(|percent| {
        format!("Each figure is a mean in which {} of clients resume.", share(percent))
    });
    Vec::from_iter([cpu, Some(egress.into()), resumed].into_iter().flatten()).join(" ")
}

/// Returns the paragraph that says what the server's measured CPU time includes and leaves out, or
/// `None` if CPU time was not measured.
pub(super) fn method(answer: &Answer) -> Option<String> {
    let clients =
        if answer.client_chain_bytes.is_some() { ", verifies the client's signatures" } else { "" };
    let transport = if answer.protocol.is_quic() { "QUIC's packet protection" } else { "TCP" };
    answer.cpu.as_ref().map(|_| {
        format!(
            "For its CPU time, the server makes a real key exchange, signs with a real key of the \
             step's algorithm{clients} and issues tickets. It only sends its own certificates, SCTs \
             and proofs, so a stand-in costs it what the real ones would. The kernel, {transport} and \
             HTTP are left out, and another TLS library will differ."
        )
    })
}

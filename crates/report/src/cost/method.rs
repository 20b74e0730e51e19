//! Writes the parts of the cost report that describe the certificate chain, the emulated network,
//! the method of measurement, and any warnings.

use indexmap::IndexSet;
use keyshare_basics::thousands;
use keyshare_cost::{Answer, Measured, Step};
use keyshare_endpoint::Protocol;
use keyshare_lab::record::Ip;

use super::load;
use super::phrases::names;
use crate::{warnings, words};

pub(super) fn setting(answer: &Answer) -> String {
    let (network, today) = (&answer.network, answer.of(Step::Today));
    let part = |text: Option<String>| text.unwrap_or_default();
    let ocsp = (answer.ocsp_bytes > 0).then(|| {
        format!(" It has a stapled OCSP response of {} bytes.", thousands(answer.ocsp_bytes))
    });
    let client = answer
        .client_chain_bytes
        .map(|bytes| format!(" Each client's chain has {}.", thousands(bytes)));
    let uplink = network.uplink_bps.map(|rate| format!(" ({} up)", words::rate(rate)));
    let packets = format!(
        "{} with an MTU of {} and a server's initcwnd of {}",
        if network.ip == Ip::V6 { "IPv6" } else { "IPv4" },
        network.mtu,
        network.initcwnd
    );
    let segments = answer.window_bytes / answer.segment_bytes;
    let limit = (!answer.protocol.is_quic() && segments < network.initcwnd.into()).then(|| {
        format!(" The client's first receive window, of 64 KB, limits that to {segments} packets.")
    });
    let path = match answer.predicted {
        _ if answer.audience.is_some() => format!("Each network is {packets}."),
        true if answer.protocol.is_quic() => {
            format!("The path is {packets}, and its round trip takes {} ms.", network.rtt_ms)
        }
        true => format!("The path is {packets}."),
        false => format!(
            "The path is {}{}, with a round trip of {} ms and {}% loss, over {packets}.",
            words::rate(network.bandwidth_bps),
            part(uplink),
            network.rtt_ms,
            network.loss_percent
        ),
    };
    let protocol = (answer.protocol != Protocol::Http1)
        .then(|| format!(" The protocol is {}.", answer.protocol));
    format!(
        "Your {} chain has {} bytes, and its stand-in {}.{}{} {path}{}{}",
        today.signature,
        thousands(answer.chain_bytes),
        thousands(today.chain_bytes),
        part(ocsp),
        part(client),
        part(limit),
        part(protocol)
    )
}

pub(super) fn method(answer: &Answer) -> Vec<String> {
    let steps = "\"today\" is X25519 with your chain, and every other step has X25519MLKEM768. Each \
        ML-DSA level replaces every key and signature. A landmark MTC serves clients that are up to \
        date, and a standalone one serves the rest.";
    let window = "initcwnd is how many packets one side may send before it must wait for the other's \
        acknowledgement. Your own server and its clients will send some tens of bytes more or less.";
    let quic = "Until a QUIC server knows that the client's address is real, it may send three times what it \
        has received. It also has an initial window of initcwnd datagrams, and paces them. These figures are \
        quinn's, with datagrams of 1,200 bytes; other QUIC libraries differ, and some ignore the limit.";
    let (window, start) = match answer.protocol.is_quic() {
        true => (quic, "the first datagram"),
        false => (window, "the start of the TCP connect"),
    };
    let caveats = "\"No clear difference\" means that the 95% interval includes zero. Migrated SCTs and OCSP \
        responses, and the proofs of MTCs, are random bytes of the right size, so the time to check them is left out.";
    let times = match answer.predicted {
        true => "The lab did not run, so sizes and round trips are worked out from your certificates, and no connection was timed.".into(),
        false if answer.is_mixed() => format!(
            "Times are percentiles of real connections, from {start}, in which each network and each kind of \
             client counts by its share. A connection that fails counts as infinitely slow. {caveats}"
        ),
        false => format!(
            "Times are medians of {} real connections, from {start}. {caveats}",
            answer.samples
        ),
    };
    [steps.into(), window.into(), times].into_iter().chain(load::method(answer)).collect()
}

pub(super) fn warnings(answer: &Answer, measured: &Measured) -> Vec<String> {
    let highest = if answer.is_mixed() { 95 } else { 50 };
    let of_runs =
        measured.parts.iter().flat_map(|(_, summary)| warnings::warnings(summary, highest));
    let distinct: IndexSet<String> = of_runs.collect();
    let mut all = Vec::from_iter(distinct);
    let untimed = Vec::from_iter(answer.options.iter().filter(|step| !step.is_timed));
    if !answer.predicted && !untimed.is_empty() {
        all.push(format!(
            "With {}, the chain is over 60 KB, which rustls refuses, so that was not timed.",
            names(&untimed)
        ));
    }
    all
}

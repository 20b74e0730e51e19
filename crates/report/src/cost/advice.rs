//! The answer in plain words.

use keyshare_cost::{Answer, Cost, Remedy, RemedyCost};
use keyshare_endpoint::thousands;

use crate::words;

/// A few sentences: the key exchange, the certificates, and what to change.
pub fn verdict(answer: &Answer) -> Vec<String> {
    let [_, hybrid, levels @ ..] = &answer.options[..] else { return Vec::new() };
    let mut sentences = vec![format!(
        "Hybrid key exchange, which protects today's traffic from a future quantum computer, {}.{}",
        price(&[hybrid]),
        if hybrid.extra_round_trips <= 0 { " Turn it on." } else { "" }
    )];
    let levels = Vec::from_iter(levels);
    for alike in levels.chunk_by(|one, next| one.extra_round_trips == next.extra_round_trips) {
        sentences.push(format!("Going on to {} certificates {}.", names(alike), price(alike)));
    }

    let worked =
        |step: &Cost| Vec::from_iter(step.remedies.iter().filter(|tried| tried.worked).map(action));
    let costly = Vec::from_iter(answer.options.iter().filter(|step| step.extra_round_trips > 0));
    for alike in costly.chunk_by(|one, next| worked(one) == worked(next)) {
        sentences.push(match &worked(alike[0])[..] {
            [] => format!("No remedy that was tried wins that back for {}.", names(alike)),
            actions => format!(
                "To win that back with {}, do any one of these: {}.",
                names(alike),
                actions.join("; ")
            ),
        });
    }
    let is_sooner =
        |step: &Cost| step.ttlb_increase_ms.is_some_and(|time| time < -answer.network.rtt_ms / 4.0);
    if answer.network.loss_percent == 0.0 && answer.options.iter().any(is_sooner) {
        sentences.push("A last byte can come sooner after a larger handshake, which has already brought TCP up to speed.".into());
    }
    if answer.predicted {
        sentences.insert(0, "This is predicted from the sizes, and not measured.".into());
    }
    sentences
}

fn names(steps: &[&Cost]) -> String {
    match &Vec::from_iter(steps.iter().map(|step| step.name.as_str()))[..] {
        [most @ .., last] if !most.is_empty() => format!("{} or {last}", most.join(", ")),
        one => one.concat(),
    }
}

/// Of steps that take the same round trips.
fn price(steps: &[&Cost]) -> String {
    let trips = match steps[0].extra_round_trips {
        ..=0 => "costs no extra round trip".into(),
        1 => "costs each new connection an extra round trip".into(),
        more => format!("costs each new connection {more} extra round trips"),
    };
    let span = |increase: fn(&Cost) -> Option<f64>| {
        let all: Vec<f64> = steps.iter().map(|step| increase(step)).collect::<Option<_>>()?;
        let [least, most] = [f64::min, f64::max]
            .map(|pick| words::signed_time(all.iter().copied().fold(all[0], pick)));
        Some(if least == most { most } else { format!("{least} to {most}") })
    };
    match span(|step| step.handshake_increase_ms).zip(span(|step| step.ttlb_increase_ms)) {
        Some((handshake, last_byte)) => {
            format!("{trips} (handshake {handshake}, last byte {last_byte})")
        }
        None => trips,
    }
}

pub(super) fn name(tried: &RemedyCost) -> String {
    match tried.remedy {
        Remedy::Initcwnd => format!("initcwnd {}", tried.cost.initcwnd),
        Remedy::SmallerLevel => format!("{} instead", tried.cost.name),
        Remedy::NoIntermediate => "no intermediate".into(),
        Remedy::Compression => "compression".into(),
        Remedy::Resumption => "resumption".into(),
    }
}

fn action(tried: &RemedyCost) -> String {
    match tried.remedy {
        Remedy::Initcwnd => format!("raise the server's initcwnd to {}", tried.cost.initcwnd),
        Remedy::SmallerLevel => format!("use {}", tried.cost.name),
        Remedy::NoIntermediate => "leave out the intermediate, if clients have it".into(),
        Remedy::Compression => "compress certificates".into(),
        Remedy::Resumption => "resume sessions, for clients that return".into(),
    }
}

/// The shell command for a larger window, if that worked.
pub(super) fn window_command(answer: &Answer) -> Option<String> {
    let mut tried = answer.options.iter().flat_map(|step| &step.remedies);
    let window = tried.find(|tried| tried.remedy == Remedy::Initcwnd && tried.worked)?;
    Some(format!(
        "ip route change $(ip route show default | head -n 1) initcwnd {}",
        window.cost.initcwnd
    ))
}

pub(super) fn setting(answer: &Answer) -> String {
    let (network, today) = (&answer.network, &answer.options[0]);
    let uplink =
        network.uplink_bps.map(|rate| format!(" ({} up)", words::rate(rate))).unwrap_or_default();
    format!(
        "Your chain has {} bytes, and its {} stand-in {}.\nThe path: {}{uplink}, {} ms round trip, {}% loss, initcwnd {}. The response: {}.",
        thousands(answer.chain_bytes),
        today.signature,
        thousands(today.chain_bytes),
        words::rate(network.bandwidth_bps),
        network.rtt_ms,
        network.loss_percent,
        network.initcwnd,
        words::response(answer.response_bytes)
    )
}

pub(super) fn method(answer: &Answer) -> String {
    let times = match answer.predicted {
        true => "The lab did not run: sizes are from real handshakes, round trips are predicted, and there are no times.".into(),
        false => format!("Times are medians of {} real connections, from the start of the TCP connect.", answer.samples),
    };
    format!(
        "\"today\" is X25519 with your chain, \"hybrid\" is X25519MLKEM768 with it, and each ML-DSA step replaces every key too.\n\
         initcwnd is how many packets a server may send before it must wait for the client's answer.\n{times}"
    )
}

//! The phrases that the recommendations and the tables of `keyshare cost` share. They describe
//! post-quantum options such as ML-DSA-44 certificates (`Step`), ways to make a handshake fit the
//! initial window (`Remedy`), and changes in time. A change is "clear" if its confidence interval
//! excludes zero.

use keyshare_cost::{Answer, Change, Cost, Fit, Overflow, Remedy, RemedyCost, Step};
use keyshare_lab::record::Ip;

use crate::words;

const UNCLEAR: &str = "no clear difference";
const TOO_FEW: &str = "too few samples to tell";

pub(super) fn names(steps: &[&Cost]) -> String {
    words::joined(steps.iter().map(|step| step.name.clone()), "or")
}

/// Truncates and quotes a name from a certificate, and escapes any character that could control a
/// terminal.
pub(super) fn quoted(name: &str) -> String {
    const MAX_CHARS: usize = 80;
    format!("{:?}", words::truncated(name, MAX_CHARS, "..."))
}

/// Formats a change in time, such as `+104 ms (+26.0%)`. If its confidence interval includes zero
/// or is unknown, words say so in place of the figure.
pub(super) fn change(change: Change) -> String {
    if change.is_clear {
        format!("{} ({})", words::signed_time(change.ms), words::percent(change.percent))
    } else {
        span(&[change])
    }
}

/// Formats the range of several changes in time, from the smallest to the largest. A change whose
/// confidence interval includes zero is given as "no clear difference".
pub(super) fn span(changes: &[Change]) -> String {
    if changes.iter().all(|change| change.interval_ms.is_none()) {
        return TOO_FEW.into();
    }
    let sizes = changes.iter().map(clear_ms);
    let [least, most] = [f64::min, f64::max].map(|pick| match sizes.clone().reduce(pick) {
        Some(size) if size != 0.0 => words::signed_time(size),
        _ => UNCLEAR.into(),
    });
    if least == most { most } else { format!("from {least} to {most}") }
}

/// Formats the range of several changes in time if all their confidence intervals exclude zero, and
/// otherwise the highest upper bound, as in `up to +600 ms`. For a mix of clients an interval can
/// be so wide that "no clear difference" would mislead.
pub(super) fn span_or_bound(changes: &[Change]) -> String {
    if changes.iter().all(|change| change.is_clear) {
        return span(changes);
    }
    let highs = changes.iter().map(|change| change.interval_ms.map(|[_, high]| high));
    let most = highs.reduce(|one, other| Some(one?.max(other?))).flatten();
    most.map_or(TOO_FEW.into(), |most| format!("up to {}", words::signed_time(most)))
}

/// Formats the largest of several changes in time, such as one for each response size. A size that
/// happens to finish early then cannot hide the cost of a post-quantum option, such as ML-DSA-44
/// certificates.
pub(super) fn worst(changes: &[Change]) -> String {
    match changes.iter().max_by(|one, other| clear_ms(one).total_cmp(&clear_ms(other))) {
        Some(most) if most.is_clear => {
            let are_all_clear = changes.iter().all(|change| change.is_clear);
            let limit = if are_all_clear { "" } else { " where the difference is clear" };
            format!("{} at worst{limit}", words::signed_time(most.ms))
        }
        _ if changes.iter().all(|change| change.interval_ms.is_none()) => TOO_FEW.into(),
        _ => UNCLEAR.into(),
    }
}

/// Returns a change in time as a number of milliseconds, or zero if its confidence interval is
/// unknown or includes zero.
fn clear_ms(change: &Change) -> f64 {
    if change.is_clear { change.ms } else { 0.0 }
}

pub(super) fn remedy_name(step: &Cost, tried: &RemedyCost) -> String {
    match tried.remedy {
        Remedy::ShorterChain => "shorter chain".into(),
        Remedy::Initcwnd if tried.cost.client_initcwnd != step.client_initcwnd => {
            format!("initcwnd {}, clients' {}", tried.cost.initcwnd, tried.cost.client_initcwnd)
        }
        Remedy::Initcwnd => format!("initcwnd {}", tried.cost.initcwnd),
        Remedy::PaddedHello => "padded ClientHello".into(),
        Remedy::AddressToken => "address token".into(),
        Remedy::AddressTokenAndInitcwnd => format!("token, initcwnd {}", tried.cost.initcwnd),
        Remedy::Retry => "Retry".into(),
        Remedy::SmallerLevel => format!("{} instead", tried.cost.name),
        Remedy::NoIntermediate => "no intermediate".into(),
        Remedy::Compression => "compression".into(),
        Remedy::Resumption => "resumption".into(),
    }
}

/// Returns the instruction that tells the operator how to make the change `tried`, such as
/// `raise the server's initcwnd to 20`. `step` is the configuration whose handshake overflows the
/// initial window without that change.
pub(super) fn action(step: &Cost, tried: &RemedyCost) -> String {
    let Cost { initcwnd, client_initcwnd, .. } = tried.cost;
    let action: String = match tried.remedy {
        Remedy::ShorterChain => "send the shorter chain".into(),
        Remedy::Initcwnd if step.overflow() == Some(Overflow::Both) => {
            format!(
                "raise the server's initcwnd to {initcwnd} and the clients' to {client_initcwnd}"
            )
        }
        Remedy::Initcwnd if step.overflow() == Some(Overflow::Client) => {
            format!("raise the clients' initcwnd to {client_initcwnd}")
        }
        Remedy::Initcwnd => format!("raise the server's initcwnd to {initcwnd}"),
        Remedy::PaddedHello => format!(
            "have clients pad their first flight to {} datagrams",
            tried.cost.client_segments
        ),
        Remedy::AddressToken => {
            "give out address tokens, which helps only clients that return".into()
        }
        Remedy::AddressTokenAndInitcwnd => {
            let clients = (client_initcwnd != step.client_initcwnd)
                .then(|| format!(" (the clients' to {client_initcwnd})"));
            format!(
                "raise the QUIC library's initial window to {initcwnd} datagrams{} and give out address \
                 tokens, which helps only clients that return",
                clients.unwrap_or_default()
            )
        }
        Remedy::Retry => "answer new clients with a Retry".into(),
        Remedy::SmallerLevel => format!("use {}", tried.cost.name),
        Remedy::NoIntermediate => "send the leaf alone, if clients have its issuer".into(),
        Remedy::Compression => "compress certificates".into(),
        Remedy::Resumption => "resume sessions, which helps only clients that return".into(),
    };
    with_closeness(action, tried)
}

pub(super) fn with_closeness(text: String, tried: &RemedyCost) -> String {
    if tried.cost.fit == Fit::Close { text + " (a close fit)" } else { text }
}

/// Returns the report's name for the size limit on a handshake flight. It is "the window" over TCP,
/// and "QUIC's first flight" over QUIC, where the amplification limit applies as well.
pub(super) fn limit_name(answer: &Answer) -> &'static str {
    if answer.protocol.is_quic() { "QUIC's first flight" } else { "the window" }
}

pub(super) fn is_today(step: &Cost) -> bool {
    step.name == Step::Today.name()
}

/// Returns every change, such as a larger initcwnd, that made an oversized handshake fit the
/// initial window. It covers today's handshake and each post-quantum option, such as ML-DSA-44
/// certificates.
pub(super) fn working_remedies(answer: &Answer) -> impl Iterator<Item = &RemedyCost> {
    answer.options.iter().flat_map(|step| &step.remedies).filter(|tried| tried.worked)
}

/// Returns the Linux command that raises the server's initcwnd. Returns `None` unless raising it
/// made the handshake fit the initial window, either as it is today or with a post-quantum option
/// such as ML-DSA-44 certificates.
pub(super) fn window_command(answer: &Answer) -> Option<String> {
    let window = working_remedies(answer).find(|tried| {
        tried.remedy == Remedy::Initcwnd && tried.cost.initcwnd > answer.network.initcwnd
    })?;
    let ip = if answer.network.ip == Ip::V6 { "ip -6" } else { "ip" };
    let initcwnd = window.cost.initcwnd;
    Some(format!("{ip} route change $({ip} route show default | head -n 1) initcwnd {initcwnd}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn within(ms: f64, low: f64, high: f64) -> Change {
        Change { ms, percent: ms / 4.0, interval_ms: Some([low, high]), is_clear: low * high > 0.0 }
    }

    #[test]
    fn change_whose_interval_includes_zero_is_never_given_as_a_figure() {
        let (unclear, clear) = (within(-48.8, -60.0, 96.0), within(104.0, 101.0, 107.0));
        assert_eq!([change(unclear), span(&[unclear]), worst(&[unclear])], [UNCLEAR; 3]);
        assert_eq!(change(clear), "+104 ms (+26.0%)");
        assert_eq!(span(&[clear, unclear]), "from no clear difference to +104 ms");
        assert_eq!(change(Change { interval_ms: None, is_clear: false, ..clear }), TOO_FEW);
    }

    #[test]
    fn unclear_change_of_a_mix_is_given_as_the_most_that_it_could_be() {
        let (unclear, clear) = (within(300.0, -5.0, 600.0), within(104.0, 101.0, 107.0));
        assert_eq!(
            [span_or_bound(&[clear]), span_or_bound(&[clear, unclear])],
            ["+104 ms", "up to +600 ms"]
        );
        assert_eq!(span_or_bound(&[clear, Change { interval_ms: None, ..unclear }]), TOO_FEW);
    }

    #[test]
    fn lucky_size_of_response_never_speaks_for_a_step() {
        let [lucky, costly, unclear] =
            [within(-80.0, -82.0, -78.0), within(104.0, 101.0, 107.0), within(300.0, -5.0, 600.0)];
        assert_eq!(worst(&[lucky, costly]), "+104 ms at worst");
        assert_eq!(worst(&[costly, unclear]), "+104 ms at worst where the difference is clear");
        assert_eq!(worst(&[lucky, unclear]), UNCLEAR);
    }
}

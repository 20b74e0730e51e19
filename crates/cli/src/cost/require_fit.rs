//! `keyshare cost --require-fit`, which fails if a handshake overflows the initial window.

use keyshare_cost::{Answer, Cost, Overflow, Step};
use miette::{Report, Result, miette};

use crate::output::warn;

/// Fails if a handshake flight of `step` overflows the initial window.
pub(super) fn check(answer: &Answer, step: Step) -> Result<()> {
    let cost = answer.of(step);
    if let Some(overflow) = cost.overflow() {
        return Err(error(answer, cost, overflow));
    }
    if answer.may_lack_certificates() {
        warn(&miette!(
            help = "give every certificate that the server sends",
            "{} fits only if the chain is whole, and a certificate seems to be missing",
            cost.name
        ));
    }
    Ok(())
}

fn error(answer: &Answer, cost: &Cost, overflow: Overflow) -> Report {
    let too_small = |side: &str, flag: &str, needed: u64, held: u64| {
        miette!(
            help = format!(
                "apply one of the remedies in the answer, or give {flag} the value that your \
                 {side}s have"
            ),
            "{} overflows the initial window: the {side} needs {needed} packets, and its window \
             holds {held}",
            cost.name
        )
    };
    match overflow {
        Overflow::Server | Overflow::Both if answer.protocol.is_quic() => miette!(
            help = "apply one of the remedies in the answer",
            "{} overflows QUIC's first flight: the server needs {} bytes, and may send {}",
            cost.name,
            cost.server_flight_bytes,
            cost.allowed_bytes
        ),
        Overflow::Server | Overflow::Both => too_small(
            "server",
            "--initcwnd",
            cost.least_initcwnd.unwrap_or(cost.server_segments),
            answer.window_bytes / answer.segment_bytes,
        ),
        Overflow::Client => too_small(
            "client",
            "--client-initcwnd",
            cost.least_client_initcwnd,
            cost.client_initcwnd.into(),
        ),
        Overflow::OnlyInCapture => miette!(
            help = "apply one of the remedies in the answer",
            "{} overflows the initial window: its sizes fit, but it waited when it was measured",
            cost.name
        ),
    }
}

#[cfg(test)]
mod tests {
    use keyshare_cost::{Audience, Fit, Measured, Plan, Question};
    use keyshare_endpoint::{Protocol, Scts, Shape, TrustStore};

    use super::*;
    use crate::cost::default_network;

    #[test]
    fn wait_that_only_the_capture_shows_is_not_blamed_on_the_client() {
        let leaf = rcgen::generate_simple_self_signed(vec!["localhost".to_owned()]).unwrap();
        let question = Question {
            chain: Shape::from_pem(&leaf.cert.pem()).unwrap(),
            client_chain: None,
            scts: Scts::Migrated,
            audience: Audience::on(default_network()),
            protocol: Protocol::Http1,
            response_bytes: 0,
            samples: None,
        };
        let (plan, measured) =
            (Plan::new(question, &TrustStore::of_this_system()).unwrap(), Measured::default());
        let mut answer = plan.answer(&measured);
        let hybrid = &mut answer.options[Step::Hybrid as usize];
        (hybrid.fit, hybrid.window_round_trips, hybrid.extra_round_trips) = (Fit::Over, 1, 1);

        let failure = check(&answer, Step::Hybrid).unwrap_err().to_string();
        let report = keyshare_report::cost::text(&answer, &measured);
        let is_bar = |line: &&str| line.starts_with(" hybrid") && line.contains('|');
        for text in [failure.as_str(), report.lines().find(is_bar).unwrap()] {
            assert!(text.contains("waited") && !text.contains("client"), "{text}");
        }
    }
}

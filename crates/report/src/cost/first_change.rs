//! Chooses the one change that `keyshare cost` tells the operator to make first.

use keyshare_cost::{Answer, Cost, Fit, Remedy, RemedyCost, Step};
use serde::Serialize;

use super::phrases::{action, limit_name};
use super::verdict::cost_clause;

/// The change that the operator should make before any other, and the reason for it.
#[derive(Serialize)]
pub struct FirstChange {
    /// Whether the change is to add a missing certificate, to make the handshake fit the initial
    /// window, or to turn on the hybrid key exchange.
    pub kind: Kind,
    /// The way to make the handshake fit the initial window, or `None` for any other kind of
    /// change.
    pub remedy: Option<Remedy>,
    /// One sentence that tells the operator what to do.
    pub action: String,
    /// The explanation of why this change comes first.
    pub reason: String,
}

/// The kinds of change that can be recommended first, from the most urgent to the least.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// A certificate seems to be missing, so no figure can be relied on.
    CompleteChain,
    /// The handshake overflows the initial window with the hybrid key exchange. The operator should
    /// first make a change, such as a larger initcwnd, that makes it fit even for clients that have
    /// never connected before.
    Remedy,
    /// The operator should turn on the hybrid key exchange.
    Hybrid,
}

/// Chooses the change that the operator should make first. Normally that is to turn on the hybrid
/// key exchange, since post-quantum certificates do not protect traffic that is recorded today. Two
/// things come before it: adding a missing certificate, and any change (such as a larger initcwnd)
/// that makes an oversized hybrid handshake fit the initial window for new clients.
pub fn first_change(answer: &Answer) -> FirstChange {
    let hybrid = answer.of(Step::Hybrid);
    if answer.may_lack_certificates() {
        return FirstChange {
            kind: Kind::CompleteChain,
            remedy: None,
            action: "Check that the chain is whole.".into(),
            reason:
                "A certificate seems to be missing. A client that lacks it cannot connect, and \
                     every size here is too small without it."
                    .into(),
        };
    }
    match remedy_before_hybrid(hybrid) {
        Some(tried) => make_room(answer, hybrid, tried),
        None => turn_on_hybrid(answer, hybrid),
    }
}

/// Returns the change to make before turning on the hybrid key exchange: the first remedy with
/// which its handshake fits the initial window for a new client. Returns `None` if the handshake
/// fits already, or if no remedy that was tried helps a new client.
pub(super) fn remedy_before_hybrid(hybrid: &Cost) -> Option<&RemedyCost> {
    hybrid.remedies.iter().find(|tried| tried.worked && helps_new_clients(tried.remedy))
}

fn helps_new_clients(remedy: Remedy) -> bool {
    !matches!(remedy, Remedy::Resumption | Remedy::AddressToken | Remedy::AddressTokenAndInitcwnd)
}

fn make_room(answer: &Answer, hybrid: &Cost, tried: &RemedyCost) -> FirstChange {
    let finding = match answer.of(Step::Today).window_round_trips {
        0 => format!(
            "Your handshake fits {} today, but not with the hybrid key exchange",
            limit_name(answer)
        ),
        _ => format!(
            "Your handshake overflows {} today, and with the hybrid key exchange",
            limit_name(answer)
        ),
    };
    let mut action = action(hybrid, tried) + ".";
    action[..1].make_ascii_uppercase();
    FirstChange {
        kind: Kind::Remedy,
        remedy: Some(tried.remedy),
        action,
        reason: format!(
            "{finding}. After this change the hybrid fits, so turn it on next: it protects today's \
             traffic from a future quantum computer."
        ),
    }
}

fn turn_on_hybrid(answer: &Answer, hybrid: &Cost) -> FirstChange {
    let wait = match hybrid.fit {
        Fit::Over => " No remedy that was tried spares a new client the wait.",
        _ if answer.notes.iter().any(|note| note.unneeded().is_some()) => {
            " It fits with the chain as it is, so the shorter chain can follow."
        }
        _ => "",
    };
    FirstChange {
        kind: Kind::Hybrid,
        remedy: None,
        action: "Turn on the hybrid key exchange, X25519MLKEM768.".into(),
        reason: format!(
            "It protects today's traffic from a future quantum computer, needs no new certificate, \
             and {}.{wait}",
            cost_clause(answer, &[hybrid])
        ),
    }
}

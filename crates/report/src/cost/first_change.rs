//! The one change to make first.

use keyshare_cost::{Answer, Cost, Fit, Remedy, RemedyCost, Step};
use serde::Serialize;

use super::phrases::{action, room};
use super::verdict::price;

/// What to do before anything else, and why.
#[derive(Serialize)]
pub struct FirstChange {
    /// Which kind of change it is.
    pub kind: Kind,
    /// The remedy to apply, if that is the kind.
    pub remedy: Option<Remedy>,
    /// The change itself, as one sentence.
    pub action: String,
    /// The findings that put it first.
    pub reason: String,
}

/// The kinds of change, from the most urgent down.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// A certificate seems to be missing, so no figure can be relied on.
    CompleteChain,
    /// The hybrid's handshake overflows, and a remedy mends that for every client.
    Remedy,
    /// The hybrid key exchange comes next.
    Hybrid,
}

/// Of all steps, only the hybrid protects today's traffic. So it comes first, unless something
/// stands in its way.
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
    match hybrid.remedies.iter().find(|tried| tried.worked && helps_new_clients(tried.remedy)) {
        Some(tried) => make_room(answer, hybrid, tried),
        None => turn_on_hybrid(answer, hybrid),
    }
}

fn helps_new_clients(remedy: Remedy) -> bool {
    !matches!(remedy, Remedy::Resumption | Remedy::AddressToken | Remedy::AddressTokenAndInitcwnd)
}

fn make_room(answer: &Answer, hybrid: &Cost, tried: &RemedyCost) -> FirstChange {
    let finding = match answer.of(Step::Today).window_round_trips {
        0 => format!(
            "Your handshake fits {} today, but not with the hybrid key exchange",
            room(answer)
        ),
        _ => format!(
            "Your handshake overflows {} today, and with the hybrid key exchange",
            room(answer)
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
            price(answer, &[hybrid])
        ),
    }
}

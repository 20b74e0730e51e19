//! Writes the recommendations of `keyshare cost`, in plain words.

use std::collections::BTreeMap;

use keyshare_basics::thousands;
use keyshare_cost::{Answer, Change, Cost, Fit, Note, Remedy, Step};
use keyshare_endpoint::Scts;

use super::audience;
use super::first_change::remedy_before_hybrid;
use super::phrases::{
    action, is_today, limit_name, names, quoted, span, span_or_bound, with_closeness, worst,
};
use crate::words::list;

/// Returns the paragraphs of advice that `keyshare cost` gives, one for each thing to do or to
/// know, in the order in which to act on them.
pub fn verdict(answer: &Answer) -> Vec<String> {
    [recommendation(answer), details(answer)].concat()
}

/// Returns the main paragraphs of advice from `keyshare cost`, which appear above the chart of
/// flight sizes.
pub(super) fn recommendation(answer: &Answer) -> Vec<String> {
    let first =
        [missing_certificates(answer), unneeded_certificates(answer), overflow_today(answer)];
    let steps = [key_exchange(answer)].into_iter().chain(certificates(answer));
    first.into_iter().flatten().chain(steps).collect()
}

/// Returns the paragraphs that appear below the chart of flight sizes: ways to make an oversized
/// handshake fit the initial window, and caveats.
pub(super) fn details(answer: &Answer) -> Vec<String> {
    let prediction = "This is predicted from the sizes, and not measured.";
    let last = [
        Some(leaf_key(answer)),
        over_quic(answer),
        lucky_sizes(answer),
        audience::scope(answer),
        answer.predicted.then(|| prediction.into()),
    ];
    let later_steps = Vec::from_iter(&answer.options[Step::MlDsa44 as usize..]);
    remedies(&later_steps, names).into_iter().chain(last.into_iter().flatten()).collect()
}

fn missing_certificates(answer: &Answer) -> Option<String> {
    let unknown = |issuer: &str| {
        format!(
            "Check the chain first: an intermediate seems to be missing. The issuer {} is neither in \
             the chain nor in this system's trust store. Unless your clients trust that issuer \
             directly, every size below is too small, so add it and ask again.",
            quoted(issuer)
        )
    };
    let noted = answer.notes.iter().find_map(|note| match note {
        Note::NoLeaf { subject } => Some(format!(
            "Check the chain first: your own certificate seems to be missing. The file begins with a \
             CA's, {}, so every size below is too small. Give the whole chain, such as certbot's \
             fullchain.pem, and ask again.",
            quoted(subject)
        )),
        Note::NoIntermediate { issuer } => Some(unknown(issuer)),
        _ => None,
    });
    noted.or_else(|| answer.untrusted_issuer.as_deref().map(unknown))
}

fn unneeded_certificates(answer: &Answer) -> Option<String> {
    let reason = |note: &Note| match note {
        Note::Duplicate(_) => "which the chain has already",
        Note::RootSent(_) => "since a client can only trust its own copy of a root",
        _ => {
            "since cross-signed roots serve only clients with an older trust store than this system's"
        }
    };
    let unneeded = Vec::from_iter(
        answer.notes.iter().filter_map(|note| Some((reason(note), note.unneeded()?))),
    );
    let reasons = unneeded.chunk_by(|one, next| one.0 == next.0).map(|alike| {
        let each = alike
            .iter()
            .map(|(_, one)| format!("certificate {} ({})", one.certificate, quoted(&one.subject)));
        format!(" Leave out {}, {}.", list(each), alike[0].0)
    });
    let bytes: usize = unneeded.iter().map(|(_, one)| one.bytes).sum();
    let made_to_fit = answer.options.iter().filter_map(|step| {
        let tried = step.remedies.iter().find(|tried| tried.remedy == Remedy::ShorterChain)?;
        let name = if is_today(step) { "today's handshake" } else { &step.name };
        tried.worked.then(|| with_closeness(name.into(), tried))
    });
    let outcome = match list(made_to_fit) {
        names if !names.is_empty() => {
            format!(", and is enough to make {names} fit {}", limit_name(answer))
        }
        _ if answer.options.iter().any(|step| !step.remedies.is_empty()) => {
            format!(", though the steps that overflow {} still will", limit_name(answer))
        }
        _ => String::new(),
    };
    (bytes > 0).then(|| {
        format!(
            "Send a shorter chain.{} That saves {} bytes today{outcome}.",
            String::from_iter(reasons),
            thousands(bytes as u64)
        )
    })
}

fn overflow_today(answer: &Answer) -> Option<String> {
    let today = answer.of(Step::Today);
    (today.window_round_trips > 0).then(|| {
        format!(
            "Your handshake overflows {} today, so each new connection already waits {}. {}",
            if answer.protocol.is_quic() { limit_name(answer) } else { "the initial window" },
            round_trips(today.window_round_trips.into()),
            remedies(&[today], |_| "it".into()).concat()
        )
    })
}

fn key_exchange(answer: &Answer) -> String {
    let hybrid = answer.of(Step::Hybrid);
    let advice = match remedy_before_hybrid(hybrid) {
        Some(tried) => {
            let change = match tried.remedy {
                Remedy::ShorterChain => "shorten the chain".into(),
                Remedy::Initcwnd => "raise initcwnd".into(),
                _ => action(hybrid, tried),
            };
            format!("{change}, then turn it on")
        }
        None if hybrid.extra_round_trips > 0 => "turn it on if you can bear the wait".into(),
        None => "turn it on".into(),
    };
    let opening = format!(
        "Hybrid key exchange: {advice}. It protects today's traffic from a future quantum computer, and {}.",
        cost_clause(answer, &[hybrid])
    );
    // If today overflows too, the same remedies have most likely been named already.
    let is_news =
        actions(hybrid) != actions(answer.of(Step::Today)) || hybrid.extra_round_trips > 0;
    let remedies = remedies(&[hybrid], names).into_iter().filter(|_| is_news);
    remedies.fold(opening, |text, sentence| text + " " + &sentence)
}

/// Returns one paragraph on Merkle Tree Certificates and one on ML-DSA certificates. The kind that
/// this chain is likelier to migrate to comes first.
fn certificates(answer: &Answer) -> [String; 2] {
    let merkle = cost_sentences(answer, &[Step::MtcLandmark, Step::MtcStandalone]);
    let levels = format!("{}{}", cost_sentences(answer, &Step::LEVELS), assumptions(answer));
    if answer.embedded_scts > 0 {
        [
            format!(
                "Merkle Tree Certificates (MTCs) are the likely future of a public chain, and yours has the SCTs of one.{merkle}"
            ),
            format!(
                "ML-DSA certificates are the likely future of a private chain, so yours is less likely to get them.{levels}"
            ),
        ]
    } else {
        [
            format!(
                "ML-DSA certificates are the likely future of a private chain, and yours looks private, since it has no SCTs.{levels}"
            ),
            format!(
                "Merkle Tree Certificates (MTCs) are the likely future of a public chain.{merkle}"
            ),
        ]
    }
}

fn leaf_key(answer: &Answer) -> String {
    let caveat = match answer.has_post_quantum_issuers {
        true => {
            "Your issuers sign with ML-DSA already, so you could also change the leaf's key alone."
        }
        false => {
            "An ML-DSA key in the leaf alone is only for testing. It is not yet secure against a \
             quantum attacker, who could forge the issuer's signature."
        }
    };
    format!("{caveat} That step {}.", cost_clause(answer, &[answer.of(Step::LeafKey)]))
}

fn assumptions(answer: &Answer) -> String {
    let scts = match (answer.embedded_scts, answer.scts) {
        (0, _) => "",
        (_, Scts::Migrated) => {
            " These figures assume that the SCTs are migrated to ML-DSA too; for the other assumption, add --scts classical."
        }
        (_, Scts::Classical) => " These figures assume that the SCTs stay classical, as you asked.",
    };
    let ocsp = if answer.ocsp_bytes > 0 {
        " The stapled OCSP response is migrated with its issuer."
    } else {
        ""
    };
    let missing = if answer.may_lack_certificates() {
        " All of that is without the missing certificate."
    } else {
        ""
    };
    format!("{scts}{ocsp}{missing}")
}

/// Returns sentences on what the post-quantum options in `steps`, such as ML-DSA-44 certificates,
/// cost. Consecutive options share a sentence if their handshakes take the same round trips, and
/// fit or overflow the initial window alike.
fn cost_sentences(answer: &Answer, steps: &[Step]) -> String {
    let steps = Vec::from_iter(steps.iter().map(|&step| answer.of(step)));
    let fare_alike = |one: &&Cost, next: &&Cost| {
        (one.window_round_trips, one.fit, one.client_overflows)
            == (next.window_round_trips, next.fit, next.client_overflows)
    };
    let sentence =
        |alike: &[&Cost]| format!(" Moving to {} {}.", names(alike), cost_clause(answer, alike));
    steps.chunk_by(fare_alike).map(sentence).collect()
}

/// Returns a clause on what the post-quantum options in `steps` (ML-DSA-44 certificates, for
/// example) cost, such as `costs no extra round trip`, with their times if measured. The handshake
/// must take the same number of round trips with all of these options.
pub(super) fn cost_clause(answer: &Answer, steps: &[&Cost]) -> String {
    let Cost { window_round_trips, extra_round_trips, fit, client_overflows, .. } = *steps[0];
    let room = limit_name(answer);
    let mut text = match (window_round_trips, extra_round_trips) {
        (0, 0) => "costs no extra round trip".into(),
        (0, saved) => format!("saves {}, since it fits {room}", round_trips(-saved)),
        (_, 0) => format!("still overflows {room}, as today's handshake does"),
        (_, saved @ ..0) => {
            format!("saves {}, but still overflows {room}", round_trips(-saved))
        }
        (_, 1) => "costs each new connection an extra round trip".into(),
        (_, more) => format!("costs each new connection {more} extra round trips"),
    };
    if client_overflows {
        text += ", and the client's flight is over its window, which delays the last byte";
    }
    let times = if answer.is_mixed() {
        times_over_the_mix(answer, steps)
    } else {
        times_across_sizes(steps)
    };
    text.extend(times.map(|times| format!(" ({times})")));
    if fit == Fit::Close {
        text +=
            ", but it is close: it fits by less than a packet, and your own server may overflow";
    }
    text
}

fn times_across_sizes(steps: &[&Cost]) -> Option<String> {
    let handshakes = Option::<Vec<_>>::from_iter(steps.iter().map(|step| step.handshake_change))?;
    let responses = steps.iter().flat_map(|step| &step.responses);
    let last_bytes = Vec::from_iter(responses.filter_map(|response| response.ttlb_change));
    (!last_bytes.is_empty()).then(|| {
        let (handshake, last_byte) = (span(&handshakes), worst(&last_bytes));
        format!("handshake: {handshake}; last byte, across response sizes: {last_byte}")
    })
}

/// Formats how the post-quantum options in `steps`, such as ML-DSA-44 certificates, change p50 and
/// p95 over clients that differ in network or in session resumption. It quotes the handshake time,
/// because the time to last byte of a single response size could understate the cost. With client
/// certificates it adds the time to last byte, since their cost shows only there.
fn times_over_the_mix(answer: &Answer, steps: &[&Cost]) -> Option<String> {
    let added = |change: fn(&Cost) -> Option<Change>| {
        let changes = Option::<Vec<_>>::from_iter(steps.iter().map(|step| change(step)));
        changes.map_or("too many connections failed".into(), |changes| span_or_bound(&changes))
    };
    let (median, tail) = (added(|of| of.handshake_change), added(|of| of.handshake_p95_change));
    let mut text = format!("handshake at p50: {median}; at p95: {tail}");
    if answer.client_chain_bytes.is_some() {
        let (median, tail) = (added(|of| of.ttlb_change), added(|of| of.ttlb_p95_change));
        text += &format!("; last byte at p50: {median}; at p95: {tail}");
    }
    steps.iter().all(|step| step.is_timed).then_some(text)
}

/// Returns sentences on how to make the handshake fit the initial window, for each configuration in
/// `steps` (such as ML-DSA-44 certificates) with which it overflows. Consecutive configurations
/// share a sentence if the same fixes work for them. `call` returns the words that name a
/// sentence's configurations.
fn remedies(steps: &[&Cost], call: fn(&[&Cost]) -> String) -> Vec<String> {
    let overflowing =
        Vec::from_iter(steps.iter().copied().filter(|step| !step.remedies.is_empty()));
    let sentence = |alike: &[&Cost]| match &actions(alike[0])[..] {
        [] => format!("No remedy that was tried makes {} fit.", call(alike)),
        [only] => format!("To make {} fit, {only}.", call(alike)),
        several => {
            format!("To make {} fit, do any one of these: {}.", call(alike), several.join("; "))
        }
    };
    overflowing.chunk_by(|one, next| actions(one) == actions(next)).map(sentence).collect()
}

fn actions(step: &Cost) -> Vec<String> {
    let working = step.remedies.iter().filter(|tried| tried.worked);
    let token_is_enough = working.clone().any(|tried| tried.remedy == Remedy::AddressToken);
    let needed = working
        .filter(|tried| !(token_is_enough && tried.remedy == Remedy::AddressTokenAndInitcwnd));
    needed.map(|tried| action(step, tried)).collect()
}

/// Returns a paragraph that lists the configurations (today's, or a post-quantum option such as
/// ML-DSA-44 certificates) with which the handshake would spend a different number of round trips
/// waiting to send over QUIC than over TCP. Returns `None` if there is no prediction for QUIC.
fn over_quic(answer: &Answer) -> Option<String> {
    let mut by_waits = BTreeMap::<u32, Vec<&Cost>>::new();
    for step in &answer.options {
        let waits = step.quic_round_trips?;
        if waits != step.window_round_trips {
            by_waits.entry(waits).or_default().push(step);
        }
    }
    let differences = Vec::from_iter(by_waits.iter().map(|(waits, steps)| {
        format!("{waits} for {}", list(steps.iter().map(|step| step.name.clone())))
    }));
    let prediction = match differences.is_empty() {
        true => "the same waits".into(),
        false => format!("other numbers of round trips spent waiting: {}", differences.join("; ")),
    };
    Some(format!(
        "Over QUIC (HTTP/3), the sizes predict {prediction}. To measure that, add --protocol http3."
    ))
}

/// Returns a caveat if some response arrived sooner with a post-quantum option that enlarges the
/// handshake (such as ML-DSA-44 certificates) than with the current configuration. That happens
/// when the larger handshake has already grown the congestion window.
fn lucky_sizes(answer: &Answer) -> Option<String> {
    let today = answer.of(Step::Today);
    let is_lucky = |step: &Cost| {
        let mut changes = step.responses.iter().filter_map(|response| response.ttlb_change);
        step.server_flight_bytes > today.server_flight_bytes
            && changes.any(|change| change.is_clear && change.ms < -answer.network.rtt_ms / 4.0)
    };
    (answer.network.loss_percent == 0.0 && answer.options.iter().any(is_lucky)).then(|| {
        "Some sizes of response finish sooner after a larger handshake, which has already brought \
         the connection up to speed. That is luck with the size, so do not count on it."
            .into()
    })
}

fn round_trips(count: i64) -> String {
    if count == 1 { "a round trip".into() } else { format!("{count} round trips") }
}

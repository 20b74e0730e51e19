//! Describes a scenario's TLS configurations (its variants) in words.

use keyshare_basics::thousands;
use keyshare_lab::record::{Features, VariantRecord};

use super::escaped;

/// The footnote that explains the dagger after a TLS configuration's name. The dagger marks a
/// configuration that imitates an algorithm by sending padding of the same size.
pub(crate) const SIZE_ONLY_NOTE: &str = "\u{2020} Size only: padding with no real computation.";

/// Returns whether the TLS configuration `variant` imitates a key exchange, a signature or a Merkle
/// tree certificate's proof. An imitation sends padding of the real size, and computes nothing.
pub(crate) fn is_size_only(variant: &VariantRecord) -> bool {
    let Features { padding, client_padding, sized_scheme, group_bytes, .. } = &variant.features;
    let mut paddings = padding.iter().chain(client_padding);
    *sized_scheme
        || group_bytes.is_some()
        || paddings.any(|kind| kind == "sized-scheme" || kind.starts_with("mtc-"))
}

/// Escapes `name` for display. Appends a dagger if the TLS configuration `variant` imitates an
/// algorithm by sending padding of the same size.
pub(crate) fn with_size_only_mark(name: &str, variant: &VariantRecord) -> String {
    escaped(name) + if is_size_only(variant) { "\u{2020}" } else { "" }
}

pub(crate) fn variant(variant: &VariantRecord) -> String {
    let VariantRecord { group, algorithm, provider, features, .. } = variant;
    let algorithm =
        features.mixed_algorithms.as_ref().map_or(algorithm.clone(), |all| all.join(" / "));
    let kind = if features.stand_in.is_some() { "stand-in chain" } else { "chain" };
    let shares = features.group_bytes.map(|bytes| {
        let [client, server] = bytes.map(thousands);
        format!(" ({client} bytes from the client and {server} from the server)")
    });
    let main = format!(
        "{group} key exchange{}, {algorithm} {kind} of {} bytes",
        shares.unwrap_or_default(),
        thousands(variant.chain_bytes)
    );
    let remarks =
        [
            features.padding.as_deref().and_then(padding),
            features
                .client_hello_bytes
                .map(|bytes| format!("ClientHello of {} bytes", thousands(bytes))),
            features.leaf_only.then(|| "without intermediates".into()),
            features.compression.as_ref().map(|name| format!("{name} compression offered")),
            features.client_algorithm.as_ref().map(|name| format!("{name} client certificate")),
            features.client_padding.as_deref().and_then(padding),
            features.retry.then(|| "after a HelloRetryRequest".into()),
            features.resumption.then(|| "resumed".into()),
            features.address_validation.as_deref().map(address_validation),
            (provider != "keyshare").then(|| format!("on {provider}")),
            features.ml_kem.as_ref().map(|library| format!("with ML-KEM from {library}")),
            features.command.iter().flatten().next().map(|program| {
                format!("served by {}", program.rsplit('/').next().unwrap_or(program))
            }),
        ];
    remarks
        .into_iter()
        .flatten()
        .fold(escaped(&main), |text, remark| text + ", " + &escaped(&remark))
}

/// Returns a remark on what the random bytes in a certificate chain imitate: a Merkle Tree
/// Certificate's proof, or the signatures of SCTs. Returns `None` if they imitate a signature
/// scheme, because a dagger after the TLS configuration's name already says so.
fn padding(kind: &str) -> Option<String> {
    match kind.strip_prefix("mtc-") {
        Some(form) => Some(format!("as a {form} MTC whose proof is random bytes")),
        None if kind == "sized-scheme" => None,
        None => Some("with migrated SCTs whose signatures are random bytes".into()),
    }
}

fn address_validation(way: &str) -> String {
    match way {
        "token" => "over QUIC with an address token from an earlier visit".into(),
        "retry" => "over QUIC after a Retry that validates the client's address".into(),
        other => format!("over QUIC with address validation by {other}"),
    }
}

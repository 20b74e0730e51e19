//! Tests complete handshakes between Keyshare's provider and rustls's aws-lc-rs provider.

mod bad_shares;
mod drop_in;
mod groups;
mod hybrid_only;
mod ml_kem;
mod quic;
mod rustls_names;
#[path = "../support/mod.rs"]
mod support;

use keyshare_provider::default_provider;
use rustls::crypto::{CryptoProvider, SupportedKxGroup, aws_lc_rs};
use rustls::{HandshakeKind, NamedGroup};
use support::Pair;

fn ours(group: &'static dyn SupportedKxGroup) -> CryptoProvider {
    CryptoProvider { kx_groups: vec![group], ..default_provider() }
}

fn theirs(name: NamedGroup) -> CryptoProvider {
    let group = aws_lc_rs::ALL_KX_GROUPS.iter().find(|group| group.name() == name).unwrap();
    CryptoProvider { kx_groups: vec![*group], ..aws_lc_rs::default_provider() }
}

fn both_directions(ours: CryptoProvider, theirs: CryptoProvider) -> [[CryptoProvider; 2]; 2] {
    [[ours.clone(), theirs.clone()], [theirs, ours]]
}

fn outcome(mut pair: Pair) -> (NamedGroup, HandshakeKind) {
    pair.connect().unwrap();
    let group = pair.client.negotiated_key_exchange_group().unwrap().name();
    (group, pair.client.handshake_kind().unwrap())
}

/// Returns three `[client, server]` pairs of default providers: Keyshare against aws-lc-rs, the
/// reverse, and Keyshare on both sides.
fn pairings() -> [[CryptoProvider; 2]; 3] {
    let [one, other] = both_directions(default_provider(), aws_lc_rs::default_provider());
    [one, other, [default_provider(), default_provider()]]
}

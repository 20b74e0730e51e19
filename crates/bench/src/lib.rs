//! Other libraries' X25519 and Ed25519, for the benchmarks to time beside the workloads of
//! `keyshare speed`. Each runs through its own interface, and draws its own randomness.

mod dalek;
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
mod graviola;
mod ring;

use keyshare_speed::workloads::{KEY_GENERATION, SHARED_SECRET, SIGN, VERIFY, Workload};
use keyshare_speed::{Backend, Fallible, Timed};

/// Any key will do, since signing takes the same time with all.
const SEED: [u8; 32] = [7; 32];

/// A library to compare with.
struct Peer {
    name: &'static str,
    key_generation: fn() -> Timed,
    shared_secret: fn() -> Timed,
    sign: fn() -> Timed,
    verify: fn() -> Timed,
}

/// An implementation's name, and a workload on it.
pub type Contender = (&'static str, Timed);

/// Each backend, fastest first.
pub fn backends(workload: &Workload) -> Fallible<Vec<Contender>> {
    Backend::available()
        .map(|backend| Ok((backend.name(), workload.on_keyshare(backend)?)))
        .collect()
}

/// The workloads that other libraries have too.
pub const WITH_PEERS: [Workload; 4] = [KEY_GENERATION, SHARED_SECRET, SIGN, VERIFY];

/// aws-lc-rs, then each other library that has this operation and runs on this CPU.
pub fn peers(workload: &Workload) -> Fallible<Vec<Contender>> {
    let others = [
        #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
        graviola::peer(),
        Some(dalek::PEER),
        Some(ring::PEER),
    ];
    let mut contenders = vec![("aws-lc-rs", workload.on_aws_lc()?)];
    if let Some(index) = WITH_PEERS.iter().position(|each| each.name == workload.name) {
        contenders.extend(others.into_iter().flatten().map(|peer| {
            let operations = [peer.key_generation, peer.shared_secret, peer.sign, peer.verify];
            (peer.name, operations[index]())
        }));
    }
    Ok(contenders)
}

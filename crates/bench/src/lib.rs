//! Runs the workloads of `keyshare speed` on other cryptography libraries (the peers), so that the
//! benchmarks can compare them with Keyshare.
//!
//! A peer that is a rustls provider is called through rustls's traits, as Keyshare is. Any other
//! peer is called through its own API. The time to generate a key includes drawing its randomness.

mod dalek;
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
mod graviola;
#[cfg(target_arch = "x86_64")]
mod libcrux;
mod ring;

use keyshare_speed::workloads::{KEY_GENERATION, ML_KEM, SHARED_SECRET, SIGN, VERIFY, Workload};
use keyshare_speed::{Backend, Fallible, MlKem, Timed};

/// The name under which [`peers`] lists aws-lc-rs, the library that every benchmark is compared
/// with.
pub const AWS_LC: &str = "aws-lc-rs";
/// The name under which [`peers`] lists aws-lc-rs running plain X25519 in place of the hybrid
/// group.
pub const PLAIN_X25519: &str = "plain X25519 on aws-lc-rs";

/// The seed of the peers' Ed25519 signing key. It can be fixed, since signing is constant-time.
const SEED: [u8; 32] = [7; 32];

/// An implementation's name, and a closure that times one workload on that implementation.
pub type Contender = (&'static str, Timed);

/// Prepares `workload` on each Keyshare backend that this CPU can run, with the fastest first.
pub fn backends(workload: &Workload) -> Fallible<Vec<Contender>> {
    Backend::available()
        .map(|backend| Ok((backend.name(), workload.on_keyshare(backend)?)))
        .collect()
}

/// Sets up the benchmark `workload` (such as Ed25519 signing) for aws-lc-rs, and then for each
/// other third-party library that supports it and runs on this CPU.
pub fn peers(workload: &Workload) -> Fallible<Vec<Contender>> {
    let all = [
        (AWS_LC, Some(workload.on_aws_lc()?)),
        #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
        ("graviola", graviola::timed(workload)?),
        ("dalek", dalek::OPERATIONS.timed(workload)),
        ("ring", ring::OPERATIONS.timed(workload)),
        #[cfg(target_arch = "x86_64")]
        ("libcrux", libcrux::timed(workload)),
        ("pqcrypto", pqcrypto(workload)?),
        (PLAIN_X25519, workload.on_aws_lc_with_plain_x25519()?),
    ];
    Ok(all.into_iter().filter_map(|(name, timed)| Some((name, timed?))).collect())
}

/// Prepares an ML-KEM workload on pqcrypto-mlkem, if that library runs here. It is called through
/// Keyshare's provider, so its time includes the key checks and stack wiping that the provider
/// adds.
fn pqcrypto(workload: &Workload) -> Fallible<Option<Timed>> {
    let runs = MlKem::available().any(|each| each == MlKem::PqCrypto)
        && ML_KEM.iter().any(|each| each.name == workload.name);
    runs.then(|| workload.on_keyshare_with(Backend::detect(), MlKem::PqCrypto)).transpose()
}

/// The functions that prepare a library's X25519 and Ed25519 workloads, through the library's API.
struct Curve25519 {
    key_generation: fn() -> Timed,
    shared_secret: fn() -> Timed,
    sign: fn() -> Timed,
    verify: fn() -> Timed,
}

impl Curve25519 {
    fn timed(&self, workload: &Workload) -> Option<Timed> {
        let operations = [self.key_generation, self.shared_secret, self.sign, self.verify];
        pick(workload, [KEY_GENERATION, SHARED_SECRET, SIGN, VERIFY], operations)
    }
}

/// Finds the benchmark `wanted` in `workloads`, and calls the function at the same index of
/// `operations` to build the closure that times it. Returns `None` if `wanted` is not in the list.
fn pick<const N: usize>(
    wanted: &Workload,
    workloads: [Workload; N],
    operations: [fn() -> Timed; N],
) -> Option<Timed> {
    workloads.iter().position(|each| each.name == wanted.name).map(|place| operations[place]())
}

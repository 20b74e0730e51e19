//! The work that the benchmarks time. It goes through rustls's own traits, so both providers
//! run the same code up to the point where they differ.

mod handshake;

use std::hint::black_box;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rcgen::{KeyPair, PKCS_ED25519};
use rustls::crypto::{CryptoProvider, SupportedKxGroup, aws_lc_rs};
use rustls::{CipherSuite, NamedGroup, SignatureScheme};

/// Runs an operation once and returns the time that it took, set-up left out.
pub type Timed = Box<dyn FnMut() -> Duration>;

/// One operation on both providers.
pub struct Comparison {
    /// What is timed.
    pub name: &'static str,
    /// On Keyshare.
    pub ours: Timed,
    /// On aws-lc-rs.
    pub baseline: Timed,
}

/// The CPU's model, where the system tells it.
pub fn cpu_name() -> String {
    let cpuinfo = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    cpuinfo.lines().find_map(|line| line.strip_prefix("model name\t: ")).unwrap_or("unknown").into()
}

/// Every operation that is benchmarked.
pub fn comparisons() -> Vec<Comparison> {
    let compare = |name, workload: fn(Arc<CryptoProvider>) -> Timed| Comparison {
        name,
        ours: workload(pinned(keyshare_provider::default_provider())),
        baseline: workload(pinned(aws_lc_rs::default_provider())),
    };
    vec![
        compare("X25519 key generation", key_generation),
        compare("X25519 shared secret", shared_secret),
        compare("Ed25519 sign", sign),
        compare("Ed25519 verify", verify),
        compare("hybrid handshake, client", handshake::client),
        compare("hybrid handshake, server", handshake::server),
    ]
}

/// The size of what a TLS 1.3 server signs with SHA-384.
const MESSAGE: [u8; 146] = [0x20; 146];

/// The suite decides what HKDF costs, so both sides get the same one, and the same groups.
fn pinned(mut provider: CryptoProvider) -> Arc<CryptoProvider> {
    let groups = [NamedGroup::X25519MLKEM768, NamedGroup::X25519];
    provider.kx_groups.retain(|group| groups.contains(&group.name()));
    provider.cipher_suites.retain(|suite| suite.suite() == CipherSuite::TLS13_AES_256_GCM_SHA384);
    Arc::new(provider)
}

fn time<T>(operation: impl FnOnce() -> T) -> Duration {
    let start = Instant::now();
    black_box(operation());
    start.elapsed()
}

fn x25519(provider: &CryptoProvider) -> &'static dyn SupportedKxGroup {
    *provider.kx_groups.iter().find(|group| group.name() == NamedGroup::X25519).unwrap()
}

fn key_generation(provider: Arc<CryptoProvider>) -> Timed {
    let group = x25519(&provider);
    Box::new(move || time(|| group.start().unwrap()))
}

fn shared_secret(provider: Arc<CryptoProvider>) -> Timed {
    let group = x25519(&provider);
    let peer = group.start().unwrap();
    Box::new(move || {
        let exchange = group.start().unwrap();
        time(|| exchange.complete(peer.pub_key()).unwrap())
    })
}

fn sign(provider: Arc<CryptoProvider>) -> Timed {
    let der = KeyPair::generate_for(&PKCS_ED25519).unwrap().serialize_der();
    let key = provider.key_provider.load_private_key(der.try_into().unwrap()).unwrap();
    let signer = key.choose_scheme(&[SignatureScheme::ED25519]).unwrap();
    Box::new(move || time(|| signer.sign(&MESSAGE).unwrap()))
}

fn verify(provider: Arc<CryptoProvider>) -> Timed {
    let mapping = provider.signature_verification_algorithms.mapping;
    let verifier = mapping.iter().find(|entry| entry.0 == SignatureScheme::ED25519).unwrap().1[0];
    // A new key each time: with one signature, the branch predictor would learn its digits.
    Box::new(move || {
        let key = KeyPair::generate_for(&PKCS_ED25519).unwrap();
        let signature = rcgen::SigningKey::sign(&key, &MESSAGE).unwrap();
        time(|| verifier.verify_signature(key.public_key_raw(), &MESSAGE, &signature).unwrap())
    })
}

//! The operations that `keyshare speed` and the benchmarks time. Each operation is called through
//! rustls's traits, so that all providers are measured with the same calling code.

use keyshare_kernels::Backend;
use keyshare_provider::MlKem;
use rcgen::{KeyPair, PKCS_ED25519};
use rustls::NamedGroup::{MLKEM768, X25519, X25519MLKEM768};
use rustls::Side::{Client, Server};
use rustls::crypto::{CryptoProvider, aws_lc_rs};
use rustls::{CipherSuite, NamedGroup, Side, SignatureScheme};

use crate::certificate::Algorithm::{self, EcdsaP256, Ed25519, MlDsa44, Rsa2048};
use crate::exchange::{self, Step};
use crate::handshake::Handshake;
use crate::{Fallible, Timed, time};

/// A named operation, such as signing or one side of a handshake, that can be timed on any
/// provider.
#[derive(Clone, Copy)]
pub struct Workload {
    /// The operation's name in tables and in JSON output, such as `Ed25519 sign`.
    pub name: &'static str,
    work: Work,
}

#[derive(Clone, Copy)]
enum Work {
    Exchange(NamedGroup, Step),
    Sign,
    Verify,
    Handshake(Handshake, Side),
}

impl Workload {
    /// Prepares to time the workload on Keyshare, with the default ML-KEM library for `backend`.
    pub fn on_keyshare(&self, backend: Backend) -> Fallible<Timed> {
        self.on_keyshare_with(backend, MlKem::default_for(backend))
    }

    /// Prepares to time the workload on Keyshare, with the given backend and ML-KEM library.
    pub fn on_keyshare_with(&self, backend: Backend, ml_kem: MlKem) -> Fallible<Timed> {
        let kx_groups = keyshare_provider::all_kx_groups_with(backend, ml_kem)?.to_vec();
        let provider = keyshare_provider::provider_with(backend, ml_kem)?;
        required(self.on(CryptoProvider { kx_groups, ..provider }))
    }

    /// Prepares to time the workload on rustls's aws-lc-rs provider, which Keyshare is compared
    /// with.
    pub fn on_aws_lc(&self) -> Fallible<Timed> {
        required(self.on(baseline()))
    }

    /// Prepares to time the workload on `provider`. Returns `None` if the provider lacks an
    /// algorithm that the workload needs.
    pub fn on(&self, provider: CryptoProvider) -> Fallible<Option<Timed>> {
        self.work.on(provider)
    }

    /// Prepares to time the workload on aws-lc-rs with plain X25519 in place of the hybrid group,
    /// as a service runs it before migrating. Returns `None` if the workload has no hybrid key
    /// exchange.
    pub fn on_aws_lc_with_plain_x25519(&self) -> Fallible<Option<Timed>> {
        self.work.with_plain_x25519().map(|work| required(work.on(baseline()))).transpose()
    }

    /// Returns the workload's relative share of the time budget. Slower operations get more time,
    /// so that they still complete enough batches.
    pub(crate) fn time_weight(&self) -> u32 {
        match self.work {
            Work::Handshake(Handshake { certificate: Rsa2048 | MlDsa44, .. }, _) => 6,
            Work::Handshake(..) => 3,
            Work::Exchange(X25519MLKEM768, _) => 2,
            _ => 1,
        }
    }

    /// Returns whether the choice of backend changes the code that the workload runs. The only
    /// workloads that it does not change are pure ML-KEM on a library other than Keyshare's.
    pub(crate) fn depends_on_backend(&self, ml_kem: MlKem) -> bool {
        ml_kem == MlKem::Keyshare || !matches!(self.work, Work::Exchange(MLKEM768, _))
    }
}

impl Work {
    fn on(self, provider: CryptoProvider) -> Fallible<Option<Timed>> {
        match self {
            Self::Exchange(name, step) => {
                Ok(exchange::group(&provider, name).map(|group| step.timed(group)))
            }
            Self::Sign => sign(&provider),
            Self::Verify => Ok(verify(&provider)),
            Self::Handshake(handshake, side) => handshake.timed(side, provider),
        }
    }

    fn with_plain_x25519(self) -> Option<Self> {
        match self {
            Self::Exchange(X25519MLKEM768, step) => Some(Self::Exchange(X25519, step)),
            Self::Handshake(hybrid @ Handshake { group: X25519MLKEM768, .. }, side) => {
                Some(Self::Handshake(Handshake { group: X25519, ..hybrid }, side))
            }
            _ => None,
        }
    }
}

/// The workload that draws a random X25519 private key and computes its public key.
pub const KEY_GENERATION: Workload = exchange("X25519 key generation", X25519, Step::Start);
/// The workload that computes an X25519 shared secret (a variable-base scalar multiplication).
pub const SHARED_SECRET: Workload = exchange("X25519 shared secret", X25519, Step::Complete);
/// The workload that signs [`MESSAGE`] with an Ed25519 key that is already loaded.
pub const SIGN: Workload = Workload { name: "Ed25519 sign", work: Work::Sign };
/// The workload that decodes an Ed25519 public key and verifies one signature with it.
pub const VERIFY: Workload = Workload { name: "Ed25519 verify", work: Work::Verify };

/// The three ML-KEM-768 workloads: key generation, encapsulation and decapsulation.
pub const ML_KEM: [Workload; 3] = [
    exchange("ML-KEM-768 key generation", MLKEM768, Step::Start),
    exchange("ML-KEM-768 encapsulate", MLKEM768, Step::Respond),
    exchange("ML-KEM-768 decapsulate", MLKEM768, Step::Complete),
];

/// The workloads for each side of an X25519MLKEM768 key exchange: the client, then the server.
pub const HYBRID_EXCHANGE: [Workload; 2] = [
    exchange("Hybrid exchange, client", X25519MLKEM768, Step::WholeClient),
    exchange("Hybrid exchange, server", X25519MLKEM768, Step::Respond),
];

/// The workloads for each side of a plain X25519 key exchange: the client, then the server.
pub const PLAIN_EXCHANGE: [Workload; 2] = [
    exchange("Plain X25519, client", X25519, Step::WholeClient),
    exchange("Plain X25519, server", X25519, Step::Respond),
];

/// The workloads for the client and the server of five kinds of TLS 1.3 handshake. All use
/// X25519MLKEM768, except the two named "X25519 handshake".
pub const HANDSHAKES: [Workload; 10] = [
    handshake("Hybrid handshake, client", X25519MLKEM768, Ed25519, Client),
    handshake("Hybrid handshake, server", X25519MLKEM768, Ed25519, Server),
    handshake("X25519 handshake, client", X25519, Ed25519, Client),
    handshake("X25519 handshake, server", X25519, Ed25519, Server),
    handshake("ECDSA P-256 handshake, client", X25519MLKEM768, EcdsaP256, Client),
    handshake("ECDSA P-256 handshake, server", X25519MLKEM768, EcdsaP256, Server),
    handshake("RSA-2048 handshake, client", X25519MLKEM768, Rsa2048, Client),
    handshake("RSA-2048 handshake, server", X25519MLKEM768, Rsa2048, Server),
    handshake("ML-DSA-44 handshake, client", X25519MLKEM768, MlDsa44, Client),
    handshake("ML-DSA-44 handshake, server", X25519MLKEM768, MlDsa44, Server),
];

/// Every workload, in the order that `keyshare speed` reports them. Add new workloads at the end,
/// since programs that read the JSON output may select an operation by its index.
pub const ALL: &[Workload] = &[
    KEY_GENERATION,
    SHARED_SECRET,
    exchange("X25519 exchange", X25519, Step::Respond),
    SIGN,
    VERIFY,
    ML_KEM[0],
    ML_KEM[1],
    ML_KEM[2],
    HANDSHAKES[0],
    HANDSHAKES[1],
    HANDSHAKES[2],
    HANDSHAKES[3],
    HANDSHAKES[4],
    HANDSHAKES[5],
    HANDSHAKES[6],
    HANDSHAKES[7],
    HANDSHAKES[8],
    HANDSHAKES[9],
    PLAIN_EXCHANGE[0],
    PLAIN_EXCHANGE[1],
    HYBRID_EXCHANGE[0],
    HYBRID_EXCHANGE[1],
];

/// The message that the signature workloads sign and verify. It is as long as the message that a
/// TLS 1.3 server signs when the cipher suite uses SHA-384.
pub const MESSAGE: [u8; 146] = [0x20; 146];

/// Prepares to time the verifier `accepts`, which takes an Ed25519 public key and a signature of
/// [`MESSAGE`]. Each run uses a new key, because the CPU's branch predictor would otherwise learn
/// the branches that one signature takes.
pub fn verification(accepts: impl Fn(&[u8], &[u8]) -> bool + 'static) -> Timed {
    Box::new(move || {
        let key = KeyPair::generate_for(&PKCS_ED25519)?;
        let signature = rcgen::SigningKey::sign(&key, &MESSAGE)?;
        let public = key.public_key_raw();
        time(|| accepts(public, &signature).then_some(()).ok_or("a good signature was refused"))
    })
}

const fn exchange(name: &'static str, group: NamedGroup, step: Step) -> Workload {
    Workload { name, work: Work::Exchange(group, step) }
}

const fn handshake(
    name: &'static str,
    group: NamedGroup,
    certificate: Algorithm,
    side: Side,
) -> Workload {
    // rustls prefers AES-256. Browsers prefer AES-128, so that suite is paired with the kinds of
    // certificate that public sites have or will have.
    let suite = match certificate {
        Ed25519 => CipherSuite::TLS13_AES_256_GCM_SHA384,
        EcdsaP256 | Rsa2048 | MlDsa44 => CipherSuite::TLS13_AES_128_GCM_SHA256,
    };
    Workload { name, work: Work::Handshake(Handshake { group, certificate, suite }, side) }
}

fn baseline() -> CryptoProvider {
    CryptoProvider { kx_groups: aws_lc_rs::ALL_KX_GROUPS.to_vec(), ..aws_lc_rs::default_provider() }
}

fn required(timed: Fallible<Option<Timed>>) -> Fallible<Timed> {
    Ok(timed?.ok_or("the provider lacks an algorithm for it")?)
}

fn sign(provider: &CryptoProvider) -> Fallible<Option<Timed>> {
    let key = provider.key_provider.load_private_key(Ed25519.identity()?.key.clone_key())?;
    let signer = key.choose_scheme(&[SignatureScheme::ED25519]);
    Ok(signer.map(|signer| Box::new(move || time(|| signer.sign(&MESSAGE))) as Timed))
}

fn verify(provider: &CryptoProvider) -> Option<Timed> {
    let mapping = provider.signature_verification_algorithms.mapping;
    let (_, verifiers) = mapping.iter().find(|entry| entry.0 == SignatureScheme::ED25519)?;
    let verifier = *verifiers.first()?;
    Some(verification(move |key, signature| {
        verifier.verify_signature(key, &MESSAGE, signature).is_ok()
    }))
}

//! Makes stand-ins for a user's certificate chain. A stand-in has the same certificates, byte for
//! byte, except for new keys and signatures. With a stand-in, the lab can measure real handshakes
//! without the user's private key.

mod draft;
mod merkle;
mod migration;
mod ocsp;
mod padding;
mod sct;
mod verify;

use std::time::SystemTime;

use miette::{IntoDiagnostic, Result, miette};
use rcgen::{PublicKeyData, SigningKey};
use rustls::pki_types::CertificateDer;

use super::formats::not_x509;
use super::issue::authority;
use super::key::Key;
use super::limits::{chain_bytes, check_flight};
use super::pem::encode;
use super::shape::Holder;
use super::subject::Subject;
use super::{Algorithm, Issued, Keys, Shape};
use crate::Credentials;
pub(super) use draft::Draft;
pub use merkle::MerkleForm;
pub(super) use merkle::has_merkle_proof;
pub use migration::{Migration, Scts};
pub(super) use padding::noise;
pub(super) use verify::SignaturesOnly;

/// The common name of the root CA that the lab generates when it copies a user's chain with new
/// keys. A peer trusts this root in order to accept the copy.
pub(crate) const ROOT_NAME: &str = "Keyshare stand-in root";

/// Whether a generated copy of a user's chain is for real handshakes, and so needs real keys, or
/// only for calculating sizes.
#[derive(Clone, Copy)]
enum Purpose<'a> {
    /// The chain is for real handshakes. Every key comes from the given cache. The signatures are
    /// valid, except those that the lab only imitates with random bytes, such as FN-DSA's.
    Handshake(&'a Keys),
    /// Only the size of the generated chain matters. All signatures, and the keys that get a new
    /// algorithm, are random bytes.
    Sizes,
}

impl Shape {
    /// Makes a copy of this chain with the algorithm changes in `migration`. The copy has new key
    /// pairs from `keys`, so it can be used in a real handshake.
    pub fn stand_in(&self, migration: Migration, keys: &Keys) -> Result<Issued> {
        let key = |holder: Holder| keys.get(holder, self.algorithm_of(holder, migration)?);
        let (chain, ocsp_response) = self.remake(migration, Purpose::Handshake(keys))?;
        let chain_bytes = chain_bytes(&chain);
        let remedy = match migration.levels.has_sized_scheme() {
            true => "use smaller keys or signatures at some level, or a shorter chain",
            false => "leave out certificates that clients do not need",
        };
        let leaf_key = key(Holder::LEAF)?;
        check_flight(chain_bytes + ocsp_response.len() as u64, leaf_key.algorithm, remedy)?;
        let ca = match migration.merkle_tree {
            // The Merkle proof is random bytes, so the client must trust the leaf directly.
            Some(_) => encode(&chain),
            None => {
                let params = authority(ROOT_NAME, 0, SystemTime::now());
                let root = Subject { params: &params, key: &*key(self.anchor())? };
                encode(&[root.signed_by(root)?])
            }
        };
        let key = leaf_key.to_pem();
        Ok(Issued { ca, chain: encode(&chain), key, ocsp_response, chain_bytes, stand_in: true })
    }

    /// Returns certificates with the exact sizes that this chain has after the algorithm changes in
    /// `migration`, but with invalid signatures. Keys that keep their algorithm are not
    /// regenerated, so this is fast even for RSA, and works for key algorithms that the lab cannot
    /// generate.
    pub fn credentials(&self, migration: Migration) -> Result<Credentials> {
        let (certificates, ocsp_response) = self.remake(migration, Purpose::Sizes)?;
        Credentials::new(certificates, ocsp_response)
    }

    /// Checks that the lab can generate every key for a working copy of this chain with the
    /// algorithm changes in `migration`.
    pub fn check_keys(&self, migration: Migration) -> Result<()> {
        let count = if migration.merkle_tree.is_some() { 0 } else { self.depth() };
        let holders = (0..count).flat_map(|index| [self.owner_of(index), self.signer_of(index)]);
        holders
            .chain([Holder::LEAF])
            .try_for_each(|one| self.algorithm_of(one, migration).map(drop))
    }

    /// Returns the algorithm name of each key in the chain after `migration`, from the leaf to the
    /// root.
    pub fn algorithms(&self, migration: Migration) -> Vec<String> {
        let name = |holder| match self.new_algorithm(holder, migration) {
            Some(algorithm) => algorithm.to_string(),
            None => self.algorithm_name(holder),
        };
        if migration.merkle_tree.is_some() {
            return vec![name(Holder::LEAF)];
        }
        let last = self.depth() - 1;
        let root = (!self.facts()[last].looks_self_signed()).then(|| self.signer_of(last));
        (0..=last).map(|index| self.owner_of(index)).chain(root).map(name).collect()
    }

    /// Returns the algorithm that `migration` gives to `holder`'s key, or `None` if the key's
    /// algorithm does not change.
    fn new_algorithm(&self, holder: Holder, migration: Migration) -> Option<Algorithm> {
        let algorithm = migration.algorithm_at(self.level_of(holder));
        algorithm.filter(|algorithm| algorithm.name() != self.algorithm_name(holder))
    }

    fn algorithm_of(&self, holder: Holder, migration: Migration) -> Result<Algorithm> {
        if let Some(algorithm) = self.new_algorithm(holder, migration) {
            return Ok(algorithm);
        }
        let name = self.algorithm_name(holder);
        name.parse().map_err(|_| {
            let help = "`keyshare cost --sizes-only` needs no key; for times, use a chain with keys \
                        that `keyshare cert --algorithm` can make";
            miette!(help = help, "{holder} has a key that the lab cannot make: {name}")
        })
    }

    /// Builds the certificates and the stapled OCSP response that this chain has after `migration`.
    fn remake(
        &self,
        migration: Migration,
        purpose: Purpose<'_>,
    ) -> Result<(Vec<CertificateDer<'static>>, Vec<u8>)> {
        if let Some(form) = migration.merkle_tree {
            let leaf =
                form.certify(self.draft(0, migration, purpose)?).ok_or_else(|| not_x509(1))?;
            return Ok((vec![leaf], Vec::new()));
        }
        let mut chain: Vec<CertificateDer<'static>> = Vec::new();
        for index in 0..self.depth() {
            chain.push(match self.earlier_copy(index) {
                Some(first) => chain[first].clone(),
                None => self.remake_certificate(index, migration, purpose)?,
            });
        }
        let stapled = self.ocsp_response();
        let responder = self.new_algorithm(self.signer_of(0), migration);
        let migrated = responder.and_then(|algorithm| ocsp::migrate(stapled, algorithm));
        Ok((chain, migrated.unwrap_or_else(|| stapled.to_vec())))
    }

    /// Returns an unsigned, editable copy of the certificate at `index`, with the key that the
    /// certificate has after `migration`.
    fn draft(&self, index: usize, migration: Migration, purpose: Purpose<'_>) -> Result<Draft> {
        let mut draft =
            Draft::parse(&self.certificates()[index]).ok_or_else(|| not_x509(index + 1))?;
        let owner = self.owner_of(index);
        match (purpose, self.new_algorithm(owner, migration)) {
            (Purpose::Handshake(keys), _) => {
                let key = keys.get(owner, self.algorithm_of(owner, migration)?)?;
                draft.set_key(key.subject_public_key_info());
            }
            (Purpose::Sizes, Some(algorithm)) => {
                draft.set_key(padding::public_key(owner.to_string().as_bytes(), algorithm)?);
            }
            (Purpose::Sizes, None) => {}
        }
        Ok(draft)
    }

    fn remake_certificate(
        &self,
        index: usize,
        migration: Migration,
        purpose: Purpose<'_>,
    ) -> Result<CertificateDer<'static>> {
        let mut draft = self.draft(index, migration, purpose)?;
        if let Some(algorithm) = migration.sct_algorithm() {
            draft.migrate_scts(algorithm).ok_or_else(|| {
                miette!(
                    help = "leave them as they are, with `--scts classical`",
                    "the SCTs of certificate {} are damaged, or too many to migrate",
                    index + 1
                )
            })?;
        }
        // If the signer's algorithm is unchanged, the original's identifier and signature length
        // are kept, so that the stand-in has exactly the original's size.
        let signer = self.signer_of(index);
        let changed = self.new_algorithm(signer, migration);
        let length =
            changed.map_or(self.facts()[index].signature_bytes, Algorithm::signature_bytes);
        if let Some(algorithm) = changed {
            draft.set_signature_algorithm(&algorithm.signature_identifier());
        }
        let signature = match purpose {
            Purpose::Sizes => padding::noise(&draft.signed_part(), length),
            Purpose::Handshake(keys) => {
                let key = keys.get(signer, self.algorithm_of(signer, migration)?)?;
                sign_to_length(&key, &draft.signed_part(), length)?
            }
        };
        Ok(draft.with_signature(&signature))
    }
}

/// Signs `message`, trying for a signature of exactly `length` bytes. ECDSA signatures vary in
/// length, so an ECDSA key signs up to 64 times. If ECDSA often produces `length`, all tries fail
/// about once in 10^8 calls. If it seldom does, the result is usually a byte or two off.
fn sign_to_length(key: &Key, message: &[u8], length: usize) -> Result<Vec<u8>> {
    let mut tries_left = if key.algorithm.is_ecdsa() { 64 } else { 1 };
    loop {
        let signature = key.sign(message).into_diagnostic()?;
        tries_left -= 1;
        if signature.len() == length || tries_left == 0 {
            return Ok(signature);
        }
    }
}

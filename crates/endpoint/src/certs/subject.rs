//! Makes one certificate, also where rcgen does not know the algorithm of a key.

use miette::{IntoDiagnostic, Report, Result, miette};
use rcgen::{Certificate, CertificateParams, Issuer, PublicKeyData, SigningKey};
use rustls::pki_types::CertificateDer;

use super::MerkleForm;
use super::key::Key;
use super::stand_in::Draft;

/// What a certificate is to say, and the key of its holder.
#[derive(Clone, Copy)]
pub(super) struct Subject<'a> {
    pub(super) params: &'a CertificateParams,
    pub(super) key: &'a Key,
}

impl Subject<'_> {
    /// Its certificate. A root is its own `issuer`.
    pub(super) fn signed_by(self, issuer: Subject<'_>) -> Result<CertificateDer<'static>> {
        if !self.key.algorithm.is_sized() && !issuer.key.algorithm.is_sized() {
            return Ok(self.through_rcgen(issuer)?.into());
        }
        let draft = self.draft(issuer)?;
        Ok(draft.with_signature(&issuer.key.sign(&draft.signed_part()).into_diagnostic()?))
    }

    /// Its Merkle Tree Certificate, which names `issuer` and has a proof for a signature.
    pub(super) fn logged_by(
        self,
        issuer: Subject<'_>,
        form: MerkleForm,
    ) -> Result<CertificateDer<'static>> {
        form.certify(self.draft(issuer)?).ok_or_else(unreadable)
    }

    fn draft(self, issuer: Subject<'_>) -> Result<Draft> {
        let mut draft = Draft::parse(self.through_rcgen(issuer)?.der()).ok_or_else(unreadable)?;
        draft.set_key(self.key.subject_public_key_info());
        draft.set_signature_algorithm(&issuer.key.algorithm.signature_identifier());
        Ok(draft)
    }

    fn through_rcgen(self, issuer: Subject<'_>) -> Result<Certificate> {
        let issuer = Issuer::from_params(issuer.params, issuer.key);
        self.params.signed_by(self.key, &issuer).into_diagnostic()
    }
}

fn unreadable() -> Report {
    miette!(help = "this is a bug in Keyshare; please report it", "a new certificate is not X.509")
}

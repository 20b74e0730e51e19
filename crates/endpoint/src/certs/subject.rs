//! Issues a single certificate, even for key algorithms that rcgen does not know.

use miette::{IntoDiagnostic, Report, Result, miette};
use rcgen::{Certificate, CertificateParams, Issuer, PublicKeyData, SigningKey};
use rustls::pki_types::CertificateDer;

use super::MerkleForm;
use super::key::Key;
use super::stand_in::Draft;

/// The subject of a certificate that is to be issued: the certificate's fields and the subject's
/// key.
#[derive(Clone, Copy)]
pub(super) struct Subject<'a> {
    pub(super) params: &'a CertificateParams,
    pub(super) key: &'a Key,
}

impl Subject<'_> {
    /// Returns this subject's certificate, signed by `issuer`. For a root, pass the subject as
    /// `issuer`.
    pub(super) fn signed_by(self, issuer: Subject<'_>) -> Result<CertificateDer<'static>> {
        if !self.key.algorithm.is_sized() && !issuer.key.algorithm.is_sized() {
            return Ok(self.through_rcgen(issuer)?.into());
        }
        let draft = self.draft(issuer)?;
        Ok(draft.with_signature(&issuer.key.sign(&draft.signed_part()).into_diagnostic()?))
    }

    /// Returns this subject's Merkle Tree Certificate, which names `issuer` and has an inclusion
    /// proof in place of a signature.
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

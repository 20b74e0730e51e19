//! Reads the system's trusted roots, in order to tell which certificates a server need not send.

use super::CertificateFacts;

/// The root certificates that the operating system trusts.
pub struct TrustStore(Vec<CertificateFacts>);

impl TrustStore {
    /// Reads the system's trust store, or the store that `SSL_CERT_FILE` or `SSL_CERT_DIR` names.
    /// Unreadable roots are skipped. Without a root, `keyshare cost` may overlook a certificate
    /// that the server need not send, or warn that the chain's issuer is unknown.
    pub fn of_this_system() -> Self {
        let found = rustls_native_certs::load_native_certs().certs;
        Self(found.iter().filter_map(|der| CertificateFacts::of(der)).collect())
    }

    /// Returns whether the trust store has no certificates at all, as in a minimal container.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Returns whether a trusted root has the same subject and key as `certificate`. An
    /// intermediate that was installed on this machine does not count, because other clients will
    /// not have it.
    pub fn has(&self, certificate: &CertificateFacts) -> bool {
        self.0.iter().any(|root| root.looks_self_signed() && root.has_holder_of(certificate))
    }

    /// Returns whether the subject of any trusted certificate is the issuer of `certificate`.
    pub fn has_issuer_of(&self, certificate: &CertificateFacts) -> bool {
        self.0.iter().any(|root| root.subject == certificate.issuer)
    }
}

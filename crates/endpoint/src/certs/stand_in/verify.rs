//! Verifies stand-in chains, the generated copies of real chains that only the lab uses.
//!
//! A stand-in has the names, dates and extensions of the original chain, which do not fit the lab's
//! client and server. So only the signatures are checked, and they take most of the time anyway.
//! For a size-only scheme, whose signatures are random bytes, only the length is checked.

use miette::{IntoDiagnostic, Result};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{
    CryptoProvider, WebPkiSupportedAlgorithms, verify_tls13_signature_with_raw_key,
};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::danger::{ClientCertVerified, ClientCertVerifier};
use rustls::{
    CertificateError, DigitallySignedStruct, DistinguishedName, Error, PeerIncompatible,
    SignatureScheme,
};
use x509_parser::certificate::X509Certificate;

use crate::Algorithm;
use crate::certs::facts::key_algorithm;
use crate::certs::sized;

#[derive(Debug)]
pub(in crate::certs) struct SignaturesOnly {
    root: CertificateDer<'static>,
    /// The root's distinguished name, which a server sends in its CertificateRequest.
    root_name: [DistinguishedName; 1],
    algorithms: WebPkiSupportedAlgorithms,
    /// Whether to offer the signature scheme code of the lab's size-only schemes. The code adds two
    /// bytes to the handshake, so it is offered only for chains that need it.
    offers_sized_scheme: bool,
}

impl SignaturesOnly {
    pub(in crate::certs) fn new(
        root: CertificateDer<'static>,
        offers_sized_scheme: bool,
        provider: &CryptoProvider,
    ) -> Result<Self> {
        let root_name = [parse(&root).into_diagnostic()?.subject().as_raw().to_vec().into()];
        let algorithms = provider.signature_verification_algorithms;
        Ok(Self { root, root_name, algorithms, offers_sized_scheme })
    }

    /// Follows issuer names from the leaf to the root, and verifies each certificate's signature.
    fn verify_path(
        &self,
        leaf: &CertificateDer<'_>,
        others: &[CertificateDer<'_>],
    ) -> Result<(), Error> {
        let (root, mut below) = (parse(&self.root)?, parse(leaf)?);
        let mut unused = others.iter().map(parse).collect::<Result<Vec<_>, _>>()?;
        while below.public_key().raw != root.public_key().raw {
            let name = below.issuer().to_string();
            let sent = unused.iter().position(|other| {
                other.subject().to_string() == name
                    && other.public_key().raw != below.public_key().raw
            });
            let issuer = sent.map_or_else(|| root.clone(), |index| unused.remove(index));
            if !self.is_signed_by(&below, &issuer) {
                return Err(CertificateError::BadSignature.into());
            }
            below = issuer;
        }
        Ok(())
    }

    /// Returns whether `issuer`'s key signed `certificate`, which is the lab's re-signed copy of a
    /// real certificate. The algorithm is taken from the issuer's key, because the copy may keep
    /// the original's signature algorithm identifier.
    fn is_signed_by(
        &self,
        certificate: &X509Certificate<'_>,
        issuer: &X509Certificate<'_>,
    ) -> bool {
        let key = issuer.public_key();
        if let Some(length) = sized::signature_bytes_of(key) {
            return certificate.signature_value.data.len() == length;
        }
        let Ok(signer) = key_algorithm(key).parse::<Algorithm>() else { return false };
        let key_has = |part: &[u8]| key.raw.windows(part.len()).any(|window| window == part);
        let mut candidates = self.algorithms.all.iter().filter(|algorithm| {
            *algorithm.signature_alg_id() == *signer.signature_identifier()
                && key_has(&algorithm.public_key_alg_id())
        });
        let (key, signature) = (&key.subject_public_key.data, &certificate.signature_value.data);
        let signed = certificate.tbs_certificate.as_ref();
        candidates.any(|algorithm| algorithm.verify_signature(key, signed, signature).is_ok())
    }
}

fn parse<'a>(der: &'a CertificateDer<'_>) -> Result<X509Certificate<'a>, Error> {
    let parsed = x509_parser::parse_x509_certificate(der);
    Ok(parsed.map_err(|_| CertificateError::BadEncoding)?.1)
}

/// Defines the handshake signature methods that rustls's client and server verifier traits share.
macro_rules! handshake_signatures {
    () => {
        fn verify_tls12_signature(
            &self,
            _: &[u8],
            _: &CertificateDer<'_>,
            _: &DigitallySignedStruct,
        ) -> Result<HandshakeSignatureValid, Error> {
            Err(PeerIncompatible::Tls12NotOffered.into())
        }

        fn verify_tls13_signature(
            &self,
            message: &[u8],
            leaf: &CertificateDer<'_>,
            signature: &DigitallySignedStruct,
        ) -> Result<HandshakeSignatureValid, Error> {
            let leaf = parse(leaf)?;
            if let Some(length) = sized::signature_bytes_of(leaf.public_key()) {
                let fits =
                    signature.scheme == sized::SCHEME && signature.signature().len() == length;
                let verdict = fits.then(HandshakeSignatureValid::assertion);
                return verdict.ok_or(CertificateError::BadSignature.into());
            }
            let key = leaf.public_key().raw.into();
            verify_tls13_signature_with_raw_key(message, &key, signature, &self.algorithms)
        }

        fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
            let mut schemes = self.algorithms.supported_schemes();
            schemes.extend(self.offers_sized_scheme.then_some(sized::SCHEME));
            schemes
        }
    };
}

impl ServerCertVerifier for SignaturesOnly {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        self.verify_path(leaf, intermediates).map(|()| ServerCertVerified::assertion())
    }

    handshake_signatures!();
}

impl ClientCertVerifier for SignaturesOnly {
    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        &self.root_name
    }

    fn verify_client_cert(
        &self,
        leaf: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        _: UnixTime,
    ) -> Result<ClientCertVerified, Error> {
        self.verify_path(leaf, intermediates).map(|()| ClientCertVerified::assertion())
    }

    handshake_signatures!();
}

#[cfg(test)]
mod tests {
    use rustls::pki_types::pem::PemObject;

    use super::*;
    use crate::{ChainSpec, Issued, Keys, Levels, Migration, Name, Shape};

    #[test]
    fn stand_in_verifies_under_its_own_root_and_issuers_only() {
        let original = ChainSpec::default().issue(&Name::loopback()).unwrap();
        let shape = Shape::from_pem(&original.chain).unwrap();
        let levels =
            Levels { intermediate: Some("ml-dsa-44".parse().unwrap()), ..Levels::default() };
        let migration = Migration { levels, ..Migration::default() };
        let [one, other] = [(); 2].map(|()| shape.stand_in(migration, &Keys::default()).unwrap());
        let verifies = |leaf: &Issued, intermediate: &Issued, root: &Issued| {
            let nth = |pem: &str, n| {
                CertificateDer::pem_slice_iter(pem.as_bytes()).nth(n).unwrap().unwrap()
            };
            let verifier = SignaturesOnly::new(
                nth(&root.ca, 0),
                false,
                &keyshare_provider::default_provider(),
            );
            let (leaf, rest) = (nth(&leaf.chain, 0), [nth(&intermediate.chain, 1)]);
            verifier.unwrap().verify_path(&leaf, &rest).is_ok()
        };
        assert!(verifies(&one, &one, &one));
        assert!(!verifies(&one, &one, &other) && !verifies(&other, &one, &one));
        let unchanged = shape.stand_in(Migration::default(), &Keys::default()).unwrap();
        assert_eq!(unchanged.chain_bytes, original.chain_bytes);
    }
}

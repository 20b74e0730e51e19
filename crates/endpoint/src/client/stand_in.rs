//! Verifying a stand-in chain, in the lab only.
//!
//! A stand-in has its original's names, dates and extensions, which say nothing of the lab's
//! server. So only the signatures are checked, and they are what takes the time.

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls13_signature_with_raw_key};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{CertificateError, DigitallySignedStruct, Error, PeerIncompatible, SignatureScheme};
use x509_parser::certificate::X509Certificate;

#[derive(Debug)]
pub(super) struct SignaturesOnly {
    pub(super) root: CertificateDer<'static>,
    pub(super) algorithms: WebPkiSupportedAlgorithms,
}

impl SignaturesOnly {
    fn is_signed_by(
        &self,
        certificate: &X509Certificate<'_>,
        issuer: &X509Certificate<'_>,
    ) -> bool {
        let has = |der: &[u8], part: &[u8]| der.windows(part.len()).any(|window| window == part);
        let (key, signed) = (issuer.public_key(), certificate.tbs_certificate.as_ref());
        let mut candidates = self.algorithms.all.iter().filter(|algorithm| {
            has(key.raw, &algorithm.public_key_alg_id())
                && has(signed, &algorithm.signature_alg_id())
        });
        let (key, signature) = (&key.subject_public_key.data, &certificate.signature_value.data);
        candidates.any(|algorithm| algorithm.verify_signature(key, signed, signature).is_ok())
    }
}

fn parse<'a>(der: &'a CertificateDer<'_>) -> Result<X509Certificate<'a>, Error> {
    let parsed = x509_parser::parse_x509_certificate(der);
    Ok(parsed.map_err(|_| CertificateError::BadEncoding)?.1)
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
        let (root, mut below) = (parse(&self.root)?, parse(leaf)?);
        for issuer in intermediates.iter().chain([&self.root]) {
            if below.public_key().raw == root.public_key().raw {
                break;
            }
            let issuer = parse(issuer)?;
            if !self.is_signed_by(&below, &issuer) {
                return Err(CertificateError::BadSignature.into());
            }
            below = issuer;
        }
        Ok(ServerCertVerified::assertion())
    }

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
        let key = leaf.public_key().raw.into();
        verify_tls13_signature_with_raw_key(message, &key, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

#[cfg(test)]
mod tests {
    use rustls::pki_types::pem::PemObject;

    use super::*;
    use crate::{ChainSpec, Issued, Levels, Name, Shape};

    #[test]
    fn stand_in_verifies_under_its_own_root_and_issuers_only() {
        let original = ChainSpec::default().issue(&Name::loopback()).unwrap();
        let shape = Shape::from_pem(&original.chain).unwrap();
        let levels =
            Levels { intermediate: Some("ml-dsa-44".parse().unwrap()), ..Levels::default() };
        let [one, other] = [(); 2].map(|()| shape.stand_in(levels).unwrap());
        let verifies = |leaf: &Issued, intermediate: &Issued, root: &Issued| {
            let nth = |pem: &str, n| {
                CertificateDer::pem_slice_iter(pem.as_bytes()).nth(n).unwrap().unwrap()
            };
            let algorithms =
                keyshare_provider::default_provider().signature_verification_algorithms;
            let (leaf, rest) = (nth(&leaf.chain, 0), [nth(&intermediate.chain, 1)]);
            SignaturesOnly { root: nth(&root.ca, 0), algorithms }
                .verify_server_cert(&leaf, &rest, &"a".try_into().unwrap(), &[], UnixTime::now())
                .is_ok()
        };
        assert!(verifies(&one, &one, &one));
        assert!(!verifies(&one, &one, &other) && !verifies(&other, &one, &one));
        assert_eq!(shape.stand_in(Levels::default()).unwrap().chain_bytes, original.chain_bytes);
    }
}

use std::sync::Arc;

use rustls::{
    CertRevocationListError, CertificateError, ContentType, EncryptedClientHelloError,
    ExtendedKeyPurpose, HandshakeType, InconsistentKeys, OtherError,
};

use super::*;

fn from_webpki(error: webpki::Error) -> Error {
    CertificateError::Other(OtherError(Arc::new(error))).into()
}

fn wrong_name(presented: &[&str]) -> Error {
    let (expected, presented) = ("a.test".try_into().unwrap(), presented.iter());
    let presented = presented.map(|&name| name.into()).collect();
    CertificateError::NotValidForNameContext { expected, presented }.into()
}

/// Returns whether `text` looks like Rust `Debug` output: camel-case names, a parenthesis right
/// after a name, underscores, lists or structs.
fn looks_like_rust(text: &str) -> bool {
    let is_camel_case = |pair: &[u8]| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase();
    let is_call = |pair: &[u8]| pair[0].is_ascii_alphanumeric() && pair[1] == b'(';
    let text = text.replace("KiB", "");
    text.contains(['{', '[', '_'])
        || text.as_bytes().windows(2).any(|pair| is_camel_case(pair) || is_call(pair))
}

#[test]
fn errors_that_rustls_only_names_are_put_in_words() {
    let names = [r#"DnsName("b.test")"#, "Unsupported(0x01)", "IpAddress(127.0.0.1)"];
    for (error, ending) in [
        (wrong_name(&names), r#""a.test"; it is for b.test, 127.0.0.1"#),
        (from_webpki(webpki::Error::MalformedExtensions), "refused: malformed extensions"),
        (Error::AlertReceived(AlertDescription::InternalError), r#"alert "internal error""#),
        (Error::AlertReceived(200.into()), "the unknown alert 200"),
        (PeerMisbehaved::MissingKeyShare.into(), "rules of TLS: missing key share"),
    ] {
        let cause = refusal(&error).to_string();
        assert!(cause.ends_with(ending), "{cause}");
    }
}

#[test]
fn no_error_whose_own_message_is_debug_text_reaches_the_user_so() {
    let errors = [
        Error::InappropriateMessage {
            expect_types: vec![ContentType::Handshake],
            got_type: ContentType::ApplicationData,
        },
        Error::InappropriateHandshakeMessage {
            expect_types: vec![HandshakeType::ServerHello],
            got_type: HandshakeType::ClientHello,
        },
        EncryptedClientHelloError::NoCompatibleConfig.into(),
        InvalidMessage::MissingData("CipherSuite").into(),
        InvalidMessage::HandshakePayloadTooLarge.into(),
        PeerIncompatible::ServerRejectedEncryptedClientHello(None).into(),
        PeerMisbehaved::TooManyEmptyFragments.into(),
        CertRevocationListError::BadSignature.into(),
        InconsistentKeys::KeyMismatch.into(),
        Error::Other(OtherError(Arc::new(webpki::Error::BadDer))),
        CertificateError::BadEncoding.into(),
        CertificateError::UnsupportedSignatureAlgorithmContext {
            signature_algorithm_id: vec![6],
            supported_algorithms: vec![rustls::pki_types::alg_id::ED25519],
        }
        .into(),
        CertificateError::UnsupportedSignatureAlgorithmForPublicKeyContext {
            signature_algorithm_id: vec![6],
            public_key_algorithm_id: vec![6],
        }
        .into(),
        wrong_name(&["DirectoryName", r#"UniformResourceIdentifier("a:b")"#]),
        from_webpki(webpki::Error::CaUsedAsEndEntity),
        from_webpki(webpki::Error::UnsupportedCertVersion),
        from_webpki(webpki::Error::TrailingData(webpki::DerTypeId::Certificate)),
    ];
    for error in &errors {
        assert!(looks_like_rust(&error.to_string()), "{error} is no test of anything");
    }
    let purpose = CertificateError::InvalidPurposeContext {
        required: ExtendedKeyPurpose::ServerAuth,
        presented: vec![ExtendedKeyPurpose::Other(vec![1, 2])],
    };
    let alerts = (0..=u8::MAX).map(|code| Error::AlertReceived(code.into()));
    for error in errors.into_iter().chain([purpose.into()]).chain(alerts) {
        let error = io::Error::other(error);
        for report in [handshake_failure(&error), connect_failure(&error)] {
            assert!(!looks_like_rust(&report.to_string()), "{report}");
            assert!(report.help().is_some(), "{report}");
        }
    }
}

#[test]
fn each_side_blames_the_certificate_of_the_other() {
    let error = io::Error::other(Error::from(CertificateError::UnknownIssuer));
    assert!(handshake_failure(&error).to_string().starts_with("the client's"));
    assert!(connect_failure(&error).to_string().starts_with("the server's"));
    let none = io::Error::other(Error::NoCertificatesPresented);
    assert!(handshake_failure(&none).to_string().contains("client sent no certificate"));
}

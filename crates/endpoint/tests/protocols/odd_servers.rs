//! Checks the HTTP/3 client against test servers that send unusual, hand-written frames.

use keyshare_endpoint::{ChainSpec, Client, Name, Protocol, Roots, TlsOptions};
use quinn::crypto::rustls::QuicServerConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

use crate::pair::{soon, url};

/// An HTTP/3 HEADERS frame with the status 200, which is entry 25 in QPACK's static table.
const STATUS_200: [u8; 5] = [1, 3, 0, 0, 0xc0 | 25];

/// Starts an HTTP/3 server that responds with `frames` followed by `padding_mib` MiB of zeros, and
/// returns the body that the client fetches from that server.
async fn fetch(frames: Vec<u8>, padding_mib: usize) -> miette::Result<Vec<u8>> {
    let issued = ChainSpec::default().issue(&Name::loopback()).unwrap();
    let chain = CertificateDer::pem_slice_iter(issued.chain.as_bytes()).map(Result::unwrap);
    let key = PrivateKeyDer::from_pem_slice(issued.key.as_bytes()).unwrap();
    let mut tls =
        rustls::ServerConfig::builder_with_provider(keyshare_provider::default_provider().into())
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(chain.collect(), key)
            .unwrap();
    tls.alpn_protocols = vec![b"h3".to_vec()];
    let config = quinn::ServerConfig::with_crypto(std::sync::Arc::new(
        QuicServerConfig::try_from(tls).unwrap(),
    ));
    let server = quinn::Endpoint::server(config, ([127, 0, 0, 1], 0).into()).unwrap();
    let target = url(server.local_addr().unwrap(), "/");
    tokio::spawn(async move {
        let connection = server.accept().await?.await.ok()?;
        let (mut response, _request) = connection.accept_bi().await.ok()?;
        response.write_all(&frames).await.ok()?;
        for _ in 0..padding_mib {
            response.write_all(&vec![0; 1 << 20]).await.ok()?;
        }
        response.finish().ok()?;
        Some(connection.closed().await)
    });

    let roots = Roots::from_pem(&issued.ca).ok();
    let client = Client::new(&TlsOptions::default(), roots, std::time::Duration::MAX).unwrap();
    let mut body = Vec::new();
    soon(client.with_protocol(Protocol::Http3).fetch(&target, &mut body)).await.map(|_| body)
}

#[tokio::test]
async fn empty_data_frame_does_not_end_a_body() {
    let frames = [&STATUS_200[..], &[0, 1, b'a'], &[0, 0], &[0, 0], &[0, 1, b'b']].concat();
    assert_eq!(fetch(frames, 0).await.unwrap(), b"ab");
}

#[tokio::test]
#[ignore = "takes over half a minute of CPU time"]
async fn headers_without_end_are_cut_off() {
    let claims_a_gibibyte = vec![1, 0xbf, 0xff, 0xff, 0xff];
    let error = fetch(claims_a_gibibyte, 1000).await.unwrap_err();
    assert!(format!("{error:#}").contains("so we closed the connection"), "{error:#}");
}

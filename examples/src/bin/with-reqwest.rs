//! Runs a reqwest client on Keyshare's provider. With the Cargo feature `rustls-no-provider`,
//! reqwest uses the provider that the program has installed.

use std::sync::Arc;

use hyper::Response;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use keyshare_examples::{Result, certificate, server_config};
use tokio::net::TcpListener;
use tokio_rustls::TlsAcceptor;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result {
    keyshare_provider::default_provider().install_default().expect("no other provider yet");
    let (certificate, key) = certificate()?;
    let root = reqwest::Certificate::from_der(&certificate)?;

    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let url = format!("https://{}/", listener.local_addr()?);
    tokio::spawn(serve_one(listener, Arc::new(server_config(certificate, key)?).into()));

    // `tls_certs_only` and `no_proxy` are needed only for this local server and its test
    // certificate.
    let client = reqwest::Client::builder().tls_certs_only([root]).no_proxy().build()?;
    let body = client.get(url).send().await?.text().await?;

    println!("{body}");
    assert_eq!(body, "hello over X25519MLKEM768");
    Ok(())
}

/// Serves one connection, and replies with the name of the negotiated key exchange group, which
/// reqwest itself does not report.
async fn serve_one(listener: TcpListener, acceptor: TlsAcceptor) -> Result {
    let stream = acceptor.accept(listener.accept().await?.0).await?;
    let (_, connection) = stream.get_ref();
    let group = connection.negotiated_key_exchange_group().ok_or("no key exchange")?.name();
    let greet =
        service_fn(|_| async move { Response::builder().body(format!("hello over {group:?}")) });
    Ok(http1::Builder::new().serve_connection(TokioIo::new(stream), greet).await?)
}

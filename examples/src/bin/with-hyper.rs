//! Runs a hyper client and server on Keyshare's provider. The server's response names the key
//! exchange group that they negotiated.

use std::sync::Arc;

use http_body_util::BodyExt;
use hyper::service::service_fn;
use hyper::{Request, Response, client, server};
use hyper_util::rt::TokioIo;
use keyshare_examples::{Result, configs};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::{TlsAcceptor, TlsConnector};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result {
    keyshare_provider::default_provider().install_default().expect("no other provider yet");
    let (server_config, client_config) = configs()?;

    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let socket = TcpStream::connect(listener.local_addr()?).await?;
    tokio::spawn(serve_one(listener, Arc::new(server_config).into()));

    let connector = TlsConnector::from(Arc::new(client_config));
    let stream = connector.connect("localhost".try_into()?, socket).await?;
    let (mut sender, connection) = client::conn::http1::handshake(TokioIo::new(stream)).await?;
    tokio::spawn(connection);
    let request = Request::get("/").header("host", "localhost").body(String::new())?;
    let body = sender.send_request(request).await?.collect().await?.to_bytes();

    println!("{}", str::from_utf8(&body)?);
    assert_eq!(body, "hello over X25519MLKEM768");
    Ok(())
}

async fn serve_one(listener: TcpListener, acceptor: TlsAcceptor) -> Result {
    let stream = acceptor.accept(listener.accept().await?.0).await?;
    let (_, connection) = stream.get_ref();
    let group = connection.negotiated_key_exchange_group().ok_or("no key exchange")?.name();
    let greet =
        service_fn(|_| async move { Response::builder().body(format!("hello over {group:?}")) });
    Ok(server::conn::http1::Builder::new().serve_connection(TokioIo::new(stream), greet).await?)
}

//! Runs a tokio-rustls client and server on Keyshare's provider.

use std::sync::Arc;

use keyshare_examples::{Result, configs};
use rustls::NamedGroup;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::{TlsAcceptor, TlsConnector};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result {
    keyshare_provider::default_provider().install_default().expect("no other provider yet");
    let (server_config, client_config) = configs()?;

    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let address = listener.local_addr()?;
    let server = tokio::spawn(async move {
        let acceptor = TlsAcceptor::from(Arc::new(server_config));
        let mut stream = acceptor.accept(listener.accept().await?.0).await?;
        stream.write_all(b"hello").await?;
        stream.shutdown().await
    });

    let connector = TlsConnector::from(Arc::new(client_config));
    let socket = TcpStream::connect(address).await?;
    let mut stream = connector.connect("localhost".try_into()?, socket).await?;
    let mut greeting = String::new();
    stream.read_to_string(&mut greeting).await?;

    let (_, connection) = stream.get_ref();
    let group = connection.negotiated_key_exchange_group().ok_or("no key exchange")?.name();
    println!("{greeting} over {group:?}");
    assert_eq!(group, NamedGroup::X25519MLKEM768);
    Ok(server.await??)
}

//! Runs a QUIC client and server with quinn, on a provider that allows only a hybrid key exchange.

use std::sync::Arc;

use keyshare_examples::{Result, configs};
use quinn::crypto::rustls::{QuicClientConfig, QuicServerConfig};
use quinn::{ClientConfig, Endpoint, ServerConfig};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result {
    // quinn does not report the negotiated group, so this example offers only one group.
    let mut provider = keyshare_provider::hybrid_only_provider();
    let group = keyshare_provider::kx_group::X25519MLKEM768;
    provider.kx_groups = vec![group];
    provider.install_default().expect("no other provider yet");

    // quinn's shortcuts, such as `ServerConfig::with_single_cert`, ignore the installed provider,
    // so the rustls configurations are built first and then converted.
    let (server_config, client_config) = configs()?;
    let server_config =
        ServerConfig::with_crypto(Arc::new(QuicServerConfig::try_from(server_config)?));
    let client_config = ClientConfig::new(Arc::new(QuicClientConfig::try_from(client_config)?));

    let server = Endpoint::server(server_config, "127.0.0.1:0".parse()?)?;
    let address = server.local_addr()?;
    tokio::spawn(serve_one(server));

    let client = Endpoint::client("127.0.0.1:0".parse()?)?;
    let connection = client.connect_with(client_config, address, "localhost")?.await?;
    let greeting = connection.accept_uni().await?.read_to_end(100).await?;
    println!("{} over {:?}", str::from_utf8(&greeting)?, group.name());
    Ok(())
}

async fn serve_one(server: Endpoint) -> Result {
    let connection = server.accept().await.ok_or("the endpoint is closed")?.await?;
    let mut stream = connection.open_uni().await?;
    stream.write_all(b"hello").await?;
    stream.finish()?;
    connection.closed().await;
    Ok(())
}

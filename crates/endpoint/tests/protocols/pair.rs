//! Test helpers that start a server on loopback, and make clients that trust the server.

use std::net::SocketAddr;
use std::time::Duration;

use keyshare_endpoint::{
    ChainSpec, Client, Group, Identity, Issued, Limits, Name, Protocol, Provider, QuicSettings,
    Server, ServerSettings, Target,
};
use serde_json::Value;

/// The timeout of the test clients and servers. The lab also uses a year, so QUIC's timers must
/// handle a value this large.
const YEAR: Duration = Duration::from_secs(365 * 24 * 3600);

pub(crate) struct Site {
    pub(crate) address: SocketAddr,
    pub(crate) chain: Issued,
}

pub(crate) fn settings() -> ServerSettings {
    ServerSettings {
        quic: Some(QuicSettings::default()),
        limits: Limits { handshake: YEAR, idle: YEAR, ..Limits::default() },
        uploads: true,
        ..ServerSettings::default()
    }
}

impl Site {
    pub(crate) async fn start(chain_bytes: Option<u64>, settings: ServerSettings) -> Self {
        let spec = ChainSpec { size: chain_bytes, ..ChainSpec::default() };
        let chain = spec.issue(&Name::loopback()).unwrap();
        let identities = [Identity::of(&chain).unwrap()];
        let server =
            Server::bind(([127, 0, 0, 1], 0).into(), &identities, &settings).await.unwrap();
        let address = server.address().unwrap();
        tokio::spawn(server.run());
        Self { address, chain }
    }

    pub(crate) fn client(&self, protocol: Protocol) -> Client {
        self.client_for(Group::HYBRID, false).with_protocol(protocol)
    }

    pub(crate) fn client_for(&self, group: Group, retry: bool) -> Client {
        Client::for_lab(Provider::Keyshare, group, retry, &self.chain, YEAR).unwrap()
    }

    pub(crate) fn url(&self, path: &str) -> Target {
        url(self.address, path)
    }

    /// Fetches `/connection.json`, and returns the client's and the server's description of that
    /// connection, in that order.
    pub(crate) async fn both_views(&self, client: &Client) -> [Value; 2] {
        let mut view = Vec::new();
        let exchange = soon(client.fetch(&self.url("/connection.json"), &mut view)).await.unwrap();
        [serde_json::to_value(exchange).unwrap(), serde_json::from_slice(&view).unwrap()]
    }

    pub(crate) async fn open_connections(&self) -> u32 {
        let (client, mut text) = (self.client(Protocol::Http1), Vec::new());
        client.fetch(&self.url("/metrics"), &mut text).await.unwrap();
        let text = String::from_utf8(text).unwrap();
        let count = text.lines().find_map(|line| line.strip_prefix("keyshare_open_connections "));
        // The count includes the connection that fetched the metrics.
        count.unwrap().parse::<u32>().unwrap() - 1
    }
}

pub(crate) fn url(address: SocketAddr, path: &str) -> Target {
    format!("{address}{path}").parse().unwrap()
}

/// Awaits `work`, and fails the test after three minutes, since the clients' timeout is a year.
pub(crate) async fn soon<T>(work: impl Future<Output = T>) -> T {
    tokio::time::timeout(Duration::from_secs(180), work).await.expect("it never ended")
}

pub(crate) async fn until(mut done: impl AsyncFnMut() -> bool) {
    soon(async {
        while !done().await {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    })
    .await;
}

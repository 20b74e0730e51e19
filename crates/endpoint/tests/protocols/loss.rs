//! Checks QUIC's loss recovery and loss counters, through a relay that drops datagrams.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use keyshare_endpoint::Protocol::Http3;
use keyshare_endpoint::{
    AddressValidation, ChainSpec, Client, ClientAuth, Identity, MAX_CHAIN_BYTES, Name,
    QUIC_DATAGRAM_BYTES, QuicCongestion, QuicCounters, QuicCounts, QuicSettings, Role, Roots,
    ServerSettings,
};
use tokio::time::{sleep, timeout};

use crate::pair::{Site, settings, soon, until, url};
use crate::relay::{Relay, Sender};

struct Setup {
    site: Site,
    relay: Relay,
    client: Client,
    counters: Arc<QuicCounters>,
}

impl Setup {
    async fn new(chain_bytes: Option<u64>, quic: QuicSettings, server: ServerSettings) -> Self {
        let counters = Arc::<QuicCounters>::default();
        let quic = QuicSettings { counters: Some(counters.clone()), ..quic };
        let server = ServerSettings { quic: Some(quic.clone()), ..server };
        let site = Site::start(chain_bytes, server).await;
        let client = site.client(Http3).with_quic(quic).with_address_token();
        Self { relay: Relay::to(site.address).await, site, client, counters }
    }

    async fn plain() -> Self {
        Self::new(None, QuicSettings::default(), settings()).await
    }

    async fn fetch(&self, bytes: u64) {
        let target = url(self.relay.address, &format!("/bytes/{bytes}"));
        let exchange = soon(self.client.fetch(&target, &mut std::io::sink())).await.unwrap();
        assert_eq!(exchange.transfer.body_bytes, bytes);
    }

    /// Returns how many bytes the server sends in response to a ClientHello when none of the
    /// server's datagrams reach the client.
    async fn first_flight_bytes(&self) -> usize {
        until(async || self.site.open_connections().await == 0).await;
        let relay = Relay::to(self.site.address).await;
        relay.drop_if(|sender, earlier| sender == Sender::Server || earlier >= 2);
        let sent = || relay.sent_by(Sender::Server).concat().len();
        let target = url(relay.address, "/");
        tokio::select! {
            _ = self.client.connect(&target) => panic!("the client heard the server"),
            () = async { until(async || sent() > 0).await; sleep(Duration::from_millis(500)).await } => {}
        }
        sent()
    }
}

/// This test fails if quinn changes the trace event from which probe timeouts are counted.
#[tokio::test]
async fn probe_timeout_is_counted_though_the_handshake_never_finishes() {
    let (site, counters) = (Site::start(None, settings()).await, Arc::<QuicCounters>::default());
    let quic = QuicSettings { counters: Some(counters.clone()), ..QuicSettings::default() };
    let (counted, uncounted) = (site.client(Http3).with_quic(quic), site.client(Http3));
    counted.prepare(&site.url("/")).await.unwrap();
    // The uncounted connection triggers the trace event first, and must not disable it for the
    // other.
    for (client, expected) in [(&uncounted, 0), (&counted, 1)] {
        let relay = Relay::to(site.address).await;
        relay.drop_if(|_, _| true);
        let target = url(relay.address, "/");
        let mut connecting = Box::pin(client.connect(&target));
        // The ClientHello takes two datagrams, so a third is a probe.
        let probed = until(async || relay.sent_by(Sender::Client).len() > 2);
        tokio::select! {
            _ = &mut connecting => panic!("nothing can have answered"),
            () = probed => {}
        }
        assert_eq!(counters.take(), QuicCounts { lost_packets: 0, probe_timeouts: expected });
    }
}

#[tokio::test]
async fn losses_of_both_ends_are_counted_once_while_the_connection_is_open() {
    let quic = QuicSettings { max_datagram_bytes: Some(1200), ..QuicSettings::default() };
    let setup = Setup::new(None, quic, settings()).await;
    let target = url(setup.relay.address, "/bytes/60000");
    let connection = soon(setup.client.connect(&target)).await.unwrap();
    for loser in [Sender::Client, Sender::Server] {
        setup.relay.drop_if(move |sender, earlier| sender == loser && (30..33).contains(&earlier));
        soon(connection.request(&target, 60_000)).await.unwrap();
        assert!(setup.counters.take().lost_packets >= 3, "{loser:?}");
        assert_eq!(setup.counters.take(), QuicCounts::default());
    }
}

#[tokio::test]
async fn largest_chain_arrives_though_its_start_is_lost_again_and_again() {
    let quic = QuicSettings { initial_window_bytes: Some(100_000), ..QuicSettings::default() };
    let server = ServerSettings { address_validation: AddressValidation::Token, ..settings() };
    let setup = Setup::new(Some(MAX_CHAIN_BYTES), quic, server).await;
    setup.fetch(1).await;
    setup.relay.drop_if(|sender, earlier| sender == Sender::Server && earlier % 4 == 3);
    setup.fetch(1).await;
    assert!(setup.counters.take().lost_packets > 0);
}

#[tokio::test]
async fn token_lifts_the_amplification_limit_up_to_the_initial_window() {
    for (address_validation, expected) in
        [(AddressValidation::None, 7_200..7_201), (AddressValidation::Token, 15_000..30_000)]
    {
        let quic = QuicSettings { initial_window_bytes: Some(18_000), ..QuicSettings::default() };
        let server = ServerSettings { address_validation, ..settings() };
        let setup = Setup::new(Some(40_000), quic, server).await;
        setup.fetch(50_000).await;
        let bytes = setup.first_flight_bytes().await;
        assert!(expected.contains(&bytes), "{address_validation:?}: {bytes}");
    }
}

#[tokio::test]
async fn datagrams_start_at_1200_bytes_and_grow_only_to_the_bound() {
    use QuicCongestion::*;
    for (bound, congestion) in [(QUIC_DATAGRAM_BYTES, Cubic), (1350, NewReno), (4000, Bbr)] {
        let quic = QuicSettings {
            max_datagram_bytes: Some(bound),
            initial_window_bytes: Some(1),
            congestion,
            segmentation_offload: false,
            counters: None,
        };
        let setup = Setup::new(None, quic, settings()).await;
        setup.fetch(1_000_000).await;
        assert_eq!(setup.relay.sent_by(Sender::Client)[0].len(), 1200);
        let largest =
            setup.relay.sent_by(Sender::Server).iter().map(Vec::len).max().unwrap() as u16;
        assert!(largest <= bound && (largest > 1200) == (bound > 1200), "{largest} of {bound}");
    }
}

#[tokio::test]
async fn abort_reaches_the_server_though_the_congestion_window_is_full() {
    let setup = Setup::plain().await;
    let target = url(setup.relay.address, "/bytes/1");
    let connection = soon(setup.client.connect(&target)).await.unwrap();
    soon(connection.request(&target, 0)).await.unwrap();
    sleep(Duration::from_millis(200)).await;

    // With nothing of the upload delivered, the server has no reason to speak first.
    setup.relay.drop_if(|_, _| true);
    let upload = connection.request(&target, 1_000_000);
    assert!(timeout(Duration::from_millis(300), upload).await.is_err());
    setup.relay.drop_if(|_, _| false);
    connection.abort().unwrap();
    until(async || setup.site.open_connections().await == 0).await;

    sleep(Duration::from_millis(200)).await;
    setup.relay.drop_if(|_, _| false);
    sleep(Duration::from_secs(2)).await;
    assert_eq!([Sender::Client, Sender::Server].map(|end| setup.relay.sent_by(end).len()), [0, 0]);
}

#[tokio::test]
async fn lost_part_of_the_last_flight_is_sent_again_though_an_upload_fills_the_window() {
    let spec = ChainSpec { size: Some(12_000), ..ChainSpec::default() };
    let chain = spec.issue_for(Role::Client, &Name::loopback(), SystemTime::now()).unwrap();
    for lost in 4..16 {
        let client_auth = Some(ClientAuth { roots: Roots::of(&chain).unwrap(), required: true });
        let server = ServerSettings { client_auth, uploads: true, ..settings() };
        let Setup { relay, client, .. } = Setup::new(None, QuicSettings::default(), server).await;
        let client = client.with_identity(&Identity::of(&chain).unwrap()).unwrap();
        relay.drop_if(move |sender, earlier| sender == Sender::Client && earlier == lost);
        let target = url(relay.address, "/bytes/1");
        let connection = soon(client.connect(&target)).await.unwrap();
        assert_eq!(soon(connection.request(&target, 100_000)).await.unwrap().status, 200);
    }
}

#[tokio::test]
async fn lost_part_of_the_server_hello_is_sent_again_though_the_chain_fills_the_window() {
    let Setup { site, client, .. } =
        Setup::new(Some(20_000), QuicSettings::default(), settings()).await;
    for lost in 0..12 {
        let relay = Relay::to(site.address).await;
        relay.drop_if(move |sender, earlier| sender == Sender::Server && earlier == lost);
        let exchange =
            soon(client.fetch(&url(relay.address, "/bytes/1"), &mut std::io::sink())).await;
        assert_eq!(exchange.unwrap().transfer.status, 200);
    }
}

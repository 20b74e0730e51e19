//! Checks requests, uploads and aborts over every protocol.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::try_join_all;
use keyshare_endpoint::{Client, Connection, Protocol, ServerSettings};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio::net::{TcpListener, UdpSocket};
use tokio::time::timeout;

use crate::pair::{Site, settings, soon, until, url};

const _: () = {
    const fn crosses_threads<T: Send + Sync>() {}
    crosses_threads::<Client>();
    crosses_threads::<Connection>();
};

#[tokio::test]
async fn only_http_1_makes_a_small_answer_wait_for_a_large_one() {
    let site = Site::start(None, settings()).await;
    for protocol in Protocol::ALL {
        let targets = [site.url("/bytes/20000000"), site.url("/bytes/1")];
        let connection = site.client(protocol).connect(&targets[0]).await.unwrap();
        let requests = targets.iter().map(|target| connection.request(target, 0));
        let [large, small] = &soon(try_join_all(requests)).await.unwrap()[..] else { panic!() };
        assert_eq!([large.body_bytes, small.body_bytes], [20_000_000, 1]);
        assert_eq!(small.ttlb_ms > large.ttlb_ms, protocol == Protocol::Http1, "{protocol}");
        assert!(large.ttlb_ms <= connection.started().elapsed().as_secs_f64() * 1e3);
    }
}

#[tokio::test]
async fn more_requests_than_streams_all_get_their_answers() {
    let site = Site::start(None, settings()).await;
    for protocol in Protocol::ALL {
        let target = site.url("/bytes/1000");
        let connection = site.client(protocol).connect(&target).await.unwrap();
        let requests = (0..250).map(|index| connection.request(&target, index % 2 * 100));
        let transfers = soon(try_join_all(requests)).await.unwrap();
        assert!(transfers.iter().all(|transfer| transfer.body_bytes == 1000), "{protocol}");
    }
}

#[tokio::test]
async fn upload_is_sent_whole_before_the_answer() {
    let site = Site::start(None, settings()).await;
    for protocol in Protocol::ALL {
        let target = site.url("/bytes/7");
        let connection = site.client(protocol).connect(&target).await.unwrap();
        let transfer = soon(connection.request(&target, 8_000_000)).await.unwrap();
        assert_eq!((transfer.status, transfer.body_bytes), (200, 7));
        assert!(transfer.bytes_sent > 8_000_000, "{protocol}: {transfer:?}");
    }
}

#[tokio::test]
async fn upload_gets_405_unless_the_server_takes_uploads() {
    let site = Site::start(None, ServerSettings { uploads: false, ..settings() }).await;
    for (protocol, bytes) in
        [(Protocol::Http1, 10), (Protocol::Http2, 10), (Protocol::Http3, 1 << 20)]
    {
        let target = site.url("/bytes/7");
        let connection = site.client(protocol).connect(&target).await.unwrap();
        assert_eq!(soon(connection.request(&target, bytes)).await.unwrap().status, 405);
    }
}

#[tokio::test]
async fn abort_after_a_dropped_request_ends_the_connection_at_the_server() {
    let site = Site::start(None, settings()).await;
    for protocol in Protocol::ALL {
        let target = site.url("/bytes/1000000000");
        let connection = site.client(protocol).connect(&target).await.unwrap();
        assert!(timeout(Duration::from_millis(20), connection.request(&target, 0)).await.is_err());
        assert_eq!(site.open_connections().await, 1);
        connection.abort().unwrap();
        until(async || site.open_connections().await == 0).await;
    }
}

#[tokio::test]
async fn http_1_refuses_a_request_after_one_that_was_dropped() {
    let site = Site::start(None, settings()).await;
    let target = site.url("/bytes/1000000000");
    let connection = site.client(Protocol::Http1).connect(&target).await.unwrap();
    assert!(timeout(Duration::from_millis(20), connection.request(&target, 0)).await.is_err());
    let error = connection.request(&site.url("/"), 0).await.unwrap_err();
    assert!(error.to_string().contains("an earlier request"), "{error}");
}

#[tokio::test]
async fn server_that_refuses_or_ignores_http_2_is_named_as_the_cause() {
    let site = Site::start(None, settings()).await;
    for protocols in [vec![b"http/1.1".to_vec()], Vec::new()] {
        let chain = CertificateDer::pem_slice_iter(site.chain.chain.as_bytes()).flatten().collect();
        let key = PrivateKeyDer::from_pem_slice(site.chain.key.as_bytes()).unwrap();
        let provider = Arc::new(keyshare_provider::default_provider());
        let builder = rustls::ServerConfig::builder_with_provider(provider);
        let builder = builder.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
        let mut config = builder.with_single_cert(chain, key).unwrap();
        config.alpn_protocols = protocols;
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let target = url(listener.local_addr().unwrap(), "/");
        let accept = async {
            let stream = listener.accept().await.unwrap().0;
            tokio_rustls::TlsAcceptor::from(Arc::new(config)).accept(stream).await
        };
        let client = site.client(Protocol::Http2);
        let error = tokio::join!(client.connect(&target), accept).0.err().unwrap();
        assert!(format!("{error:#}").contains("does not speak HTTP/2"), "{error:#}");
    }
}

#[tokio::test]
async fn fresh_client_shares_a_socket_only_if_it_was_bound_before() {
    let site = Site::start(None, settings()).await;
    let client = site.client(Protocol::Http3);
    let before = client.fresh_client();
    client.prepare(&site.url("/")).await.unwrap();
    let after = client.fresh_client();
    // Each client gets a separate listener, so that the datagrams of two clients cannot be
    // confused.
    let bind = async |_| UdpSocket::bind("127.0.0.1:0").await;
    let (listeners, mut ports) = (try_join_all((0..3).map(bind)).await.unwrap(), Vec::new());
    for (caller, listener) in [&client, &after, &before].into_iter().zip(&listeners) {
        let target = url(listener.local_addr().unwrap(), "/");
        tokio::select! {
            _ = caller.connect(&target) => panic!("nothing can have answered"),
            sender = listener.peek_sender() => ports.push(sender.unwrap().port()),
        }
    }
    assert!(ports[0] == ports[1] && ports[0] != ports[2], "{ports:?}");
}

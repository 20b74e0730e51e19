//! Tests of `serve --max-connections-per-address`.

mod support;

use std::io::Read;
use std::net::UdpSocket;
use std::time::Duration;

use keyshare_endpoint::{Client, Connection, Protocol, Roots, TlsOptions};
use support::client::{client_config, connect_http_1, tcp};
use support::server::{logged_server, metric};
use support::{Folder, Running, keyshare, wait_until};
use tokio::runtime::Runtime;

const LONG_TIMEOUTS: &str = "--idle-timeout 3600s --handshake-timeout 3600s";

async fn over_quic(folder: &Folder, port: u16) -> miette::Result<Connection> {
    let roots = Roots::from_pem(&folder.read("a/ca.pem")).ok();
    let client = Client::new(&TlsOptions::default(), roots, Duration::from_secs(180))?;
    let target = format!("127.0.0.1:{port}/healthz").parse()?;
    let connection = client.with_protocol(Protocol::Http3).connect(&target).await?;
    connection.request(&target, 0).await?;
    Ok(connection)
}

#[test]
fn tcp_and_quic_share_the_places_of_an_address_and_give_them_back() {
    let (folder, runtime) = (Folder::with_chain("ed25519"), Runtime::new().unwrap());
    let options = format!("--http3 --max-connections-per-address 2 {LONG_TIMEOUTS}");
    let (_server, port) = logged_server(&folder, &options);
    let mut first = connect_http_1(&folder, port);
    let second = runtime.block_on(over_quic(&folder, port)).unwrap();

    assert_eq!(tcp(port).read(&mut [0]).unwrap(), 0);
    let refusal = runtime.block_on(over_quic(&folder, port)).err().unwrap();
    assert!(format!("{refusal:#}").contains("refused the connection"), "{refusal:#}");
    assert!(metric(&first.get("/metrics"), "connections_refused_total") >= Some(2));
    assert!(folder.read("log").contains("--max-connections-per-address"));

    runtime.block_on(second.close());
    wait_until("it has left", || metric(&first.get("/metrics"), "open_connections") == Some(1));
    assert_eq!(connect_http_1(&folder, port).get("/healthz"), "ok\n");
}

#[test]
#[cfg(target_os = "linux")]
fn full_address_does_not_keep_out_another() {
    let folder = Folder::with_chain("ed25519");
    let (_server, port) = folder.serve(&format!("--max-connections-per-address 1 {LONG_TIMEOUTS}"));
    let _first = connect_http_1(&folder, port);
    let other = Runtime::new().unwrap().block_on(async {
        let socket = tokio::net::TcpSocket::new_v4().unwrap();
        socket.bind(([127, 0, 0, 2], 0).into()).unwrap();
        let stream = socket.connect(([127, 0, 0, 1], port).into()).await.unwrap();
        let config = client_config(&folder, "http/1.1");
        tokio_rustls::TlsConnector::from(config)
            .connect("localhost".try_into().unwrap(), stream)
            .await
            .map(drop)
    });
    other.unwrap();
    assert_eq!(tcp(port).read(&mut [0]).unwrap(), 0);
}

#[test]
fn quic_handshake_from_an_unproved_address_takes_none_of_its_places() {
    let (folder, runtime) = (Folder::with_chain("ed25519"), Runtime::new().unwrap());
    let options = format!("--http3 --max-connections-per-address 1 {LONG_TIMEOUTS}");
    let (_server, port) = folder.serve(&options);
    // A real client's first datagram is forwarded to the server, and nothing after it, as if its
    // source address were forged.
    let [tap, unproved] = [(); 2].map(|()| UdpSocket::bind("127.0.0.1:0").unwrap());
    let get = format!("get --http3 {} --ca a/ca.pem --groups X25519", tap.local_addr().unwrap());
    let _client = Running(folder.command(keyshare(), &get).spawn().unwrap());
    let mut datagram = [0; 2000];
    let length = tap.recv(&mut datagram).unwrap();
    unproved.send_to(&datagram[..length], ("127.0.0.1", port)).unwrap();
    unproved.set_read_timeout(Some(Duration::from_secs(180))).unwrap();
    unproved.recv(&mut datagram).unwrap();

    let _real = runtime.block_on(over_quic(&folder, port)).unwrap();
    assert_eq!(tcp(port).read(&mut [0]).unwrap(), 0);
}

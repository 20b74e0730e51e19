//! Tests that `serve` keeps a client that reads slowly, and disconnects a client that stops
//! reading.

mod support;

use std::io::{self, Read};
use std::thread::sleep;
use std::time::{Duration, Instant};

use http_body_util::{BodyExt, Empty};
use hyper::Request;
use keyshare_endpoint::{Client, Protocol, Roots, Target, TlsOptions};
use keyshare_lateness::again_if_late;
use support::client::{BlockingClient, HTTP_2_PREFACE, client_config, connect_http_1, http_2};
use support::server::{logged_server, metric};
use support::{Folder, wait_until};
use tokio::runtime::Runtime;

/// How long a bursty reader stops reading: three times the server's idle timeout in these tests.
const PAUSE: Duration = Duration::from_secs(3);
const IDLE: &str = "--idle-timeout 1s";
const STALL: &str = "took no more of a response";

/// A sink for a response body. After each write it calls a callback with the total bytes so far,
/// and the callback may sleep to imitate a slow reader.
struct SlowSink<F>(u64, F);

impl<F: FnMut(u64)> io::Write for SlowSink<F> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0 += bytes.len() as u64;
        self.1(self.0);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Returns a sink that reads in bursts, as `curl --limit-rate` does. The sink sleeps for `PAUSE`
/// when the body passes each of the byte counts in `pauses`.
fn in_bursts(pauses: [u64; 2]) -> SlowSink<impl FnMut(u64)> {
    let mut pauses = pauses.into_iter().peekable();
    SlowSink(0, move |bytes| {
        if pauses.next_if(|&pause| bytes > pause).is_some() {
            sleep(PAUSE);
        }
    })
}

/// Downloads `bytes` bytes into `sink`, and returns the size of the body. tokio's worker threads
/// drive the connection, so the connection stays alive while `sink` sleeps.
fn fetch(
    folder: &Folder,
    protocol: Protocol,
    port: u16,
    bytes: u64,
    sink: &mut dyn io::Write,
) -> miette::Result<u64> {
    let roots = Roots::from_pem(&folder.read("a/ca.pem")).ok();
    let client = Client::new(&TlsOptions::default(), roots, Duration::from_secs(180))?;
    let target: Target = format!("127.0.0.1:{port}/bytes/{bytes}").parse()?;
    Runtime::new().unwrap().block_on(async {
        let mut connection = client.with_protocol(protocol).connect(&target).await?;
        Ok(connection.get(&target, sink).await?.body_bytes)
    })
}

fn download_in_bursts_completes(protocol: Protocol) {
    again_if_late(200, || {
        let folder = Folder::with_chain("ed25519");
        let (_server, port) = logged_server(&folder, &format!("{IDLE} --http3"));
        // The first pause comes near the start, and the second after the server has sent the whole
        // body.
        let got =
            fetch(&folder, protocol, port, 24_000_000, &mut in_bursts([1_000_000, 23_900_000]));
        assert_eq!(got.unwrap(), 24_000_000);
        assert!(!folder.read("log").contains(STALL));
    });
}

#[test]
fn download_in_bursts_completes_over_http_1() {
    download_in_bursts_completes(Protocol::Http1);
}

#[test]
fn download_in_bursts_completes_over_http_2() {
    download_in_bursts_completes(Protocol::Http2);
}

#[test]
fn download_in_bursts_completes_over_http_3() {
    download_in_bursts_completes(Protocol::Http3);
}

#[test]
fn steady_reader_of_300_kb_a_second_keeps_its_connection() {
    again_if_late(200, || {
        let folder = Folder::with_chain("ed25519");
        let (_server, port) = folder.serve(IDLE);
        let mut client = connect_http_1(&folder, port);
        client.send_get("/bytes/20000000");
        let (length, start) = (client.read_head().length, Instant::now());
        let mut paced = SlowSink(0, |bytes: u64| {
            let due = Duration::from_secs_f64(bytes.min(1_500_000) as f64 / 300e3);
            sleep(due.saturating_sub(start.elapsed()));
        });
        assert_eq!(io::copy(&mut client.0.by_ref().take(length), &mut paced).unwrap(), length);
        assert_eq!(client.get("/healthz"), "ok\n");
    });
}

#[test]
fn hundred_streams_that_share_4_mbit_a_second_complete() {
    const STREAM_BYTES: usize = 140_000;
    again_if_late(200, || {
        let folder = Folder::with_chain("ed25519");
        let (_server, port) = folder.serve(IDLE);
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        runtime.block_on(async {
            let mut sender = http_2(&folder.read("a/ca.pem"), slow_link(port)).await;
            let download = |_| {
                let request = Request::get(format!("https://localhost/bytes/{STREAM_BYTES}"));
                let response = sender.send_request(request.body(Empty::new()).unwrap());
                tokio::spawn(async { response.await?.into_body().collect().await })
            };
            for stream in Vec::from_iter((0..100).map(download)) {
                assert_eq!(stream.await.unwrap().unwrap().to_bytes().len(), STREAM_BYTES);
            }
        });
    });
}

/// Starts a relay for one connection to `port`, and returns the relay's port. The first 3 MB from
/// the server are limited to 4 Mbit/s.
fn slow_link(port: u16) -> u16 {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let own_port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        let (client, server) = (listener.accept().unwrap().0, support::client::tcp(port));
        std::thread::scope(|scope| {
            scope.spawn(|| io::copy(&mut &client, &mut &server));
            let (mut buffer, mut total) = ([0; 10_000], 0);
            while let Ok(count @ 1..) = (&server).read(&mut buffer)
                && io::Write::write_all(&mut &client, &buffer[..count]).is_ok()
            {
                total += count;
                if total < 3_000_000 {
                    sleep(Duration::from_micros(2 * count as u64));
                }
            }
            drop(client.shutdown(std::net::Shutdown::Both));
        });
    });
    own_port
}

#[test]
#[cfg(target_os = "linux")]
fn rest_of_a_response_that_fits_the_kernel_outlives_its_connection() {
    again_if_late(200, || {
        let folder = Folder::with_chain("ed25519");
        let (_server, port) = logged_server(&folder, IDLE);
        let mut late = connect_http_1(&folder, port);
        late.send_get("/bytes/600000");
        let length = late.read_head().length;
        wait_until("the server has closed it", || {
            metric(&connect_http_1(&folder, port).get("/metrics"), "open_connections") == Some(1)
        });
        assert_eq!(late.drain(), length);
        assert!(folder.read("log").contains(STALL));
    });
}

#[test]
fn client_that_reads_nothing_over_tcp_is_closed_and_logged() {
    // This HEADERS frame asks for https://a/bytes/40000000 on stream 1.
    const REQUEST: &[u8] = b"\0\0\x16\x01\x05\0\0\0\x01\x82\x87\x04\x0f/bytes/40000000\x01\x01a";
    const PING: &[u8] = b"\0\0\x08\x06\0\0\0\0\0anything";
    again_if_late(200, || {
        let folder = Folder::with_chain("ed25519");
        let (_server, port) = logged_server(&folder, IDLE);
        let mut silent = connect_http_1(&folder, port);
        silent.send_get("/bytes/40000000");
        let mut pinging = BlockingClient::connected(&client_config(&folder, "h2"), port);
        pinging.send([HTTP_2_PREFACE, REQUEST].concat());
        wait_until("both are logged", || {
            drop(io::Write::write_all(pinging.0.get_mut(), PING));
            folder.read("log").matches(STALL).count() == 2
        });
        assert!(silent.drain() < 40_000_000);
        let text = connect_http_1(&folder, port).get("/metrics");
        assert_eq!(metric(&text, "connections_stalled_total"), Some(2));
    });
}

#[test]
#[ignore = "waits for over half a minute"]
fn client_that_stops_reading_over_quic_is_closed_and_logged() {
    again_if_late(200, || {
        let folder = Folder::with_chain("ed25519");
        let (_server, port) = logged_server(&folder, &format!("{IDLE} --http3"));
        let mut stuck =
            SlowSink(0, |_| wait_until("it is logged", || folder.read("log").contains(STALL)));
        assert!(fetch(&folder, Protocol::Http3, port, 40_000_000, &mut stuck).is_err());
        assert!(folder.read("log").contains(STALL));
    });
}

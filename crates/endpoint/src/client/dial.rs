//! Opening a TCP connection to a target.

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs};
use std::thread;
use std::time::{Duration, Instant};

use miette::{IntoDiagnostic, Report, Result, miette};
use tokio::net::TcpStream;
use tokio::sync::oneshot;

use super::{Resolve, Target};

const SPELLING: &str = "check the spelling of the host";

/// The addresses to try, in order.
pub(crate) async fn addresses(
    target: &Target,
    rules: &[Resolve],
    patience: Duration,
) -> Result<Vec<SocketAddr>> {
    if let Some(addresses) = Resolve::apply(rules, target) {
        return Ok(addresses);
    }
    let (host, port) = (target.name.to_str().into_owned(), target.port());
    if let Ok(address) = host.parse() {
        return Ok(vec![SocketAddr::new(address, port)]);
    }
    // RFC 6761, section 6.3. A bare system may have no hosts file to say so.
    if host.trim_end_matches('.').eq_ignore_ascii_case("localhost") {
        return Ok(vec![(Ipv4Addr::LOCALHOST, port).into(), (Ipv6Addr::LOCALHOST, port).into()]);
    }
    // A lookup cannot be cancelled, and a runtime would wait for one in its own pool before it ends.
    let (answer, found) = oneshot::channel();
    let look_up = move || drop(answer.send((host, port).to_socket_addrs()));
    thread::Builder::new().spawn(look_up).into_diagnostic()?;
    let found = within(patience, found).await?.into_diagnostic()?;
    Ok(found.map_err(|error| miette!(help = SPELLING, "{error}"))?.collect())
}

/// Tries each address. The clock starts at the one that answers.
pub(crate) async fn connect(
    addresses: &[SocketAddr],
    patience: Duration,
) -> Result<(TcpStream, Instant)> {
    let mut failure = None;
    for address in addresses {
        let start = Instant::now();
        failure = Some(match within(patience, TcpStream::connect(address)).await {
            Ok(Ok(stream)) => {
                // With Nagle's algorithm, the request would wait until our Finished is acknowledged.
                stream.set_nodelay(true).into_diagnostic()?;
                return Ok((stream, start));
            }
            Ok(Err(error)) => miette!(help = advice(&error), "{error}"),
            Err(timeout) => timeout,
        });
    }
    Err(failure.unwrap_or_else(no_address))
}

pub(super) fn no_address() -> Report {
    miette!(help = SPELLING, "the host has no address")
}

fn advice(error: &io::Error) -> &'static str {
    const EMFILE: i32 = 24;
    if cfg!(unix) && error.raw_os_error() == Some(EMFILE) {
        "lower --concurrency, or raise `ulimit -n`"
    } else {
        "check that a server is listening there"
    }
}

pub(crate) async fn within<T>(patience: Duration, work: impl Future<Output = T>) -> Result<T> {
    tokio::time::timeout(patience, work).await.map_err(|_| {
        miette!(
            help = "check the server, and any firewall on the way",
            "no answer in {} s",
            patience.as_secs_f64()
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn localhost_is_loopback_whatever_the_system_says() {
        for url in ["localhost:8", "LocalHost.:8"] {
            let found = addresses(&url.parse().unwrap(), &[], Duration::ZERO).await.unwrap();
            assert_eq!(found, ["127.0.0.1:8", "[::1]:8"].map(|text| text.parse().unwrap()));
        }
    }

    #[tokio::test]
    async fn nagle_is_off() {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        let (stream, _) = connect(&[address], Duration::from_secs(180)).await.unwrap();
        assert!(stream.nodelay().unwrap());
    }
}

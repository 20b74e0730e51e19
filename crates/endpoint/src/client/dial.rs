//! Resolves a target's host name and opens a TCP connection to one of the addresses.

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs};
use std::thread;
use std::time::{Duration, Instant};

use miette::{IntoDiagnostic, Report, Result, miette};
use tokio::net::TcpStream;
use tokio::sync::oneshot;

use super::race::{ConnectFailure, race};
use super::{Resolve, Target};

const SPELLING: &str = "check the spelling of the host";

/// Returns the addresses of `target` in the order in which to try them. A matching `--resolve` rule
/// takes the place of a DNS lookup.
pub(crate) async fn addresses(
    target: &Target,
    rules: &[Resolve],
    time_limit: Duration,
) -> Result<Vec<SocketAddr>> {
    if let Some(addresses) = Resolve::apply(rules, target) {
        return Ok(addresses);
    }
    let (host, port) = (target.name.to_str().into_owned(), target.port());
    if let Ok(address) = host.parse() {
        return Ok(vec![SocketAddr::new(address, port)]);
    }
    // A minimal system may have no hosts file that defines localhost.
    if target.is_localhost() {
        return Ok(vec![(Ipv4Addr::LOCALHOST, port).into(), (Ipv6Addr::LOCALHOST, port).into()]);
    }
    // The lookup gets a detached thread because it cannot be cancelled, and tokio would wait at
    // shutdown for a lookup in its blocking pool.
    let (answer, found) = oneshot::channel();
    let look_up = move || drop(answer.send((host, port).to_socket_addrs()));
    thread::Builder::new().spawn(look_up).into_diagnostic()?;
    let found = within(time_limit, found).await?.into_diagnostic()?;
    Ok(found.map_err(|error| miette!(help = SPELLING, "{error}"))?.collect())
}

/// Connects to the first address that answers, and returns the stream with the start time of the
/// successful attempt. If no address answers, the error is that of the attempt that failed last.
pub(crate) async fn connect(
    addresses: &[SocketAddr],
    time_limit: Duration,
) -> Result<(TcpStream, Instant)> {
    let attempt = |address: SocketAddr| async move {
        let start = Instant::now();
        match within(time_limit, connect_to(address)).await {
            Ok(Ok(stream)) => Ok((stream, start)),
            Ok(Err(error)) => Err(ConnectFailure::Unreachable(failure(&error))),
            Err(silence) => Err(ConnectFailure::Unreachable(silence)),
        }
    };
    race(addresses, attempt).await.map_err(|mut errors| errors.pop().unwrap_or_else(no_address))
}

pub(crate) async fn connect_to(address: SocketAddr) -> io::Result<TcpStream> {
    let stream = TcpStream::connect(address).await?;
    // With Nagle's algorithm, the request would wait until our Finished is acknowledged.
    stream.set_nodelay(true)?;
    Ok(stream)
}

pub(crate) fn no_address() -> Report {
    miette!(help = SPELLING, "the host has no address")
}

pub(crate) fn failure(error: &io::Error) -> Report {
    let help = match is_out_of_descriptors(error) {
        true => "open fewer connections at once (--concurrency or --jobs), or raise `ulimit -n`",
        false => "check that a server is listening there",
    };
    miette!(help = help, "{error}")
}

pub(crate) fn is_out_of_descriptors(error: &io::Error) -> bool {
    const ENFILE: i32 = 23;
    const EMFILE: i32 = 24;
    cfg!(unix) && matches!(error.raw_os_error(), Some(ENFILE | EMFILE))
}

pub(crate) async fn within<T>(time_limit: Duration, work: impl Future<Output = T>) -> Result<T> {
    tokio::time::timeout(time_limit, work).await.map_err(|_| {
        miette!(
            help = "check the server, and any firewall on the way",
            "no answer in {} s",
            time_limit.as_secs_f64()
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

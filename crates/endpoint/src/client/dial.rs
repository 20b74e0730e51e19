//! Resolves a target's host name and opens a TCP connection to one of the addresses.

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs};
use std::thread;
use std::time::{Duration, Instant};

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use miette::{IntoDiagnostic, Report, Result, miette};
use tokio::net::TcpStream;
use tokio::sync::oneshot;
use tokio::time::sleep;

use super::{Resolve, Target};

/// How long a connection attempt runs before the next address is tried in parallel. RFC 8305 (Happy
/// Eyeballs) calls this the Connection Attempt Delay.
pub(super) const ATTEMPT_DELAY: Duration = Duration::from_millis(250);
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
/// successful attempt. As in RFC 8305, the next address is tried as soon as an attempt fails or has
/// run for `ATTEMPT_DELAY`.
pub(crate) async fn connect(
    addresses: &[SocketAddr],
    time_limit: Duration,
) -> Result<(TcpStream, Instant)> {
    let attempt = async |address| {
        let start = Instant::now();
        let connected = within(time_limit, connect_to(address)).await?;
        Ok((connected.map_err(|error| failure(&error))?, start))
    };
    let mut untried = interleave_families(addresses).into_iter();
    let (mut attempts, mut last_failure) = (FuturesUnordered::new(), None);
    loop {
        attempts.extend(untried.next().map(&attempt));
        tokio::select! {
            biased;
            ended = attempts.next() => match ended {
                Some(Ok(connected)) => return Ok(connected),
                Some(Err(error)) => last_failure = Some(error),
                None => return Err(last_failure.unwrap_or_else(no_address)),
            },
            () = async { sleep(ATTEMPT_DELAY).await }, if untried.len() > 0 => {}
        }
    }
}

pub(crate) async fn connect_to(address: SocketAddr) -> io::Result<TcpStream> {
    let stream = TcpStream::connect(address).await?;
    // With Nagle's algorithm, the request would wait until our Finished is acknowledged.
    stream.set_nodelay(true)?;
    Ok(stream)
}

/// Reorders addresses so that IPv4 and IPv6 alternate. If the network drops one IP version, the
/// connection is then delayed by only one attempt, however many addresses the host has.
fn interleave_families(addresses: &[SocketAddr]) -> Vec<SocketAddr> {
    let mut counts = [0, 0];
    let mut numbered = Vec::from_iter(addresses.iter().map(|address| {
        let count = &mut counts[usize::from(address.is_ipv6())];
        *count += 1;
        (*count, *address)
    }));
    numbered.sort_by_key(|&(number, _)| number);
    numbered.into_iter().map(|(_, address)| address).collect()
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

    #[test]
    fn versions_of_ip_take_turns_and_each_keeps_its_order() {
        let parse = |list: &str| Vec::from_iter(list.split(' ').map(|one| one.parse().unwrap()));
        assert_eq!(
            interleave_families(&parse("[::1]:1 [::2]:1 [::3]:1 127.0.0.1:1 127.0.0.2:1")),
            parse("[::1]:1 127.0.0.1:1 [::2]:1 127.0.0.2:1 [::3]:1")
        );
    }

    #[tokio::test]
    async fn nagle_is_off() {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        let (stream, _) = connect(&[address], Duration::from_secs(180)).await.unwrap();
        assert!(stream.nodelay().unwrap());
    }
}

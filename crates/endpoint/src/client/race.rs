//! Races connection attempts to a host's addresses, over TCP or QUIC (Happy Eyeballs, RFC 8305).

use std::net::SocketAddr;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use miette::Report;
use tokio::time::sleep;

/// How long a connection attempt runs before the next address is tried in parallel. RFC 8305 (Happy
/// Eyeballs) calls this the Connection Attempt Delay.
pub(super) const ATTEMPT_DELAY: Duration = Duration::from_millis(250);

/// The reason why a connection to one of a target's addresses failed.
pub(super) enum ConnectFailure {
    /// The address could not be reached, so another address may still work.
    Unreachable(Report),
    /// The handshake failed in a way that would recur at any other address of the server.
    Refused(Report),
}

/// Returns the result of the first `attempt` that succeeds. The next address is tried as soon as an
/// attempt fails or has run for `ATTEMPT_DELAY`, alternating between IPv4 and IPv6.
///
/// A refusal ends the race, and is then the only error. Otherwise the errors are those of all the
/// attempts, in the order in which they failed.
pub(super) async fn race<T, F: Future<Output = Result<T, ConnectFailure>>>(
    addresses: &[SocketAddr],
    mut attempt: impl FnMut(SocketAddr) -> F,
) -> Result<T, Vec<Report>> {
    let mut untried = interleave_families(addresses).into_iter();
    let (mut attempts, mut errors) = (FuturesUnordered::<F>::new(), Vec::new());
    loop {
        if let Some(address) = untried.next() {
            attempts.push(attempt(address));
        }
        tokio::select! {
            biased;
            ended = attempts.next() => match ended {
                Some(Ok(connected)) => return Ok(connected),
                Some(Err(ConnectFailure::Unreachable(error))) => errors.push(error),
                Some(Err(ConnectFailure::Refused(error))) => return Err(vec![error]),
                None => return Err(errors),
            },
            () = async { sleep(ATTEMPT_DELAY).await }, if untried.len() > 0 => {}
        }
    }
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

#[cfg(test)]
mod tests {
    use std::future::ready;

    use futures_util::FutureExt;
    use miette::miette;

    use super::*;

    /// Runs a race in which every attempt fails at once, and returns the errors. An attempt at port
    /// 2 is refused. Panics if the race waits.
    fn errors_of(list: &str) -> String {
        let addresses: Vec<SocketAddr> = list.split(' ').map(|one| one.parse().unwrap()).collect();
        let attempt = |address: SocketAddr| {
            ready(Err::<(), _>(match address.port() {
                2 => ConnectFailure::Refused(miette!("{address}")),
                _ => ConnectFailure::Unreachable(miette!("{address}")),
            }))
        };
        let errors = race(&addresses, attempt).now_or_never().unwrap().unwrap_err();
        Vec::from_iter(errors.iter().map(|error| error.to_string())).join(" ")
    }

    #[tokio::test]
    async fn versions_of_ip_take_turns_and_each_keeps_its_order() {
        assert_eq!(
            errors_of("[::1]:1 [::2]:1 [::3]:1 127.0.0.1:1 127.0.0.2:1"),
            "[::1]:1 127.0.0.1:1 [::2]:1 127.0.0.2:1 [::3]:1"
        );
    }

    #[tokio::test]
    async fn refusal_ends_the_race_and_is_the_only_error() {
        assert_eq!(errors_of("127.0.0.1:1 127.0.0.1:2 127.0.0.1:3"), "127.0.0.1:2");
    }
}

//! Measures the server's CPU time in real TLS handshakes that run in memory, with no sockets.

use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;

use miette::{IntoDiagnostic, Result, ensure};
use rustls::client::Resumption;
use rustls::server::WebPkiClientVerifier;
use rustls::sign::SingleCertAndKey;
use rustls::{
    ClientConfig, ClientConnection, ConnectionCommon, HandshakeKind, ServerConfig, ServerConnection,
};

use crate::client::configuration;
use crate::{Group, Identity, Issued, Provider, Roots, TlsOptions};

/// A TLS server and a matching client that run handshakes in memory, to measure the server's CPU
/// time for one key exchange group and one certificate chain.
pub struct HandshakeTimer {
    server: Arc<ServerConfig>,
    client: ClientConfig,
}

impl HandshakeTimer {
    /// Sets up a server that uses `group` and `chain`. If `client_chain` is set, the client
    /// presents that chain, and the server requires and verifies it.
    pub fn new(group: Group, chain: &Issued, client_chain: Option<&Issued>) -> Result<Self> {
        let provider = TlsOptions::only(Provider::default(), group).crypto(&[]);
        let certified = |chain| -> Result<_> {
            Ok(Arc::new(SingleCertAndKey::from(Identity::of(chain)?.certified_by(&provider)?)))
        };
        let server_verifier = Roots::of(chain)?.server_verifier(provider.clone())?;
        let mut client = configuration(provider.clone(), server_verifier)?;
        let mut client_verifier = WebPkiClientVerifier::no_client_auth();
        if let Some(chain) = client_chain {
            client.client_auth_cert_resolver = certified(chain)?;
            client_verifier = Roots::of(chain)?.client_verifier(provider.clone(), true)?;
        }
        let server = ServerConfig::builder_with_provider(provider.clone())
            .with_protocol_versions(&[&rustls::version::TLS13])
            .into_diagnostic()?
            .with_client_cert_verifier(client_verifier)
            .with_cert_resolver(certified(chain)?);
        Ok(Self { server: Arc::new(server), client })
    }

    /// Runs a full handshake and then a resumed handshake, and returns the server's CPU time for
    /// each, as `[full, resumed]`.
    pub fn time_full_and_resumed(&self) -> Result<[Duration; 2]> {
        let mut client = self.client.clone();
        client.resumption = Resumption::default();
        let client = Arc::new(client);
        let full = self.handshake(&client, HandshakeKind::Full)?;
        Ok([full, self.handshake(&client, HandshakeKind::Resumed)?])
    }

    fn handshake(&self, client: &Arc<ClientConfig>, kind: HandshakeKind) -> Result<Duration> {
        let name = Ipv4Addr::LOCALHOST.into();
        let mut client = ClientConnection::new(client.clone(), name).into_diagnostic()?;
        let mut spent = Duration::ZERO;
        let server = timed(&mut spent, || ServerConnection::new(self.server.clone()));
        let mut server = server.into_diagnostic()?;
        let mut flight = reply(&mut client, &[])?;
        while !flight.is_empty() {
            let answer = timed(&mut spent, || reply(&mut server, &flight))?;
            flight = reply(&mut client, &answer)?;
        }
        ensure!(
            !server.is_handshaking() && server.handshake_kind() == Some(kind),
            "a handshake that was timed did not finish as it should"
        );
        timed(&mut spent, || drop(server));
        Ok(spent)
    }
}

/// Feeds the peer's `flight` to one end of a TLS connection, and returns the bytes that this end
/// sends in reply.
fn reply<Side>(end: &mut ConnectionCommon<Side>, mut flight: &[u8]) -> Result<Vec<u8>> {
    while !flight.is_empty() {
        end.read_tls(&mut flight).into_diagnostic()?;
        end.process_new_packets().into_diagnostic()?;
    }
    let mut answer = Vec::new();
    while end.wants_write() {
        end.write_tls(&mut answer).into_diagnostic()?;
    }
    Ok(answer)
}

fn timed<T>(spent: &mut Duration, work: impl FnOnce() -> T) -> T {
    let start = clock();
    let result = work();
    *spent += clock().saturating_sub(start);
    result
}

/// Returns the calling thread's CPU time, which does not advance while another thread has the core.
#[cfg(any(target_os = "linux", target_os = "macos"))]
fn clock() -> Duration {
    use rustix::time::{ClockId, clock_gettime};
    clock_gettime(ClockId::ThreadCPUTime).try_into().unwrap_or_default()
}

/// Returns elapsed wall-clock time, because Windows counts a thread's CPU time in ticks that are
/// far longer than a handshake. The handshake never blocks, so on an idle machine the two times
/// agree.
#[cfg(not(any(target_os = "linux", target_os = "macos")))]
fn clock() -> Duration {
    use std::sync::LazyLock;
    use std::time::Instant;
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    START.elapsed()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{ChainSpec, Name};

    #[test]
    fn each_visit_is_a_full_handshake_and_then_a_resumed_one() {
        let chain = ChainSpec::default().issue(&Name::loopback()).unwrap();
        let timer = HandshakeTimer::new(Group::HYBRID, &chain, None).unwrap();
        for _ in 0..2 {
            assert!(timer.time_full_and_resumed().unwrap().iter().all(|time| !time.is_zero()));
        }
        let forgetful = Arc::new(timer.client.clone());
        assert!(timer.handshake(&forgetful, HandshakeKind::Resumed).is_err());
    }
}

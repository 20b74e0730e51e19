//! Binds and configures the UDP socket that carries a client's or a server's QUIC connections.

use std::io;
use std::net::{SocketAddr, UdpSocket};
use std::sync::Arc;

use quinn::{Endpoint, EndpointConfig, ServerConfig, TokioRuntime};
use socket2::SockRef;

use super::{QuicSettings, VERSION};

/// The size that is requested for a UDP socket's send and receive buffers. With a small buffer, a
/// burst would be dropped at the socket although the network delivered it.
const SOCKET_BUFFER_BYTES: usize = 7 << 20;
/// The largest UDP payload that QUIC allows, in bytes (RFC 9000, section 18.2).
const LARGEST_DATAGRAM_BYTES: u16 = 65_527;

impl QuicSettings {
    /// Binds a QUIC endpoint in the calling thread's network namespace and on that thread's Tokio
    /// runtime. The endpoint accepts connections only if `server` is set.
    pub(crate) fn bind(
        &self,
        address: SocketAddr,
        server: Option<ServerConfig>,
    ) -> io::Result<Endpoint> {
        let socket = UdpSocket::bind(address)?;
        // Errors are ignored, because QUIC works with whatever buffer size the system grants.
        drop(SockRef::from(&socket).set_recv_buffer_size(SOCKET_BUFFER_BYTES));
        drop(SockRef::from(&socket).set_send_buffer_size(SOCKET_BUFFER_BYTES));
        let runtime = match &self.counters {
            Some(counters) => counters.runtime(),
            None => Arc::new(TokioRuntime),
        };
        Endpoint::new(self.endpoint()?, server, socket, runtime)
    }

    pub(crate) fn endpoint(&self) -> io::Result<EndpointConfig> {
        let mut config = EndpointConfig::default();
        config.supported_versions(vec![VERSION]);
        config.rng_seed(self.counters.as_ref().map(|_| [0; 32]));
        let usual = config.get_max_udp_payload_size();
        if let Some(bytes) = self.max_datagram_bytes.filter(|&bytes| u64::from(bytes) > usual) {
            let bytes = bytes.min(LARGEST_DATAGRAM_BYTES);
            config.max_udp_payload_size(bytes).map_err(io::Error::other)?;
        }
        Ok(config)
    }
}

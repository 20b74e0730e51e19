//! Binds the server's TCP port and, for HTTP/3, the UDP port with the same number.

use std::io;
use std::net::SocketAddr;

use miette::{IntoDiagnostic, Report, Result, miette};
use socket2::SockRef;
use tokio::net::{TcpListener, TcpSocket};

use super::handshake::Acceptor;
use super::{BACKLOG, ServerSettings, quic};
use crate::metered::{UNSENT_BYTES, bound_unsent};

/// How many times the server tries another port when port 0 is requested and the UDP port is taken.
/// The system chooses a free TCP port without checking the UDP port of the same number.
const TRIES_FOR_A_FREE_PAIR: u32 = 20;

/// Listens on the TCP port of `address`, and also on the same UDP port if the settings enable QUIC.
pub(super) fn bind(
    address: SocketAddr,
    acceptor: &Acceptor,
    settings: &ServerSettings,
) -> Result<(TcpListener, Option<quic::Listener>)> {
    let bind_tcp = || -> Result<TcpListener> {
        let tcp = listen(address).map_err(|error| cannot_listen(&address.to_string(), &error))?;
        if settings.bounds_unsent_bytes {
            // Accepted sockets inherit this option from the listener.
            bound_unsent(SockRef::from(&tcp), Some(UNSENT_BYTES));
        }
        Ok(tcp)
    };
    let Some((quic, tls)) = settings.quic.as_ref().zip(acceptor.quic.as_ref()) else {
        return Ok((bind_tcp()?, None));
    };
    let mut tries_left = if address.port() == 0 { TRIES_FOR_A_FREE_PAIR } else { 0 };
    loop {
        let tcp = bind_tcp()?;
        let same = tcp.local_addr().into_diagnostic()?;
        match quic::Listener::bind(same, tls.clone(), quic, settings) {
            Ok(udp) => return Ok((tcp, Some(udp))),
            Err(error) if error.kind() == io::ErrorKind::AddrInUse && tries_left > 0 => {
                tries_left -= 1;
            }
            Err(error) => return Err(cannot_listen(&format!("{same} over UDP"), &error)),
        }
    }
}

pub(super) fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    // On Windows, SO_REUSEADDR would let two servers share the port.
    socket.set_reuseaddr(cfg!(unix))?;
    // With Nagle's algorithm, the tail of a large flight would wait a round trip.
    socket.set_nodelay(true)?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

fn cannot_listen(place: &str, error: &io::Error) -> Report {
    let help = match error.kind() {
        io::ErrorKind::AddrInUse => {
            "stop the program that has the port, or choose another with --listen"
        }
        _ => "give --listen an address of this machine and a port above 1023",
    };
    miette!(help = help, "cannot listen on {place}: {error}")
}

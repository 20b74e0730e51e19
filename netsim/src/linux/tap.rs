//! Captures the frames that pass the network device at each end of an emulated network.

use std::io;
use std::os::fd::OwnedFd;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use rustix::net::{RecvFlags, netdevice, recv, sockopt};

use super::namespace::Namespace;
use super::wiring::{DEVICE, RECEIVE_BUFFER_BYTES};
use super::{failed_to, sys, threads};
use crate::{End, Error, Frame};

/// How often the capture sockets are read. The kernel timestamps each frame, so reading late costs
/// no accuracy.
const POLL: Duration = Duration::from_millis(1);
/// The size of the capture buffer in bytes, which has room for a GSO bundle and its headers.
const LARGEST_FRAME: usize = 1 << 17;

pub(super) fn capture<T>(
    ends: &[Namespace; 2],
    most: usize,
    work: impl FnOnce() -> T,
) -> Result<(T, Vec<Frame>), Error> {
    let open = |end: &Namespace| end.enter(open)?.map_err(failed_to("open a packet socket"));
    let (sockets, done) = ([open(&ends[0])?, open(&ends[1])?], AtomicBool::new(false));
    let read = || {
        let (mut frames, mut buffer) = (Vec::new(), vec![0; LARGEST_FRAME]);
        loop {
            let is_last = done.load(Ordering::Acquire);
            for (end, socket) in [End::Client, End::Server].into_iter().zip(&sockets) {
                while let Ok((length, _)) = recv(socket, &mut buffer[..], RecvFlags::empty()) {
                    let time = sys::arrival_of_last(socket);
                    frames.push(Frame { end, time, bytes: buffer[..length].to_vec() });
                }
            }
            if is_last || frames.len() >= most {
                frames.sort_by_key(|frame| frame.time);
                frames.truncate(most);
                return frames;
            }
            thread::sleep(POLL);
        }
    };
    thread::scope(|scope| {
        let reader = threads::small().spawn_scoped(scope, read);
        let reader = reader.map_err(failed_to("start a thread"))?;
        let result = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
        done.store(true, Ordering::Release);
        let frames = reader.join();
        result
            .and_then(|result| Ok(Ok((result, frames?))))
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

fn open() -> io::Result<OwnedFd> {
    let any = rustix::net::socket(
        rustix::net::AddressFamily::INET,
        rustix::net::SocketType::DGRAM,
        None,
    )?;
    let socket = sys::packet_socket(netdevice::name_to_index(any, DEVICE)?, libc::ETH_P_ALL)?;
    sockopt::set_socket_recv_buffer_size(&socket, RECEIVE_BUFFER_BYTES)?;
    // The first request for a timestamp turns the socket's timestamps on.
    sys::arrival_of_last(&socket);
    Ok(socket)
}

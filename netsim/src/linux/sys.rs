//! The system calls that have no safe wrapper in a library.

#![allow(unsafe_code)]

use std::io;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::time::{Duration, Instant, UNIX_EPOCH};

use rustix::net::{AddressFamily, SocketFlags, SocketType, socket_with};
use rustix::process::{Signal, getpid, getppid, set_parent_process_death_signal};
use rustix::thread::{UnshareFlags, unshare_unsafe};

pub(super) fn unshare_user() -> io::Result<()> {
    // SAFETY: the hazard of `unshare` is splitting the descriptor table, which this leaves shared.
    Ok(unsafe { unshare_unsafe(UnshareFlags::NEWUSER) }?)
}

pub(super) fn unshare_network() -> io::Result<()> {
    // SAFETY: as in `unshare_user`.
    Ok(unsafe { unshare_unsafe(UnshareFlags::NEWNET) }?)
}

/// Starts `command` as a child process that the kernel kills when the calling thread ends.
pub(crate) fn spawn_tied_to_thread(mut command: Command) -> io::Result<Child> {
    let parent = getpid();
    let prepare = move || {
        set_parent_process_death_signal(Some(Signal::KILL))?;
        // A parent that died before the line above sends no signal.
        if getppid() == Some(parent) { Ok(()) } else { Err(io::ErrorKind::Interrupted.into()) }
    };
    // SAFETY: between fork and exec, `prepare` makes two system calls. It takes no lock and
    // does not allocate.
    unsafe { command.pre_exec(prepare) }.spawn()
}

/// Opens a non-blocking packet socket that reads and writes whole frames on an interface. With a
/// single `protocol`, the socket sees only incoming frames. With `ETH_P_ALL`, it sees outgoing
/// frames too.
pub(super) fn packet_socket(interface_index: u32, protocol: libc::c_int) -> io::Result<OwnedFd> {
    let flags = SocketFlags::CLOEXEC | SocketFlags::NONBLOCK;
    let socket = socket_with(AddressFamily::PACKET, SocketType::RAW, flags, None)?;
    let address = libc::sockaddr_ll {
        sll_family: libc::AF_PACKET as u16,
        sll_protocol: (protocol as u16).to_be(),
        sll_ifindex: interface_index as i32,
        sll_hatype: 0,
        sll_pkttype: 0,
        sll_halen: 0,
        sll_addr: [0; 8],
    };
    let length = size_of_val(&address) as libc::socklen_t;
    // SAFETY: `address` is a live `sockaddr_ll` of `length` bytes.
    check(unsafe { libc::bind(socket.as_raw_fd(), (&raw const address).cast(), length) })?;
    Ok(socket)
}

/// Returns the time at which the kernel received the packet that was last read from `socket`, or
/// the current time if the packet has no timestamp. The first call turns the socket's timestamps
/// on.
pub(super) fn arrival_of_last(socket: impl AsFd) -> Instant {
    const SIOCGSTAMPNS: u32 = 0x8907;
    /// A packet's timestamp is ignored if it is this old or older. Timestamps use the wall clock,
    /// so such an age means that the system time was changed.
    const MAX_AGE: Duration = Duration::from_secs(1);
    let mut stamp: [libc::c_long; 2] = [0; 2];
    // SAFETY: this request writes two `long`s, seconds and nanoseconds, to `stamp`.
    let status = unsafe { libc::ioctl(socket.as_fd().as_raw_fd(), SIOCGSTAMPNS as _, &mut stamp) };

    let stamped = UNIX_EPOCH.checked_add(Duration::new(stamp[0] as u64, stamp[1] as u32));
    let age =
        stamped.and_then(|time| time.elapsed().ok()).filter(|&age| status == 0 && age < MAX_AGE);
    Instant::now() - age.unwrap_or_default()
}

/// Returns how many frames a packet socket has dropped for lack of buffer space since the last
/// call.
pub(super) fn take_missed_frames(socket: &OwnedFd) -> io::Result<u64> {
    let mut statistics = libc::tpacket_stats { tp_packets: 0, tp_drops: 0 };
    let mut length = size_of_val(&statistics) as libc::socklen_t;
    let (socket, value) = (socket.as_raw_fd(), (&raw mut statistics).cast());
    // SAFETY: the kernel writes at most `length` bytes to `statistics`, which has that size.
    check(unsafe {
        libc::getsockopt(socket, libc::SOL_PACKET, libc::PACKET_STATISTICS, value, &mut length)
    })?;
    Ok(statistics.tp_drops.into())
}

/// Turns off transmit checksum offload for an interface in the calling thread's namespace, like
/// `ethtool -K INTERFACE tx off`.
pub(super) fn disable_checksum_offload(interface: &str) -> io::Result<()> {
    const ETHTOOL_STXCSUM: u32 = 0x17;
    let socket = socket_with(AddressFamily::INET, SocketType::DGRAM, SocketFlags::CLOEXEC, None)?;
    let mut command_and_value = [ETHTOOL_STXCSUM, 0];
    // SAFETY: `ifreq` holds only integers and raw pointers, for which zero is valid.
    let mut request: libc::ifreq = unsafe { std::mem::zeroed() };
    for (slot, byte) in request.ifr_name[..libc::IFNAMSIZ - 1].iter_mut().zip(interface.bytes()) {
        *slot = byte as libc::c_char;
    }
    request.ifr_ifru.ifru_data = command_and_value.as_mut_ptr().cast();
    // SAFETY: the name ends in a zero, and the data points to a live `struct ethtool_value`,
    // which is two `u32`s.
    check(unsafe { libc::ioctl(socket.as_raw_fd(), libc::SIOCETHTOOL as _, &mut request) })
}

#[cfg(target_env = "gnu")]
pub(crate) fn share_one_heap() {
    // SAFETY: `mallopt` takes two integers and holds the allocator's lock. This setting decides
    // only whether more arenas are made, and leaves those that exist as they are.
    unsafe { libc::mallopt(libc::M_ARENA_MAX, 1) };
}

fn check(status: libc::c_int) -> io::Result<()> {
    if status < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

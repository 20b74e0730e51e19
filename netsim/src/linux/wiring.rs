//! Sets up the devices, addresses and routes of an emulated network. The setup uses netlink and no
//! sysctls, because containers and user namespaces refuse sysctls.

use std::net::{IpAddr, UdpSocket};
use std::os::fd::{AsRawFd, OwnedFd};
use std::time::{Duration, Instant};
use std::{io, thread};

use futures_util::TryStreamExt;
use rtnetlink::packet_route::link::{
    AfSpecInet6, AfSpecUnspec, In6AddrGenMode, LinkAttribute, LinkFlags, LinkMessage, State,
};
use rtnetlink::packet_route::route::{RouteAttribute, RouteMetric, RouteScope};
use rtnetlink::{Handle, LinkMessageBuilder, LinkUnspec, LinkVeth, RouteMessageBuilder};
use rustix::net::sockopt;

use super::namespace::Namespace;
use super::{ENDS, failed_to, sys};
use crate::{Conditions, DropMode, End, Error, IpVersion, Subsystem};

/// The name of the network device at each end of an emulated network.
pub(super) const DEVICE: &str = "eth0";
/// The receive buffer size requested for packet sockets. The kernel caps the size at
/// `net.core.rmem_max`.
pub(super) const RECEIVE_BUFFER_BYTES: usize = 8 << 20;
/// A mask of the route metrics RTT, RTTVAR, SSTHRESH and REORDERING, by their `RTAX_` numbers.
/// Locking these metrics stops TCP from caching them, so that no connection learns from an earlier
/// connection.
const UNCACHED_METRICS: u32 = 1 << 4 | 1 << 5 | 1 << 6 | 1 << 9;

/// Connects the two ends with a single veth pair. Call this from a scratch namespace, in which the
/// pair is created before its devices move to the ends.
pub(super) fn join_directly(ends: &[Namespace; 2]) -> Result<(), Error> {
    let names = ENDS.map(|end| format!("{end:?}"));
    netlink(async |handle| {
        handle.link().add(LinkVeth::new(&names[0], &names[1]).build()).execute().await?;
        for (end, name) in ENDS.into_iter().zip(&names) {
            let device =
                LinkUnspec::new_with_index(index_of(handle, name).await?).name(DEVICE.to_owned());
            move_to_end(handle, device, end, ends).await?;
        }
        Ok(())
    })
    .map_err(failed_to("make a veth pair"))
}

async fn move_to_end(
    handle: &Handle,
    device: LinkMessageBuilder<LinkUnspec>,
    end: End,
    ends: &[Namespace; 2],
) -> Result<(), rtnetlink::Error> {
    let device = device
        .address(hardware_address(end).to_vec())
        .setns_by_fd(ends[end as usize].descriptor.as_raw_fd());
    handle.link().set(device.build()).execute().await
}

/// Connects the client's and the server's namespaces to a third, the middle namespace, with one
/// veth pair each. Returns a packet socket on each of the middle namespace's two devices. Call this
/// from inside the middle namespace.
pub(super) fn join_by_sockets(
    ends: &[Namespace; 2],
    conditions: &Conditions,
) -> Result<[OwnedFd; 2], Error> {
    let mtu = conditions.mtu;
    let protocol = match conditions.ip {
        IpVersion::V4 => libc::ETH_P_IP,
        IpVersion::V6 => libc::ETH_P_IPV6,
    };
    let [client, server] = ENDS.map(|end| {
        let index = netlink(async |handle| {
            let name = device_towards(end);
            handle.link().add(LinkVeth::new(&name, DEVICE).mtu(mtu).up().build()).execute().await?;
            move_to_end(handle, LinkUnspec::new_with_name(DEVICE), end, ends).await?;
            index_of(handle, &name).await
        })
        .map_err(failed_to("make a veth pair"))?;

        let socket =
            sys::packet_socket(index, protocol).map_err(failed_to("open a packet socket"))?;
        sockopt::set_socket_recv_buffer_size(&socket, RECEIVE_BUFFER_BYTES)
            .map_err(failed_to("size a packet socket's buffer"))?;
        Ok(socket)
    });
    Ok([client?, server?])
}

/// Gives `end` its address and its route to the other end. Call this from inside the namespace of
/// `end`.
pub(super) fn configure(end: End, conditions: &Conditions) -> Result<(), Error> {
    // With offload on, frames would leave the device unsegmented and with no checksum.
    sys::disable_checksum_offload(DEVICE).map_err(failed_to("turn checksum offload off"))?;

    let peer = ENDS[1 - end as usize];
    let [own_address, peer_address] = [end, peer].map(|end| end.address_in(conditions.ip));
    let (prefix_length, subsystem, action) = match conditions.ip {
        IpVersion::V4 => (32, Subsystem::Other, "give a namespace its address"),
        IpVersion::V6 => (128, Subsystem::Ipv6, "give a namespace its IPv6 address"),
    };
    let index = netlink(async |handle| {
        // Without a link-local address, no router discovery traffic crosses the link. A kernel
        // without IPv6 refuses this request, but sends no such traffic either.
        let no_address = AfSpecUnspec::Inet6(vec![AfSpecInet6::AddrGenMode(In6AddrGenMode::None)]);
        let quiet = LinkUnspec::new_with_name(DEVICE)
            .append_extra_attribute(LinkAttribute::AfSpecUnspec(vec![no_address]));
        drop(handle.link().set(quiet.build()).execute().await);

        let mut device = LinkUnspec::new_with_name(DEVICE).mtu(conditions.mtu).up().build();
        // Without this flag, an IPv6 address is checked for duplicates and reported to routers.
        if conditions.ip == IpVersion::V6 {
            device.header.flags |= LinkFlags::Noarp;
            device.header.change_mask |= LinkFlags::Noarp;
        }
        // Unless the device forbids it, TCP passes GSO bundles to the qdisc even with offloads off.
        if conditions.drop == DropMode::Packet {
            device.attributes.push(LinkAttribute::GsoMaxSegs(1));
        }
        for link in [LinkUnspec::new_with_name("lo").up().build(), device] {
            handle.link().set(link).execute().await?;
        }
        let index = index_of(handle, DEVICE).await?;
        handle.address().add(index, own_address, prefix_length).execute().await?;
        // The neighbour entry is static, because ARP would cost a round trip, or seconds under
        // loss.
        let neighbour = handle.neighbours().add(index, peer_address);
        neighbour.link_layer_address(&hardware_address(peer)).execute().await?;
        Ok(index)
    })
    .map_err(subsystem.failed_to(action))?;

    let mut route = RouteMessageBuilder::<IpAddr>::new()
        .destination_prefix(peer_address, prefix_length)
        .map_err(|error| failed_to("add a route")(io::Error::other(error)))?
        .output_interface(index)
        .scope(RouteScope::Link)
        .build();
    route.attributes.push(RouteAttribute::Metrics(vec![
        RouteMetric::InitCwnd(conditions.initial_windows()[end as usize]),
        RouteMetric::CcAlgo(conditions.congestion.clone()),
        RouteMetric::Lock(UNCACHED_METRICS),
    ]));
    netlink(async |handle| handle.route().add(route).execute().await).map_err(|error| {
        match error.kind() {
            io::ErrorKind::InvalidInput => {
                Error::UnknownCongestionControl(conditions.congestion.clone())
            }
            _ => failed_to("add a route")(error),
        }
    })
}

/// Waits until the devices that `join_by_sockets` created can carry packets. Call this from inside
/// the middle namespace, which lies between the client's and the server's.
pub(super) fn await_middle() -> Result<(), Error> {
    ENDS.into_iter().try_for_each(|end| await_device(&device_towards(end)))
}

/// Waits until the device of `end` can carry packets and its address can be bound, since the kernel
/// sets up an IPv6 address in the background. Call this from inside the namespace of `end`.
pub(super) fn await_end(end: End, ip: IpVersion) -> Result<(), Error> {
    await_device(DEVICE)?;
    let is_usable = || match UdpSocket::bind((end.address_in(ip), 0)) {
        Err(error) if error.kind() == io::ErrorKind::AddrNotAvailable => Ok(false),
        outcome => outcome.map(|_| true),
    };
    wait_until(is_usable).map_err(failed_to("use a namespace's address"))
}

/// Waits until the named veth device is running. The kernel starts a device in the background once
/// its peer is up, and drops the device's packets until then.
fn await_device(name: &str) -> Result<(), Error> {
    let is_running = || {
        let link = netlink(async |handle| link_named(handle, name).await)?;
        Ok(link.attributes.contains(&LinkAttribute::OperState(State::Up)))
    };
    wait_until(is_running).map_err(failed_to("start a veth pair"))
}

fn wait_until(is_ready: impl Fn() -> io::Result<bool>) -> io::Result<()> {
    const TIMEOUT: Duration = Duration::from_secs(30);
    let start = Instant::now();
    while !is_ready()? {
        if start.elapsed() > TIMEOUT {
            return Err(io::ErrorKind::TimedOut.into());
        }
        thread::sleep(Duration::from_millis(2));
    }
    Ok(())
}

/// Returns the name of the veth device that leads to `end` from the namespace between the two ends.
fn device_towards(end: End) -> String {
    format!("{end:?}").to_lowercase()
}

/// Returns the MAC address of `end`, which is a locally administered address.
fn hardware_address(end: End) -> [u8; 6] {
    [2, 0, 0, 0, 0, 1 + end as u8]
}

async fn index_of(handle: &Handle, name: &str) -> Result<u32, rtnetlink::Error> {
    Ok(link_named(handle, name).await?.header.index)
}

async fn link_named(handle: &Handle, name: &str) -> Result<LinkMessage, rtnetlink::Error> {
    let link = handle.link().get().match_name(name.to_owned()).execute().try_next().await?;
    link.ok_or(rtnetlink::Error::RequestFailed)
}

/// Runs `requests` on a netlink connection to the calling thread's network namespace.
fn netlink<T>(requests: impl AsyncFnOnce(&Handle) -> Result<T, rtnetlink::Error>) -> io::Result<T> {
    tokio::runtime::Builder::new_current_thread().enable_io().build()?.block_on(async {
        let (connection, handle, _) = rtnetlink::new_connection()?;
        tokio::spawn(connection);
        requests(&handle).await.map_err(|error| match error {
            rtnetlink::Error::NetlinkError(message) => message.to_io(),
            other => io::Error::other(other),
        })
    })
}

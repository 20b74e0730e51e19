//! Measures an emulated network's delay, rates and loss with UDP probes between its two ends,
//! treating the link as a black box.

use std::net::UdpSocket;
use std::time::{Duration, Instant};
use std::{io, thread};

use rustix::net::sockopt;

use super::{ENDS, ETHERNET_HEADER_BYTES, Link, Path, failed_to, sys, threads};
use crate::{BitRate, Calibration, Conditions, End, Error, Probability};

const UDP_HEADER_BYTES: usize = 8;
const PINGS: u32 = 20;
/// How long to keep waiting for a probe after the time at which it should have arrived.
const GRACE: Duration = Duration::from_millis(250);

/// A pair of connected UDP sockets for measuring an emulated network. While the sockets exist, a
/// link that follows a bandwidth trace runs at the trace's mean rate instead, because an outage in
/// the trace would look like loss.
pub(super) struct Probes<'a> {
    link: &'a dyn Link,
    sockets: [UdpSocket; 2],
    /// The emulated network's configured rates, delay and other settings. They determine the size
    /// and the pacing of the UDP probes.
    expected: &'a Conditions,
}

/// A train of probe packets that all have the same size, with a pause after each packet.
struct Train {
    packets: u32,
    packet_bytes: usize,
    pause: Duration,
}

/// The timing of a burst of probe packets, from which a rate is computed. `bytes` is the size of
/// half the packets that arrived. Each duration is the median time between two packets that are
/// `bytes` apart, so one scheduling delay on the host does not spoil it.
pub(super) struct BurstTiming {
    pub(super) bytes: u64,
    pub(super) to_send: Duration,
    pub(super) to_arrive: Duration,
}

impl BurstTiming {
    pub(super) fn rate(&self) -> Option<BitRate> {
        let rate = u128::from(self.bytes) * 8_000_000_000 / self.to_arrive.as_nanos().max(1);
        BitRate::from_bits_per_second(rate as u64)
    }
}

struct Arrival {
    sent: Instant,
    arrived: Instant,
}

impl<'a> Probes<'a> {
    pub(super) fn open(path: &'a Path, expected: &'a Conditions) -> Result<Self, Error> {
        let [client, server] =
            ENDS.map(|end| path.enter(end, || UdpSocket::bind((end.address_in(expected.ip), 0))));
        let (client, server) = (client?, server?);
        let connect = || {
            let sockets = [client?, server?];
            for (socket, peer) in sockets.iter().zip(sockets.iter().rev()) {
                socket.connect(peer.local_addr()?)?;
                sockopt::set_socket_recv_buffer_size(socket, 1 << 20)?;
            }
            path.link.suspend_traces(true);
            io::Result::Ok(Self { link: &*path.link, sockets, expected })
        };
        connect().map_err(failed_to("open a probe"))
    }

    /// Measures the round-trip time and the bit rate in each direction. Each rate comes from timing
    /// a burst of packets. Also returns both bursts' timings, indexed by the end that sent the
    /// burst.
    pub(super) fn delay_and_rates(&self) -> Result<(Calibration, [Option<BurstTiming>; 2]), Error> {
        let [up, down] = both_ways(|sender| self.delay(sender))?;
        let burst_timings = [self.burst_timing(End::Client)?, self.burst_timing(End::Server)?];
        let [uplink, bandwidth] =
            burst_timings.each_ref().map(|burst_timing| burst_timing.as_ref()?.rate());
        let rtt = up.zip(down).map(|(up, down)| up + down);
        Ok((Calibration { rtt, bandwidth, uplink, loss: None }, burst_timings))
    }

    /// Sends small probes in both directions, and returns the numbers of packets lost and sent.
    pub(super) fn losses(&self) -> Result<(u64, u64), Error> {
        let wanted = if self.expected.loss == Probability::NEVER { 200.0 } else { 1000.0 };
        let [up, down] = both_ways(|sender| {
            let pause = self.time_to_send(sender, self.small_packet_bytes()).mul_f64(1.25)
                + Duration::from_micros(50);
            let packets = Duration::from_secs(1).div_duration_f64(pause).clamp(20.0, wanted) as u32;
            let arrivals = self
                .send(sender, &Train { packets, packet_bytes: self.small_packet_bytes(), pause })?;
            Ok((u64::from(packets) - arrivals.len() as u64, u64::from(packets)))
        })?;
        Ok((up.0 + down.0, up.1 + down.1))
    }

    fn delay(&self, sender: End) -> Result<Option<Duration>, Error> {
        let sending = self.time_to_send(sender, self.small_packet_bytes());
        let pause = 2 * sending + Duration::from_millis(1);
        let arrivals = self.send(
            sender,
            &Train { packets: PINGS, packet_bytes: self.small_packet_bytes(), pause },
        )?;
        let delays = arrivals.iter().map(|arrival| arrival.arrived - arrival.sent);
        Ok(median(delays.collect()).map(|delay| delay.saturating_sub(sending)))
    }

    /// Returns a burst of full-size packets with no pauses: enough to fill the link for about 200
    /// ms, and at least four. The burst is cut short to fit the link's queue and a socket's buffer.
    fn burst(&self, sender: End) -> Train {
        let Conditions { mtu, queue, .. } = *self.expected;
        let sending = self.time_to_send(sender, mtu as usize);
        let worth = Duration::from_millis(200).div_duration_f64(sending) as u32;
        let packets = worth.min(96_000 / mtu.max(1500)).max(4).min(queue);
        Train { packets, packet_bytes: mtu as usize, pause: Duration::ZERO }
    }

    fn burst_timing(&self, sender: End) -> Result<Option<BurstTiming>, Error> {
        let burst = self.burst(sender);
        let arrivals = self.send(sender, &burst)?;
        let frames = arrivals.len() / 2;
        let between = |moment: fn(&Arrival) -> Instant| {
            let pairs = arrivals.iter().zip(&arrivals[frames..]);
            median(pairs.map(|(first, last)| moment(last) - moment(first)).collect())
        };
        let times = between(|packet| packet.sent).zip(between(|packet| packet.arrived));
        let bytes = frames as u64 * frame_bytes(burst.packet_bytes);
        Ok(times.filter(|_| frames > 0).map(|(to_send, to_arrive)| BurstTiming {
            bytes,
            to_send,
            to_arrive,
        }))
    }

    fn header_bytes(&self) -> usize {
        self.expected.ip.header_bytes() as usize + UDP_HEADER_BYTES
    }

    /// Returns the size of the smallest probe, whose payload is only its send timestamp.
    fn small_packet_bytes(&self) -> usize {
        self.header_bytes() + size_of::<u64>()
    }

    fn time_to_send(&self, sender: End, packet_bytes: usize) -> Duration {
        self.expected.rate_from(sender).time_to_send(frame_bytes(packet_bytes))
    }

    /// Sends `train` from `sender`, and returns the times of the packets that arrived, in order of
    /// arrival.
    fn send(&self, sender: End, train: &Train) -> Result<Vec<Arrival>, Error> {
        let (from, to) = (&self.sockets[sender as usize], &self.sockets[1 - sender as usize]);
        let Conditions { rtt, jitter, .. } = *self.expected;
        let sending = self.time_to_send(sender, train.packet_bytes);
        let (start, timeout) = (Instant::now(), rtt + 2 * jitter + 4 * sending + GRACE);
        let transmit = || {
            let mut payload =
                vec![0; train.packet_bytes.max(self.small_packet_bytes()) - self.header_bytes()];
            (0..train.packets).try_for_each(|_| {
                payload[..8].copy_from_slice(&(start.elapsed().as_nanos() as u64).to_ne_bytes());
                from.send(&payload).map(|_| thread::sleep(train.pause))
            })
        };
        let arrivals = thread::scope(|scope| {
            let transmitter = threads::small().spawn_scoped(scope, transmit)?;
            to.set_read_timeout(Some(timeout))?;
            let (mut arrivals, mut stamp) = (Vec::new(), [0; 8]);
            while arrivals.len() < train.packets as usize {
                let all_sent = transmitter.is_finished();
                match to.recv(&mut stamp) {
                    Ok(_) => {
                        let sent = start + Duration::from_nanos(u64::from_ne_bytes(stamp));
                        arrivals.push(Arrival { sent, arrived: sys::arrival_of_last(to) });
                    }
                    Err(error) if error.kind() == io::ErrorKind::WouldBlock && all_sent => break,
                    Err(error)
                        if matches!(
                            error.kind(),
                            io::ErrorKind::WouldBlock | io::ErrorKind::Interrupted
                        ) => {}
                    Err(error) => return Err(error),
                }
            }
            threads::join(transmitter)?;
            Ok(arrivals)
        });
        arrivals.map_err(failed_to("measure the path"))
    }
}

impl Drop for Probes<'_> {
    fn drop(&mut self) {
        self.link.suspend_traces(false);
    }
}

fn both_ways<T: Send>(measure: impl Fn(End) -> Result<T, Error> + Sync) -> Result<[T; 2], Error> {
    thread::scope(|scope| {
        let up = threads::small().spawn_scoped(scope, || measure(End::Client));
        let up = up.map_err(failed_to("start a thread"))?;
        let down = measure(End::Server)?;
        Ok([threads::join(up)?, down])
    })
}

fn frame_bytes(packet_bytes: usize) -> u64 {
    (packet_bytes + ETHERNET_HEADER_BYTES) as u64
}

fn median(mut values: Vec<Duration>) -> Option<Duration> {
    values.sort();
    values.get(values.len() / 2).copied()
}

//! Measures a path from its two ends, knowing nothing of the link's insides.

use std::net::UdpSocket;
use std::time::{Duration, Instant};
use std::{io, panic, thread};

use super::{ENDS, Path, failed_to, sys};
use crate::{BitRate, Calibration, Conditions, Error};

/// Ethernet, IPv4 and UDP.
const HEADER_BYTES: u64 = 42;
const FULL_PAYLOAD_BYTES: usize = 1472;
const FULL_FRAME_BYTES: u64 = HEADER_BYTES + FULL_PAYLOAD_BYTES as u64;
const PINGS: u8 = 20;
/// How much longer than its due a probe is waited for.
const GRACE: Duration = Duration::from_millis(250);

pub(super) fn measure(path: &Path) -> Result<Calibration, Error> {
    let [client, server] = ENDS.map(|end| {
        path.enter(end, || UdpSocket::bind((end.address(), 0)))?.map_err(failed_to("open a probe"))
    });
    let (client, server) = (client?, server?);
    let probe = || {
        client.connect(server.local_addr()?)?;
        server.connect(client.local_addr()?)?;
        let rtt = round_trip(&client, &server, &path.conditions)?;
        io::Result::Ok(Calibration { rtt, bandwidth: rate(&server, &client, &path.conditions)? })
    };
    probe().map_err(failed_to("measure the path"))
}

fn round_trip(
    client: &UdpSocket,
    server: &UdpSocket,
    conditions: &Conditions,
) -> io::Result<Option<Duration>> {
    let sending = conditions.bandwidth.time_to_send(HEADER_BYTES + 1);
    let spacing = 2 * sending + Duration::from_millis(1);
    let deadline = Instant::now() + spacing * PINGS.into() + conditions.rtt + GRACE;

    let mut answers = Vec::new();
    let sent = thread::scope(|scope| {
        let echo =
            scope.spawn(|| receive(server, PINGS, deadline, |tag| server.send(&[tag]).map(drop)));
        let listener = scope.spawn(|| {
            receive(client, PINGS, deadline, |tag| {
                answers.push((usize::from(tag), sys::arrival_of_last(client)));
                Ok(())
            })
        });
        let ping = |tag| {
            thread::sleep(spacing);
            let now = Instant::now();
            client.send(&[tag]).map(|_| now)
        };
        let sent: io::Result<Vec<Instant>> = (0..PINGS).map(ping).collect();
        for thread in [echo, listener] {
            thread.join().unwrap_or_else(|payload| panic::resume_unwind(payload))?;
        }
        sent
    })?;

    let trips = answers.iter().filter_map(|&(tag, at)| Some(at - *sent.get(tag)?));
    Ok(median(trips.collect()).map(|trip| trip.saturating_sub(2 * sending)))
}

fn rate(from: &UdpSocket, to: &UdpSocket, conditions: &Conditions) -> io::Result<Option<BitRate>> {
    let sending = conditions.bandwidth.time_to_send(FULL_FRAME_BYTES);
    // A fifth of a second's worth, but no more than a default socket buffer holds.
    let count = Duration::from_millis(200).div_duration_f64(sending).clamp(4.0, 64.0) as u8;
    let deadline = Instant::now() + sending * count.into() + conditions.rtt / 2 + GRACE;
    for _ in 0..count {
        from.send(&[0; FULL_PAYLOAD_BYTES])?;
    }
    let mut arrivals = Vec::new();
    receive(to, count, deadline, |_| {
        arrivals.push(sys::arrival_of_last(to));
        Ok(())
    })?;

    // Spans over half the burst each, so that one late wake-up spoils just one of them.
    let frames = arrivals.len() / 2;
    let spans = arrivals.iter().zip(&arrivals[frames..]).map(|(&first, &last)| last - first);
    let bits = (frames as u64 * FULL_FRAME_BYTES * 8) as f64;
    let span = median(spans.collect()).filter(|span| !span.is_zero());
    Ok(span.and_then(|span| BitRate::from_bits_per_second((bits / span.as_secs_f64()) as u64)))
}

/// Hands the first byte of up to `count` datagrams to `arrived`, until `deadline`.
fn receive(
    socket: &UdpSocket,
    count: u8,
    deadline: Instant,
    mut arrived: impl FnMut(u8) -> io::Result<()>,
) -> io::Result<()> {
    let mut tag = [0];
    for _ in 0..count {
        let left = deadline.saturating_duration_since(Instant::now());
        socket.set_read_timeout(Some(left.max(Duration::from_micros(1))))?;
        match socket.recv(&mut tag) {
            Ok(_) => arrived(tag[0])?,
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => break,
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

fn median(mut values: Vec<Duration>) -> Option<Duration> {
    values.sort();
    values.get(values.len() / 2).copied()
}

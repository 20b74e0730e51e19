//! Tests that send real traffic through real network namespaces. The emulated links are slow, so
//! that a busy host hardly affects the results. A test waits until the link's counters account for
//! its packets, and does not rely on a period of silence.
//!
//! With no argument, this program tests the link emulator that forwards frames in userspace. With
//! the arguments `vm CACHE`, it tests netem in a QEMU guest.

use std::io::{ErrorKind, Read, Write};
use std::net::{TcpListener, TcpStream, UdpSocket};
use std::process::{Command, ExitCode, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use keyshare_lateness::again_if_late;
use keyshare_netsim::{
    BitRate, Conditions, Counters, DropMode, End, Engine, Error, IpVersion, Path, Privilege,
    Probability, Trace, vm,
};

/// The exit status that `cargo xtask test` reports as "not run".
const NOT_ALLOWED: u8 = 77;
/// The timeout of every wait in these tests. Only a test that is already failing waits this long.
const TIMEOUT: Duration = Duration::from_secs(180);

macro_rules! run {
    ($bench:expr, $log:expr, $($test:ident),*) => {
        $($test($bench); writeln!($log, "test {} ... ok", stringify!($test)).unwrap();)*
    };
}

struct Bench(Privilege, Engine);

impl Bench {
    fn path(&self, conditions: &Conditions) -> Result<Path, Error> {
        Path::with_engine(&self.0, conditions, self.1)
    }

    /// Runs a timing-sensitive test, and retries it if it failed while the host was waking threads
    /// more than `tolerated_ms` late. A netem test runs only once, because it runs in a QEMU guest
    /// whose virtual clock ignores the host's load.
    fn again_if_late(&self, tolerated_ms: u64, test: impl Fn()) {
        if self.1 == Engine::Netem { test() } else { again_if_late(tolerated_ms, test) }
    }
}

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["vm", cache] => return in_a_guest(cache.as_ref()),
        ["guest"] => {
            let netem = || Bench(Privilege::acquire().unwrap(), Engine::Netem);
            vm::serve(|_, port| run_all(&netem(), port)).unwrap();
        }
        ["sleep"] => thread::sleep(TIMEOUT),
        _ => match Privilege::acquire() {
            Ok(privilege) => run_all(&Bench(privilege, Engine::Userspace), &mut std::io::stdout()),
            Err(error) => {
                println!("not run: {error}");
                return NOT_ALLOWED.into();
            }
        },
    }
    ExitCode::SUCCESS
}

fn in_a_guest(cache: &std::path::Path) -> ExitCode {
    if let Some(lack) = vm::missing_requirements(cache).first() {
        println!("not run: {lack}");
        return NOT_ALLOWED.into();
    }
    let image = vm::Image::build(cache, &[], &[]).unwrap();
    let mut guest = vm::Guest::boot(&image, 1, &["guest"]).unwrap();
    while let Some(lines) = guest.poll().unwrap() {
        lines.iter().for_each(|line| println!("{line}"));
        thread::sleep(Duration::from_millis(100));
    }
    ExitCode::SUCCESS
}

fn run_all(bench: &Bench, log: &mut dyn Write) {
    run!(
        bench,
        log,
        path_has_the_delay_and_rate_asked_for,
        link_that_is_wrong_on_purpose_fails_calibration,
        loss_is_counted_and_repeats_with_its_seed,
        bursty_loss_keeps_its_rate_and_comes_in_runs,
        capture_shows_each_frame_at_both_ends,
        full_queue_is_counted_apart_from_loss,
        jitter_is_pareto_normal_and_keeps_order,
        traced_path_passes_calibration_and_holds_packets_through_an_outage,
        lost_syn_and_lost_syn_ack_count_as_timeouts,
        mtu_sets_the_number_of_packets,
        ipv6_path_is_calibrated_and_carries_nothing_but_its_traffic,
        loss_takes_a_packet_or_a_bundle,
        small_initial_window_costs_a_round_trip,
        congestion_control_is_the_one_asked_for,
        unknown_congestion_control_is_named,
        program_runs_in_the_namespace_and_dies_with_the_path
    );
}

fn conditions(bits_per_second: u64, rtt_ms: u64) -> Conditions {
    let bandwidth = BitRate::from_bits_per_second(bits_per_second).unwrap();
    Conditions::new(bandwidth, Duration::from_millis(rtt_ms))
}

fn connect(path: &Path) -> (TcpStream, TcpStream) {
    let listener = path.enter(End::Server, || TcpListener::bind((End::Server.address(), 0)));
    let listener = listener.unwrap().unwrap();
    let address = listener.local_addr().unwrap();
    let client = path.enter(End::Client, || TcpStream::connect(address)).unwrap().unwrap();
    (client, listener.accept().unwrap().0)
}

/// Returns a UDP socket at the client and a UDP socket at the server, with the first connected to
/// the second.
fn datagram_sockets(path: &Path) -> [UdpSocket; 2] {
    let [from, to] = [End::Client, End::Server]
        .map(|end| path.enter(end, || UdpSocket::bind((end.address(), 9))).unwrap().unwrap());
    from.connect(to.local_addr().unwrap()).unwrap();
    to.set_read_timeout(Some(TIMEOUT)).unwrap();
    [from, to]
}

fn next_tag(socket: &UdpSocket) -> Option<u8> {
    let mut tag = [0];
    match socket.recv(&mut tag) {
        // A process that is stopped and continued gets this from a socket that has a timeout.
        Err(error) if error.kind() == ErrorKind::Interrupted => next_tag(socket),
        outcome => outcome.ok().map(|_| tag[0]),
    }
}

/// Waits until the link's counters account for all `sent` packets. Returns the first byte (the tag)
/// of each packet that arrived, and the counters.
fn arrivals(path: &Path, socket: &UdpSocket, sent: u64) -> (Vec<u8>, Counters) {
    let (start, mut total) = (Instant::now(), Counters::default());
    while total.delivered + total.lost + total.missed + total.queue_drops < sent {
        assert!(path.wait_until_idle(TIMEOUT) && start.elapsed() < TIMEOUT, "{total:?}");
        let more = path.take_counters().unwrap();
        total.delivered += more.delivered;
        total.lost += more.lost;
        total.missed += more.missed;
        total.queue_drops += more.queue_drops;
    }
    let tags = (0..total.delivered).map(|_| next_tag(socket).expect("it was counted")).collect();
    socket.set_nonblocking(true).unwrap();
    assert_eq!(next_tag(socket), None, "it was not counted");
    socket.set_nonblocking(false).unwrap();
    (tags, total)
}

fn path_has_the_delay_and_rate_asked_for(bench: &Bench) {
    bench.again_if_late(2, || {
        for (bits_per_second, rtt_ms) in [(1_000_000, 200), (250_000, 100)] {
            let path = bench.path(&conditions(bits_per_second, rtt_ms)).unwrap();
            let measured = path.calibrate().unwrap();
            let rtt = measured.rtt.unwrap().as_secs_f64() * 1e3 / rtt_ms as f64;
            let rate =
                measured.bandwidth.unwrap().bits_per_second() as f64 / bits_per_second as f64;
            assert!((0.999..1.1).contains(&rtt) && (0.9..1.1).contains(&rate), "{measured:?}");
        }
    });
}

fn loss_is_counted_and_repeats_with_its_seed(bench: &Bench) {
    let mut lossy = conditions(100_000_000, 20);
    lossy.loss = Probability::from_percent(30.0).unwrap();
    let path = bench.path(&lossy).unwrap();
    let [from, to] = datagram_sockets(&path);

    let survivors = |seed| {
        path.reseed(seed);
        for tag in 0..100 {
            from.send(&[tag]).unwrap();
        }
        let (arrived, counters) = arrivals(&path, &to, 100);
        assert_eq!(
            (counters.delivered, counters.lost),
            (arrived.len() as u64, 100 - arrived.len() as u64)
        );
        arrived
    };
    let first = survivors(1);
    assert!((55..85).contains(&first.len()));
    assert_ne!(survivors(2), first);
    assert_eq!(survivors(1) == first, path.takes_seeds());
    assert!(path.takes_seeds() || bench.1 == Engine::Netem);
    path.pause_loss();
    let is_seen_in_flight = |_| {
        from.send(&[0]).unwrap();
        let is_busy = !path.wait_until_idle(Duration::from_millis(1));
        assert!(path.wait_until_idle(TIMEOUT));
        is_busy
    };
    // A busy host may stall either thread for the whole of one packet's flight.
    assert!((0..1000).any(is_seen_in_flight));
}

/// An old netem cannot be seeded, so the losses may differ on every run. The accepted ranges of the
/// loss rate and of the mean burst length are therefore over four standard deviations wide.
fn bursty_loss_keeps_its_rate_and_comes_in_runs(bench: &Bench) {
    const BATCHES: usize = 60;
    const BATCH: u8 = 100;
    let mut bursty = conditions(100_000_000, 2);
    (bursty.loss, bursty.burst) = (Probability::from_percent(20.0).unwrap(), 5);
    let path = bench.path(&bursty).unwrap();
    let [from, to] = datagram_sockets(&path);
    // The packets go in batches, so that no buffer overflows.
    let batch = || {
        (0..BATCH).for_each(|tag| assert_eq!(from.send(&[tag]).unwrap(), 1));
        let (arrived, _) = arrivals(&path, &to, BATCH.into());
        Vec::from_iter((0..BATCH).map(|tag| !arrived.contains(&tag)))
    };

    path.reseed(1);
    let lost = Vec::from_iter(std::iter::repeat_with(batch).take(BATCHES).flatten());
    let runs = Vec::from_iter(lost.chunk_by(|a, b| a == b).filter(|run| run[0]).map(<[_]>::len));
    let total = runs.iter().sum::<usize>() as f64;
    let (rate, mean_run) = (total / lost.len() as f64, total / runs.len() as f64);
    // Independent losses would have runs of 1.25.
    assert!((0.13..0.27).contains(&rate) && (3.6..6.6).contains(&mean_run), "{rate}, {mean_run}");

    path.pause_loss();
    assert!(!batch().contains(&true));
}

fn capture_shows_each_frame_at_both_ends(bench: &Bench) {
    /// The combined size of the Ethernet, IPv4 and UDP headers.
    const HEADER_BYTES: usize = 42;
    const IPV4: [u8; 2] = [0x08, 0x00];
    let path = bench.path(&conditions(100_000_000, 20)).unwrap();
    let [from, to] = datagram_sockets(&path);
    let capture = |most| {
        let exchange = |tag| from.send(&[tag]).ok().and_then(|_| next_tag(&to));
        let (arrived, frames) = path.capture(most, || [1, 2].map(exchange)).unwrap();
        assert_eq!(arrived, [Some(1), Some(2)]);
        assert!(frames.is_sorted_by_key(|frame| frame.time));
        frames
    };

    let mut frames = capture(100);
    // A device may announce itself with IPv6.
    frames.retain(|frame| frame.bytes[12..14] == IPV4);
    for end in [End::Client, End::Server] {
        let seen = frames.iter().filter(|frame| frame.end == end);
        let mut payloads = Vec::from_iter(seen.map(|frame| &frame.bytes[HEADER_BYTES..]));
        payloads.sort();
        assert_eq!(payloads, [[1], [2]], "{end:?}");
    }
    assert_eq!(capture(3).len(), 3);
}

fn link_that_is_wrong_on_purpose_fails_calibration(bench: &Bench) {
    bench.again_if_late(2, || {
        let mut asked = conditions(1_000_000, 60);
        asked.uplink = BitRate::from_bits_per_second(500_000);
        asked.loss = Probability::from_percent(10.0).unwrap();
        let verdict = |spoil: fn(&mut Conditions)| {
            let mut built = asked.clone();
            spoil(&mut built);
            bench.path(&built).unwrap().verify(&asked).map_err(|error| error.to_string())
        };
        let sound = verdict(|_| ()).unwrap();
        assert!((8.0..12.0).contains(&sound.loss.unwrap().percent()), "{sound:?}");

        let mut bunched = conditions(10_000_000, 200);
        (bunched.jitter, bunched.queue) = (Duration::from_millis(50), 20);
        assert_eq!(
            bench.path(&bunched).unwrap().verify(&bunched).unwrap().loss,
            Some(Probability::NEVER)
        );

        let wrong = verdict(|link| {
            link.rtt *= 2;
            link.bandwidth = BitRate::from_bits_per_second(600_000).unwrap();
            link.uplink = BitRate::from_bits_per_second(2_000_000);
            link.loss = Probability::from_percent(5.0).unwrap();
        });
        let wrong = wrong.unwrap_err();
        for fault in
            ["its RTT is", "rate to the client is", "rate to the server is", "probes, not 10%"]
        {
            assert!(wrong.contains(fault), "{wrong}");
        }
    });
}

fn full_queue_is_counted_apart_from_loss(bench: &Bench) {
    bench.again_if_late(10, || {
        // A frame takes 83 ms to send, and the whole burst is in flight before the first is done.
        let mut short = conditions(100_000, 400);
        short.queue = 5;
        let path = bench.path(&short).unwrap();
        let [from, to] = datagram_sockets(&path);
        (0..20).for_each(|_| drop(from.send(&[0; 1000])));
        let (_, counters) = arrivals(&path, &to, 20);
        assert_eq!((counters.delivered, counters.queue_drops, counters.lost), (5, 15, 0));
    });
}

/// The expected delays come from the `paretonormal` table of iproute2, whose median is -0.24 times
/// the jitter and whose first and ninth deciles are -0.78 and 0.97 times the jitter.
fn jitter_is_pareto_normal_and_keeps_order(bench: &Bench) {
    bench.again_if_late(2, || {
        let mut jittery = conditions(100_000_000, 200);
        jittery.jitter = Duration::from_millis(40);
        let one_way_delays = |_| {
            let path = bench.path(&jittery).unwrap();
            let [from, to] = datagram_sockets(&path);
            move |seed| {
                path.reseed(seed);
                let mut delays = Vec::new();
                for _ in 0..40 {
                    let start = Instant::now();
                    from.send(&[0]).unwrap();
                    next_tag(&to).unwrap();
                    // The link has carried only this packet, so its lateness is this packet's.
                    let delay = start.elapsed() - path.take_counters().unwrap().max_lateness;
                    delays.push((delay.as_secs_f64() - 0.1) / 0.02);
                }
                (0..100).for_each(|tag| drop(from.send(&[tag])));
                assert!(arrivals(&path, &to, 100).0.into_iter().eq(0..100));
                delays
            }
        };
        let paths: Vec<_> = (0..10).map(one_way_delays).collect();
        let threads: Vec<_> = paths
            .into_iter()
            .zip(0..)
            .map(|(measure, seed)| thread::spawn(move || measure(seed)))
            .collect();
        let mut delays: Vec<f64> =
            threads.into_iter().flat_map(|thread| thread.join().unwrap()).collect();
        delays.sort_by(f64::total_cmp);
        for (found, table, margin) in
            [(delays[40], -0.78, 0.15), (delays[200], -0.24, 0.15), (delays[360], 0.97, 0.45)]
        {
            assert!((found - table).abs() < margin, "{found} is not {table}");
        }
    });
}

fn traced_path_passes_calibration_and_holds_packets_through_an_outage(bench: &Bench) {
    // Both traces have a mean rate of 1.2 Mbit/s, and deliver only at the end of their period.
    let bunched = |period_ms: usize| {
        let mut traced = conditions(50_000_000, 40);
        traced.trace = Trace::parse(&format!("{period_ms}\n").repeat(period_ms / 10)).ok();
        traced.uplink_trace = traced.trace.clone();
        traced
    };
    let (brief, mut long) = (bunched(400), bunched(3_600_000));
    if bench.1 == Engine::Netem {
        return assert!(matches!(bench.path(&brief), Err(Error::TraceNeedsUserspace)));
    }
    long.loss = Probability::from_percent(5.0).unwrap();
    bench.again_if_late(2, || {
        let path = bench.path(&long).unwrap();
        let measured = path.verify(&long).unwrap();
        assert!((3.0..7.0).contains(&measured.loss.unwrap().percent()), "{measured:?}");

        let [from, to] = datagram_sockets(&path);
        (0..10).for_each(|tag| drop(from.send(&[tag])));
        assert!(!path.wait_until_idle(Duration::from_millis(500)));
        assert_eq!(path.take_counters().unwrap().delivered, 0);
        path.pause_loss();
        assert!(next_tag(&to).is_some());
    });
    bench.again_if_late(20, || {
        let path = bench.path(&brief).unwrap();
        let [from, to] = datagram_sockets(&path);
        let arrival_ms = |seed| {
            path.reseed(seed);
            let start = Instant::now();
            (0..41).for_each(|_| drop(from.send(&[0; 1472])));
            Vec::from_iter(
                (0..41).map(|_| next_tag(&to).map(|_| start.elapsed().as_millis()).unwrap()),
            )
        };
        let (first, again) = (arrival_ms(1), arrival_ms(1));
        assert!(first[39] - first[0] < 50 && first[40].abs_diff(first[0] + 400) < 50, "{first:?}");
        assert!(first[0].abs_diff(again[0]) < 50, "{first:?}, {again:?}");
    });
}

fn lost_syn_and_lost_syn_ack_count_as_timeouts(bench: &Bench) {
    bench.again_if_late(40, || {
        let mut dead = conditions(100_000_000, 800);
        dead.loss = Probability::from_percent(100.0).unwrap();
        // A SYN is on its way for the first 400 ms, and is sent again after a second.
        let connect_with_loss = |from_ms, until_ms: u64| {
            let path = bench.path(&dead).unwrap();
            if from_ms > 0 {
                path.pause_loss();
            }
            let _open = thread::scope(|scope| {
                let connecting = scope.spawn(|| connect(&path));
                thread::sleep(Duration::from_millis(from_ms));
                path.reseed(0);
                thread::sleep(Duration::from_millis(until_ms - from_ms));
                path.pause_loss();
                connecting.join().unwrap()
            });
            let counters = path.take_counters().unwrap();
            assert_eq!(path.take_counters().unwrap().timeouts, 0);
            (counters.lost, counters.timeouts)
        };
        assert_eq!(connect_with_loss(0, 500), (1, 1));
        // The second SYN is lost too, or it would be answered before the server's timer ran out.
        assert_eq!(connect_with_loss(200, 1230), (2, 2));
    });
}

/// Opens a TCP connection with loss paused, and then resets the counters and turns loss on.
fn connect_before_loss(path: &Path) -> (TcpStream, TcpStream) {
    path.pause_loss();
    let ends = connect(path);
    assert!(path.wait_until_idle(TIMEOUT) && path.take_counters().is_ok());
    path.reseed(0);
    ends
}

/// Sends 50 KB from the server on a new connection, and returns the emulated network's packet
/// counts for that download.
fn download(path: &Path) -> Counters {
    let (mut client, mut server) = connect_before_loss(path);
    thread::scope(|scope| {
        scope.spawn(|| server.write_all(&[0; 50_000]).unwrap());
        client.read_exact(&mut [0; 50_000]).unwrap();
    });
    path.pause_loss();
    path.take_counters().unwrap()
}

fn mtu_sets_the_number_of_packets(bench: &Bench) {
    for mtu in [576, 9000] {
        let mut conditions = conditions(20_000_000, 10);
        conditions.mtu = mtu;
        let segments = 50_000 / u64::from(mtu - 52);
        let counters = download(&bench.path(&conditions).unwrap());
        // The other packets are acknowledgements, and retransmissions caused by a late host.
        let most = 2 * (segments + counters.retransmissions) + 10;
        assert!((segments..most).contains(&counters.delivered), "{counters:?} at {mtu}");
    }
}

fn ipv6_path_is_calibrated_and_carries_nothing_but_its_traffic(bench: &Bench) {
    bench.again_if_late(20, || {
        let mut conditions = conditions(2_000_000, 40);
        conditions.ip = IpVersion::V6;
        let path = bench.path(&conditions).unwrap();
        let [from, to] = [End::Client, End::Server].map(|end| {
            path.enter(end, || UdpSocket::bind((end.address_in(IpVersion::V6), 9)))
                .unwrap()
                .unwrap()
        });
        to.set_read_timeout(Some(TIMEOUT)).unwrap();
        from.send_to(&[7], to.local_addr().unwrap()).unwrap();
        assert_eq!(next_tag(&to), Some(7));
        // Linux would have announced a new address to routers by now.
        thread::sleep(Duration::from_millis(1200));
        assert_eq!(path.take_counters().unwrap().delivered, 1);
        path.verify(&conditions).unwrap();
    });
}

/// Sends 40 TCP segments over a link with 100% loss, so that the test needs no statistics. The link
/// must count about 40 drops if it drops single packets, and at most about 20 if it drops whole GSO
/// bundles.
fn loss_takes_a_packet_or_a_bundle(bench: &Bench) {
    const SEGMENTS: usize = 40;
    let drops_of_one_flight = |drop| {
        let mut dead = conditions(100_000_000, 20);
        (dead.loss, dead.drop, dead.initcwnd) =
            (Probability::from_percent(100.0).unwrap(), drop, 60);
        let path = bench.path(&dead)?;
        let (_client, mut server) = connect_before_loss(&path);
        // A new socket's buffer may be too small for the flight, and nothing will make room.
        rustix::net::sockopt::set_socket_send_buffer_size(&server, 200_000).unwrap();
        server.write_all(&[0; SEGMENTS * 1448]).unwrap();
        // TCP sends a segment again only after the whole flight has left.
        let (start, mut lost, mut resent) = (Instant::now(), 0, 0);
        while resent < 2 {
            assert!(path.wait_until_idle(TIMEOUT) && start.elapsed() < TIMEOUT);
            thread::sleep(Duration::from_millis(20));
            let more = path.take_counters().unwrap();
            (lost, resent) = (lost + more.lost, resent + more.retransmissions);
        }
        Ok((lost - resent) as usize)
    };
    // A retransmission may be in one counter a moment before it is in the other.
    let single: usize = drops_of_one_flight(DropMode::Packet).unwrap();
    assert!(single.abs_diff(SEGMENTS) <= 2, "{single}");
    match (bench.1, drops_of_one_flight(DropMode::GsoBundle)) {
        (Engine::Netem, Ok(bundled)) => assert!(bundled <= SEGMENTS / 2 + 2, "{bundled}"),
        (Engine::Userspace, Err(Error::BundlesNeedNetem)) => {}
        other => panic!("{other:?}"),
    }
}

fn small_initial_window_costs_a_round_trip(bench: &Bench) {
    bench.again_if_late(20, || {
        let one_way_trips = |initcwnd| {
            let mut conditions = conditions(100_000_000, 400);
            conditions.initcwnd = initcwnd;
            conditions.congestion = "reno".into();
            let path = bench.path(&conditions).unwrap();
            let (mut client, mut server) = connect(&path);
            let (start, mut flight) = (Instant::now(), [0; 15 * 1448]);
            server.write_all(&flight).unwrap();
            client.read_exact(&mut flight).unwrap();
            start.elapsed().as_millis() / 200
        };
        assert_eq!([one_way_trips(10), one_way_trips(20)], [3, 1]);
    });
}

fn congestion_control_is_the_one_asked_for(bench: &Bench) {
    for name in ["cubic", "reno"] {
        let mut conditions = conditions(100_000_000, 2);
        conditions.congestion = name.into();
        let path = bench.path(&conditions).unwrap();
        let (client, server) = connect(&path);
        for socket in [client, server] {
            assert_eq!(rustix::net::sockopt::tcp_congestion(socket).unwrap(), name);
        }
    }
}

fn unknown_congestion_control_is_named(bench: &Bench) {
    let mut conditions = conditions(1_000_000, 2);
    conditions.congestion = "no-such".into();
    let error = bench.path(&conditions).err().unwrap();
    assert!(matches!(error, Error::UnknownCongestionControl(name) if name == "no-such"));
}

fn program_runs_in_the_namespace_and_dies_with_the_path(bench: &Bench) {
    let path = bench.path(&conditions(1_000_000, 2)).unwrap();
    let namespace_of =
        |process: &str| std::fs::read_link(format!("/proc/{process}/ns/net")).unwrap();
    let start = || {
        let mut sleep = Command::new(std::env::current_exe().unwrap());
        sleep.arg("sleep").stdin(Stdio::null());
        let child = path.spawn(End::Server, sleep).unwrap();
        let server = path.enter(End::Server, || namespace_of("thread-self")).unwrap();
        assert_eq!(namespace_of(&child.id().to_string()), server);
        assert_ne!(namespace_of("self"), server);
        child
    };
    let mut child = thread::scope(|scope| scope.spawn(start).join().unwrap());
    thread::sleep(Duration::from_millis(100));
    assert!(child.try_wait().unwrap().is_none(), "it should outlive the thread that asked for it");
    drop(path);
    assert_eq!(child.wait().unwrap().code(), None, "it should have ended by a signal");
}

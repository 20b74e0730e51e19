//! Real traffic over real namespaces. Paths are slow here, so that a busy host hardly shows.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream, UdpSocket};
use std::process::{Command, ExitCode, Stdio};
use std::time::{Duration, Instant};

use keyshare_netsim::{BitRate, Conditions, End, Error, Path, Privilege, Probability};

/// What `cargo xtask test` takes to mean "not run".
const NOT_ALLOWED: u8 = 77;

macro_rules! run {
    ($privilege:expr, $($test:ident),*) => {
        $($test($privilege); println!("test {} ... ok", stringify!($test));)*
    };
}

fn main() -> ExitCode {
    let privilege = match Privilege::acquire() {
        Ok(privilege) => privilege,
        Err(error) => {
            println!("not run: {error}");
            return NOT_ALLOWED.into();
        }
    };
    run!(
        &privilege,
        path_has_the_delay_and_rate_asked_for,
        loss_is_counted_and_repeats_with_its_seed,
        small_initial_window_costs_a_round_trip,
        congestion_control_is_the_one_asked_for,
        unknown_congestion_control_is_named,
        program_runs_in_the_namespace_and_dies_with_the_path
    );
    ExitCode::SUCCESS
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

fn path_has_the_delay_and_rate_asked_for(privilege: &Privilege) {
    for (bits_per_second, rtt_ms) in [(1_000_000, 200), (250_000, 100)] {
        let path = Path::new(privilege, &conditions(bits_per_second, rtt_ms)).unwrap();
        let measured = path.calibrate().unwrap();
        let rtt = measured.rtt.unwrap().as_secs_f64() * 1e3 / rtt_ms as f64;
        let rate = measured.bandwidth.unwrap().bits_per_second() as f64 / bits_per_second as f64;
        assert!((0.999..1.1).contains(&rtt) && (0.9..1.1).contains(&rate), "{measured:?}");
    }
}

fn loss_is_counted_and_repeats_with_its_seed(privilege: &Privilege) {
    let mut lossy = conditions(100_000_000, 20);
    lossy.loss = Probability::from_percent(30.0).unwrap();
    let path = Path::new(privilege, &lossy).unwrap();
    let [from, to] = [End::Client, End::Server]
        .map(|end| path.enter(end, || UdpSocket::bind((end.address(), 9))).unwrap().unwrap());
    to.set_read_timeout(Some(Duration::from_millis(500))).unwrap();

    let survivors = |seed| {
        path.reseed(seed);
        for tag in 0..100 {
            from.send_to(&[tag], to.local_addr().unwrap()).unwrap();
        }
        let mut tag = [0];
        let arrived: Vec<u8> =
            std::iter::from_fn(|| to.recv(&mut tag).ok().map(|_| tag[0])).collect();
        let counters = path.take_counters().unwrap();
        assert_eq!(
            (counters.delivered, counters.lost),
            (arrived.len() as u64, 100 - arrived.len() as u64)
        );
        arrived
    };
    let first = survivors(1);
    assert!((55..85).contains(&first.len()));
    assert_ne!(survivors(2), first);
    assert_eq!(survivors(1), first);
}

fn small_initial_window_costs_a_round_trip(privilege: &Privilege) {
    let one_way_trips = |initcwnd| {
        let mut conditions = conditions(100_000_000, 400);
        conditions.initcwnd = initcwnd;
        conditions.congestion = "reno".into();
        let path = Path::new(privilege, &conditions).unwrap();
        let (mut client, mut server) = connect(&path);
        let (start, mut flight) = (Instant::now(), [0; 15 * 1448]);
        server.write_all(&flight).unwrap();
        client.read_exact(&mut flight).unwrap();
        start.elapsed().as_millis() / 200
    };
    assert_eq!([one_way_trips(10), one_way_trips(20)], [3, 1]);
}

fn congestion_control_is_the_one_asked_for(privilege: &Privilege) {
    for name in ["cubic", "reno"] {
        let mut conditions = conditions(100_000_000, 2);
        conditions.congestion = name.into();
        let path = Path::new(privilege, &conditions).unwrap();
        let (client, server) = connect(&path);
        for socket in [client, server] {
            assert_eq!(rustix::net::sockopt::tcp_congestion(socket).unwrap(), name);
        }
    }
}

fn unknown_congestion_control_is_named(privilege: &Privilege) {
    let mut conditions = conditions(1_000_000, 2);
    conditions.congestion = "no-such".into();
    let error = Path::new(privilege, &conditions).err().unwrap();
    assert!(matches!(error, Error::UnknownCongestionControl(name) if name == "no-such"));
}

fn program_runs_in_the_namespace_and_dies_with_the_path(privilege: &Privilege) {
    let path = Path::new(privilege, &conditions(1_000_000, 2)).unwrap();
    let namespace_of =
        |process: &str| std::fs::read_link(format!("/proc/{process}/ns/net")).unwrap();
    let start = || {
        let mut sleep = Command::new("sleep");
        sleep.arg("20").stdin(Stdio::null());
        let child = path.spawn(End::Server, sleep).unwrap();
        let server = path.enter(End::Server, || namespace_of("thread-self")).unwrap();
        assert_eq!(namespace_of(&child.id().to_string()), server);
        assert_ne!(namespace_of("self"), server);
        child
    };
    let mut child = std::thread::scope(|scope| scope.spawn(start).join().unwrap());
    std::thread::sleep(Duration::from_millis(100));
    assert!(child.try_wait().unwrap().is_none(), "it should outlive the thread that asked for it");
    drop(path);
    assert_eq!(child.wait().unwrap().code(), None, "it should have ended by a signal");
}

//! Tests on real netem, in a QEMU guest, that seeded packet losses are independent.
//!
//! The program's one argument is the folder that caches the virtual machine's kernel. That kernel
//! and the `tc` on `PATH` must both be 6.6 or later.

mod independence;
mod model;

use std::io::{BufRead, BufReader, Write};
use std::net::UdpSocket;
use std::process::{Child, Command, ExitCode, Stdio};
use std::thread;
use std::time::Duration;

use independence::{
    LOSS, PACKETS, Trial, between_directions, between_successive_trials, scattered_seeds,
};
use keyshare_netsim::{BitRate, Conditions, End, Engine, Path, Privilege, Probability, vm};

/// The exit status that `cargo xtask test` reports as "not run".
const NOT_ALLOWED: u8 = 77;
const NOT_RUN: &str = "not run: ";
const ENDS: [End; 2] = [End::Client, End::Server];
const RTT: Duration = Duration::from_millis(2);
/// The number of seeds tried. With independent losses, a given client packet and a given server
/// packet are both lost under about 10 of the seeds. In the test that correlates the two directions
/// on purpose, that count is about 75.
const TRIALS: usize = 1000;

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["guest"] => vm::serve(|_, port| run_all(port)).map(|()| ExitCode::SUCCESS).unwrap(),
        [cache] => in_a_guest(cache.as_ref()),
        _ => {
            println!("{NOT_RUN}give the folder of the guest's cache as the only argument");
            NOT_ALLOWED.into()
        }
    }
}

fn in_a_guest(cache: &std::path::Path) -> ExitCode {
    if let Some(lack) = vm::missing_requirements(cache).first() {
        println!("{NOT_RUN}{lack}");
        return NOT_ALLOWED.into();
    }
    let image = vm::Image::build(cache, &[], &[]).unwrap();
    let mut guest = vm::Guest::boot(&image, 1, &["guest"]).unwrap();
    let mut status = ExitCode::SUCCESS;
    while let Some(lines) = guest.poll().unwrap() {
        for line in lines {
            println!("{line}");
            if line.starts_with(NOT_RUN) {
                status = NOT_ALLOWED.into();
            }
        }
        thread::sleep(Duration::from_millis(100));
    }
    status
}

fn run_all(log: &mut dyn Write) {
    let link = LossyLink::new();
    if !link.path.takes_seeds() {
        let why = "the guest's netem takes no seed; that needs Linux 6.6 and iproute2 6.6";
        return writeln!(log, "{NOT_RUN}{why}").unwrap();
    }
    complementary_seeds_are_rejected(log);
    losses_are_independent_and_repeat(&link, "scattered seeds", scattered_seeds(), log);
    losses_are_independent_and_repeat(&link, "consecutive seeds", 0.., log);
}

fn losses_are_independent_and_repeat(
    link: &LossyLink,
    name: &str,
    seeds: impl Iterator<Item = u64>,
    log: &mut dyn Write,
) {
    let trial = |&seed| {
        link.path.reseed(seed);
        link.trial()
    };
    let seeds = Vec::from_iter(seeds.take(TRIALS));
    let trials = Vec::from_iter(seeds.iter().map(trial));
    report(name, &trials, log);
    between_directions(&trials).unwrap();
    between_successive_trials(&trials).unwrap();
    assert_eq!(Vec::from_iter(seeds[..20].iter().map(trial)), trials[..20]);
    writeln!(log, "test {name} give independent losses that repeat ... ok").unwrap();
}

/// Checks that the statistical test of independence detects correlated packet losses. To cause
/// them, this bypasses `Path::reseed`, and uses `tc` to give the netem at one end a seed and the
/// other end the seed's complement.
fn complementary_seeds_are_rejected(log: &mut dyn Write) {
    let link = LossyLink::new();
    let mut ends = ENDS.map(|end| Tc::start(&link.path, end));
    let trial = |seed: u64| {
        let seeds = [seed, !seed];
        ends.iter_mut().zip(seeds).for_each(|(tc, seed)| tc.set_seed(seed));
        let trial = link.trial();
        assert_eq!(trial, seeds.map(model::losses), "the kernel and its model differ at {seed}");
        trial
    };
    let trials = Vec::from_iter(scattered_seeds().take(TRIALS).map(trial));
    report("control", &trials, log);
    let fault = between_directions(&trials).unwrap_err();
    assert!(fault.contains("packets 0 and 0 together"), "{fault}");
    writeln!(log, "test the control is rejected, and agrees with the model ... ok").unwrap();
}

fn report(name: &str, trials: &[Trial], log: &mut dyn Write) {
    let count = |lost: fn(&&Trial) -> bool| trials.iter().filter(lost).count();
    writeln!(
        log,
        "{name}: of {} first packets, the client lost {}, the server {}, and both {}",
        trials.len(),
        count(|[client, _]| client[0]),
        count(|[_, server]| server[0]),
        count(|[client, server]| client[0] && server[0]),
    )
    .and_then(|()| log.flush())
    .unwrap();
}

/// An emulated network on which netem drops packets at random, with a connected UDP socket at each
/// end.
struct LossyLink {
    path: Path,
    sockets: [UdpSocket; 2],
}

impl LossyLink {
    fn new() -> Self {
        let mut lossy = Conditions::new(BitRate::from_bits_per_second(100_000_000).unwrap(), RTT);
        lossy.loss = Probability::from_percent(100.0 * LOSS).unwrap();
        let path =
            Path::with_engine(&Privilege::acquire().unwrap(), &lossy, Engine::Netem).unwrap();
        let sockets = [ENDS, [End::Server, End::Client]].map(|[end, peer]| {
            let socket = path.enter(end, || UdpSocket::bind((end.address(), 9))).unwrap().unwrap();
            socket.connect((peer.address(), 9)).unwrap();
            socket.set_nonblocking(true).unwrap();
            socket
        });
        Self { path, sockets }
    }

    fn trial(&self) -> Trial {
        for socket in &self.sockets {
            (0..PACKETS as u8).for_each(|tag| assert_eq!(socket.send(&[tag]).unwrap(), 1));
        }
        // The guest's clock is virtual, so a busy host cannot make a packet late.
        thread::sleep(5 * RTT);
        let [client, server] = &self.sockets;
        [server, client].map(|receiver| {
            let (mut lost, mut tag) = ([true; PACKETS], [0]);
            while receiver.recv(&mut tag).is_ok() {
                lost[usize::from(tag[0])] = false;
            }
            lost
        })
    }
}

/// A `tc -batch` process at one end of an emulated network. The process is killed when that
/// network's `Path` is dropped.
struct Tc(Child);

impl Tc {
    fn start(path: &Path, end: End) -> Self {
        let mut tc = Command::new("tc");
        tc.args(["-json", "-batch", "-"]).stdin(Stdio::piped()).stdout(Stdio::piped());
        Self(path.spawn(end, tc).unwrap())
    }

    /// Sets netem's seed, and confirms the change by reading the output of `tc qdisc show`.
    fn set_seed(&mut self, seed: u64) {
        let commands = format!(
            "qdisc change dev eth0 root handle 1: netem loss {}% seed {seed}\nqdisc show dev eth0\n",
            100.0 * LOSS
        );
        self.0.stdin.as_mut().unwrap().write_all(commands.as_bytes()).unwrap();
        let mut shown = String::new();
        BufReader::new(self.0.stdout.as_mut().unwrap()).read_line(&mut shown).unwrap();
        assert!(shown.contains(&format!("\"seed\":{seed}")), "{shown}");
    }
}

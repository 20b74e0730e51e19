//! `cargo xtask serve-speed` measures full X25519MLKEM768 handshakes per second of server CPU time.
//! It compares `keyshare serve` on Keyshare's provider, `keyshare serve` on aws-lc-rs, and nginx.

use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;
use std::{fs, thread};

use crate::run::{command, failed, stdout_of, workspace};
use crate::{Outcome, Shortfall, prove, tools};

const GROUP: &str = "X25519MLKEM768";
const ROUNDS: usize = 100;
const HANDSHAKES_PER_TURN: u32 = 250;
/// The number of simultaneous connections. It is high enough to keep a server busy, so that the
/// cost of waking from idle does not dominate.
const CONCURRENCY: &str = "32";

struct Server {
    name: &'static str,
    address: String,
    process: Child,
    /// The CPU time that the server used for each batch of `HANDSHAKES_PER_TURN` connections.
    cpu_times: Vec<Duration>,
}

pub(crate) fn run() -> Outcome {
    if !cfg!(target_os = "linux") {
        return Err(Shortfall::NotRun("it reads CPU times from Linux's /proc".into()));
    }
    let (keyshare, nginx) = (prove::release_binary()?, tools::nginx()?);
    let folder = workspace().join("target/serve-speed");
    drop(fs::remove_dir_all(&folder));
    stdout_of(command(&keyshare).args(["cert", "--out"]).arg(&folder))?;
    let in_folder = |program: &Path, arguments: &str| {
        let mut command = command(program);
        command.args(arguments.split(' ')).current_dir(&folder);
        command
    };
    let ours = |provider: &str, address: &str| {
        let options = format!("--groups {GROUP} --provider {provider} --listen {address}");
        let serve = format!("serve --cert chain.pem --key key.pem --log-level error {options}");
        Ok(in_folder(keyshare.as_ref(), &serve))
    };
    let mut servers = [
        Server::start("keyshare", |address| ours("keyshare", address))?,
        Server::start("the same on aws-lc-rs", |address| ours("aws-lc", address))?,
        Server::start("nginx", |address| {
            let fields = [
                ("{address}", address),
                ("{cert}", "chain.pem"),
                ("{key}", "key.pem"),
                ("{group}", GROUP),
            ];
            let template = include_str!("../../../peers/nginx.conf").to_owned();
            let filled =
                fields.iter().fold(template, |text, (name, value)| text.replace(name, value));
            fs::write(folder.join("nginx.conf"), filled).map_err(failed)?;
            Ok(in_folder(&nginx, "-e stderr -p . -c nginx.conf"))
        })?,
    ];

    // The servers take turns, so that noise on the machine affects them all alike.
    for _ in 0..ROUNDS {
        for server in &mut servers {
            let load = format!("--repeat {HANDSHAKES_PER_TURN} --concurrency {CONCURRENCY}");
            let get = format!("get {}/healthz --ca ca.pem --groups {GROUP} {load}", server.address);
            let before = server.cpu_time()?;
            stdout_of(in_folder(keyshare.as_ref(), &get).stderr(Stdio::null()))?;
            let spent = server.cpu_time()? - before;
            server.cpu_times.push(spent);
        }
    }

    println!("{GROUP} and Ed25519: connections of one request for each second of server CPU\n");
    println!("{:24}{:>8}   keyshare's ratio to it (and the median of the rounds')", "", "rate");
    for server in &servers {
        let rounds = server.cpu_times.iter().zip(&servers[0].cpu_times);
        let mut ratios = Vec::from_iter(rounds.map(|(own, ours)| own.div_duration_f64(*ours)));
        ratios.sort_by(f64::total_cmp);
        let (rate, ratio) = (server.rate(), servers[0].rate() / server.rate());
        println!("{:24}{rate:8.0}   {ratio:.2} ({:.2})", server.name, ratios[ROUNDS / 2]);
    }
    Ok(())
}

impl Server {
    fn start(name: &'static str, on: impl FnOnce(&str) -> Outcome<Command>) -> Outcome<Self> {
        let free = TcpListener::bind("127.0.0.1:0").and_then(|listener| listener.local_addr());
        let address = free.map_err(failed)?.to_string();
        let process = on(&address)?.stdout(Stdio::null()).spawn().map_err(failed)?;
        let server = Self { name, address, process, cpu_times: Vec::new() };
        let is_up = |_| {
            thread::sleep(Duration::from_millis(100));
            TcpStream::connect(&server.address).is_ok()
        };
        if (0..100).any(is_up) { Ok(server) } else { Err(failed(format!("{name} did not start"))) }
    }

    /// Returns the CPU time that all of the server's threads have used so far, in user and kernel
    /// mode.
    fn cpu_time(&self) -> Outcome<Duration> {
        let threads = fs::read_dir(format!("/proc/{}/task", self.process.id())).map_err(failed)?;
        let time = |thread: fs::DirEntry| {
            let text = fs::read_to_string(thread.path().join("schedstat")).ok()?;
            text.split(' ').next()?.parse().ok().map(Duration::from_nanos)
        };
        let total: Option<Duration> = threads.flatten().map(time).sum();
        total.ok_or_else(|| Shortfall::NotRun("this kernel has no /proc/PID/schedstat".into()))
    }

    fn rate(&self) -> f64 {
        let total: Duration = self.cpu_times.iter().sum();
        f64::from(HANDSHAKES_PER_TURN) * ROUNDS as f64 / total.as_secs_f64()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        drop(self.process.kill().and_then(|()| self.process.wait()));
    }
}

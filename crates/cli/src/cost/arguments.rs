//! The flags of `keyshare cost`. They accept the same ranges as the matching keys of a lab
//! scenario.

use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;

use clap::Args;
use clap::error::ErrorKind;
use keyshare_cost::{
    Audience, AudienceFile, Member, Question, Step, named_networks, resumed_share,
};
use keyshare_endpoint::{Protocol, Scts, Service, Shape, Transport};
use keyshare_lab::{Preset, check_quic, values};
use keyshare_netsim::{BitRate, Conditions, IpVersion, Probability};
use miette::{Result, miette};

use crate::arguments::with_help;
use crate::output::warn;

const DEFAULT_BANDWIDTH_BPS: u64 = 10_000_000;
const DEFAULT_RTT: Duration = Duration::from_millis(100);

#[derive(Args)]
pub(crate) struct Arguments {
    /// Your certificate chain (PEM, DER or PKCS#7), leaf first and with no key, or the https:// URL
    /// of a server that sends it
    #[arg(long, value_name = "FILE")]
    pub(super) chain: PathBuf,
    /// The certificate chain that each client sends, if your server asks for client certificates
    #[arg(long, value_name = "FILE")]
    pub(super) client_chain: Option<PathBuf>,
    /// Whether embedded SCTs also move to ML-DSA signatures (migrated) or stay as they are
    /// (classical)
    #[arg(long, value_name = "CHOICE", default_value = "migrated", value_parser = with_help(Scts::from_str))]
    scts: Scts,
    /// Only predict bytes, packets and round trips; do not run the lab or measure times
    #[arg(long, conflicts_with = "capture")]
    pub(super) sizes_only: bool,
    /// Exit with 1 if the handshake overflows the initial congestion window with this post-quantum
    /// option, such as hybrid or ML-DSA-44
    #[arg(long, value_name = "STEP", value_parser = with_help(Step::from_str))]
    pub(super) require_fit: Option<Step>,
    /// The protocol: http1, http2, or http3, which runs over QUIC and so has different limits
    #[arg(long, value_name = "NAME", default_value = "http1", value_parser = with_help(Protocol::from_str))]
    protocol: Protocol,
    /// Your clients' networks with their weights, like lte=60,cable=30,3g=10, or a CSV file of your
    /// measurements
    #[arg(long, value_name = "MIX", value_parser = with_help(Mix::parse), conflicts_with_all = ["network", "rtt", "bandwidth", "uplink"])]
    audience: Option<Mix>,
    /// The share of connections that resume a session, like 40%
    #[arg(long, value_name = "PERCENT", value_parser = with_help(resumed_share))]
    resumed: Option<f64>,
    /// A preset network: 3g, lte, cable, satellite or datacenter; --rtt, --bandwidth and --uplink
    /// override its values
    #[arg(long, value_name = "NAME", value_parser = with_help(Preset::from_str))]
    network: Option<Preset>,
    /// The round-trip time between server and client [default: 100ms]
    #[arg(long, value_name = "TIME", value_parser = with_help(values::round_trip))]
    rtt: Option<Duration>,
    /// The bandwidth from server to client [default: 10mbit]
    #[arg(long, value_name = "RATE", value_parser = with_help(values::bit_rate))]
    bandwidth: Option<BitRate>,
    /// The bandwidth from client to server [default: the same as --bandwidth]
    #[arg(long, value_name = "RATE", value_parser = with_help(values::bit_rate))]
    uplink: Option<BitRate>,
    /// The share of packets lost, in each direction and on every network [default: 0%]
    #[arg(long, value_name = "PERCENT", value_parser = with_help(values::loss_rate))]
    loss: Option<Probability>,
    /// Your server's initial congestion window, in packets; 10 unless you changed it
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..=1000))]
    initcwnd: u32,
    /// The clients' initial congestion window, in packets; it matters only with --client-chain
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = clap::value_parser!(u32).range(4..=1000))]
    client_initcwnd: u32,
    /// The path MTU: the size of the largest IP packet, in bytes
    #[arg(long, value_name = "BYTES", default_value_t = 1500, value_parser = with_help(values::mtu))]
    mtu: u32,
    /// Use IPv6, whose packets carry 20 bytes less data than those of IPv4
    #[arg(long)]
    ipv6: bool,
    /// The size of a typical response body
    #[arg(long, value_name = "SIZE", default_value = "50KiB", value_parser = with_help(values::response_size))]
    response: u64,
    /// How many connections to time for each TLS configuration on each network [default: 9, or 41
    /// with loss; with --audience or --resumed, enough for a confidence interval of p95]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=100_000))]
    samples: Option<u32>,
    /// The folder for the report and the scenario [default: keyshare-cost, numbered if that is
    /// taken; none with --sizes-only]
    #[arg(long, value_name = "DIR")]
    pub(super) out: Option<PathBuf>,
    /// Save a pcap file and a TLS key log of the median connection of each TLS configuration
    #[arg(long)]
    pub(super) capture: bool,
    /// Print one JSON object
    #[arg(long)]
    pub(super) json: bool,
}

/// Returns the network that is assumed if the user describes none: 10 Mbit/s with a 100 ms RTT.
pub(crate) fn default_network() -> Conditions {
    Conditions::new(
        BitRate::from_bits_per_second(DEFAULT_BANDWIDTH_BPS).expect("it is not zero"),
        DEFAULT_RTT,
    )
}

/// The parsed value of `--audience`: a list of preset networks with weights, or a CSV file's path.
#[derive(Clone)]
enum Mix {
    Named(Vec<Member>),
    File(PathBuf),
}

impl Mix {
    /// Parses `--audience` as a list of preset networks if possible, and otherwise as a file path.
    /// To name a file that is called `lte`, the user writes `./lte`.
    fn parse(text: &str) -> Result<Self> {
        let looks_like_a_path = !text.contains('=') && text.contains(['.', '/', '\\']);
        match named_networks(text) {
            Err(_) if looks_like_a_path || Path::new(text).exists() => Ok(Self::File(text.into())),
            listed => listed.map(Self::Named),
        }
    }
}

impl Arguments {
    /// Returns the server to fetch the chain from, or `None` if `--chain` names a file.
    pub(super) fn url(&self) -> Result<Option<Service>> {
        let url = self.chain.to_str().filter(|text| text.contains("://"));
        url.map(|text| Service::parse(text, Transport::Tls)).transpose()
    }

    pub(super) fn audience(&self) -> Result<Audience> {
        let mut members = match &self.audience {
            None => return Ok(Audience::on(self.network()?).with_resumed(self.resumed)),
            Some(Mix::Named(members)) => members.clone(),
            Some(Mix::File(path)) => self.read_audience(path)?,
        };
        for member in &mut members {
            member.path = self.with_shared_flags(member.path.clone())?;
        }
        Ok(Audience::of(members).with_resumed(self.resumed))
    }

    /// Reads the clients' networks from the CSV file that `--audience` names, and prints any
    /// warnings about it. Exits with a usage error if the file has a column for packet loss and
    /// `--loss` is given too.
    fn read_audience(&self, path: &Path) -> Result<Vec<Member>> {
        let file = AudienceFile::read(path)?;
        if file.states_loss && self.loss.is_some() {
            let message = "--loss cannot be used with an audience file that has a column for loss\n  \
                help: leave out one of the two\n";
            clap::Error::raw(ErrorKind::ArgumentConflict, message).exit();
        }
        file.warnings.iter().for_each(warn);
        Ok(file.members)
    }

    fn network(&self) -> Result<Conditions> {
        let mut path = self.network.map_or_else(default_network, Preset::conditions);
        path.bandwidth = self.bandwidth.unwrap_or(path.bandwidth);
        path.uplink = self.uplink.or(path.uplink);
        path.rtt = self.rtt.unwrap_or(path.rtt);
        self.with_shared_flags(path)
    }

    /// Applies to `path` the flags that all of the clients' networks share (loss, MTU, initial
    /// windows and IP version), and validates the result.
    fn with_shared_flags(&self, mut path: Conditions) -> Result<Conditions> {
        path.uplink = path.uplink.filter(|&rate| rate != path.bandwidth);
        path.loss = self.loss.unwrap_or(path.loss);
        (path.mtu, path.initcwnd) = (self.mtu, self.initcwnd);
        path.client_initcwnd = Some(self.client_initcwnd).filter(|&own| own != self.initcwnd);
        path.ip = if self.ipv6 { IpVersion::V6 } else { IpVersion::V4 };
        // clap has checked the range of each flag, so the only error left is an MTU that is too
        // small for IPv6.
        path.validate()
            .map_err(|invalid| miette!(help = invalid.allowed, "an MTU {}", invalid.problem))?;
        if self.protocol.is_quic() {
            check_quic(&path)?;
        }
        Ok(path)
    }

    pub(super) fn question(
        &self,
        audience: Audience,
        chain: Shape,
        client_chain: Option<Shape>,
    ) -> Question {
        Question {
            chain,
            client_chain,
            scts: self.scts,
            audience,
            protocol: self.protocol,
            response_bytes: self.response,
            samples: self.samples,
        }
    }
}

//! The flags of `cost`. Their ranges are those of a scenario.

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

const BANDWIDTH_BPS: u64 = 10_000_000;
const RTT: Duration = Duration::from_millis(100);

#[derive(Args)]
pub(crate) struct Arguments {
    /// Your certificates (PEM, DER or PKCS#7), leaf first and with no key, or an https:// URL to read them from
    #[arg(long, value_name = "FILE")]
    pub(super) chain: PathBuf,
    /// The certificates that each client sends, if your server asks for them
    #[arg(long, value_name = "FILE")]
    pub(super) client_chain: Option<PathBuf>,
    /// Whether embedded SCTs get ML-DSA signatures too: migrated or classical
    #[arg(long, value_name = "CHOICE", default_value = "migrated", value_parser = with_help(Scts::from_str))]
    scts: Scts,
    /// Give bytes, packets and round trips at once, with no lab and no times
    #[arg(long, conflicts_with = "capture")]
    pub(super) sizes_only: bool,
    /// Exit with 1 if this step overflows the initial window, such as hybrid or ML-DSA-44
    #[arg(long, value_name = "STEP", value_parser = with_help(Step::from_str))]
    pub(super) require_fit: Option<Step>,
    /// http1, http2, or http3 for QUIC, which has limits and remedies of its own
    #[arg(long, value_name = "NAME", default_value = "http1", value_parser = with_help(Protocol::from_str))]
    protocol: Protocol,
    /// Your clients' networks with their weights, like lte=60,cable=30,3g=10, or a CSV file of your own figures
    #[arg(long, value_name = "MIX", value_parser = with_help(Mix::parse), conflicts_with_all = ["network", "rtt", "bandwidth", "uplink"])]
    audience: Option<Mix>,
    /// The share of connections that resume a session, like 40%
    #[arg(long, value_name = "PERCENT", value_parser = with_help(resumed_share))]
    resumed: Option<f64>,
    /// 3g, lte, cable, satellite or datacenter; the next three flags override its figures
    #[arg(long, value_name = "NAME", value_parser = with_help(Preset::from_str))]
    network: Option<Preset>,
    /// The round trip to a client [default: 100ms]
    #[arg(long, value_name = "TIME", value_parser = with_help(values::round_trip))]
    rtt: Option<Duration>,
    /// The rate toward a client [default: 10mbit]
    #[arg(long, value_name = "RATE", value_parser = with_help(values::bit_rate))]
    bandwidth: Option<BitRate>,
    /// The rate from a client [default: the bandwidth]
    #[arg(long, value_name = "RATE", value_parser = with_help(values::bit_rate))]
    uplink: Option<BitRate>,
    /// The share of packets lost, each way and on every network [default: 0%]
    #[arg(long, value_name = "PERCENT", value_parser = with_help(values::loss_rate))]
    loss: Option<Probability>,
    /// The packets that your server may send before its first wait; 10 unless you changed it
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..=1000))]
    initcwnd: u32,
    /// The same for each client, which matters only with --client-chain
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = clap::value_parser!(u32).range(4..=1000))]
    client_initcwnd: u32,
    /// The largest IP packet on the path, in bytes
    #[arg(long, value_name = "BYTES", default_value_t = 1500, value_parser = with_help(values::mtu))]
    mtu: u32,
    /// Use IPv6, whose packets hold 20 bytes less
    #[arg(long)]
    ipv6: bool,
    /// The size of a typical response
    #[arg(long, value_name = "SIZE", default_value = "50KiB", value_parser = with_help(values::response_size))]
    response: u64,
    /// Connections for each figure on each network [default: 9, or 41 with loss; with --audience or --resumed, enough for an interval of p95]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=100_000))]
    samples: Option<u32>,
    /// The folder for the report and the scenario [default: keyshare-cost, numbered if that is taken; none with --sizes-only]
    #[arg(long, value_name = "DIR")]
    pub(super) out: Option<PathBuf>,
    /// Save a pcap file and a key log of each median connection
    #[arg(long)]
    pub(super) capture: bool,
    /// Print one JSON object
    #[arg(long)]
    pub(super) json: bool,
}

/// The path that is assumed where the user names none.
pub(crate) fn usual_network() -> Conditions {
    Conditions::new(BitRate::from_bits_per_second(BANDWIDTH_BPS).expect("it is not zero"), RTT)
}

/// The value of `--audience`.
#[derive(Clone)]
enum Mix {
    Named(Vec<Member>),
    File(PathBuf),
}

impl Mix {
    /// A file that has the name of a network is reached as `./lte`.
    fn parse(text: &str) -> Result<Self> {
        let looks_like_a_path = !text.contains('=') && text.contains(['.', '/', '\\']);
        match named_networks(text) {
            Err(_) if looks_like_a_path || Path::new(text).exists() => Ok(Self::File(text.into())),
            listed => listed.map(Self::Named),
        }
    }
}

impl Arguments {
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

    /// Ends the program as wrong usage if both the file and `--loss` state the loss.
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
        let mut path = self.network.map_or_else(usual_network, Preset::conditions);
        path.bandwidth = self.bandwidth.unwrap_or(path.bandwidth);
        path.uplink = self.uplink.or(path.uplink);
        path.rtt = self.rtt.unwrap_or(path.rtt);
        self.with_shared_flags(path)
    }

    /// Applies the flags that hold for every network of an audience.
    fn with_shared_flags(&self, mut path: Conditions) -> Result<Conditions> {
        path.uplink = path.uplink.filter(|&rate| rate != path.bandwidth);
        path.loss = self.loss.unwrap_or(path.loss);
        (path.mtu, path.initcwnd) = (self.mtu, self.initcwnd);
        path.client_initcwnd = Some(self.client_initcwnd).filter(|&own| own != self.initcwnd);
        path.ip = if self.ipv6 { IpVersion::V6 } else { IpVersion::V4 };
        // Each flag has been held to its own range, which leaves only the MTU's fit with IPv6.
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

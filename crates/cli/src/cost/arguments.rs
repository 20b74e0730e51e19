//! The flags of `cost`. Their ranges are those of a scenario.

use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use clap::Args;
use keyshare_cost::{Question, Step};
use keyshare_endpoint::{Protocol, Scts, Service, Shape, Transport};
use keyshare_lab::{Preset, check_quic, values};
use keyshare_netsim::{BitRate, Conditions, IpVersion, Probability};
use miette::{Result, miette};

use crate::arguments::with_help;

const BANDWIDTH_BPS: u64 = 10_000_000;
const RTT: Duration = Duration::from_millis(100);
/// This is the fewest with which one stray sample cannot widen a median's interval.
const SAMPLES: u32 = 9;
/// Under loss, times spread far more.
const SAMPLES_WITH_LOSS: u32 = 41;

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
    /// The share of packets lost, each way
    #[arg(long, value_name = "PERCENT", default_value = "0%", value_parser = with_help(values::loss_rate))]
    loss: Probability,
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
    /// Connections for each figure [default: 9, or 41 with loss]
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

impl Arguments {
    pub(super) fn url(&self) -> Result<Option<Service>> {
        let url = self.chain.to_str().filter(|text| text.contains("://"));
        url.map(|text| Service::parse(text, Transport::Tls)).transpose()
    }

    pub(super) fn network(&self) -> Result<Conditions> {
        let mut path = self.network.map_or_else(usual_network, Preset::conditions);
        path.bandwidth = self.bandwidth.unwrap_or(path.bandwidth);
        path.uplink = self.uplink.or(path.uplink).filter(|&rate| rate != path.bandwidth);
        path.rtt = self.rtt.unwrap_or(path.rtt);
        (path.loss, path.mtu, path.initcwnd) = (self.loss, self.mtu, self.initcwnd);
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
        network: Conditions,
        chain: Shape,
        client_chain: Option<Shape>,
    ) -> Question {
        let samples = if self.loss > Probability::NEVER { SAMPLES_WITH_LOSS } else { SAMPLES };
        Question {
            chain,
            client_chain,
            scts: self.scts,
            network,
            protocol: self.protocol,
            response_bytes: self.response,
            samples: self.samples.unwrap_or(samples),
        }
    }
}

//! Writes the scenario files that tell the network lab which handshakes to time for `keyshare
//! cost`. They are ordinary scenario files, which the user can copy, edit and run.

use keyshare_endpoint::{AddressValidation, Algorithm, MerkleForm, Migration, Protocol, Scts};
use keyshare_lab::ResultsFolder;
use keyshare_lab::record::{Ip, Network};
use keyshare_netsim::Conditions;
use miette::{IntoDiagnostic, Result};
use serde::Serialize;

use crate::variant::Variant;
use crate::{Part, Plan, Question, Remedy};

const CHAIN_FILE: &str = "certificates.pem";
/// The name of the output file that holds the user's chain without the certificates that clients do
/// not need.
pub const SHORTER_CHAIN_FILE: &str = "shorter-chain.pem";
const CLIENT_CHAIN_FILE: &str = "client-certificates.pem";
const OCSP_FILE: &str = "ocsp-response.der";
const HEADING: &str = "# Written by `keyshare cost`. Change a copy, and run it with\n\
    # `keyshare lab run FILE --out DIR`. The keys are in docs/scenarios.md.\n";

#[derive(Serialize)]
struct ScenarioFile {
    name: &'static str,
    samples: u32,
    seed: Option<usize>,
    network: NetworkTable,
    transfer: TransferTable,
    tls: Vec<TlsTable>,
}

/// A `[network]` table for a generated scenario file. Each field holds its value as a user would
/// type it, such as "35ms".
#[derive(Serialize)]
struct NetworkTable {
    bandwidth: String,
    uplink: Option<String>,
    rtt: String,
    loss: String,
    initcwnd: u32,
    client_initcwnd: Option<u32>,
    mtu: u32,
    ip: Ip,
}

#[derive(Serialize)]
struct TransferTable {
    protocol: Option<Protocol>,
    response: Vec<String>,
}

#[derive(Serialize)]
struct TlsTable {
    name: String,
    group: &'static str,
    client_hello_bytes: u64,
    compression: Option<&'static str>,
    resumption: Option<bool>,
    address_validation: Option<AddressValidation>,
    chain: ChainTable,
    client_chain: Option<ChainTable>,
}

#[derive(Serialize)]
struct ChainTable {
    like: &'static str,
    algorithm: Option<&'static str>,
    leaf: Option<&'static str>,
    scts: Option<Scts>,
    ocsp: Option<&'static str>,
    send_intermediates: Option<bool>,
}

impl Plan {
    /// Saves the user's certificates and the scenario files in `folder`, and returns the lab runs
    /// that the scenarios describe. An existing file with other contents is never replaced.
    pub fn save(&self, folder: &ResultsFolder) -> Result<Vec<Part>> {
        let Question { chain, client_chain, .. } = &self.question;
        let chains = [
            (CHAIN_FILE, Some(chain)),
            (SHORTER_CHAIN_FILE, self.shorter_chain.as_ref()),
            (CLIENT_CHAIN_FILE, client_chain.as_ref()),
        ];
        for (file, chain) in chains {
            chain.map(|chain| folder.keep_or_write(file, chain.to_pem().as_bytes())).transpose()?;
        }
        if !chain.ocsp_response().is_empty() {
            folder.keep_or_write(OCSP_FILE, chain.ocsp_response())?;
        }
        let parts = self.parts();
        for (number, &part) in (1..).zip(&parts) {
            let scenario = toml::to_string(&self.scenario(part, number)).into_diagnostic()?;
            folder.keep_or_write(&part.file(), (HEADING.to_owned() + &scenario).as_bytes())?;
        }
        Ok(parts)
    }

    fn scenario(&self, part: Part, number: usize) -> ScenarioFile {
        let variants = self.variants_in(part.experiment).into_iter();
        ScenarioFile {
            name: "cost",
            samples: self.samples()[part.network],
            // Each network of a mix gets a different seed. Otherwise all would lose the same
            // packets, and the confidence intervals assume that they are independent.
            seed: self.question.audience.is_mixed().then_some(number),
            network: (&self.path_in(part)).into(),
            transfer: TransferTable {
                protocol: Some(self.question.protocol).filter(|&own| own != Protocol::default()),
                response: self.responses_in(part).iter().map(|bytes| format!("{bytes}B")).collect(),
            },
            tls: variants.map(|variant| self.table(variant)).collect(),
        }
    }

    fn table(&self, variant: &Variant) -> TlsTable {
        let (step, scts) = (variant.step, self.question.scts);
        let has = |remedy| variant.remedy == Some(remedy);
        let file = if has(Remedy::ShorterChain) { SHORTER_CHAIN_FILE } else { CHAIN_FILE };
        let is_stapled = !self.question.chain.ocsp_response().is_empty();
        let client_chain = ChainTable::new(CLIENT_CHAIN_FILE, step.client_migration(scts));
        TlsTable {
            name: variant.name(),
            group: step.group().name(),
            client_hello_bytes: variant.client_hello_bytes,
            address_validation: Some(variant.validation())
                .filter(|&way| way != AddressValidation::None),
            compression: has(Remedy::Compression).then_some("brotli"),
            resumption: variant.resumes.then_some(true),
            chain: ChainTable {
                ocsp: is_stapled.then_some(OCSP_FILE),
                send_intermediates: has(Remedy::NoIntermediate).then_some(false),
                ..ChainTable::new(file, step.migration(scts))
            },
            client_chain: variant.client.is_some().then_some(client_chain),
        }
    }
}

impl From<&Conditions> for NetworkTable {
    fn from(conditions: &Conditions) -> Self {
        let network = Network::from(conditions);
        let megabits = |rate: u64| format!("{}mbit", rate as f64 / 1e6);
        Self {
            bandwidth: megabits(network.bandwidth_bps),
            uplink: network.uplink_bps.map(megabits),
            rtt: format!("{}ms", network.rtt_ms),
            loss: format!("{}%", network.loss_percent),
            initcwnd: network.initcwnd,
            client_initcwnd: network.client_initcwnd,
            mtu: network.mtu,
            ip: network.ip,
        }
    }
}

impl ChainTable {
    /// Returns the TOML table that tells the network lab to generate a copy of the certificate
    /// chain in the file `like`, with the post-quantum changes in `migration`. A new algorithm for
    /// the root always applies to every certificate, so the table then names it once for the whole
    /// chain.
    fn new(like: &'static str, migration: Migration) -> Self {
        let Migration { levels, scts, merkle_tree } = migration;
        Self {
            like,
            algorithm: merkle_tree.map(MerkleForm::name).or(levels.root.map(Algorithm::name)),
            leaf: levels.leaf.filter(|_| levels.root.is_none()).map(Algorithm::name),
            scts: levels.root.map(|_| scts),
            ocsp: None,
            send_intermediates: None,
        }
    }
}

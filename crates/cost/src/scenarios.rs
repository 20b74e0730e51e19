//! The scenarios that time a plan, as files from which the user can go on.

use keyshare_endpoint::{
    AddressValidation, Algorithm, MAX_CHAIN_BYTES, MerkleForm, Migration, Protocol, Scts,
};
use keyshare_lab::{NetworkTable, ResultsFolder};
use miette::{IntoDiagnostic, Result};
use serde::Serialize;

use crate::variant::Variant;
use crate::{Plan, Question, Remedy, Step};

const CHAIN_FILE: &str = "certificates.pem";
/// The file that holds the user's chain without the certificates that clients do not need.
pub const SHORTER_CHAIN_FILE: &str = "shorter-chain.pem";
const CLIENT_CHAIN_FILE: &str = "client-certificates.pem";
const OCSP_FILE: &str = "ocsp-response.der";
const HEADING: &str = "# Written by `keyshare cost`. Change a copy, and run it with\n\
    # `keyshare lab run FILE --out DIR`. The keys are in docs/scenarios.md.\n";

/// These stand for a call to an API, a small page and a large one.
const OTHER_RESPONSE_BYTES: [u64; 3] = [2 << 10, 16 << 10, 200 << 10];
/// A size that takes longer than this to send would hold the whole answer up.
const LONGEST_OTHER_RESPONSE_SECONDS: u64 = 4;

/// One of the scenarios of a plan. They are apart because a scenario times every combination of
/// its settings, and the answer needs only a few of those.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Experiment {
    /// Times each step, and each remedy that changes what is sent.
    Steps,
    /// Times today's chain, and each step that overflows, with a larger initcwnd.
    LargerWindow,
    /// Times each step with other sizes of response.
    ResponseSizes,
}

impl Experiment {
    /// The name of its scenario's file.
    pub fn file(self) -> &'static str {
        match self {
            Self::Steps => "scenario.toml",
            Self::LargerWindow => "larger-window.toml",
            Self::ResponseSizes => "response-sizes.toml",
        }
    }

    /// The folder for the lab's results, which is apart so that `lab report` leaves our page alone.
    pub fn folder(self) -> &'static str {
        match self {
            Self::Steps => "lab",
            Self::LargerWindow => "lab-larger-window",
            Self::ResponseSizes => "lab-response-sizes",
        }
    }
}

#[derive(Serialize)]
struct ScenarioFile {
    name: &'static str,
    samples: u32,
    network: NetworkTable,
    transfer: TransferTable,
    tls: Vec<TlsTable>,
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
    /// Saves the user's certificates and the scenarios, and says which scenarios there are. A file
    /// that is there already and differs is never replaced.
    pub fn save(&self, folder: &ResultsFolder) -> Result<Vec<Experiment>> {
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
        let mut saved = Vec::new();
        for experiment in [Experiment::Steps, Experiment::LargerWindow, Experiment::ResponseSizes] {
            if let Some(scenario) = self.scenario(experiment) {
                let text = HEADING.to_owned() + &toml::to_string(&scenario).into_diagnostic()?;
                folder.keep_or_write(experiment.file(), text.as_bytes())?;
                saved.push(experiment);
            }
        }
        Ok(saved)
    }

    /// The result is `None` if the experiment has nothing to time.
    fn scenario(&self, experiment: Experiment) -> Option<ScenarioFile> {
        let Question { response_bytes, samples, .. } = self.question;
        let (mut network, mut responses) = (&self.question.network, vec![response_bytes]);
        let variants = match experiment {
            Experiment::Steps => Vec::from_iter(&self.variants),
            Experiment::LargerWindow => {
                network = self.larger_window.as_ref()?;
                let later = self.overflowing().filter(|&step| step != Step::Today);
                let steps = [Step::Today].into_iter().chain(later);
                steps
                    .filter_map(|step| self.find(step, self.companion_of_larger_window()))
                    .collect()
            }
            Experiment::ResponseSizes => {
                let most = LONGEST_OTHER_RESPONSE_SECONDS * network.bandwidth.bits_per_second() / 8;
                responses = OTHER_RESPONSE_BYTES.into();
                responses.retain(|&bytes| bytes != response_bytes && bytes <= most);
                Step::ALL.map(|step| self.step(step)).into()
            }
        };
        let sendable = variants.into_iter().filter(|variant| self.is_sendable(variant));
        let tls = Vec::from_iter(sendable.map(|variant| self.table(variant)));
        (!responses.is_empty() && !tls.is_empty()).then(|| ScenarioFile {
            name: "cost",
            samples,
            network: network.into(),
            transfer: TransferTable {
                protocol: Some(self.question.protocol).filter(|&own| own != Protocol::default()),
                response: responses.iter().map(|bytes| format!("{bytes}B")).collect(),
            },
            tls,
        })
    }

    /// rustls refuses a chain near 64 KB, so a step that outgrows that is predicted and not timed.
    fn is_sendable(&self, variant: &Variant) -> bool {
        // The lab makes the whole chain even for a server that sends only its leaf.
        let whole = match variant.remedy {
            Some(Remedy::NoIntermediate) => self.step(variant.step),
            _ => variant,
        };
        let mut chains = whole.client.iter().chain([&whole.server]);
        variant.step == Step::Today
            || chains.all(|chain| chain.stapled_chain_bytes() <= MAX_CHAIN_BYTES)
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
            resumption: has(Remedy::Resumption).then_some(true),
            chain: ChainTable {
                ocsp: is_stapled.then_some(OCSP_FILE),
                send_intermediates: has(Remedy::NoIntermediate).then_some(false),
                ..ChainTable::new(file, step.migration(scts))
            },
            client_chain: variant.client.is_some().then_some(client_chain),
        }
    }
}

impl ChainTable {
    /// A step changes the leaf alone or else every level, so the root's algorithm stands for all.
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

//! Generates the lab's throw-away certificate chains.
//!
//! Runs in real time (`--engine netem` or `userspace`) get new chains each time, which are written
//! to disk only for an external server. With `--engine vm` the chains are cached, because a run in
//! a QEMU virtual machine is reproducible only if that machine's files are the same.

use std::path::Path;
use std::time::SystemTime;
use std::{fs, io};

use keyshare_endpoint::{ChainSpec, Issued, Keys, Role};
use keyshare_netsim::{End, vm};
use miette::{Context, Result, miette};
use tempfile::NamedTempFile;
use zeroize::Zeroizing;

use crate::chain::Chain;
use crate::engine::cache;
use crate::plan::{Plan, PreparedVariant};
use crate::variant::Variant;
use crate::{Engine, Scenario};

/// Generates the certificates of every TLS configuration, and returns them with the scenario's
/// settings as a `Plan`. Configurations that ask for the same server chain share it.
pub(super) fn plan<'a>(scenario: &'a Scenario, engine: Engine, keys: &Keys) -> Result<Plan> {
    let mut made: Vec<(&Chain, Issued)> = Vec::new();
    let mut prepare = |variant: &'a Variant| -> Result<PreparedVariant> {
        let whole = match made.iter().find(|(chain, _)| **chain == variant.chain) {
            Some((_, issued)) => issued.clone(),
            None => issue(&variant.chain, Role::Server, engine, keys)?,
        };
        made.push((&variant.chain, whole.clone()));
        let client =
            variant.client_chain.as_ref().map(|chain| issue(chain, Role::Client, engine, keys));
        Ok(PreparedVariant {
            name: variant.name.clone(),
            tls: variant.tls,
            chain: if variant.sends_intermediates {
                whole
            } else {
                whole.without_intermediates()?
            },
            client_chain: client.transpose()?,
            server: variant.server.clone(),
        })
    };
    let variants = scenario
        .variants
        .iter()
        .map(|variant| prepare(variant).wrap_err_with(|| format!("[[tls]] {:?}", variant.name)));
    Ok(Plan {
        grid: scenario.record().grid(),
        timeout: scenario.timeout,
        paths: scenario.paths().cloned().collect(),
        transfers: scenario.transfers.clone(),
        variants: variants.collect::<Result<_>>()?,
    })
}

fn issue(chain: &Chain, role: Role, engine: Engine, keys: &Keys) -> Result<Issued> {
    let at = |now| match chain {
        Chain::Generated(spec) => {
            spec.issue_for(role, &[End::Server.address().to_string().parse()?], now)
        }
        Chain::StandIn(shape, migration) => shape.stand_in(*migration, keys),
    };
    match engine {
        Engine::Vm => cached(&file_name(chain, role), || at(vm::boot_time())),
        _ => at(SystemTime::now()),
    }
}

fn file_name(chain: &Chain, role: Role) -> String {
    let mut algorithms = chain.algorithms();
    let rest = match chain {
        Chain::Generated(ChainSpec { intermediate, root, size, .. }) => {
            if intermediate.or(*root).is_none() {
                algorithms.truncate(1);
            }
            size.map_or("natural".into(), |bytes| bytes.to_string())
        }
        Chain::StandIn(shape, _) => shape.fingerprint(),
    };
    let rest = chain.padding().into_iter().fold(rest, |name, kind| name + "-" + kind);
    let algorithms = algorithms.join("+");
    format!("{}{algorithms}-{rest}.json", if role == Role::Client { "client-" } else { "" })
}

fn cached(name: &str, issue: impl FnOnce() -> Result<Issued>) -> Result<Issued> {
    let folder = cache().join("chains");
    let path = folder.join(name);
    if !path.exists() {
        save(&issue()?, &folder, &path).map_err(|error| {
            miette!(
                help = "set XDG_CACHE_HOME to a folder of your own, on a disk with room",
                "cannot write {}: {error}",
                path.display()
            )
        })?;
    }
    let read =
        fs::read(&path).and_then(|bytes| Ok(serde_json::from_slice(&Zeroizing::new(bytes))?));
    read.map_err(|error| {
        miette!(
            help = "remove the file, and a new chain will be made",
            "cannot read {}: {error}",
            path.display()
        )
    })
}

/// Writes a certificate chain and its key to a cache file that only its owner can read. If another
/// process has written the file first, that file is kept.
fn save(issued: &Issued, folder: &Path, path: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    let mut file = NamedTempFile::new_in(folder)?;
    serde_json::to_writer(&mut file, issued)?;
    match file.persist_noclobber(path) {
        Err(failure) if failure.error.kind() != io::ErrorKind::AlreadyExists => Err(failure.error),
        _ => Ok(()),
    }
}

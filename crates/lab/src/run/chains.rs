//! The lab's throw-away certificates. In real time they are new for each run and never reach the
//! disk. A guest's are cached, because it repeats itself only if its files are the same.

use std::path::Path;
use std::{fs, io};

use keyshare_endpoint::{ChainSpec, Issued, Name};
use keyshare_netsim::{End, vm};
use miette::{Context, Result, miette};
use tempfile::NamedTempFile;
use zeroize::Zeroizing;

use super::Plan;
use crate::engine::cache;

use crate::{Engine, Scenario};

/// Variants that ask for the same chain share one.
pub(super) fn plan(scenario: &Scenario, engine: Engine) -> Result<Plan> {
    let names = [End::Server.address().to_string().parse()?];
    let mut plan = Plan { scenario: scenario.record(), chains: Vec::new() };
    for (variant, record) in scenario.variants.iter().zip(&mut plan.scenario.tls) {
        let same = scenario
            .variants
            .iter()
            .zip(&plan.chains)
            .find(|(other, _)| other.chain == variant.chain);
        let issued = match same {
            Some((_, issued)) => Ok(issued.clone()),
            None if engine == Engine::Vm => cached(variant.chain, &names),
            None => variant.chain.issue(&names),
        };
        let issued = issued.wrap_err_with(|| format!("[[tls]] {:?}", variant.name))?;
        record.chain_bytes = issued.chain_bytes;
        plan.chains.push(issued);
    }
    Ok(plan)
}

fn cached(chain: ChainSpec, names: &[Name]) -> Result<Issued> {
    let size = chain.size.map_or("natural".into(), |bytes| bytes.to_string());
    let folder = cache().join("chains");
    let path = folder.join(format!("{}-{size}.json", chain.algorithm.name()));
    if !path.exists() {
        save(&chain.issue_at(names, vm::boot_time())?, &folder, &path).map_err(|error| {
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

/// Only its owner can read it. If another shard got there first, that one stays.
fn save(issued: &Issued, folder: &Path, path: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    let mut file = NamedTempFile::new_in(folder)?;
    serde_json::to_writer(&mut file, issued)?;
    match file.persist_noclobber(path) {
        Err(failure) if failure.error.kind() != io::ErrorKind::AlreadyExists => Err(failure.error),
        _ => Ok(()),
    }
}

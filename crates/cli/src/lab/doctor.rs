//! `keyshare lab doctor`.

use keyshare_lab::{Engine, diagnose};
use miette::{Result, bail};

use super::with_remedy;
use crate::output::{explained, print};

pub(super) fn run() -> Result<()> {
    let mut ready = Vec::new();
    for (engine, lacks) in diagnose() {
        let name = engine.to_string();
        if lacks.is_empty() {
            ready.push(engine);
        }
        print(&format!("{name:<10} {}", if lacks.is_empty() { "ready" } else { "not ready" }))?;
        for lack in lacks {
            print(&format!("  {}", explained(&with_remedy(lack))))?;
        }
    }
    match ready.iter().find(|&&engine| engine != Engine::Vm) {
        Some(engine) => print(&format!("\n`--engine auto` uses {engine}.")),
        None if ready.is_empty() => {
            bail!(help = "follow the help for one of them", "no engine can run on this host")
        }
        None => print("\nOnly `--engine vm` works here."),
    }
}

//! `keyshare lab doctor`, which reports which network emulators can run on this host: netem, netem
//! in a virtual machine, or the built-in userspace emulator.

use keyshare_lab::{Engine, diagnose};
use miette::{Result, bail};

use super::explain_unavailable;
use crate::output::{explained, print};

pub(super) fn run() -> Result<()> {
    let mut ready = Vec::new();
    for (engine, problems) in diagnose() {
        let name = engine.to_string();
        if problems.is_empty() {
            ready.push(engine);
        }
        print(&format!("{name:<10} {}", if problems.is_empty() { "ready" } else { "not ready" }))?;
        for problem in problems {
            print(&format!("  {}", explained(&explain_unavailable(problem))))?;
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

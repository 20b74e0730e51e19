//! The part of the lab that runs inside a QEMU virtual machine. It takes one measurement at a time
//! over a network that netem emulates, and sends the results to the host.

pub(crate) mod messages;

use std::io::Write;
use std::ops::Range;

use keyshare_basics::help_of;
use keyshare_netsim::{Engine, Privilege, vm};
use miette::{IntoDiagnostic, Result};

use crate::explain;
use crate::lane::{Lane, Testbed, host};
use crate::plan::Plan;
use messages::{Message, Payload};

/// Runs the lab inside a QEMU virtual machine, and then shuts the machine down.
///
/// If the host supplied a list of measurements to repeat with packet capture, `range` indexes that
/// list. Otherwise it selects rounds, each of which measures every combination of HTTP workload and
/// TLS configuration once on one network. If `range` is `None`, the machine checks the emulated
/// networks against their settings.
pub fn main(range: Option<Range<usize>>) -> Result<()> {
    vm::serve(|payload, port| {
        if let Err(error) = work(payload, range, port) {
            let help = help_of(&error);
            drop(Message::Failure { cause: format!("{error:#}"), help }.send(port));
        }
    })
    .map_err(explain)
}

fn work(payload: &[u8], range: Option<Range<usize>>, port: &mut dyn Write) -> Result<()> {
    let Payload::<Plan> { plan, replays } = serde_json::from_slice(payload).into_diagnostic()?;
    let privilege = Privilege::acquire().map_err(explain)?;
    let testbed = Testbed { plan: &plan, privilege: &privilege, link: Engine::Netem };
    let mut send = |message: Message| message.send(port).into_diagnostic();
    let Some(range) = range else {
        let lanes = vec![1; plan.paths.len()];
        return send(Message::Setup(host::calibrate(testbed, &lanes)?));
    };

    if !replays.is_empty() {
        for replay in &replays[range] {
            replay
                .run(testbed)?
                .map(|replayed| send(Message::Replayed(replayed.into())))
                .transpose()?;
        }
        return Ok(());
    }
    for (network, rounds) in plan.grid.by_network(range) {
        let mut lane = Lane::open(testbed, network, None)?;
        for sample_id in rounds.into_iter().flat_map(|round| plan.grid.sample_ids(round)) {
            send(Message::Sample(sample_id, lane.sample(sample_id, 1)?))?;
        }
    }
    Ok(())
}

//! The work that the host gives to a QEMU virtual machine, and the results that the machine sends
//! back.

use std::io::{self, Write};

use serde::{Deserialize, Serialize};

use crate::grid::SampleId;
use crate::lane::replay::{Replay, Replayed};
use crate::record::{Measurement, Setup};

/// The command-line arguments with which this program starts inside a QEMU virtual machine. A start
/// index and an end index may follow, which select that machine's share of the measurements. On
/// seeing these arguments, the program must call [`main`](super::main).
pub(crate) const ARGUMENTS: [&str; 2] = ["lab", "guest"];

/// The work that the host packs into a QEMU virtual machine's image.
///
/// The machine's command line gives a range of indexes. If `replays` (measurements to repeat with
/// packet capture) is not empty, the range selects from that list. Otherwise it selects rounds,
/// each of which measures every combination of HTTP workload and TLS configuration once on one
/// network. A machine that gets no range checks the emulated networks against their settings.
#[derive(Serialize, Deserialize)]
pub(crate) struct Payload<Plan> {
    pub(crate) plan: Plan,
    pub(crate) replays: Vec<Replay>,
}

/// A result that the lab's QEMU virtual machine sends to the host, as one line of JSON.
#[derive(Serialize, Deserialize)]
pub(crate) enum Message {
    Setup(Setup),
    Sample(SampleId, Measurement),
    Replayed(Box<Replayed>),
    Failure { cause: String, help: String },
}

impl Message {
    pub(super) fn send(&self, port: &mut dyn Write) -> io::Result<()> {
        port.write_all((serde_json::to_string(self)? + "\n").as_bytes())?;
        port.flush()
    }
}

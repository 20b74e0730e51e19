//! The data that the host gives to a QEMU guest, and the messages that the guest sends back.

use std::io::{self, Write};

use serde::{Deserialize, Serialize};

use crate::grid::SampleId;
use crate::lane::replay::{Replay, Replayed};
use crate::record::{Measurement, Setup};

/// The command-line arguments with which this program starts inside a QEMU guest. The start and the
/// end of the range of work for that guest may follow. On seeing these arguments, the program must
/// call [`main`](super::main).
pub(crate) const ARGUMENTS: [&str; 2] = ["lab", "guest"];

/// The work that the host packs into a QEMU guest's image.
///
/// The guest's command line gives a range of indexes. If `replays` (samples to repeat with packet
/// capture) is not empty, the range selects from that list. Otherwise it selects the rounds of
/// samples to take. A guest that gets no range checks the emulated networks against their settings.
#[derive(Serialize, Deserialize)]
pub(crate) struct Payload<Plan> {
    pub(crate) plan: Plan,
    pub(crate) replays: Vec<Replay>,
}

/// A result that a guest sends to the host, as one line of JSON.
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

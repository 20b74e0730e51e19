//! Recognises the column headings, and the units that they name, in the CSV file of client networks
//! that `--audience` reads.

use keyshare_lab::units;

/// The property of a client network, such as its RTT, that one column of the `--audience` CSV file
/// gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Field {
    Name,
    Rtt,
    Bandwidth,
    Uplink,
    Loss,
    Weight,
}

impl Field {
    const ALL: [Self; 6] =
        [Self::Name, Self::Rtt, Self::Bandwidth, Self::Uplink, Self::Loss, Self::Weight];

    /// Returns the field's usual heading, which error messages use as its name.
    pub(super) fn name(self) -> &'static str {
        self.headings().next().unwrap_or_default()
    }

    /// Returns the headings that name this field, in lower case and without spaces or punctuation.
    fn headings(self) -> impl Iterator<Item = &'static str> {
        let all = match self {
            Self::Name => "name network networkname label segment region country",
            Self::Rtt => "rtt roundtrip roundtriptime latency ping",
            Self::Bandwidth => "bandwidth rate downlink download down downrate throughput speed",
            Self::Uplink => "uplink upload up uprate",
            Self::Loss => "loss packetloss lossrate",
            Self::Weight => {
                "weight share count connections clients users visits sessions requests traffic percent"
            }
        };
        all.split(' ')
    }

    /// Parses the unit at the end of a CSV column heading, such as the `ms` of `rtt_ms`. Returns
    /// the unit as it would be written after a number, an empty string if `rest` is empty, or
    /// `None` if `rest` is not a unit for this kind of column.
    fn unit(self, rest: &str) -> Option<String> {
        // A heading such as `rate_mbit_s` arrives here as `mbits`, with its separators removed.
        let lower = rest.to_ascii_lowercase().replace("bits", "bit");
        match self {
            _ if rest.is_empty() => Some(String::new()),
            Self::Rtt => units::duration(&format!("1{rest}")).ok().map(|_| rest.into()),
            // The letter case is kept, so that a unit which may mean bytes, such as `MBps`, is
            // refused when a cell is parsed.
            Self::Bandwidth | Self::Uplink => units::bit_rate(&format!("1{lower}"))
                .ok()
                .map(|_| if lower.contains("bit") { lower } else { rest.into() }),
            Self::Loss | Self::Weight => {
                ["%", "pct", "percent"].contains(&lower.as_str()).then(|| "%".into())
            }
            Self::Name => None,
        }
    }
}

/// A column with a recognised heading, such as `RTT (ms)`, in the CSV file of client networks.
#[derive(Clone)]
pub(super) struct Column {
    pub(super) field: Field,
    pub(super) index: usize,
    /// The unit in the CSV column's heading, such as `ms`, which applies to values that are written
    /// without a unit. It may be empty.
    pub(super) unit: String,
}

impl Column {
    /// Parses a heading such as `RTT (ms)`, `loss_percent` or `Bandwidth in Mbit/s`. Returns `None`
    /// if the heading names no known field.
    pub(super) fn new(index: usize, heading: &str) -> Option<Self> {
        let words = heading.split(|c: char| !c.is_alphanumeric() && !"%/".contains(c));
        let plain = String::from_iter(words.filter(|word| !word.eq_ignore_ascii_case("in")));
        Field::ALL.into_iter().find_map(|field| {
            let unit = field.headings().find_map(|known| {
                let (start, rest) = plain.split_at_checked(known.len())?;
                start.eq_ignore_ascii_case(known).then(|| field.unit(rest))?
            });
            Some(Self { field, index, unit: unit? })
        })
    }
}

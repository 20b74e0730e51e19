//! Describes a service's audience: the networks that its clients are on, and the share of clients
//! that resume a session.

mod columns;
mod file;
mod list;
mod numbers;

use keyshare_netsim::Conditions;
use miette::{Result, ensure};

pub use file::AudienceFile;
pub use list::{named_networks, resumed_share};

/// The most client networks that `--audience` may list. Timing each takes tens of seconds.
const MAX_NETWORKS: usize = 12;

/// One of the networks that a service's clients are on, with its share of the connections.
#[derive(Clone, Debug, PartialEq)]
pub struct Member {
    /// The user's name for the network. It may be any text, so it must be escaped before it is
    /// shown.
    pub name: String,
    /// The fraction of all connections that come over this network, above zero and up to one.
    pub share: f64,
    /// The bandwidth, round-trip time, loss and other settings of the network.
    pub path: Conditions,
}

/// The clients of a service: their networks, and how many resume a session. All the networks have
/// the same MTU, IP version and initial windows.
pub struct Audience {
    pub(crate) members: Vec<Member>,
    /// Whether the user listed the clients' networks with `--audience`, rather than describing a
    /// single network.
    pub(crate) is_listed: bool,
    pub(crate) resumed: Option<f64>,
}

impl Audience {
    /// Describes clients that are spread over the networks in `members`, and that never resume a
    /// session. The networks come from [`named_networks`] or an [`AudienceFile`].
    pub fn of(members: Vec<Member>) -> Self {
        Self { members, is_listed: true, resumed: None }
    }

    /// Describes clients that are all on the one network `path`, and that never resume a session.
    pub fn on(path: Conditions) -> Self {
        let members = vec![Member { name: String::new(), share: 1.0, path }];
        Self { members, is_listed: false, resumed: None }
    }

    /// Sets the fraction of clients, from zero to one, that resume a session.
    pub fn with_resumed(self, resumed: Option<f64>) -> Self {
        Self { resumed, ..self }
    }

    /// Returns whether the reported times combine several kinds of client, each weighted by its
    /// share. That is so with `--audience` (a list of client networks) or `--resumed` (the share of
    /// clients that resume a session).
    pub(crate) fn is_mixed(&self) -> bool {
        self.is_listed || self.resumed.is_some()
    }

    pub(crate) fn resumed_share(&self) -> f64 {
        self.resumed.unwrap_or(0.0)
    }

    pub(crate) fn paths(&self) -> impl Iterator<Item = &Conditions> {
        self.members.iter().map(|member| &member.path)
    }

    /// Returns the index of the network with the largest share of connections, or the first such
    /// network if several tie.
    pub(crate) fn largest(&self) -> usize {
        let share = |index: &usize| self.members[*index].share;
        let indexes = (0..self.members.len()).rev();
        indexes.max_by(|one, other| share(one).total_cmp(&share(other))).unwrap_or(0)
    }

    /// Returns the client network with the shortest round-trip time, where a flight is least likely
    /// to fit in one round trip. All the networks have the same initial windows, but QUIC's pacer
    /// releases fewer datagrams within a shorter round trip.
    pub(crate) fn shortest_rtt_path(&self) -> &Conditions {
        self.paths().min_by_key(|path| path.rtt).expect("an audience has a network")
    }
}

/// Scales the networks' weights so that they sum to one. Networks with a weight of zero are
/// dropped. Those with identical bandwidth, RTT and other settings are merged under the first one's
/// name.
fn normalize_shares(weighted: Vec<Member>) -> Result<Vec<Member>> {
    let total: f64 = weighted.iter().map(|member| member.share).sum();
    ensure!(
        total > 0.0 && total.is_finite(),
        help = "give at least one network a weight above zero, such as 60",
        "the weights add up to {total}"
    );
    let mut members: Vec<Member> = Vec::new();
    for member in weighted.into_iter().filter(|member| member.share / total > 0.0) {
        match members.iter_mut().find(|earlier| earlier.path == member.path) {
            Some(earlier) => earlier.share += member.share,
            None => members.push(member),
        }
        ensure!(
            members.len() <= MAX_NETWORKS,
            help = "group similar rows into one and add up their weights, but keep the slowest \
                    tenth of your clients apart, since they decide p95",
            "the audience has over {MAX_NETWORKS} different networks, and the lab would time each in turn"
        );
    }
    members.iter_mut().for_each(|member| member.share /= total);
    Ok(members)
}

/// A network's weight as the user wrote it: a count, a fraction or a percentage of connections.
#[derive(Clone, Copy)]
struct Weight {
    amount: f64,
    is_percent: bool,
}

impl Weight {
    /// Parses a non-negative number, which may have a decimal point and a percent sign.
    fn parse(text: &str) -> Result<Self> {
        let number = text.trim().strip_suffix('%');
        let amount = number.unwrap_or(text).trim().parse().unwrap_or(f64::NAN);
        ensure!(
            (0.0..f64::INFINITY).contains(&amount),
            help = "write a count such as 1200, or a share such as 60%",
            "{text:?} is not a number of zero or more"
        );
        Ok(Self { amount, is_percent: number.is_some() })
    }

    /// Refuses a mixture of percentages and bare numbers. Next to 60%, a bare 0.3 could be a
    /// fraction, a percentage or a count.
    fn check_scale(self, earlier: &[Self], text: &str) -> Result<()> {
        let first = earlier.iter().find(|weight| weight.amount > 0.0);
        ensure!(
            self.amount == 0.0 || first.is_none_or(|first| first.is_percent == self.is_percent),
            help = "write every weight as a percentage, or every one as a count",
            "{text:?} is not on the scale of the weights before it"
        );
        Ok(())
    }
}

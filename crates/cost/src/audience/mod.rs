//! The clients of a service: the networks that they are on, and how many of them return.

mod columns;
mod file;
mod list;
mod numbers;

use keyshare_netsim::Conditions;
use miette::{Result, ensure};

pub use file::AudienceFile;
pub use list::{named_networks, resumed_share};

/// Each network takes the lab some tens of seconds.
const MAX_NETWORKS: usize = 12;

/// One network of an audience.
#[derive(Clone, Debug, PartialEq)]
pub struct Member {
    /// What the user calls it, which may be any text.
    pub name: String,
    /// Its share of all connections, above zero and up to one.
    pub share: f64,
    /// The path between the server and these clients.
    pub path: Conditions,
}

/// Who connects. All of its paths have the same MTU, version of IP and initial windows.
pub struct Audience {
    pub(crate) members: Vec<Member>,
    /// Whether the user gave a list of networks, and not the flags of one path.
    pub(crate) is_listed: bool,
    pub(crate) resumed: Option<f64>,
}

impl Audience {
    /// New clients on these networks, which come from [`named_networks`] or an [`AudienceFile`].
    pub fn of(members: Vec<Member>) -> Self {
        Self { members, is_listed: true, resumed: None }
    }

    /// New clients that are all on one path.
    pub fn on(path: Conditions) -> Self {
        let members = vec![Member { name: String::new(), share: 1.0, path }];
        Self { members, is_listed: false, resumed: None }
    }

    /// The same, where this share of the clients, from zero to one, resumes a session.
    pub fn with_resumed(self, resumed: Option<f64>) -> Self {
        Self { resumed, ..self }
    }

    /// Whether times are weighted over several kinds of connection.
    pub(crate) fn is_mixed(&self) -> bool {
        self.is_listed || self.resumed.is_some()
    }

    pub(crate) fn resumed_share(&self) -> f64 {
        self.resumed.unwrap_or(0.0)
    }

    pub(crate) fn paths(&self) -> impl Iterator<Item = &Conditions> {
        self.members.iter().map(|member| &member.path)
    }

    /// The index of the first network with the largest share.
    pub(crate) fn largest(&self) -> usize {
        let share = |index: &usize| self.members[*index].share;
        let indexes = (0..self.members.len()).rev();
        indexes.max_by(|one, other| share(one).total_cmp(&share(other))).unwrap_or(0)
    }

    /// The path with the shortest round trip, on which QUIC's pacer lets the least go in time. What
    /// a first flight may hold is otherwise the same on all.
    pub(crate) fn tightest(&self) -> &Conditions {
        self.paths().min_by_key(|path| path.rtt).expect("an audience has a network")
    }
}

/// Turns weights on any scale into shares. Networks with no weight are left out, and those with the
/// same path become one, under the first one's name.
fn in_shares(weighted: Vec<Member>) -> Result<Vec<Member>> {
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

/// How much of the connections a network has, on the user's own scale.
#[derive(Clone, Copy)]
struct Weight {
    amount: f64,
    is_percent: bool,
}

impl Weight {
    /// Takes a number with a decimal point, and with or without a percent sign.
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

    /// Beside 60%, a bare 0.3 could be a fraction, a percentage or a count.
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

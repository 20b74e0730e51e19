//! Predicts handshakes with initial congestion windows other than the user's: larger ones that
//! would make them fit, and the one that they would have over QUIC.

use keyshare_endpoint::{AddressValidation, Protocol};
use keyshare_netsim::Conditions;

use crate::prediction::{Fit, Prediction};
use crate::variant::Variant;
use crate::{Plan, Remedy, Step, quic};

/// The largest initial congestion window, in datagrams, that is tried in order to make a QUIC
/// handshake fit. quinn's pacer spreads even a large window over time. A still larger window would
/// be paced faster, but no operator would configure one.
const MAX_QUIC_INITCWND: u32 = 100;
const USUAL_INITCWND: u32 = 10;

impl Plan {
    /// Returns the larger initial congestion windows to try, as `[client, server]`, or `None` if no
    /// handshake would gain from them.
    pub(crate) fn find_larger_windows(&self) -> Option<[u32; 2]> {
        match self.question.protocol.is_quic() {
            true => self.quic_window_for_most_steps(),
            false => self.window_for_every_step(),
        }
    }

    /// Returns initial congestion windows, as `[client, server]`, that hold the handshake of every
    /// post-quantum option (such as ML-DSA-87 certificates), or `None` if the current windows do. A
    /// side's window is enlarged only if one of those handshakes overflows it.
    fn window_for_every_step(&self) -> Option<[u32; 2]> {
        let network = self.question.audience.shortest_rtt_path();
        let needs = Step::ALL.map(|step| self.predict(self.step(step), network).least_windows);
        let mut windows = network.initial_windows();
        for (side, initcwnd) in windows.iter_mut().enumerate() {
            let most = needs.iter().map(|need| need[side] as u32).fold(0, u32::max);
            if most > *initcwnd {
                // The spare segment keeps the largest flight from being a close fit.
                *initcwnd = (most + 1).next_multiple_of(10);
            }
        }
        (windows != network.initial_windows()).then_some(windows)
    }

    /// Returns larger initial congestion windows for QUIC, as `[client, server]`, or `None` if they
    /// would not help. The server's window minimizes the total of extra round trips over all
    /// post-quantum options (such as ML-DSA-44 certificates), assuming that the client has an
    /// address token. A tie goes to the window that leaves more handshakes a packet to spare, and
    /// then to the smaller window.
    fn quic_window_for_most_steps(&self) -> Option<[u32; 2]> {
        let (network, protocol) =
            (self.question.audience.shortest_rtt_path(), self.question.protocol);
        let [client, _] = self.window_for_every_step()?;
        let waits = |path: &Conditions| {
            let predict = |step| {
                Prediction::new(path, protocol, AddressValidation::Token, self.step(step).flights)
            };
            Step::ALL
                .map(predict)
                .iter()
                .map(|one| (one.round_trips, one.fit != Fit::Fits))
                .fold((0, 0), |sum, one| (sum.0 + one.0, sum.1 + u32::from(one.1)))
        };
        let larger = (10..=MAX_QUIC_INITCWND).step_by(10).filter(|&size| size > network.initcwnd);
        let paths = [network.initcwnd].into_iter().chain(larger);
        let best = paths.map(|server| with_windows(network, [client, server])).min_by_key(waits)?;
        (best != *network).then(|| best.initial_windows())
    }

    /// Returns what else is needed for a larger initial congestion window to help. Over QUIC the
    /// client needs an address token, or the amplification limit stops the server first. Over TCP
    /// nothing else is needed.
    pub(crate) fn remedy_with_larger_window(&self) -> Option<Remedy> {
        self.question.protocol.is_quic().then_some(Remedy::AddressToken)
    }

    /// Predicts the extra round trips that a handshake with the TLS configuration `variant` would
    /// take if the service moved from TCP to QUIC. Returns `None` if the service uses QUIC already,
    /// or if the MTU of `network` is too small for QUIC.
    pub(crate) fn round_trips_over_quic(
        &self,
        variant: &Variant,
        network: &Conditions,
    ) -> Option<u32> {
        // A route's initcwnd only affects TCP, so QUIC is predicted with its library's default
        // window.
        let network = &with_windows(network, [USUAL_INITCWND; 2]);
        (!self.question.protocol.is_quic() && keyshare_lab::check_quic(network).is_ok()).then(
            || {
                let flights = variant.handshake(Protocol::Http3).flights();
                quic::predict(network, variant.validation(), flights).round_trips
            },
        )
    }
}

pub(crate) fn with_windows(network: &Conditions, [client, server]: [u32; 2]) -> Conditions {
    let mut path = network.clone();
    (path.initcwnd, path.client_initcwnd) = (server, Some(client).filter(|&own| own != server));
    path
}

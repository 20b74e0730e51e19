//! Counts the packets and extra round trips of a first-time client's handshake on one network. They
//! come from a packet capture if there is a usable one, and are otherwise predicted from the sizes
//! of the handshake's flights.

use keyshare_endpoint::Flights;
use keyshare_lab::timeline::{Content, Limit, Timeline};
use keyshare_netsim::Conditions;

use crate::prediction::Prediction;
use crate::variant::Variant;
use crate::{Fit, Plan, Remedy};

/// The packets and extra round trips that a handshake takes with one TLS configuration on one
/// network.
pub(crate) struct PathOutcome<'a> {
    pub(crate) timeline: Option<&'a Timeline>,
    pub(crate) flights: Flights,
    /// The packets and round trips that are predicted from the sizes in `flights`.
    pub(crate) prediction: Prediction,
    /// How many packets the ClientHello and the server's flight take, in that order.
    pub(crate) segments: [u64; 2],
    /// The round trips spent waiting for a congestion window, the amplification limit or a Retry.
    pub(crate) round_trips: u32,
    /// Whether `segments` and `round_trips` were counted in a packet capture rather than predicted.
    pub(crate) is_from_capture: bool,
}

impl PathOutcome<'_> {
    /// Returns how many bytes the server's flight could grow before the server had to wait for an
    /// acknowledgement. The result is negative if the flight is already too large.
    pub(crate) fn room_bytes(&self) -> i64 {
        self.prediction.allowed_bytes as i64 - self.flights.server as i64
    }

    pub(crate) fn fit(&self) -> Fit {
        match self.prediction.fit {
            // A client saves a packet if it sends its ChangeCipherSpec with its certificates, and
            // QUIC may fit a few bytes more than was predicted.
            Fit::Over if self.round_trips == 0 && self.room_bytes() >= 0 => Fit::Close,
            // A wait that the capture shows overrides a prediction that the handshake fits.
            _ if self.round_trips > 0 => Fit::Over,
            fit => fit,
        }
    }
}

impl Plan {
    /// Works out the packets and extra round trips of a handshake with the TLS configuration
    /// `variant` on the network `path`. They are counted in the packet capture `timeline` if its
    /// handshake met no loss and the capture cannot have missed a wait, and are otherwise
    /// predicted.
    pub(crate) fn path_outcome<'a>(
        &self,
        variant: &Variant,
        path: &Conditions,
        timeline: Option<&'a Timeline>,
    ) -> PathOutcome<'a> {
        // Loss hides the waits for the window, and can change how a flight is cut into packets.
        let counted = timeline
            .and_then(|timeline| Some((captured_flights(timeline), timeline.handshake_waits()?)));
        let flights = counted.map_or(variant.flights, |((flights, _), _)| flights);
        let protocol = self.question.protocol;
        let mut prediction = Prediction::new(path, protocol, variant.validation(), flights);
        let counted =
            counted.filter(|&(_, waits)| !self.may_hide_a_wait(&prediction, flights, waits));
        if let Some((_, waits)) =
            counted.filter(|_| protocol.is_quic() && !prediction.client_overflows)
        {
            // The capacity of a datagram is only known to within a few bytes, so the predicted
            // limit is moved to agree with whether the captured server waited.
            prediction.allowed_bytes = match waits {
                0 => prediction.allowed_bytes.max(flights.server),
                _ => prediction.allowed_bytes.min(flights.server - 1),
            };
        }
        let (segments, round_trips) = match counted {
            Some(((_, segments), waits)) => {
                (segments, waits as u32 + u32::from(variant.remedy == Some(Remedy::Retry)))
            }
            None => ([prediction.packets[0], prediction.packets[1]], prediction.round_trips),
        };
        PathOutcome {
            timeline,
            flights,
            prediction,
            segments,
            round_trips,
            is_from_capture: counted.is_some(),
        }
    }

    /// Returns whether a packet capture may show too few extra round trips, in which case the
    /// prediction is used instead. A capture only shows a sender waiting for an acknowledgement, so
    /// it misses a delay by QUIC's pacer. It also misses a wait in the client's last flight if no
    /// request follows, because the client finishes before that flight has left.
    fn may_hide_a_wait(&self, prediction: &Prediction, flights: Flights, waits: usize) -> bool {
        let is_paced = self.question.protocol.is_quic()
            && waits == 0
            && flights.server > prediction.allowed_bytes
            && prediction.limit == Limit::CongestionWindow;
        // With no request to make, a client is done before its own flight has left.
        is_paced || (prediction.client_overflows && self.question.response_bytes == 0)
    }
}

/// Returns the sizes of a captured handshake's three flights, and how many packets the ClientHello
/// and the server's flight took.
fn captured_flights(timeline: &Timeline) -> (Flights, [u64; 2]) {
    let (hello_segments, client_hello) = timeline.flight(true, &[Content::ClientHello]);
    let (server_segments, _) =
        timeline.flight(false, &[Content::ServerHello, Content::Authentication]);
    let handshake = &timeline.handshake;
    let last_over_tcp = handshake.handshake_bytes_sent.saturating_sub(client_hello);
    let [client_hello, server, client_finished] = handshake.tls_flight_bytes.unwrap_or([
        client_hello,
        handshake.handshake_bytes_received,
        last_over_tcp,
    ]);
    let flights = Flights { client_hello, server, client_finished };
    (flights, [hello_segments, server_segments])
}

//! How a new client's handshake fares on one network, by its capture or else by its sizes.

use keyshare_endpoint::Flights;
use keyshare_lab::timeline::{Content, Limit, Timeline};
use keyshare_netsim::Conditions;

use crate::prediction::Prediction;
use crate::variant::Variant;
use crate::{Fit, Plan, Remedy};

/// The packets and the waits of one variant on one path.
pub(crate) struct Passage<'a> {
    pub(crate) timeline: Option<&'a Timeline>,
    pub(crate) flights: Flights,
    /// What the sizes of those flights predict.
    pub(crate) prediction: Prediction,
    /// The segments of the ClientHello and of the server's flight.
    pub(crate) segments: [u64; 2],
    pub(crate) round_trips: u32,
    pub(crate) is_counted: bool,
}

impl Passage<'_> {
    /// What the server may send at first beyond its flight, which is negative if that overflows.
    pub(crate) fn room_bytes(&self) -> i64 {
        self.prediction.allowed_bytes as i64 - self.flights.server as i64
    }

    pub(crate) fn fit(&self) -> Fit {
        match self.prediction.fit {
            // A client saves a packet if it sends its ChangeCipherSpec with its certificates, and
            // QUIC may fit a few bytes more than was predicted.
            Fit::Over if self.round_trips == 0 && self.room_bytes() >= 0 => Fit::Close,
            // What a capture shows counts for more than a prediction.
            _ if self.round_trips > 0 => Fit::Over,
            fit => fit,
        }
    }
}

impl Plan {
    /// Sizes and round trips come from the time line, if there is a clean one.
    pub(crate) fn passage<'a>(
        &self,
        variant: &Variant,
        path: &Conditions,
        timeline: Option<&'a Timeline>,
    ) -> Passage<'a> {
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
            // A datagram's room is known only to some bytes, and at the very limit the capture decides.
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
        Passage {
            timeline,
            flights,
            prediction,
            segments,
            round_trips,
            is_counted: counted.is_some(),
        }
    }

    /// A capture shows the waits for an acknowledgement that came before the client was done.
    fn may_hide_a_wait(&self, prediction: &Prediction, flights: Flights, waits: usize) -> bool {
        let is_paced = self.question.protocol.is_quic()
            && waits == 0
            && flights.server > prediction.allowed_bytes
            && prediction.limit == Limit::CongestionWindow;
        // With no request to make, a client is done before its own flight has left.
        is_paced || (prediction.client_overflows && self.question.response_bytes == 0)
    }
}

/// The flights in a capture, with the segments of the ClientHello and of the server's flight.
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

//! Finds out which TLS versions, curves and chains a server supports, after the server has rejected
//! all of the probe's TLS 1.3 handshakes.

use rustls::{CipherSuite, ProtocolVersion};

use super::address_probe::AddressProbe;
use super::flight::{Flight, ServerHello};
use super::legacy_hello::{CURVES, LegacyHello, group_name, older_suite_name, older_version_name};
use super::offer::Attempt;
use super::{AddressFindings, ClientCertificate, OlderTls, OtherTls13};
use crate::Group;
use crate::negotiated::iana_name;

impl AddressProbe<'_> {
    pub(super) async fn look_below_tls_1_3(&mut self, found: &mut AddressFindings) {
        let widest = self.legacy_handshake(true, &CURVES, None).await;
        if let Some(retry) = widest.retry.filter(|retry| retry.version == ProtocolVersion::TLSv1_3)
        {
            found.other_tls_1_3 = Some(other_tls_1_3(retry));
            return;
        }
        // Some servers turn down any ClientHello that mentions a version newer than their own.
        let flight = match widest.hello {
            Some(_) => widest,
            None => self.legacy_handshake(false, &CURVES, None).await,
        };
        let Some(hello) = flight.hello.filter(|_| !flight.chain.is_empty()) else { return };
        let names = older_version_name(hello.version).zip(older_suite_name(hello.cipher_suite));
        let Some((version, cipher_suite)) = names else { return };
        if hello.is_downgrade {
            found.other_tls_1_3 = Some(OtherTls13 { group: None, cipher_suite: None });
        }
        found.client_certificate = Some(match flight.asks_for_certificate {
            true => ClientCertificate::Requested,
            false => ClientCertificate::NotRequested,
        });
        let first = Attempt { flight, ..Attempt::default() };
        found.chain = self.verify_chain(&first);

        let leaf = found.chain.as_ref().and_then(|chain| chain.leaf());
        let leaf_curve = leaf.and_then(|leaf| curve_of(&leaf.key_algorithm));
        let groups = self.curves(first.flight.curve, leaf_curve).await;
        found.older_tls = Some(OlderTls { version, cipher_suite, groups });

        let flight =
            self.legacy_handshake(false, &CURVES, Some(!cipher_suite.contains("ECDSA"))).await;
        if flight.chain != first.flight.chain {
            found.other_chains.extend(self.verify_chain(&Attempt { flight, ..Attempt::default() }));
        }
    }

    /// Returns the names of the ECDHE curves that the server accepts, starting with the `chosen`
    /// curve. Each ClientHello also offers `leaf_curve`, because a server sends an ECDSA
    /// certificate only to a client that offers the certificate's curve (RFC 8422, section 5.1).
    async fn curves(&mut self, chosen: Option<u16>, leaf_curve: Option<u16>) -> Vec<String> {
        let Some(chosen) = chosen else { return Vec::new() };
        let mut names = vec![group_name(chosen)];
        for curve in CURVES.into_iter().filter(|&curve| curve != chosen) {
            let offered =
                Vec::from_iter([curve].into_iter().chain(leaf_curve.filter(|&own| own != curve)));
            if self.legacy_handshake(false, &offered, None).await.curve == Some(curve) {
                names.push(group_name(curve));
            }
        }
        names
    }

    /// Sends a hand-built ClientHello on a new connection, and returns the server's messages. The
    /// result is empty if the connection failed or the server sent nothing.
    async fn legacy_handshake(
        &mut self,
        offers_tls_1_3: bool,
        curves: &[u16],
        ecdsa: Option<bool>,
    ) -> Flight {
        let Some(stream) = self.open_tcp().await else { return Flight::default() };
        let hello = LegacyHello { name: &self.offer.name, offers_tls_1_3, curves, ecdsa };
        let (flight, is_timeout) = hello.run(stream, self.time_limit()).await;
        self.note_timeout(is_timeout);
        flight
    }
}

fn other_tls_1_3(retry: ServerHello) -> OtherTls13 {
    let suite = CipherSuite::from(retry.cipher_suite);
    let is_ours = (0x1301..=0x1303).contains(&retry.cipher_suite);
    let suite_name =
        || iana_name(suite).unwrap_or_else(|| format!("cipher suite {}", retry.cipher_suite));
    OtherTls13 {
        group: retry.group.filter(|&code| Group::of(code.into()).is_none()).map(group_name),
        cipher_suite: (!is_ours).then(suite_name),
    }
}

fn curve_of(key_algorithm: &str) -> Option<u16> {
    let names = ["ecdsa-p256", "ecdsa-p384", "ecdsa-p521"];
    names
        .into_iter()
        .zip(&CURVES[1..])
        .find_map(|(name, &curve)| (name == key_algorithm).then_some(curve))
}

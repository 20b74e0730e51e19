//! Builds a ClientHello by hand that offers nearly every TLS version, cipher suite and group. The
//! probe sends it to a server that rejected every TLS 1.3 handshake, to tell an old server from a
//! TLS 1.3 server that merely lacks Keyshare's groups.
//!
//! Before TLS 1.3 a server sends its choices and its chain unencrypted. So the probe needs no keys
//! to read them, and can offer cipher suites that rustls does not implement.

use std::time::Duration;

use rustls::pki_types::ServerName;
use rustls::{NamedGroup, ProtocolVersion};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::timeout;

use super::flight::{Flight, extension};
use super::offer::every_scheme;
use super::records::Records;
use super::tcp::CLOSE_TIMEOUT;
use crate::Group;
use crate::flights::vector;

/// The codes and IANA names of the cipher suites that the probe offers for TLS 1.2 and older, in
/// order of preference.
const OLDER_SUITES: [(u16, &str); 27] = [
    (0xc02b, "TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256"),
    (0xc02f, "TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256"),
    (0xc02c, "TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384"),
    (0xc030, "TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384"),
    (0xcca9, "TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256"),
    (0xcca8, "TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256"),
    (0xc023, "TLS_ECDHE_ECDSA_WITH_AES_128_CBC_SHA256"),
    (0xc027, "TLS_ECDHE_RSA_WITH_AES_128_CBC_SHA256"),
    (0xc024, "TLS_ECDHE_ECDSA_WITH_AES_256_CBC_SHA384"),
    (0xc028, "TLS_ECDHE_RSA_WITH_AES_256_CBC_SHA384"),
    (0xc009, "TLS_ECDHE_ECDSA_WITH_AES_128_CBC_SHA"),
    (0xc013, "TLS_ECDHE_RSA_WITH_AES_128_CBC_SHA"),
    (0xc00a, "TLS_ECDHE_ECDSA_WITH_AES_256_CBC_SHA"),
    (0xc014, "TLS_ECDHE_RSA_WITH_AES_256_CBC_SHA"),
    (0x009e, "TLS_DHE_RSA_WITH_AES_128_GCM_SHA256"),
    (0x009f, "TLS_DHE_RSA_WITH_AES_256_GCM_SHA384"),
    (0x0067, "TLS_DHE_RSA_WITH_AES_128_CBC_SHA256"),
    (0x006b, "TLS_DHE_RSA_WITH_AES_256_CBC_SHA256"),
    (0x0033, "TLS_DHE_RSA_WITH_AES_128_CBC_SHA"),
    (0x0039, "TLS_DHE_RSA_WITH_AES_256_CBC_SHA"),
    (0x009c, "TLS_RSA_WITH_AES_128_GCM_SHA256"),
    (0x009d, "TLS_RSA_WITH_AES_256_GCM_SHA384"),
    (0x003c, "TLS_RSA_WITH_AES_128_CBC_SHA256"),
    (0x003d, "TLS_RSA_WITH_AES_256_CBC_SHA256"),
    (0x002f, "TLS_RSA_WITH_AES_128_CBC_SHA"),
    (0x0035, "TLS_RSA_WITH_AES_256_CBC_SHA"),
    (0x000a, "TLS_RSA_WITH_3DES_EDE_CBC_SHA"),
];
/// The signalling cipher suite TLS_EMPTY_RENEGOTIATION_INFO_SCSV (RFC 5746). Some servers refuse a
/// client that does not offer it.
const SAFE_RENEGOTIATION: u16 = 0x00ff;

/// The TLS codes of the curves that the probe offers for ECDHE: X25519, P-256, P-384, P-521 and
/// X448.
pub(super) const CURVES: [u16; 5] = [29, 23, 24, 25, 30];

pub(super) struct LegacyHello<'a> {
    pub(super) name: &'a ServerName<'static>,
    pub(super) offers_tls_1_3: bool,
    pub(super) curves: &'a [u16],
    /// Which older cipher suites to offer: only ECDSA suites for `Some(true)`, only the other
    /// suites for `Some(false)`, and all suites for `None`.
    pub(super) ecdsa: Option<bool>,
}

impl LegacyHello<'_> {
    /// Sends the ClientHello and reads until the server waits for the client. Returns the server's
    /// messages, and whether the exchange timed out.
    pub(super) async fn run(&self, mut stream: TcpStream, time_limit: Duration) -> (Flight, bool) {
        let (mut records, mut buffer) = (Records::default(), [0; 4096]);
        let exchange = async {
            stream.write_all(&self.client_hello()).await.ok()?;
            while !records.have_ended() && records.flight.retry.is_none() {
                let length = stream.read(&mut buffer).await.ok().filter(|&length| length > 0)?;
                records.add(&buffer[..length], None);
            }
            Some(())
        };
        let is_timeout = timeout(time_limit, exchange).await.is_err();
        drop(stream.shutdown().await);
        drop(timeout(CLOSE_TIMEOUT, tokio::io::copy(&mut stream, &mut tokio::io::sink())).await);
        (records.flight, is_timeout)
    }

    fn client_hello(&self) -> Vec<u8> {
        let fits = |name: &str| self.ecdsa.is_none_or(|wanted| name.contains("ECDSA") == wanted);
        let older = OLDER_SUITES.iter().filter(|(_, name)| fits(name)).map(|&(code, _)| code);
        let newer = (0x1301..=0x1305).chain([0x00c6, 0x00c7]).filter(|_| self.offers_tls_1_3);
        let suites = codes(newer.chain(older).chain([SAFE_RENEGOTIATION]));
        let mut random = [0; 32];
        // No key is derived from the client random, so zeros will do if the random source fails.
        let _ = aws_lc_rs::rand::fill(&mut random);
        let start =
            [&[3, 3][..], &random, &vector(1, &[]), &vector(2, &suites), &vector(1, &[0])].concat();
        let mut extensions = self.extensions();
        // Some load balancers hang on a ClientHello of 256 to 511 bytes (RFC 7685).
        let short_by = 512_usize.saturating_sub(start.len() + extensions.len());
        extensions.extend(with_kind(extension::PADDING, &vec![0; short_by]));
        let hello = [&[1][..], &vector(3, &[start, vector(2, &extensions)].concat())].concat();
        [&[22, 3, 1][..], &vector(2, &hello)].concat()
    }

    fn extensions(&self) -> Vec<u8> {
        let (mut all, mut groups) = (Vec::new(), self.curves.to_vec());
        let mut add = |kind, body: &[u8]| all.extend(with_kind(kind, body));
        if let ServerName::DnsName(name) = self.name {
            let host = vector(2, name.as_ref().trim_end_matches('.').as_bytes());
            add(extension::SERVER_NAME, &vector(2, &[&[0][..], &host].concat()));
        }
        if self.offers_tls_1_3 {
            // These codes are the Brainpool curves, SM2 and the finite-field groups.
            groups.extend((31..=33).chain([41]).chain(256..=260));
            groups.extend(
                Group::ALL
                    .iter()
                    .filter(|group| group.post_quantum())
                    .map(|group| u16::from(group.code())),
            );
            add(extension::SUPPORTED_VERSIONS, &vector(1, &codes((0x0301..=0x0304).rev())));
            // An empty list of key shares makes a TLS 1.3 server name its group in a
            // HelloRetryRequest.
            add(extension::KEY_SHARE, &vector(2, &[]));
        }
        add(extension::SUPPORTED_GROUPS, &vector(2, &codes(groups)));
        add(extension::POINT_FORMATS, &vector(1, &[0]));
        add(extension::SIGNATURE_ALGORITHMS, &vector(2, &codes(every_scheme())));
        add(extension::STATUS_REQUEST, &[1, 0, 0, 0, 0]);
        add(extension::EXTENDED_MASTER_SECRET, &[]);
        all
    }
}

fn with_kind(kind: u16, body: &[u8]) -> Vec<u8> {
    [codes([kind]), vector(2, body)].concat()
}

fn codes(all: impl IntoIterator<Item = u16>) -> Vec<u8> {
    all.into_iter().flat_map(u16::to_be_bytes).collect()
}

/// Returns the IANA name of a cipher suite for TLS 1.2 or older, or `None` if the probe does not
/// offer that suite.
pub(super) fn older_suite_name(code: u16) -> Option<&'static str> {
    OLDER_SUITES.iter().find_map(|&(own, name)| (own == code).then_some(name))
}

pub(super) fn group_name(code: u16) -> String {
    NamedGroup::from(code).as_str().map_or_else(|| format!("group {code}"), Into::into)
}

pub(super) fn older_version_name(version: ProtocolVersion) -> Option<&'static str> {
    match version {
        ProtocolVersion::TLSv1_2 => Some("TLS 1.2"),
        ProtocolVersion::TLSv1_1 => Some("TLS 1.1"),
        ProtocolVersion::TLSv1_0 => Some("TLS 1.0"),
        ProtocolVersion::SSLv3 => Some("SSL 3.0"),
        _ => None,
    }
}

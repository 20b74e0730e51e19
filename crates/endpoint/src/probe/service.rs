//! Parses the endpoint to probe: a host, a port, and the way in which TLS starts on that port.

use std::str::FromStr;

use keyshare_basics::by_name;
use miette::{Report, Result, bail, ensure, miette};
use serde::Serialize;

use crate::{MAILBOX_RECIPES, POSTGRES_RECIPES, Recipe, SMTP_RECIPES, Target, WEB_RECIPES};

const EXAMPLE: &str = "write it like example.com, example.com:8443 or smtp://example.com";

/// The way in which a connection to a service starts TLS.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Transport {
    /// The TLS handshake starts as soon as the TCP connection is open.
    Tls,
    /// The TLS handshake is carried inside QUIC, over UDP.
    Quic,
    /// The TCP connection starts in plain text with the given protocol, and is then upgraded to
    /// TLS.
    #[serde(untagged)]
    StartTls(StartTls),
}

/// An application protocol that starts in plain text and then upgrades the connection to TLS.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum StartTls {
    /// SMTP, which upgrades to TLS with the STARTTLS command (RFC 3207).
    Smtp,
    /// IMAP, which upgrades to TLS with the STARTTLS command (RFC 9051).
    Imap,
    /// POP3, which upgrades to TLS with the STLS command (RFC 2595).
    Pop3,
    /// PostgreSQL's protocol, which upgrades to TLS with an SSLRequest message.
    Postgres,
}

/// The default port, transport, ALPN and configuration advice that a URL scheme implies.
#[derive(Debug)]
struct Scheme {
    names: &'static [&'static str],
    port: u16,
    transport: Transport,
    alpn: &'static [&'static str],
    recipes: &'static [Recipe],
}

const fn scheme(
    names: &'static [&'static str],
    port: u16,
    transport: Transport,
    alpn: &'static [&'static str],
    recipes: &'static [Recipe],
) -> Scheme {
    Scheme { names, port, transport, alpn, recipes }
}

/// The URL schemes that the probe accepts. For a target with no scheme, `--starttls` or `--quic`
/// selects the first entry that has the matching transport.
const SCHEMES: [Scheme; 11] = {
    use StartTls::*;
    use Transport::{Quic, StartTls as After, Tls};
    [
        scheme(&["https", "tls", "ssl", "wss"], 443, Tls, &["h2", "http/1.1"], WEB_RECIPES),
        scheme(&["quic", "h3"], 443, Quic, &["h3"], WEB_RECIPES),
        scheme(&["smtp"], 25, After(Smtp), &[], SMTP_RECIPES),
        scheme(&["submission"], 587, After(Smtp), &[], SMTP_RECIPES),
        scheme(&["smtps", "submissions"], 465, Tls, &[], SMTP_RECIPES),
        scheme(&["imap"], 143, After(Imap), &[], MAILBOX_RECIPES),
        scheme(&["imaps"], 993, Tls, &[], MAILBOX_RECIPES),
        scheme(&["pop3"], 110, After(Pop3), &[], MAILBOX_RECIPES),
        scheme(&["pop3s"], 995, Tls, &[], MAILBOX_RECIPES),
        scheme(&["postgres", "postgresql"], 5432, After(Postgres), &[], POSTGRES_RECIPES),
        scheme(&["ldaps"], 636, Tls, &[], &[]),
    ]
};

/// An endpoint to probe: a host, a port and a URL scheme. The user name, password, path and query
/// of the original URL are not kept.
#[derive(Clone, Debug)]
pub struct Service {
    pub(super) target: Target,
    scheme: &'static Scheme,
    /// Whether the user gave the port explicitly. Otherwise the port is the scheme's default.
    has_port: bool,
}

impl Service {
    /// Parses a host, `HOST:PORT` or a URL. `usual` is the transport to use if the text has no
    /// scheme.
    ///
    /// No error quotes the text, because the text may hold a password.
    pub fn parse(text: &str, usual: Transport) -> Result<Self> {
        let (name, rest) = match text.trim().split_once("://") {
            Some((name, rest)) if !name.contains([':', '/', '@']) => (Some(name), rest),
            _ => (None, text.trim()),
        };
        let (authority, tail) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
        // An @ is common in a web page's path. In a database URL it more likely follows a password.
        let is_web_page =
            name.is_none_or(|name| name.eq_ignore_ascii_case("https")) && !authority.contains('@');
        ensure!(
            is_web_page || !(authority.contains(':') && tail.contains('@')),
            help = "give the scheme, host and port alone; a probe needs no password and no path",
            "the URL has an @ after a /, ? or #, so it is unclear where its host begins"
        );
        // An email address is refused, because the user has not clearly asked to probe its domain.
        ensure!(
            name.is_some() || !authority.contains('@'),
            help = EXAMPLE,
            "it has an @, but is no URL"
        );
        let place = authority.rsplit('@').next().unwrap_or_default();
        let has_port = !place.ends_with([']', ':'])
            && place.contains(':')
            && place.parse::<std::net::Ipv6Addr>().is_err();
        let mut target = host_and_port(place)?;
        let scheme = match name {
            // An https URL names a web server, which may be reached over QUIC as well.
            Some(name) if usual == Transport::Quic && name.eq_ignore_ascii_case("https") => {
                usual.scheme()
            }
            Some(name) => Scheme::named(name)?,
            None => usual.scheme(),
        };
        if !has_port {
            target = target.with_port(scheme.port);
        }
        ensure!(target.port() != 0, help = "use a port from 1 to 65535", "the port is 0");
        Ok(Self { target, scheme, has_port })
    }

    /// Sets a port that was given separately from the host, as in a CSV column. Fails if the host
    /// was written with a different port.
    pub fn with_port(self, port: u16) -> Result<Self> {
        let own = self.target.port();
        ensure!(
            !self.has_port || own == port,
            help = "give the port once",
            "the port is given both as {own} and as {port}"
        );
        Ok(Self { target: self.target.with_port(port), has_port: true, ..self })
    }

    /// Returns how connections to the service start TLS: directly, within QUIC, or after STARTTLS.
    pub fn transport(&self) -> Transport {
        self.scheme.transport
    }

    /// Returns the service's host and port as an https URL, for matching `--resolve` and proxy
    /// rules.
    pub fn target(&self) -> &Target {
        &self.target
    }

    /// Returns the service's host, followed by the port unless the port is 443.
    pub fn server(&self) -> &str {
        self.target.host_header()
    }

    /// Returns the service as text that [`Self::parse`] accepts. The scheme is left out if it is
    /// https.
    pub fn name(&self) -> String {
        match self.scheme.names[0] {
            "https" => self.server().into(),
            scheme => format!("{scheme}://{}", self.target.authority()),
        }
    }

    /// Returns the application protocols (ALPN) that this service's usual clients offer.
    pub(super) fn alpn(&self) -> &'static [&'static str] {
        self.scheme.alpn
    }

    /// Returns configuration advice for the server programs that probably run this service. The URL
    /// scheme selects the programs. For https or a bare host, a well-known port takes precedence:
    /// port 993, for example, selects IMAP servers.
    pub(super) fn recipes(&self) -> &'static [Recipe] {
        let by_port = SCHEMES.iter().filter(|_| self.scheme.names[0] == "https");
        let mut by_port = by_port.filter(|scheme| scheme.port == self.target.port());
        by_port.next().unwrap_or(self.scheme).recipes
    }
}

fn host_and_port(text: &str) -> Result<Target> {
    // The URL parser would silently drop a tab, and would cut the text at a backslash.
    ensure!(!text.contains(['\t', '\\']), help = EXAMPLE, "the host is not a valid DNS name");
    text.parse().map_err(|error: Report| {
        let cause = error.to_string();
        miette!(help = EXAMPLE, "{}", cause.replace("not a URL", "not a host, HOST:PORT or URL"))
    })
}

impl Scheme {
    fn named(name: &str) -> Result<&'static Self> {
        let has_it = |scheme: &&Self| scheme.names.iter().any(|own| own.eq_ignore_ascii_case(name));
        if let Some(scheme) = SCHEMES.iter().find(has_it) {
            return Ok(scheme);
        }
        let names = SCHEMES.map(|scheme| scheme.names[0]).join(", ");
        bail!(
            help = format!("use one of {names}; or HOST:PORT for any port that speaks TLS at once"),
            "the scheme {name:?} is not one that can be probed"
        )
    }
}

impl Transport {
    fn scheme(self) -> &'static Scheme {
        SCHEMES.iter().find(|scheme| scheme.transport == self).expect("each has a scheme")
    }

    /// Returns the transport's name in JSON and CSV output, such as `tls`, `quic` or `smtp`.
    pub fn name(self) -> &'static str {
        if self == Self::Tls { "tls" } else { self.scheme().names[0] }
    }
}

impl FromStr for StartTls {
    type Err = Report;

    fn from_str(text: &str) -> Result<Self> {
        let text = if text.eq_ignore_ascii_case("postgresql") { "postgres" } else { text };
        let all = [Self::Smtp, Self::Imap, Self::Pop3, Self::Postgres];
        by_name("protocol", text, &all, |protocol| Transport::StartTls(protocol).name())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scheme_or_flag_picks_the_transport_and_the_usual_port() {
        let smtp = Transport::StartTls(StartTls::Smtp);
        for (text, usual, name) in [
            ("A.test", Transport::Tls, "a.test"),
            (" HTTPS://a.test:8443/x?y#z ", Transport::Tls, "a.test:8443"),
            ("https://a.test:8/@someone", Transport::Tls, "a.test:8"),
            ("::1", smtp, "smtp://[::1]:25"),
            ("[::1]", smtp, "smtp://[::1]:25"),
            ("a.test:443", smtp, "smtp://a.test:443"),
            ("imaps://a.test", smtp, "imaps://a.test:993"),
            ("https://a.test", Transport::Quic, "quic://a.test:443"),
            ("PostgreSQL://me:p@ss@a.test/db?password=x", Transport::Tls, "postgres://a.test:5432"),
        ] {
            assert_eq!(Service::parse(text, usual).unwrap().name(), name);
        }
    }

    #[test]
    fn part_of_a_password_is_never_taken_for_a_host_or_quoted() {
        for text in [
            "postgres://me:4242/secret@a.test",
            "me:p@secret#x@a.test",
            "ftp://me:secret@a.test",
            "me:secret@a b",
            "me:secret",
        ] {
            let error = Service::parse(text, Transport::Tls).unwrap_err().to_string();
            assert!(!error.contains("secret") && !error.contains("4242"), "{error}");
        }
    }
}

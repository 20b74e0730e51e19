//! Opens tunnels through HTTP proxies, and decides which targets use a proxy.

use std::net::{IpAddr, SocketAddr};
use std::str::FromStr;
use std::time::{Duration, Instant};
use std::{env, fmt, io};

use base64::prelude::{BASE64_STANDARD, Engine};
use hyper::Uri;
use hyper_util::client::proxy::matcher::Matcher;
use miette::{Context, Report, Result, bail, ensure, miette};
use percent_encoding::percent_decode_str;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use zeroize::Zeroizing;

use super::{Resolve, Target, dial};

const EXAMPLE: &str =
    "write it like http://proxy.example:3128 or http://user:password@proxy.example:3128";
const MAX_ANSWER_BYTES: usize = 16 * 1024;

/// An HTTP proxy that opens tunnels with the CONNECT method. Displaying a proxy never shows the
/// user name or the password.
#[derive(Clone)]
pub struct Proxy {
    endpoint: Target,
    /// The user name and password for Basic authentication, joined by a colon.
    credentials: Option<Zeroizing<Vec<u8>>>,
}

/// The policy that decides which targets are reached through an HTTP proxy.
#[derive(Clone)]
pub enum Proxies {
    /// Every target is reached directly, with no proxy.
    None,
    /// Every target is reached through the given proxy.
    Always(Proxy),
    /// Targets are reached through the proxy in `HTTPS_PROXY`, except for loopback and the hosts
    /// that `--resolve` or `NO_PROXY` names.
    Environment,
}

impl Proxies {
    /// Returns the proxy to use for `target`, or `None` for a direct connection. An invalid
    /// `HTTPS_PROXY` is an error only if the target would use that proxy.
    pub fn for_target(&self, target: &Target, rules: &[Resolve]) -> Result<Option<Proxy>> {
        match self {
            Self::None => Ok(None),
            Self::Always(proxy) => Ok(Some(proxy.clone())),
            Self::Environment => {
                let exceptions = variable("NO_PROXY").unwrap_or_default();
                let is_direct = is_loopback(target)
                    || Resolve::apply(rules, target).is_some()
                    || is_excepted(target, &exceptions);
                let url = variable("HTTPS_PROXY").filter(|_| !is_direct);
                url.map(|url| url.parse()).transpose().wrap_err("cannot use HTTPS_PROXY")
            }
        }
    }
}

impl FromStr for Proxies {
    type Err = Report;

    /// Parses the value of `--proxy`. As in curl, an empty value disables the environment's proxy.
    fn from_str(text: &str) -> Result<Self> {
        if text.trim().is_empty() { Ok(Self::None) } else { text.parse().map(Self::Always) }
    }
}

/// Returns the value of an environment variable, unless the value is blank. As in curl, the
/// lower-case spelling of `name` takes precedence.
fn variable(name: &str) -> Option<Zeroizing<String>> {
    let values =
        [name.to_lowercase(), name.into()].into_iter().filter_map(|name| env::var(name).ok());
    values.map(Zeroizing::new).find(|value| !value.trim().is_empty())
}

fn is_loopback(target: &Target) -> bool {
    let name = target.name.to_str();
    let is_loopback_address = name.parse().is_ok_and(|ip: IpAddr| ip.to_canonical().is_loopback());
    is_loopback_address
        || target.is_localhost()
        || name.trim_end_matches('.').ends_with(".localhost")
}

/// Returns whether the `NO_PROXY` list in `exceptions` covers `target`. Entries may be separated by
/// commas, spaces or semicolons, and may look like `*.example.com` or `example.com:8443`.
fn is_excepted(target: &Target, exceptions: &str) -> bool {
    let own_port = format!(":{}", target.port());
    let entries = Vec::from_iter(exceptions.split([',', ' ', ';']).map(|entry| {
        let entry = entry.strip_suffix(&own_port).unwrap_or(entry);
        entry.strip_prefix("*.").unwrap_or(entry).trim_matches(['[', ']'])
    }));
    // The matcher can only answer by returning a proxy, so it is given a dummy proxy.
    let matcher = Matcher::builder().https("http://unused").no(entries.join(",")).build();
    let url = Uri::try_from(format!("https://{}/", target.authority().replace(".:", ":")));
    entries.contains(&"*") || url.is_ok_and(|url| matcher.intercept(&url).is_none())
}

impl Proxy {
    pub(crate) async fn addresses(&self, time_limit: Duration) -> Result<Vec<SocketAddr>> {
        dial::addresses(&self.endpoint, &[], time_limit).await.wrap_err_with(|| self.unreachable())
    }

    /// Connects to the proxy at one of `addresses`, and asks for a tunnel to `authority`
    /// (`HOST:PORT`). Returns the tunnel and the time at which the connect began.
    pub(crate) async fn tunnel(
        &self,
        addresses: &[SocketAddr],
        authority: &str,
        time_limit: Duration,
    ) -> Result<(TcpStream, Instant)> {
        const CHECK: &str = "check that it is an HTTP proxy, or go without it by --proxy ''";
        let (mut stream, start) =
            dial::connect(addresses, time_limit).await.wrap_err_with(|| self.unreachable())?;
        let answer = dial::within(time_limit, self.ask(&mut stream, authority))
            .await
            .wrap_err_with(|| format!("the proxy {self} opened no tunnel"))?
            .map_err(|error| miette!(help = CHECK, "the proxy {self} hung up: {error}"))?;
        let mut headers = [httparse::EMPTY_HEADER; 128];
        let mut response = httparse::Response::new(&mut headers);
        // Errors do not quote the proxy's response, because it could repeat the password.
        match response.parse(&answer).ok().and(response.code) {
            Some(200..300) => Ok((stream, start)),
            Some(407) => bail!(
                help = "put a user name and a password that it accepts in the proxy's URL",
                "the proxy {self} asks for authentication (HTTP 407)"
            ),
            Some(status) => bail!(
                help = "check that the server is up and that the proxy allows its port, or list the host in NO_PROXY",
                "the proxy {self} opened no tunnel (HTTP {status})"
            ),
            None => bail!(help = CHECK, "the proxy {self} did not answer in HTTP"),
        }
    }

    async fn ask(&self, stream: &mut TcpStream, authority: &str) -> io::Result<Vec<u8>> {
        let head = format!("CONNECT {authority} HTTP/1.1\r\nHost: {authority}\r\n");
        let token =
            self.credentials.as_ref().map(|secret| Zeroizing::new(BASE64_STANDARD.encode(secret)));
        let request = Zeroizing::new(match &token {
            Some(token) => [&head, "Proxy-Authorization: Basic ", token, "\r\n\r\n"].concat(),
            None => head + "\r\n",
        });
        stream.write_all(request.as_bytes()).await?;
        // The response is read a byte at a time, because a mail server's greeting may follow it
        // directly.
        let mut answer = Vec::new();
        while !answer.ends_with(b"\n\r\n")
            && !answer.ends_with(b"\n\n")
            && answer.len() < MAX_ANSWER_BYTES
        {
            answer.push(stream.read_u8().await?);
        }
        Ok(answer)
    }

    fn unreachable(&self) -> String {
        format!("cannot reach the proxy {self}")
    }
}

impl FromStr for Proxy {
    type Err = Report;

    /// Parses a proxy's URL. No error quotes the text, because the text may hold a password.
    fn from_str(text: &str) -> Result<Self> {
        let (scheme, rest) = text.trim().split_once("://").unwrap_or(("http", text.trim()));
        ensure!(
            scheme.eq_ignore_ascii_case("http"),
            help = "name an http:// proxy, or go without one by --proxy ''",
            "only HTTP proxies are supported, and none that is reached by SOCKS or over TLS"
        );
        // A proxy's URL has no path, so everything before the last @ is credentials, even a / or a
        // #.
        let (user, endpoint) =
            rest.rsplit_once('@').map_or((None, rest), |(user, endpoint)| (Some(user), endpoint));
        let url = url::Url::parse(&format!("http://{endpoint}"))
            .map_err(|error| miette!(help = EXAMPLE, "not a proxy's URL: {error}"))?;
        let endpoint =
            format!("{}:{}", url.host_str().unwrap_or_default(), url.port().unwrap_or(80));
        let decode = |user: &str| {
            let colon = (!user.contains(':')).then_some(b':');
            Zeroizing::new(percent_decode_str(user).chain(colon).collect())
        };
        Ok(Self {
            endpoint: endpoint
                .parse()
                .map_err(|_| miette!(help = EXAMPLE, "the proxy's host is not a valid DNS name"))?,
            credentials: user.map(decode),
        })
    }
}

impl fmt::Display for Proxy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "http://{}", self.endpoint.authority())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn proxy_keeps_any_password_and_never_shows_it() {
        for (text, shown, credentials) in [
            ("proxy.test:3128", "http://proxy.test:3128", None),
            ("HTTP://Proxy.test/", "http://proxy.test:80", None),
            ("http://me:p%40ss@[::1]:443", "http://[::1]:443", Some("me:p@ss")),
            ("http://me:12#3/4@5@proxy.test:8", "http://proxy.test:8", Some("me:12#3/4@5")),
            ("token@proxy.test:8", "http://proxy.test:8", Some("token:")),
        ] {
            let proxy: Proxy = text.parse().unwrap();
            assert_eq!(proxy.to_string(), shown);
            assert_eq!(
                proxy.credentials.as_ref().map(|bytes| &bytes[..]),
                credentials.map(str::as_bytes)
            );
        }
        for text in ["socks5://me:secret@proxy.test", "http://me:secret@", "me:secret@a b"] {
            assert!(!text.parse::<Proxy>().err().unwrap().to_string().contains("secret"));
        }
    }

    #[test]
    fn exceptions_are_read_as_people_write_them() {
        for (exceptions, target, is_direct) in [
            ("a.test, b.test", "www.B.test", true),
            (".b.test", "b.test.", true),
            ("*.b.test c.test", "a.b.test", true),
            ("b.test", "ab.test", false),
            ("b.test:8443", "b.test:8443", true),
            ("b.test:8443", "b.test", false),
            ("192.0.2.0/24", "192.0.2.7", true),
            ("192.0.2.0/24", "192.0.3.7", false),
            ("[2001:db8::1]", "[2001:db8::1]", true),
            ("*", "192.0.2.7", true),
            ("", "b.test", false),
        ] {
            assert_eq!(
                is_excepted(&target.parse().unwrap(), exceptions),
                is_direct,
                "{exceptions} {target}"
            );
        }
    }
}

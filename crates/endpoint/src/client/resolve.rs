//! Parses and applies `--resolve` rules, which give a host's addresses in place of a DNS lookup.

use std::net::{IpAddr, SocketAddr};
use std::str::FromStr;

use miette::{Report, Result, miette};

use super::Target;

/// A `--resolve` rule, written `HOST:PORT:ADDRESS[,ADDRESS]...` as in curl, which gives the
/// addresses to use for a host and port. The host `*` matches any host.
#[derive(Clone, Debug)]
pub struct Resolve {
    host: Option<String>,
    port: u16,
    addresses: Vec<IpAddr>,
}

impl Resolve {
    /// Returns the addresses that `rules` give to `target`, or `None` if no rule matches. A rule
    /// that names the host takes precedence over `*`, and as in curl the last matching rule wins.
    pub(crate) fn apply(rules: &[Self], target: &Target) -> Option<Vec<SocketAddr>> {
        Self::fitting(rules, target).last().map(|rule| rule.socket_addresses().collect())
    }

    /// Returns the addresses of all the rules that match `target`, or `None` if no rule matches.
    /// Unlike in `apply`, later rules add to earlier rules, because a probe must test every
    /// address.
    pub(crate) fn apply_all(rules: &[Self], target: &Target) -> Option<Vec<SocketAddr>> {
        let all = Vec::from_iter(
            Self::fitting(rules, target).into_iter().flat_map(Self::socket_addresses),
        );
        Some(all).filter(|all| !all.is_empty())
    }

    fn fitting<'a>(rules: &'a [Self], target: &Target) -> Vec<&'a Self> {
        let for_host = |host: Option<String>| {
            Vec::from_iter(
                rules.iter().filter(|rule| rule.port == target.port() && rule.host == host),
            )
        };
        let named = for_host(Some(host_of(target)));
        if named.is_empty() { for_host(None) } else { named }
    }

    fn socket_addresses(&self) -> impl Iterator<Item = SocketAddr> {
        self.addresses.iter().map(|&address| (address, self.port).into())
    }

    /// Returns whether this rule matches the host and port of `target`.
    pub fn applies_to(&self, target: &Target) -> bool {
        Self::apply(std::slice::from_ref(self), target).is_some()
    }
}

fn host_of(target: &Target) -> String {
    target.name.to_str().trim_end_matches('.').into()
}

impl FromStr for Resolve {
    type Err = Report;

    fn from_str(text: &str) -> Result<Self> {
        let wrong = |cause: &str| {
            miette!(
                help = "write it like example.com:443:127.0.0.1 or example.com:443:[::1]",
                "{cause}"
            )
        };
        // In curl, a leading plus means that the entry may expire, which makes no difference here.
        let text = text.trim().trim_start_matches('+');
        let bracket = text.find(']').filter(|_| text.starts_with('[')).unwrap_or(0);
        let parts = text[bracket..].split_once(':').and_then(|(end_of_host, rest)| {
            Some((&text[..bracket + end_of_host.len()], rest.split_once(':')?))
        });
        let (host, (port, addresses)) = parts.ok_or_else(|| wrong("not HOST:PORT:ADDRESS"))?;
        let address = |text: &str| {
            let bare = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
            bare.unwrap_or(text)
                .parse()
                .map_err(|_| wrong(&format!("{text:?} is not an IP address")))
        };
        Ok(Self {
            host: match host {
                "*" => None,
                _ => Some(host_of(
                    &host.parse().map_err(|_| wrong(&format!("{host:?} is not a host")))?,
                )),
            },
            port: port.parse().map_err(|_| wrong(&format!("{port:?} is not a port")))?,
            addresses: addresses.split(',').map(address).collect::<Result<_>>()?,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rules_read_and_match_as_in_curl() {
        for (rules, url, expected) in [
            ("A.test:443:127.0.0.1", "a.test.", "127.0.0.1:443"),
            ("+a.test:8:[::1],127.0.0.2", "a.test:8", "[::1]:8 127.0.0.2:8"),
            ("[::2]:8:::1", "[::2]:8", "[::1]:8"),
            ("a.test:8:127.0.0.1 *:8:127.0.0.2", "a.test:8", "127.0.0.1:8"),
            ("a.test:8:127.0.0.1 *:8:127.0.0.2", "b.test:8", "127.0.0.2:8"),
            ("a.test:8:127.0.0.1", "a.test:9", ""),
        ] {
            let rules: Vec<Resolve> = rules.split(' ').map(|rule| rule.parse().unwrap()).collect();
            let found = Resolve::apply(&rules, &url.parse().unwrap()).unwrap_or_default();
            assert_eq!(
                found.iter().map(ToString::to_string).collect::<Vec<_>>().join(" "),
                expected
            );
        }
        for text in ["", "a:1", ":1:::1", "a:x:::1", "a:1:b", "a:1:", "[::1:1:::1"] {
            assert!(text.parse::<Resolve>().is_err(), "{text}");
        }
    }
}

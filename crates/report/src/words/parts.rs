//! Builds the name of an emulated network, a download or an upload from its settings, such as
//! `10 Mbit/s, 3% loss`. The settings are kept apart so that a chart can leave out the one that
//! varies along its axis.

/// A setting that a lab experiment can vary between measurements, such as the bandwidth or the
/// response size.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Key {
    Bandwidth,
    Uplink,
    Rtt,
    Jitter,
    Loss,
    Burst,
    Initcwnd,
    ClientInitcwnd,
    Mtu,
    Queue,
    Response,
    Request,
    Requests,
    ChainSize,
    /// The name of a preset network or a bandwidth trace, which may be enough to identify the
    /// emulated network.
    NamedPath,
    /// Any setting that is not numeric, and so cannot be a chart's axis.
    Other,
}

/// One setting in words, such as `3% loss`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Part {
    pub(crate) key: Key,
    pub(crate) text: String,
}

impl Key {
    pub(crate) fn part(self, text: impl Into<String>) -> Part {
        Part { key: self, text: text.into() }
    }
}

pub(crate) fn phrase<'a>(parts: impl IntoIterator<Item = &'a Part>) -> String {
    let (mut text, mut previous) = (String::new(), None);
    for part in parts {
        text += match (previous.replace(part.key), part.key) {
            (None, _) => "",
            (Some(Key::Loss), Key::Burst) => " in ",
            _ => ", ",
        };
        text += &part.text;
    }
    text
}

/// Returns the settings that appear in every one of `names`.
pub(crate) fn shared<'a>(mut names: impl Iterator<Item = &'a [Part]>) -> Vec<Part> {
    let mut common = names.next().unwrap_or_default().to_vec();
    for name in names {
        common.retain(|part| name.contains(part));
    }
    common
}

/// Formats `name` without the settings in `left_out`, or in full if no setting would remain.
pub(crate) fn without(name: &[Part], left_out: &[Part]) -> String {
    let rest = phrase(name.iter().filter(|part| !left_out.contains(part)));
    if rest.is_empty() { phrase(name) } else { rest }
}

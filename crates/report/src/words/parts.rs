//! Names that are made of settings, so that a chart can leave out the one along its axis.

/// A setting that a scenario can vary.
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
    /// This is a preset or a trace, whose name may be enough to tell its path from the others.
    NamedPath,
    /// The setting is no number, so no axis runs along it.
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

/// The parts that every one of these names has.
pub(crate) fn shared<'a>(mut names: impl Iterator<Item = &'a [Part]>) -> Vec<Part> {
    let mut common = names.next().unwrap_or_default().to_vec();
    for name in names {
        common.retain(|part| name.contains(part));
    }
    common
}

/// What is left of a name without these parts, or the whole name if nothing would be.
pub(crate) fn without(name: &[Part], left_out: &[Part]) -> String {
    let rest = phrase(name.iter().filter(|part| !left_out.contains(part)));
    if rest.is_empty() { phrase(name) } else { rest }
}

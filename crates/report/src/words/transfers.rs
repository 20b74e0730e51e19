//! Names a scenario's transfers: the downloads, uploads and page loads that follow a handshake.

use std::collections::HashMap;

use keyshare_endpoint::Protocol;
use keyshare_lab::record::{PageRecord, ScenarioRecord, TransferRecord};

use super::numbers::counted;
use super::{Key, Part, escaped, phrase, response, size};

/// Names the downloads, uploads and page loads that one lab experiment measures. The names omit the
/// protocol if it is always HTTP/1.1, the direction if nothing is uploaded, and the number of
/// requests if it is always one.
pub(crate) struct TransferNames<'a> {
    names_protocols: bool,
    /// Whether the scenario has an upload. If so, names mark each size as `up` or `down`, since a
    /// bare size would not say which way the data goes.
    names_directions: bool,
    /// Whether the scenario has a download or upload with a request count other than one. If so,
    /// the name of every download and upload states its count.
    names_counts: bool,
    origins_by_page: HashMap<&'a str, usize>,
}

impl<'a> TransferNames<'a> {
    pub(crate) fn new(scenario: &'a ScenarioRecord) -> Self {
        let any = |holds: fn(&TransferRecord) -> bool| scenario.transfers.iter().any(holds);
        let origins = |page: &'a PageRecord| {
            let last = page.requests.iter().map(|request| request.origin).max()?;
            Some((page.name.as_str(), last.saturating_add(1)))
        };
        Self {
            names_protocols: any(|transfer| transfer.protocol != Protocol::Http1),
            names_directions: any(|transfer| transfer.page.is_none() && transfer.request_bytes > 0),
            names_counts: any(|transfer| transfer.page.is_none() && transfer.requests != 1),
            origins_by_page: scenario.pages.iter().filter_map(origins).collect(),
        }
    }

    /// Returns the protocol's name, or `None` if the whole scenario uses HTTP/1.1 and so need not
    /// name it.
    pub(crate) fn protocol(&self, protocol: Protocol) -> Option<Part> {
        self.names_protocols.then(|| Key::Other.part(protocol.to_string()))
    }

    pub(crate) fn parts(&self, transfer: &TransferRecord) -> Vec<Part> {
        let TransferRecord { response_bytes, request_bytes, requests, .. } = *transfer;
        let protocol = self.protocol(transfer.protocol);
        if let Some(page) = self.page(transfer) {
            return protocol.into_iter().chain([Key::Other.part(page)]).collect();
        }
        let direction = if self.names_directions { " down" } else { "" };
        let parts = [
            protocol,
            self.names_directions
                .then(|| Key::Request.part(format!("{} up", response(request_bytes)))),
            Some(Key::Response.part(response(response_bytes) + direction)),
            self.names_counts.then(|| Key::Requests.part(counted(requests as usize, "request"))),
        ];
        parts.into_iter().flatten().collect()
    }

    /// Names a download, upload or page load for a heading, such as
    /// `HTTP/3, 2 KiB up, 50 KiB down, 4 requests`.
    pub(crate) fn label(&self, transfer: &TransferRecord) -> String {
        phrase(&self.parts(transfer))
    }

    /// Names a download, upload or page load in one line of a chart. Unlike `label`, it leaves out
    /// a page's counts of requests and origins.
    pub(crate) fn short_label(&self, transfer: &TransferRecord) -> String {
        let Some(page) = &transfer.page else { return self.label(transfer) };
        let protocol = self.protocol(transfer.protocol).into_iter();
        phrase(&Vec::from_iter(protocol.chain([Key::Other.part(escaped(page))])))
    }

    /// Names a download, upload or page load for use in a sentence, such as `a 200 KiB download`.
    /// The HTTP version is left out.
    pub(crate) fn noun_phrase(&self, transfer: &TransferRecord) -> String {
        if let Some(page) = &transfer.page {
            return format!("a load of {}", escaped(page));
        }
        let [up, down] = [transfer.request_bytes, transfer.response_bytes].map(size);
        match (transfer.requests, transfer.request_bytes, transfer.response_bytes) {
            (1, 0, 0) => "a bare handshake".into(),
            (1, 0, _) => format!("a {down} download"),
            (1, _, 0) => format!("a {up} upload"),
            (1, _, _) => format!("a {up} upload with a {down} response"),
            (count, 0, 0) => format!("{count} empty requests"),
            (count, 0, _) => format!("{count} downloads of {down}"),
            (count, _, 0) => format!("{count} uploads of {up}"),
            (count, _, _) => format!("{count} uploads of {up} with {down} responses"),
        }
    }

    fn page(&self, transfer: &TransferRecord) -> Option<String> {
        let name = transfer.page.as_deref()?;
        let origins = self
            .origins_by_page
            .get(name)
            .map(|&count| format!(" to {}", counted(count, "origin")));
        let requests = counted(transfer.requests as usize, "request");
        Some(format!("{} ({requests}{})", escaped(name), origins.unwrap_or_default()))
    }
}

/// Returns the phrase that says when a scenario's times start, such as `from the first datagram`.
pub(crate) fn start_of_times(scenario: &ScenarioRecord) -> &'static str {
    let has = |is_quic| scenario.transfers.iter().any(|one| one.protocol.is_quic() == is_quic);
    match (has(false), has(true)) {
        (true, true) => "from the start of the TCP connect, or over QUIC from the first datagram",
        (false, true) => "from the first datagram",
        (_, false) => "from the start of the TCP connect",
    }
}

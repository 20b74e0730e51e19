//! Parses the few fields of a browser's HAR (HTTP Archive) file that are needed to replay a page
//! load.
//!
//! All other fields are skipped and never stored, because browsers disagree on their shape and they
//! contain the user's cookies. To protect those cookies, no error message quotes the file.

use std::fmt;

use miette::{Result, ensure, miette};
use serde::Deserialize;
use serde::de::{Deserializer, IgnoredAny, SeqAccess, Visitor};
use serde_json::value::RawValue;
use time::OffsetDateTime;
use time::format_description::well_known::Iso8601;
use url::Url;

const MAX_ENTRIES: usize = 2000;
/// The size above which an entry's `_initiator` field is ignored. A real call stack has a few KB,
/// and parsing a far larger one could take much memory.
const MAX_INITIATOR_BYTES: usize = 1 << 20;
const HOW_TO_SAVE: &str = "save it from the Network panel of a browser's developer tools";

/// One request of a HAR file, with its timing and the clues to what caused it.
pub(super) struct Fetch {
    pub(super) url: Option<Url>,
    /// The URL of the document, style sheet or script that caused this request.
    pub(super) initiator: Option<Url>,
    /// The URL to which the response redirected the browser.
    pub(super) redirect: Option<Url>,
    pub(super) began_ms: f64,
    pub(super) ended_ms: f64,
    /// The sizes of the request body and of the response body on the wire, after any compression.
    /// The value is `None` if the request failed or never went to the network.
    pub(super) body_bytes: Option<[u64; 2]>,
}

#[derive(Deserialize)]
struct File<'a> {
    #[serde(borrow)]
    log: Log<'a>,
}

#[derive(Deserialize)]
struct Log<'a> {
    #[serde(borrow)]
    entries: Entries<'a>,
}

/// The entries of a HAR file. Entries beyond `MAX_ENTRIES` are only counted, so that they take no
/// memory.
#[derive(Default)]
struct Entries<'a> {
    kept: Vec<Entry<'a>>,
    beyond_limit: usize,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entry<'a> {
    started_date_time: String,
    time: Option<f64>,
    request: EntryRequest,
    response: Option<EntryResponse>,
    #[serde(borrow, rename = "_initiator")]
    initiator: Option<&'a RawValue>,
    /// Marks a response that came from the browser's cache. Chromium writes the name of the cache,
    /// and other tools write true or false.
    #[serde(borrow, rename = "_fromCache")]
    from_cache: Option<&'a RawValue>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct EntryRequest {
    url: String,
    body_size: Option<f64>,
}

/// The response of a HAR entry. A size is -1 if the browser does not know it.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct EntryResponse {
    status: Option<f64>,
    body_size: Option<f64>,
    /// The size of the response on the wire, including its headers.
    #[serde(rename = "_transferSize")]
    transfer_size: Option<f64>,
    content: Option<Content>,
    #[serde(rename = "redirectURL")]
    redirect_url: Option<String>,
}

#[derive(Deserialize)]
struct Content {
    /// The size of the response body after decompression.
    size: Option<f64>,
}

/// The `_initiator` field, which says what caused a request. Chromium exports an object, and tools
/// that are built on Chromium export only the URL.
#[derive(Deserialize)]
#[serde(untagged)]
enum Initiator {
    Address(String),
    Detailed { url: Option<String>, stack: Option<Stack> },
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Stack {
    #[serde(default)]
    call_frames: Vec<CallFrame>,
    /// The call stack of the code that scheduled this asynchronous call.
    parent: Option<Box<Stack>>,
}

#[derive(Deserialize)]
struct CallFrame {
    #[serde(default)]
    url: String,
}

pub(super) fn read(text: &str) -> Result<Vec<Fetch>> {
    let file: File<'_> = serde_json::from_str(text).map_err(|error| {
        let problem = match error.classify() {
            serde_json::error::Category::Eof => "it is empty or cut short",
            serde_json::error::Category::Data => "it is not a HAR file, or lacks a part of one",
            _ => "it is not JSON",
        };
        miette!(help = HOW_TO_SAVE, "{problem} (line {}, column {})", error.line(), error.column())
    })?;
    let Entries { kept, beyond_limit } = file.log.entries;
    ensure!(
        beyond_limit == 0,
        help = "record one page, and stop when it has loaded",
        "it has {} entries, over the limit of {MAX_ENTRIES}",
        kept.len() + beyond_limit
    );
    let fetch = |(entry, number): (&Entry<'_>, usize)| {
        entry.fetch().ok_or_else(|| {
            miette!(help = HOW_TO_SAVE, "the startedDateTime of entry {number} is not a time")
        })
    };
    kept.iter().zip(1..).map(fetch).collect()
}

impl<'de: 'a, 'a> Deserialize<'de> for Entries<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Self::default())
    }
}

impl<'de: 'a, 'a> Visitor<'de> for Entries<'a> {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a list of entries")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut entries: A) -> Result<Self, A::Error> {
        while self.kept.len() < MAX_ENTRIES {
            let Some(entry) = entries.next_element()? else { return Ok(self) };
            self.kept.push(entry);
        }
        while entries.next_element::<IgnoredAny>()?.is_some() {
            self.beyond_limit += 1;
        }
        Ok(self)
    }
}

impl Entry<'_> {
    fn fetch(&self) -> Option<Fetch> {
        let began = OffsetDateTime::parse(&self.started_date_time, &Iso8601::DEFAULT).ok()?;
        let began_ms = began.unix_timestamp_nanos() as f64 / 1e6;
        let url = Url::parse(&self.request.url).ok().map(without_fragment);
        let resolve = |text: &str| {
            let base = url.as_ref().filter(|_| !text.is_empty())?;
            base.join(text).ok().map(without_fragment)
        };
        let response = self.response.as_ref();
        let is_fetched = url.as_ref().is_some_and(|url| matches!(url.scheme(), "http" | "https"))
            && self.from_cache.is_none_or(|mark| mark.get() == "false");
        let response_bytes = response.filter(|_| is_fetched).and_then(EntryResponse::body_bytes);
        let initiator =
            self.initiator.map(RawValue::get).filter(|text| text.len() <= MAX_INITIATOR_BYTES);
        let initiator = initiator.and_then(|text| serde_json::from_str(text).ok());
        Some(Fetch {
            initiator: initiator.as_ref().and_then(Initiator::address).and_then(resolve),
            redirect: response.and_then(|own| own.redirect_url.as_deref()).and_then(resolve),
            began_ms,
            ended_ms: began_ms + self.time.unwrap_or_default().max(0.0),
            body_bytes: response_bytes
                .map(|bytes| [known(self.request.body_size).unwrap_or(0), bytes]),
            url,
        })
    }
}

impl EntryResponse {
    fn body_bytes(&self) -> Option<u64> {
        let decoded = known(self.content.as_ref().and_then(|content| content.size));
        match (known(self.body_size), known(self.transfer_size)) {
            _ if known(self.status).is_none_or(|status| status == 0) => None,
            (None | Some(0), Some(0)) => None,
            (Some(sent), _) => Some(sent),
            // The size of the headers is not known, so a compressed body is counted with them.
            (None, Some(with_headers)) => Some(with_headers.min(decoded.unwrap_or(u64::MAX))),
            (None, None) => Some(decoded.unwrap_or(0)),
        }
    }
}

impl Initiator {
    fn address(&self) -> Option<&str> {
        match self {
            Self::Address(url) | Self::Detailed { url: Some(url), .. } => Some(url),
            Self::Detailed { stack, .. } => {
                let stacks = std::iter::successors(stack.as_ref(), |stack| stack.parent.as_deref());
                let frames = stacks.flat_map(|stack| &stack.call_frames);
                frames.map(|frame| frame.url.as_str()).find(|url| !url.is_empty())
            }
        }
    }
}

fn known(size: Option<f64>) -> Option<u64> {
    size.filter(|&size| size >= 0.0).map(|size| size as u64)
}

fn without_fragment(mut url: Url) -> Url {
    url.set_fragment(None);
    url
}

use serde_json::{Value, json};

use super::Page;

/// Returns a HAR entry that begins and ends at the given milliseconds, and has a response body of
/// `bytes` bytes.
fn entry(url: &str, [began, ended]: [u32; 2], bytes: i64) -> Value {
    json!({
        "startedDateTime": format!("2026-01-01T00:00:00.{began:03}Z"),
        "time": ended - began,
        "request": { "url": url, "bodySize": -1, "cookies": [{ "value": "secret" }] },
        "response": { "status": 200, "bodySize": bytes, "redirectURL": "" },
    })
}

fn with(mut entry: Value, pointer: &str, value: Value) -> Value {
    let (parent, key) = pointer.rsplit_once('/').unwrap();
    entry.pointer_mut(parent).unwrap()[key] = value;
    entry
}

fn page(entries: &[Value]) -> miette::Result<Page> {
    Page::from_text(&json!({ "log": { "entries": entries } }).to_string(), "a.har".into())
}

fn structure(entries: &[Value]) -> Vec<(usize, Option<usize>, u64)> {
    let requests = page(entries).unwrap().requests;
    requests.iter().map(|one| (one.origin, one.after, one.response_bytes)).collect()
}

#[test]
fn request_waits_for_its_redirect_or_its_initiator_whatever_ended_last() {
    let caller = json!({ "callFrames": [{ "url": "" }, { "url": "https://b.test/a.js" }] });
    let script = json!({ "stack": { "callFrames": [], "parent": caller } });
    let entries = [
        with(entry("http://a.test/", [0, 10], 0), "/response/redirectURL", json!("https://a.test")),
        entry("https://a.test/#top", [10, 20], 1),
        with(
            entry("https://b.test/a.js", [21, 30], 2),
            "/_initiator",
            json!({ "url": "https://a.test/" }),
        ),
        with(
            entry("https://a.test:443/a.png", [31, 40], 3),
            "/_initiator",
            json!("https://a.test/"),
        ),
        with(entry("https://a.test:8443/api", [41, 50], 4), "/_initiator", script),
    ];
    let expected =
        [(0, None, 0), (1, Some(0), 1), (2, Some(1), 2), (1, Some(1), 3), (3, Some(2), 4)];
    assert_eq!(structure(&entries), expected);
    assert_eq!(structure(&Vec::from_iter(entries.into_iter().rev())), expected);
}

#[test]
fn without_initiators_a_request_waits_for_the_last_to_end_or_for_the_document() {
    let times = [[0, 20], [10, 50], [21, 40], [55, 60]];
    let entries = times.map(|times| entry("https://a.test/", times, 1));
    let after = Vec::from_iter(structure(&entries).into_iter().map(|request| request.1));
    assert_eq!(after, [None, Some(0), Some(0), Some(1)]);
}

#[test]
fn what_never_crossed_the_network_is_left_out_and_hands_on_its_dependants() {
    let plain = |path: &str, began| entry(&format!("https://a.test/{path}"), [began, began + 1], 0);
    let entries = [
        plain("", 0),
        with(plain("cached.js", 2), "/_fromCache", json!("disk")),
        with(plain("blocked", 4), "/response/status", json!(0)),
        with(plain("worker", 6), "/response/_transferSize", json!(0)),
        entry("data:image/png,", [8, 9], 5),
        with(plain("fresh", 10), "/_fromCache", json!(false)),
        with(plain("late", 12), "/_initiator", json!("https://a.test/cached.js")),
    ];
    assert_eq!(structure(&entries), [(0, None, 0), (0, Some(0), 0), (0, Some(0), 0)]);
    assert_eq!(page(&entries).unwrap().left_out, 4);
}

#[test]
fn body_counts_as_it_was_sent_and_not_as_it_was_decompressed() {
    let bytes = |body: i64, transferred: Value| {
        let entry = with(
            entry("https://a.test/", [0, 1], body),
            "/response/content",
            json!({ "size": 900 }),
        );
        structure(&[with(entry, "/response/_transferSize", transferred)])[0].2
    };
    assert_eq!([bytes(300, json!(400)), bytes(-1, json!(400))], [300, 400]);
    assert_eq!([bytes(-1, json!(1000)), bytes(-1, Value::Null)], [900, 900]);
}

#[test]
fn refusal_names_its_cause_and_quotes_nothing_of_the_file() {
    let one = entry("https://a.test/", [0, 1], 1);
    let origins = Vec::from_iter((0..201).map(|n| entry(&format!("https://{n}.test"), [0, 1], 1)));
    for (refused, cause) in [
        (page(&[]), "none of its 0 entries"),
        (page(&vec![one.clone(); 2001]), "over the limit of 2000"),
        (page(&origins), "over the limit of 200"),
        (page(&[entry("https://a.test/", [0, 1], i64::MAX)]), "over the limit of 1 GiB"),
        (page(&[with(one.clone(), "/time", json!("secret"))]), "not a HAR file"),
        (page(&[with(one, "/startedDateTime", json!("secret"))]), "entry 1 is not a time"),
        (Page::from_text("{\"log\": {", "a.har".into()), "cut short"),
        (Page::from_text("<secret>", "a.har".into()), "not JSON"),
    ] {
        let error = refused.unwrap_err();
        assert!(error.to_string().contains(cause) && error.help().is_some(), "{error}");
        assert!(!error.to_string().contains("secret"), "{error}");
    }
}

//! Fuzzes the parsers for text that users type or paste. Each input goes to every parser, and each
//! function below checks a property of one parser.

#![no_main]

use keyshare_endpoint::{
    Algorithm, Group, Identity, Issued, Name, Provider, Resolve, Roots, Shape, Target,
};
use keyshare_lab::{Scenario, Shard, units};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = String::from_utf8_lossy(bytes);
    for check in [pem, chain, rule, url, name, choices, size, shard, scenario] {
        check(&text);
    }
});

/// Checks that a byte-order mark, CRLF line ends and indentation do not change whether PEM text is
/// accepted, and that no error message quotes a line of a private key.
fn pem(text: &str) {
    let errors = |text: &str| {
        let (chain, key) = (text.to_owned(), text.to_owned().into());
        let issued = Issued {
            ca: String::new(),
            chain,
            key,
            ocsp_response: Vec::new(),
            chain_bytes: 0,
            stand_in: false,
        };
        [Roots::from_pem(text).err(), Identity::of(&issued).err()]
            .map(|error| error.map(|error| format!("{error:?}")))
    };
    let plain = errors(text);
    let dressed = errors(&format!("\u{feff}{}", text.replace('\n', "\r\n  ")));
    assert!(plain.iter().map(Option::is_some).eq(dressed.iter().map(Option::is_some)));
    for line in text.lines().filter(|line| line.len() >= 32 && !line.contains(' ')) {
        assert!(plain.iter().flatten().all(|error| !error.contains(line)));
    }
}

/// Checks that a certificate chain which parses is unchanged after being saved and parsed again.
fn chain(text: &str) {
    let Ok(shape) = Shape::from_pem(text) else { return };
    assert_eq!(Shape::from_pem(&shape.to_pem()).unwrap().facts(), shape.facts());
    assert!(shape.algorithms(Default::default()).len() >= shape.depth());
    drop(shape.credentials(Default::default()));
}

fn rule(text: &str) {
    let parse = |text: &str| text.parse::<Resolve>().ok().map(|rule| format!("{rule:?}"));
    assert_eq!(parse(text), parse(&format!(" {text} ")));
}

/// Checks that an accepted URL has no character that could break an HTTP request line, and that it
/// parses again after being printed.
fn url(text: &str) {
    let Ok(target) = text.parse::<Target>() else { return };
    let shown = target.to_string();
    assert!(shown.starts_with("https://") && shown.bytes().all(|byte| byte.is_ascii_graphic()));
    assert_eq!(shown.parse::<Target>().unwrap().to_string(), shown);
}

fn name(text: &str) {
    let parse = |text: &str| text.parse::<Name>().ok().map(|name| format!("{name:?}"));
    let name = parse(text);
    assert_eq!(name, parse(&text.to_ascii_uppercase()));
    let allowed = |c: char| c.is_ascii_alphanumeric() || "*.-_:".contains(c);
    assert!(name.is_none() || text.trim().chars().all(allowed));
}

/// Checks that each parsed group, algorithm or provider is named in the text, and is returned once.
fn choices(text: &str) {
    let groups = Group::parse_list(text).unwrap_or_default();
    let mut names = Vec::from_iter(groups.iter().map(|group| group.name()));
    assert_eq!(Group::parse_list(&names.join(":")).unwrap_or_default(), groups);
    names.extend(text.parse().ok().map(Algorithm::name));
    names.extend(text.parse().ok().map(Provider::name));
    for (index, name) in names.iter().enumerate() {
        assert!(text.to_ascii_lowercase().contains(&name.to_ascii_lowercase()));
        assert!(!names[..index].contains(name));
    }
}

fn size(text: &str) {
    let loud = format!(" {} ", text.to_ascii_uppercase());
    assert_eq!(units::size(text).ok(), units::size(&loud).ok());
    for (unit, bytes) in [("B", 1), ("KB", 1000), ("KiB", 1 << 10), ("MiB", 1 << 20)] {
        let digits = text.strip_suffix(unit).filter(|digits| !digits.starts_with('+'));
        if let Some(count) = digits.and_then(|digits| digits.parse::<u32>().ok()) {
            assert_eq!(units::size(text).unwrap(), u64::from(count) * bytes);
        }
    }
}

fn shard(text: &str) {
    let Ok(shard) = text.parse::<Shard>() else { return };
    let shown = shard.to_string();
    let (part, parts) = shown.split_once('/').unwrap();
    assert!((1..=parts.parse::<usize>().unwrap()).contains(&part.parse().unwrap()));
    assert_eq!(shown.parse::<Shard>().unwrap(), shard);
}

/// Checks that a scenario ignores comments, rejects unknown keys and names its file in errors. This
/// also exercises the parsers for rates, durations and loss.
fn scenario(text: &str) {
    let parse = |text: &str| Scenario::from_text(text, "fuzz.toml".as_ref());
    match parse(text) {
        Ok(scenario) => {
            assert_eq!(parse(&format!("{text}\n# a remark\n")).unwrap(), scenario);
            assert!(parse(&format!("{text}\nunknown_key = 1\n")).is_err());
        }
        Err(error) => assert!(format!("{error:?}").contains("fuzz.toml"), "{error:?}"),
    }
}

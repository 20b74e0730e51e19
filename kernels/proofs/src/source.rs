//! Scans the kernels' source for ways to bring in code or state that no proof sees.

use std::path::Path;

use miette::{IntoDiagnostic, Result, bail, miette};
use proc_macro2::{Delimiter, TokenStream, TokenTree};
use walkdir::WalkDir;

/// The identifiers that the kernels' source may not use. They could embed assembly, enable an
/// optional instruction, forge the value whose type proves that a CPU feature was detected, or hide
/// code from the checks that go by a function's name or a file's text.
const FORBIDDEN: [&str; 12] = [
    "arch",
    "asm",
    "naked_asm",
    "global_asm",
    "enable",
    "export_name",
    "link_section",
    "no_mangle",
    "include",
    "path",
    "transmute",
    "transmute_copy",
];

/// The identifiers of conditional compilation, with which another build could get different
/// assembly from the build that is proved.
const CONDITIONAL: [&str; 5] = ["cfg", "cfg_attr", "cfg_select", "env", "option_env"];

/// The assembler directives that could put bytes outside a routine, or export a name for them.
const FORBIDDEN_DIRECTIVES: [&str; 7] =
    ["section", ".text", ".data", ".glob", ".weak", ".incl", ".comm"];

/// The name of the `cpufeatures` crate's caches. The kernels may not use this name, because the
/// prover assumes that such a variable holds only a result of CPU detection.
const CACHE: &str = "STORAGE";

/// The exceptions to `FORBIDDEN`. Each entry is a file and a piece of source text that may occur
/// once in that file. `naked_asm!` is allowed in `assemble.rs`, since it defines whole functions
/// and is never inlined into Rust. The only intrinsic allowed is `cpuid`, in the file that
/// identifies the CPU.
const ALLOWED: [(&str, &str); 4] = [
    ("backend/x86_64/assemble.rs", "core::arch::naked_asm!"),
    ("backend/arm64/assemble.rs", "core::arch::naked_asm!"),
    ("backend/x86_64/detect.rs", "use core::arch::x86_64::__cpuid;"),
    ("lib.rs", "path = \"generated/constants.rs\""),
];

/// The allowed uses of conditional compilation in the kernels. Each entry is a file and a piece of
/// source text that may occur once in that file. None of these conditions changes a routine that
/// has pre- and postconditions to prove.
const ALLOWED_CONDITIONS: [(&str, &str); 14] = [
    (
        "backend/mod.rs",
        r#"cfg(all(target_arch = "aarch64", target_endian = "little", any(
            target_os = "linux",
            target_os = "windows",
            all(target_vendor = "apple", target_pointer_width = "64"),
        ),))"#,
    ),
    ("backend/arm64/detect.rs", r#"cfg(target_os = "linux") fn midr"#),
    ("backend/arm64/detect.rs", r#"cfg(target_os = "linux") routine!"#),
    ("backend/arm64/detect.rs", r#"cfg(not(target_os = "linux")) fn midr"#),
    (
        "backend/arm64/guard.rs",
        r#"cfg(all(target_os = "linux", any(target_env = "gnu", target_env = "musl")))"#,
    ),
    ("backend/x86_64/baseline/mod.rs", r#"cfg!(target_feature = "sse2").then_some"#),
    ("backend/x86_64/detect.rs", r#"cfg!(target_env = "sgx")"#),
    ("backend/x86_64/guard.rs", r#"cfg!(target_feature = "sse2") => SSE"#),
    ("lib.rs", "cfg_attr(not(test), no_std)"),
    ("lib.rs", r#"cfg(feature = "internal-counters") #[doc(hidden)] pub mod counters"#),
    ("lib.rs", r#"cfg(feature = "internal-counters") crate::counters"#),
    ("shapes.rs", r#"cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))"#),
    ("tests/constants.rs", "std::env::var_os"),
    ("tests/constants.rs", r#"env!("CARGO_MANIFEST_DIR")"#),
];

/// The `cfg` conditions that any file may use. Each either holds only in tests, or selects between
/// x86-64 and other targets, where the code of both branches is proved.
const HARMLESS_CONDITIONS: [&str; 4] = [
    "cfg(test)",
    r#"cfg(all(test, target_os = "linux"))"#,
    r#"cfg(target_arch = "x86_64")"#,
    r#"cfg(not(target_arch = "x86_64"))"#,
];

pub(crate) fn check(source: &Path) -> Result<()> {
    for entry in WalkDir::new(source).follow_links(true) {
        let path = entry.into_diagnostic()?.into_path();
        if path.is_dir() {
            continue;
        }
        let text = std::fs::read_to_string(&path).into_diagnostic()?;
        let found = if path.extension().is_some_and(|extension| extension == "rs") {
            let allowed = ALLOWED.iter().chain(&ALLOWED_CONDITIONS);
            let allowed = allowed.filter(|(file, _)| path == source.join(file));
            in_rust(&text, allowed.map(|&(_, tokens)| tokens))
                .ok_or_else(|| miette!("{} is not plain Rust", path.display()))?
        } else {
            text.lines().filter(|line| !line.trim_start().starts_with("//")).find_map(in_assembly)
        };
        if let Some(word) = found {
            let help = if CONDITIONAL.contains(&&*word) {
                "if no routine depends on it, list it in kernels/proofs/src/source.rs"
            } else {
                "write assembly with `routine!`, and give it a contract"
            };
            bail!(
                help = help,
                "{} uses `{word}`, which could bring in code or state that no proof sees",
                path.display()
            );
        }
    }
    Ok(())
}

/// Searches Rust source for a forbidden word outside the `allowed` phrases, and returns the first
/// such word in the inner `Option`. The outer `Option` is `None` if the text cannot be tokenised,
/// or if rustc might read it differently.
fn in_rust<'a>(text: &str, allowed: impl Iterator<Item = &'a str>) -> Option<Option<String>> {
    // rustc skips a shebang line, which could hide code from this scan.
    if text
        .trim_start_matches('\u{feff}')
        .strip_prefix("#!")
        .is_some_and(|rest| !rest.starts_with('['))
    {
        return None;
    }
    let mut words = flatten(text.parse().ok()?);
    for tokens in allowed {
        remove_first(&mut words, &flatten(tokens.parse().ok()?));
    }
    for tokens in HARMLESS_CONDITIONS {
        let condition = flatten(tokens.parse().ok()?);
        while remove_first(&mut words, &condition) {}
    }
    let found = (0..words.len()).find_map(|at| match &words[at..] {
        // An `extern` block is the only way for Rust to call code that it has not defined.
        [word, next, ..] | [word, _, next, ..] if word == "extern" && next == "{" => {
            Some(word.clone())
        }
        [text, ..] if text.contains('"') && !(at >= 2 && words[at - 2] == "doc") => {
            in_assembly(text)
        }
        [word, ..] => {
            let is_listed = FORBIDDEN.iter().chain(&CONDITIONAL).any(|listed| listed == word);
            (is_listed || word.starts_with(CACHE)).then(|| word.clone())
        }
        [] => None,
    });
    Some(found)
}

/// Removes the first occurrence of `phrase` from `words`, and returns whether there was one.
fn remove_first(words: &mut Vec<String>, phrase: &[String]) -> bool {
    let start = words.windows(phrase.len()).position(|window| window == phrase);
    start.map(|start| words.drain(start..start + phrase.len())).is_some()
}

/// Flattens a stream of Rust tokens into the text of each token. Of the delimiters, only opening
/// braces and closing parentheses are kept. The parentheses stop an allowed `cfg` condition from
/// matching the start of a longer one.
fn flatten(tokens: TokenStream) -> Vec<String> {
    let texts = |token| match token {
        TokenTree::Group(group) => {
            let brace = (group.delimiter() == Delimiter::Brace).then(|| "{".to_owned());
            let end = (group.delimiter() == Delimiter::Parenthesis).then(|| ")".to_owned());
            brace.into_iter().chain(flatten(group.stream())).chain(end).collect()
        }
        TokenTree::Ident(word) => vec![word.to_string().trim_start_matches("r#").to_owned()],
        other => vec![other.to_string()],
    };
    tokens.into_iter().flat_map(texts).collect()
}

fn in_assembly(text: &str) -> Option<String> {
    let text = text.to_lowercase();
    FORBIDDEN_DIRECTIVES.into_iter().find(|directive| text.contains(directive)).map(String::from)
}

#[cfg(test)]
mod tests {
    fn verdict(file: &str, text: &str) -> Result<(), String> {
        let source = tempfile::tempdir().unwrap();
        let path = source.path().join(file);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
        super::check(source.path()).map_err(|error| error.to_string())
    }

    #[test]
    fn each_exception_holds_only_in_its_own_file() {
        let (cpuid, naked) = ("use core::arch::x86_64::__cpuid;", "core::arch::naked_asm!()");
        assert_eq!(verdict("backend/x86_64/detect.rs", cpuid), Ok(()));
        assert!(verdict("backend/x86_64/detect.rs", "use core::arch::x86_64::_rdtsc;").is_err());
        assert!(verdict("backend/x86_64/mod.rs", cpuid).is_err());
        assert_eq!(verdict("backend/x86_64/assemble.rs", naked), Ok(()));
        assert!(verdict("backend/x86_64/vector/assemble.rs", naked).is_err());
    }

    #[test]
    fn assembly_may_not_depend_on_how_it_is_built() {
        let conditions = [
            r#"#[cfg(target_feature = "avx512vl")] routine! { "ret" }"#,
            r#"#[cfg(target_os = "freebsd")] routine! { "ret" }"#,
            r#"#[cfg(any(test, feature = "tuned"))] routine! { "ret" }"#,
            r#"cfg_select! { unix => { routine! { "ret" } } }"#,
            "const BIAS: u8 = cfg!(debug_assertions) as u8;",
            r#"const BIAS: u8 = option_env!("BIAS").is_some() as u8;"#,
        ];
        for text in conditions {
            assert!(verdict("routines.rs", text).unwrap_err().contains("no proof sees"), "{text}");
        }
        assert_eq!(verdict("routines.rs", "#[cfg(test)] mod a; #[cfg(test)] mod b;"), Ok(()));

        let with = |more: &str| {
            let libraries = r#"any(target_env = "gnu", target_env = "musl")"#;
            let text = format!(r#"#[cfg(all(target_os = "linux", {libraries}{more}))] mod a;"#);
            verdict("backend/arm64/guard.rs", &text)
        };
        assert_eq!(with(""), Ok(()));
        assert!(with(", debug_assertions").is_err());
    }

    #[test]
    fn each_way_to_hide_code_is_refused_but_a_comment_may_name_it() {
        let hidden = [
            r#"asm!("nop")"#,
            r#"use core::r#arch as a; a::r#asm !("nop");"#,
            r#"#[target_feature(enable = "bmi2")] fn shift() {}"#,
            r#"#[unsafe(export_name = "other")] fn shift() {}"#,
            r#"include!("more.txt");"#,
            "static STORAGE: AtomicU8 = AtomicU8::new(0);",
            r#"#[path = "../more.rs"] mod more;"#,
            "#! r##\"\n#[unsafe(no_mangle)] fn shift() {}\n// \"##",
            r#"unsafe extern "sysv64" { fn helper(); }"#,
            r#"routine! { "ret", ".pushsection helpers" }"#,
            "fn detect() -> Kind { unsafe { core::mem::transmute(4u8) } }",
        ];
        for text in hidden {
            assert!(verdict("limbs.rs", text).unwrap_err().contains("limbs.rs"), "{text}");
        }
        assert!(verdict("field.s", "ret\n.TEXT 1\n").unwrap_err().contains("field.s"));
        assert_eq!(
            verdict("limbs.rs", "/// Section 3 needs no asm! on any arch.\nfn f() {}"),
            Ok(())
        );
        assert_eq!(verdict("field.s", "// See section 3.\nret\n"), Ok(()));
    }
}

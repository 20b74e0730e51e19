//! Checks the commands, scenarios and links in the manual. The crate `keyshare-examples` runs the
//! manual's Rust code.

mod support;

use std::fs;
use std::path::{Path, PathBuf};

use keyshare_lab::Scenario;
use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};
use support::{Folder, Running, keyshare};

#[derive(Default)]
struct Page {
    path: PathBuf,
    /// The page's code blocks, each as its language and its text.
    blocks: Vec<(String, String)>,
    links: Vec<String>,
    anchors: Vec<String>,
}

impl Page {
    fn open(path: &Path) -> Self {
        Self::parse(path, &fs::read_to_string(path).unwrap())
    }

    fn parse(path: &Path, markdown: &str) -> Self {
        let (mut page, mut text) = (Self { path: path.into(), ..Self::default() }, String::new());
        let mut language = String::new();
        for event in Parser::new_ext(markdown, Options::ENABLE_TABLES) {
            match event {
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(name))) => {
                    (language, text) = (name.into_string(), String::new());
                }
                Event::Start(Tag::Heading { .. }) => text.clear(),
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    page.links.push(dest_url.into_string());
                }
                Event::Text(more) | Event::Code(more) => text.push_str(&more),
                Event::End(TagEnd::CodeBlock) => page.blocks.push((language.clone(), text.clone())),
                Event::End(TagEnd::Heading(_)) => {
                    text.retain(|c| c.is_alphanumeric() || " -_".contains(c));
                    page.anchors.push(text.to_lowercase().replace(' ', "-"));
                }
                _ => {}
            }
        }
        page
    }

    fn blocks_of(&self, language: &str) -> impl Iterator<Item = &str> {
        self.blocks.iter().filter(move |block| block.0 == language).map(|block| block.1.as_str())
    }

    fn broken_links(&self) -> Vec<&String> {
        let leads_somewhere = |link: &str| {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let path =
                if file.is_empty() { self.path.clone() } else { self.path.with_file_name(file) };
            path.exists()
                && (anchor.is_empty() || Self::open(&path).anchors.contains(&anchor.into()))
        };
        self.links.iter().filter(|link| !link.contains("://") && !leads_somewhere(link)).collect()
    }
}

fn workspace() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

fn files(folder: &str, extension: &str) -> Vec<PathBuf> {
    let paths = fs::read_dir(workspace().join(folder)).unwrap().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.extension().is_some_and(|found| found == extension)).collect()
}

fn manual() -> Vec<Page> {
    let paths = ["", "docs", "fuzz"].into_iter().flat_map(|folder| files(folder, "md"));
    paths.map(|path| Page::open(&path)).collect()
}

/// Returns the arguments of each line of a shell block that runs `keyshare`, up to any `&` or `>`.
fn commands(block: &str) -> impl Iterator<Item = Vec<String>> {
    block.lines().filter_map(|line| {
        let starts = ["keyshare ", "cargo run --release -- "];
        let words = shlex::split(starts.iter().find_map(|start| line.strip_prefix(start))?);
        Some(words.unwrap().into_iter().take_while(|word| word != "&" && word != ">").collect())
    })
}

/// Returns whether `keyshare` accepts `arguments`, without running the command. An added `--help`
/// makes the program exit once it has parsed the arguments before that flag.
fn is_accepted(arguments: &[String]) -> bool {
    let mut command = Folder::new().command(keyshare(), "");
    command
        .current_dir(workspace())
        .args(arguments)
        .arg("--help")
        .output()
        .unwrap()
        .status
        .success()
}

#[test]
fn every_command_has_flags_and_values_that_exist() {
    let pages = manual();
    let all: Vec<_> =
        pages.iter().flat_map(|page| page.blocks_of("sh")).flat_map(commands).collect();
    assert!(all.len() > 15);
    for arguments in all {
        assert!(is_accepted(&arguments), "{arguments:?}");
    }
    for wrong in commands("keyshare cost --chian a.pem\nkeyshare cost --network 9g --chain a.pem") {
        assert!(!is_accepted(&wrong), "{wrong:?}");
    }
}

#[test]
fn sessions_with_a_server_run_as_written_but_for_the_port() {
    let pages = manual();
    let blocks = pages.iter().flat_map(|page| page.blocks_of("sh"));
    let sessions: Vec<_> = blocks.filter(|block| block.contains(" &\n")).collect();
    assert!(sessions.len() >= 2);
    for session in sessions {
        let (folder, mut server) = (Folder::new(), None);
        for arguments in commands(session) {
            let line = arguments.join(" ");
            match (&arguments[0][..], &server) {
                ("serve", _) => {
                    let line = format!("{line} --listen 127.0.0.1:0");
                    server = Some(Running::listening(folder.command(keyshare(), &line)));
                }
                (_, None) => drop(folder.succeeds(&line)),
                (_, Some((_, port))) => {
                    let output = folder.succeeds(&line.replace("4433", &port.to_string()));
                    assert!(output.contains("X25519MLKEM768"), "{line}: {output}");
                }
            }
        }
        assert!(server.is_some(), "{session}");
    }
}

/// Runs the commands of `docs/migration.md`, with servers on loopback in place of its example
/// hosts. One server lacks the hybrid key exchange, so the guide's last block of commands must
/// report a failure, and must pass once that server is replaced.
#[test]
#[ignore = "needs namespaces and a release build"]
fn guide_leads_from_a_list_of_hosts_to_a_plan() {
    let (guide, folder) =
        (Page::open(&workspace().join("docs/migration.md")), Folder::with_chain("ecdsa-p256"));
    let (web, classical) = (folder.serve("--http3"), folder.serve("--groups X25519"));
    let run = |block: &str, api_port: u16| {
        let localize = |text: &str| {
            let text = text.replace("www.example.com", &format!("127.0.0.1:{}", web.1));
            let text = text.replace("api.example.com", &format!("127.0.0.1:{api_port}"));
            assert!(!text.contains("example."), "{text}");
            text
        };
        folder.write("hosts.txt", localize(guide.blocks_of("text").next().unwrap()));
        let passes = |arguments: Vec<String>| {
            folder.command(keyshare(), &localize(&arguments.join(" "))).status().unwrap().success()
        };
        Vec::from_iter(commands(block).map(passes))
    };
    let blocks = Vec::from_iter(guide.blocks_of("sh"));
    let (checks, steps) = blocks.split_last().unwrap();
    assert_eq!(run(&steps.concat(), classical.1), [true; 3]);
    assert!(folder.read("fleet/report.html").contains("2 of 3 endpoints give"));
    let plan = folder.read("plan/report.html");
    assert!(plan.contains("p95") && plan.contains("to make first"));
    assert_eq!([run(checks, classical.1), run(checks, web.1)], [[false, true], [true, true]]);
}

#[test]
fn every_scenario_parses() {
    let page = Page::open(&workspace().join("docs/scenarios.md"));
    let shown = page.blocks_of("toml").map(|text| Scenario::from_text(text, &page.path));
    let shipped = files("experiments", "toml").into_iter().map(|path| Scenario::from_file(&path));
    assert!(shown.chain(shipped).map(Result::unwrap).count() > 15);
}

#[test]
fn every_link_leads_somewhere() {
    for page in manual() {
        assert_eq!(page.broken_links(), [""; 0], "{}", page.path.display());
    }
    let links = "[a](docs/lab.md#engines) [b](docs/lab.md#motors) ![c](none.svg)";
    let control = Page::parse(&workspace().join("README.md"), links);
    assert_eq!(control.broken_links(), ["docs/lab.md#motors", "none.svg"]);
}

#[test]
fn completions_know_the_flags_of_nested_commands() {
    for shell in ["bash", "Zsh", "fish", "elvish", "PowerShell"] {
        let script = Folder::new().succeeds(&format!("completions {shell}"));
        assert!(script.contains("allow-commands") && script.contains("require-hybrid"), "{shell}");
    }
}

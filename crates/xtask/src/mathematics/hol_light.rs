//! Compiles the distribution's HOL Light and our scripts into one native program, which is many
//! times as fast as HOL Light's own toplevel.
//!
//! Each source file becomes an OCaml module that opens all earlier modules, so the file sees the
//! same names as it would in the toplevel.

use std::fs;
use std::path::{Path, PathBuf};

use super::record::sha256;
use super::{read, write};
use crate::run::{command, failed, stdout_of, succeed};
use crate::{Outcome, Shortfall};

const INSTALLED_AT: &str = "/usr/share/hol-light";
const HOW_TO_INSTALL: &str =
    "HOL Light is missing; on Debian 12, install hol-light and libnum-ocaml-dev";
/// The HOL Light library files that our scripts build on. Their dependencies are loaded first.
const THEORIES: [&str; 2] = ["EC/x25519.ml", "EC/family25519.ml"];
/// The HOL Light files that are not compiled, because only the interactive toplevel needs them.
const LEFT_OUT: [&str; 4] = ["system.ml", "help.ml", "database.ml", "thecops.ml"];
/// OCaml source that takes the place of HOL Light's `system.ml`. It also defines the functions that
/// HOL Light's library expects the interactive toplevel to supply, such as `needs`.
const PRELUDE: &str = "include Num;;\n\
    let needs (_:string) = ();;\n\
    let pp_print_num formatter n = Format.pp_print_string formatter (string_of_num n);;\n\
    let print_num = pp_print_num Format.std_formatter;;\n";
const SCRIPT_MARK: &str = "-- script ";

pub(super) struct HolLight {
    /// The folder of OCaml's standard library, as `ocamlopt -where` prints it.
    ocaml: PathBuf,
    /// The folder that keeps the compiled OCaml modules from one run to the next.
    cache: PathBuf,
}

impl HolLight {
    pub(super) fn find(cache: &Path) -> Outcome<Self> {
        let ocaml =
            stdout_of(command("ocamlopt").arg("-where")).map(|path| PathBuf::from(path.trim()));
        let ocaml = ocaml
            .ok()
            .filter(|ocaml| ocaml.join("nums.cmxa").exists() && installed("hol.ml").exists());
        Ok(Self {
            ocaml: ocaml.ok_or_else(|| Shortfall::NotRun(HOW_TO_INSTALL.into()))?,
            cache: cache.into(),
        })
    }

    /// Runs HOL Light on `scripts` once for each file in `statements`, and returns the output of
    /// each run. Each such file is a version of the kernels' pre- and postconditions.
    pub(super) fn run(&self, scripts: &[PathBuf], statements: &[PathBuf]) -> Outcome<Vec<String>> {
        let mut modules = self.compile_library()?;
        for script in scripts {
            let name = script.file_name().unwrap_or_default().to_string_lossy();
            let mark = format!("Format.printf \"{SCRIPT_MARK}{name}@.\";;\n# 1 \"{name}\"\n");
            self.compile(&mut modules, &format!("script/{name}"), &(mark + &read(script)?))?;
        }
        let objects = modules.iter().map(|module| format!("{module}.cmx"));
        succeed(self.tool("ocamlopt -o check nums.cmxa unix.cmxa").args(objects))?;

        let logs = Vec::from_iter(statements.iter().map(|file| file.with_added_extension("log")));
        logs.iter().for_each(|log| drop(fs::remove_file(log)));
        println!("Loading HOL Light's library, which takes about twenty minutes");
        let mut check = self.tool("sh -c");
        // The library recurses deeply, and spends much of its time collecting garbage in a small
        // heap.
        check
            .args(["ulimit -s unlimited && exec ./check \"$@\"", "sh"])
            .env("OCAMLRUNPARAM", "s=8M,o=200");
        succeed(check.args(statements).env_remove("KEYSHARE_STATEMENTS"))?;
        logs.iter().map(|log| read(log)).collect()
    }

    /// Compiles HOL Light's library, and returns the names of its modules in link order. The cached
    /// modules are reused unless a source file or the compiler has changed.
    fn compile_library(&self) -> Outcome<Vec<String>> {
        let mut sources = Vec::new();
        for file in named_by(&read(&installed("hol.ml"))?, "loads").chain(THEORIES) {
            add_with_dependencies(file, &mut sources)?;
        }
        let (stamp, version) =
            (self.cache.join("sources.sha256"), stdout_of(command("ocamlopt").arg("-version"))?);
        let hash = sha256(format!("{version}{PRELUDE}{sources:?}").as_bytes());
        let mut modules = vec![module_name("prelude")];
        if read(&stamp).is_ok_and(|recorded| recorded == hash) {
            modules.extend(sources.iter().map(|(file, _)| module_name(file)));
            return Ok(modules);
        }

        println!("Compiling HOL Light");
        drop(fs::remove_file(&stamp));
        write(&self.cache.join("quotations.ml"), quotation_syntax()?)?;
        write(&self.cache.join(format!("{}.ml", modules[0])), PRELUDE)?;
        succeed(&mut self.tool("ocamlc -I +camlp5 -c quotations.ml"))?;
        succeed(&mut self.tool(&format!("ocamlopt -c {}.ml", modules[0])))?;
        sources.iter().try_for_each(|(file, text)| self.compile(&mut modules, file, text))?;
        write(&stamp, hash).map(|()| modules)
    }

    /// Compiles `text`, which is in HOL Light's dialect of OCaml, as a module that opens all of
    /// `modules`. Appends the new module's name to `modules`.
    fn compile(&self, modules: &mut Vec<String>, file: &str, text: &str) -> Outcome {
        let (module, opens) = (
            module_name(file),
            String::from_iter(modules.iter().map(|earlier| format!("open {earlier};;"))),
        );
        write(&self.cache.join("source.ml"), format!("set_jrh_lexer;;{opens}{text}"))?;
        let syntax = [self.ocaml.join("camlp-streams/camlp_streams.cma"), installed("pa_j.cmo")];
        let to_syntax_tree = format!("./quotations.cmo pr_dump.cmo source.ml -o {module}.ml");
        stdout_of(self.tool("camlp5o").args(syntax).args(to_syntax_tree.split(' ')))?;
        let mut compiler = self.tool("sh -c");
        succeed(compiler.arg(format!("ulimit -s unlimited && exec ocamlopt -w -a -c {module}.ml")))
            .map_err(|_| failed(format!("{file} does not compile")))?;
        modules.push(module);
        Ok(())
    }

    fn tool(&self, line: &str) -> std::process::Command {
        let mut words = line.split(' ');
        let mut tool = command(words.next().unwrap_or_default());
        tool.args(words).current_dir(&self.cache);
        tool
    }
}

/// Returns the name of the proof script that was running when `log` ended, or `None` if no script
/// had started.
pub(super) fn last_script(log: &str) -> Option<&str> {
    log.lines().rev().find_map(|line| Some(line.split_once(SCRIPT_MARK)?.1))
}

fn installed(file: &str) -> PathBuf {
    Path::new(INSTALLED_AT).join(file)
}

/// Returns the names of the files that `source` loads with `verb`, which is `loads` or `needs`.
fn named_by<'a>(source: &'a str, verb: &'a str) -> impl Iterator<Item = &'a str> {
    source
        .lines()
        .filter_map(move |line| line.strip_prefix(verb)?.strip_prefix(" \"")?.split('"').next())
}

fn add_with_dependencies(file: &str, sources: &mut Vec<(String, String)>) -> Outcome {
    if LEFT_OUT.contains(&file) || sources.iter().any(|(known, _)| known == file) {
        return Ok(());
    }
    let text = read(&installed(file))?;
    named_by(&text, "needs").try_for_each(|needed| add_with_dependencies(needed, sources))?;
    // Only the toplevel accepts `#` directives, and the ungeneralised type of `print_fpf`.
    let is_compiled = |line: &&str| !line.starts_with('#') && !line.starts_with("let print_fpf");
    sources.push((
        file.into(),
        text.lines().filter(is_compiled).flat_map(|line| [line, "\n"]).collect(),
    ));
    Ok(())
}

/// Returns the part of HOL Light's `system.ml` that makes the camlp5 preprocessor parse terms
/// between backquotes.
fn quotation_syntax() -> Outcome<String> {
    let system = read(&installed("system.ml"))?;
    let part = system
        .find("let quotexpander")
        .and_then(|start| system[start..].split_once("\nset_jrh_lexer"));
    part.map(|(part, _)| part.into())
        .ok_or_else(|| failed("this version of HOL Light is not the one in Debian 12"))
}

fn module_name(file: &str) -> String {
    format!("Hol_{}", file.trim_end_matches(".ml").replace('/', "_").to_lowercase())
}

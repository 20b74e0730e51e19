//! Downloads and unpacks packages from any Debian suite, without installing them.
//!
//! apt runs with a private source list and private state under `target/tools`, so the system's apt
//! is unaffected. No package scripts run, so no service starts and nothing prompts the user.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::run::{command, failed, stdout_of, succeed, workspace};
use crate::{Outcome, Shortfall};

const KEYRING: &str = "/usr/share/keyrings/debian-archive-keyring.gpg";

/// Returns the URL of the mirror that this system's apt uses for the Debian `release`, or `None` if
/// apt does not use that release.
pub(crate) fn mirror_of(release: &str) -> Option<String> {
    let mut targets = command("apt-get");
    targets.args(["indextargets", "--no-release-info", "--format", "$(REPO_URI)"]);
    targets.arg(format!("Release: {release}")).arg("Component: main");
    stdout_of(&mut targets).ok()?.lines().next().map(Into::into)
}

/// Returns the folder `target/tools/NAME`, in which every package that `download` fetches is
/// unpacked. If the folder already exists, nothing is fetched.
pub(crate) fn unpacked(
    name: &str,
    mirror: &str,
    suite: &str,
    download: impl FnOnce(&Apt) -> Outcome,
) -> Outcome<PathBuf> {
    let tools = workspace().join("target/tools");
    let root = tools.join(name);
    if root.exists() {
        return Ok(root);
    }
    // The folder gets its name only when it is whole, so a fetch that was cut short is never used.
    let apt = Apt { scratch: tools.join(format!("{name}-{}", std::process::id())) };
    let fetched = apt.update(mirror, suite).and_then(|()| download(&apt));
    let fetched = fetched.and_then(|()| apt.unpack_to(&root));
    drop(fs::remove_dir_all(apt.scratch));
    match fetched {
        // If the folder is there in spite of a failure, another run got there first.
        Err(Shortfall::Failed(why)) if !root.exists() => {
            Err(Shortfall::NotRun(format!("apt could not fetch packages from {suite} ({why})")))
        }
        _ => Ok(root),
    }
}

/// A private apt configuration that knows one Debian suite, and treats every package as not
/// installed.
pub(crate) struct Apt {
    scratch: PathBuf,
}

impl Apt {
    pub(crate) fn command(&self, program: &str) -> Command {
        let mut apt = command(program);
        apt.current_dir(&self.scratch).args(["--quiet", "--config-file", "apt.conf"]);
        apt
    }

    /// Writes the private apt configuration, and downloads the package lists of `suite`.
    ///
    /// The system's other apt settings, such as a proxy, still apply. The system's update hooks are
    /// cleared, because they would refresh the system's caches.
    fn update(&self, mirror: &str, suite: &str) -> Outcome {
        let folder = self.scratch.display();
        let sources = format!("deb [signed-by={KEYRING}] {mirror} {suite} main\n");
        let settings = format!(
            "Dir::Etc::SourceList \"{folder}/sources.list\";\n\
             Dir::Etc::SourceParts \"/dev/null\";\n\
             Dir::State::Lists \"{folder}/lists\";\n\
             Dir::State::status \"/dev/null\";\n\
             Dir::Cache \"{folder}\";\n\
             Dir::Cache::Archives \"{folder}\";\n\
             Debug::NoLocking \"true\";\n\
             Acquire::Retries \"3\";\n\
             #clear APT::Update::Pre-Invoke;\n\
             #clear APT::Update::Post-Invoke;\n\
             #clear APT::Update::Post-Invoke-Success;\n"
        );
        fs::create_dir_all(self.scratch.join("lists/partial"))
            .and_then(|()| fs::create_dir_all(self.scratch.join("partial")))
            .and_then(|()| fs::write(self.scratch.join("sources.list"), sources))
            .and_then(|()| fs::write(self.scratch.join("apt.conf"), settings))
            .map_err(failed)?;
        succeed(self.command("apt-get").args(["update", "--error-on=any"]))
    }

    fn unpack_to(&self, root: &Path) -> Outcome {
        let unpacked = self.scratch.join("root");
        for entry in fs::read_dir(&self.scratch).map_err(failed)? {
            let file = entry.map_err(failed)?.path();
            if file.extension().is_some_and(|extension| extension == "deb") {
                succeed(command("dpkg-deb").arg("--extract").args([&file, &unpacked]))?;
            }
        }
        fs::rename(unpacked, root).map_err(failed)
    }
}

//! Runs a server such as Postfix in a sandbox, without installing it and without root.
//!
//! `KEYSHARE_BWRAP` is the path of bubblewrap. `KEYSHARE_DEBIAN` is a folder of unpacked Debian
//! packages.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::Command;

use crate::process::program;
use crate::support::{Folder, Running, wait_until};

/// The address on which sandboxed servers listen. No other test in this binary listens there, so a
/// port that is reserved on 127.0.0.1 is free on this address.
pub(crate) const HOST: &str = "127.0.0.2";

/// A temporary folder and a reserved port for one server. The server's chain is in the folder's
/// `a/`.
pub(crate) struct Sandbox {
    pub(crate) folder: Folder,
    reserved: TcpListener,
}

/// A sandboxed server that is accepting connections. Dropping it kills all of the server's
/// processes.
pub(crate) struct Server {
    _running: Running,
    pub(crate) sandbox: Sandbox,
}

impl Sandbox {
    pub(crate) fn new() -> Self {
        let folder = Folder::with_chain("ecdsa-p256");
        folder.write("both.pem", folder.read("a/key.pem") + &folder.read("a/chain.pem"));
        Self { folder, reserved: TcpListener::bind("127.0.0.1:0").unwrap() }
    }

    pub(crate) fn port(&self) -> u16 {
        self.reserved.local_addr().unwrap().port()
    }

    /// Writes the configuration file `name` from `template`, filling in the placeholders `{lines}`,
    /// `{host}`, `{port}` and `{folder}`.
    pub(crate) fn configure(&self, name: &str, template: &str, lines: &[&str]) {
        let text = template
            .replace("{lines}", &lines.join("\n"))
            .replace("{host}", HOST)
            .replace("{port}", &self.port().to_string())
            .replace("{folder}", self.folder.path("").to_str().unwrap().trim_end_matches('/'));
        self.folder.write(name, text);
    }

    /// Makes a command that runs as `nobody`, since some servers refuse to run as root.
    pub(crate) fn command(&self, path: impl AsRef<OsStr>, arguments: &str) -> Command {
        let mut command = self.bubblewrap();
        command.arg(path).args(arguments.split_whitespace());
        command
    }

    /// Makes a command that runs as `nobody`, with the unpacked Debian packages mounted on `/usr`.
    pub(crate) fn debian_command(&self, words: &str) -> Command {
        let mut command = self.bubblewrap();
        let usr = Path::new(&program("KEYSHARE_DEBIAN")).join("usr");
        command.arg("--ro-bind").arg(usr).arg("/usr").args(words.split_whitespace());
        command
    }

    fn bubblewrap(&self) -> Command {
        // With PID and IPC namespaces, killing a server also removes its child processes and its
        // shared memory.
        let options = "--unshare-user --uid 65534 --gid 65534 --unshare-pid --unshare-ipc \
                       --die-with-parent --dev-bind / /";
        let mut command = self.folder.command(program("KEYSHARE_BWRAP"), options);
        // A host's OpenSSL configuration, locale or XDG folders must not reach the server.
        command.env_clear().env("OPENSSL_CONF", "/dev/null").env("HOME", self.folder.path(""));
        command
    }

    pub(crate) fn start(self, mut command: Command) -> Server {
        let log = File::options().create(true).append(true).open(self.folder.path("log")).unwrap();
        let mut running =
            Running(command.stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap());
        wait_until("the server listens", || {
            assert!(running.0.try_wait().unwrap().is_none(), "it ended: {}", self.log());
            TcpStream::connect((HOST, self.port())).is_ok()
        });
        Server { _running: running, sandbox: self }
    }

    pub(crate) fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.folder.path("log")).unwrap()).into_owned()
    }
}

//! Runs a server that expects to be installed, with nothing installed and no privilege.
//!
//! `KEYSHARE_BWRAP` is bubblewrap. `KEYSHARE_DEBIAN` is a folder of unpacked Debian packages.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::Command;

use crate::process::program;
use crate::support::{Folder, Running, wait_until};

/// The servers listen here. No other test does, so a port that is held on 127.0.0.1 is free here.
pub(crate) const HOST: &str = "127.0.0.2";

/// A folder for one server, with its chain in `a/`, and a port for it.
pub(crate) struct Sandbox {
    pub(crate) folder: Folder,
    reserved: TcpListener,
}

/// A server that listens. It and all its processes end when this is dropped.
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

    /// Writes a file of configuration, with `lines` and the server's own settings filled in.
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

    /// Like `command`, with the unpacked packages in the place of this machine's `/usr`.
    pub(crate) fn debian_command(&self, words: &str) -> Command {
        let mut command = self.bubblewrap();
        let usr = Path::new(&program("KEYSHARE_DEBIAN")).join("usr");
        command.arg("--ro-bind").arg(usr).arg("/usr").args(words.split_whitespace());
        command
    }

    fn bubblewrap(&self) -> Command {
        // The namespaces take a killed server's other processes and its shared memory with them.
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

//! The plain-text exchanges with which SMTP, IMAP, POP3 and PostgreSQL connections upgrade to TLS.

use std::io;
use std::net::IpAddr;
use std::time::Duration;

use miette::miette;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, Take};
use tokio::net::TcpStream;
use tokio::time::timeout;

use super::diagnosis::HandshakeFailure;
use super::{Outcome, StartTls, Transport};

/// The most plain-text bytes that the probe reads from a server before the TLS handshake.
const MAX_PLAIN_BYTES: u64 = 64 * 1024;
const MAX_QUOTED_CHARACTERS: usize = 120;
/// PostgreSQL's SSLRequest message: the length 8, and the special version number 1234.5679 that
/// asks for TLS.
const SSL_REQUEST: [u8; 8] = [0, 0, 0, 8, 0x04, 0xd2, 0x16, 0x2f];

enum UpgradeError {
    Connection(io::Error),
    /// The server speaks the expected protocol, but refuses to start TLS.
    NoTls,
    /// The server sent this line, which is either a rejection or not valid in the protocol.
    Unexpected(String),
}

impl From<io::Error> for UpgradeError {
    fn from(error: io::Error) -> Self {
        Self::Connection(error)
    }
}

/// Runs the plain-text exchange that asks the server to start TLS. On success, `stream` is ready
/// for the ClientHello.
pub(super) async fn upgrade(
    stream: &mut TcpStream,
    protocol: StartTls,
    time_limit: Duration,
) -> Result<(), HandshakeFailure> {
    let mut dialogue = Dialogue(BufReader::new(stream.take(MAX_PLAIN_BYTES)));
    let exchange = async {
        match protocol {
            StartTls::Smtp => dialogue.smtp().await,
            StartTls::Imap => dialogue.imap().await,
            StartTls::Pop3 => dialogue.pop3().await,
            StartTls::Postgres => dialogue.postgres().await,
        }
    };
    let name = Transport::StartTls(protocol).name();
    let check = format!(
        "check that the port speaks {name} in plain text; if it speaks TLS at once, give HOST:PORT with no --starttls"
    );
    let (outcome, error) = match timeout(time_limit, exchange).await {
        Ok(Ok(())) => return Ok(()),
        Err(_) => {
            let timed_out = HandshakeFailure::timed_out(
                time_limit,
                &format!("{check}; if it is slow to greet, raise --timeout"),
            );
            return Err(HandshakeFailure { is_fatal: true, ..timed_out });
        }
        Ok(Err(UpgradeError::Connection(error))) => (
            Outcome::Closed,
            miette!(help = check, "the server hung up before TLS could start ({error})"),
        ),
        Ok(Err(UpgradeError::NoTls)) => (
            Outcome::NoTls,
            miette!(
                help = "turn TLS on, with a certificate and a key that the server can read, and check that no firewall strips the offer",
                "the server speaks {name}, but will not start TLS"
            ),
        ),
        Ok(Err(UpgradeError::Unexpected(line))) => {
            let quoted = String::from_iter(line.chars().take(MAX_QUOTED_CHARACTERS));
            (
                Outcome::Failed,
                miette!(
                    help = format!("see the server's log, and {check}"),
                    "before TLS could start, the server said \"{quoted}\""
                ),
            )
        }
    };
    Err(HandshakeFailure::fatal(outcome, &error))
}

struct Dialogue<'a>(BufReader<Take<&'a mut TcpStream>>);

impl Dialogue<'_> {
    async fn smtp(&mut self) -> Result<(), UpgradeError> {
        self.smtp_reply("220").await?;
        // A client with no name of its own greets with its address (RFC 5321, section 4.1.4).
        let own = match self.stream().local_addr()?.ip() {
            IpAddr::V4(address) => address.to_string(),
            IpAddr::V6(address) => format!("IPv6:{address}"),
        };
        self.say(&format!("EHLO [{own}]")).await?;
        let extensions = self.smtp_reply("250").await?;
        let is_starttls = |line: &String| {
            line.get(4..).is_some_and(|name| name.trim().eq_ignore_ascii_case("STARTTLS"))
        };
        if !extensions.iter().any(is_starttls) {
            drop(self.say("QUIT").await);
            return Err(UpgradeError::NoTls);
        }
        self.say("STARTTLS").await?;
        match self.smtp_reply("220").await {
            // Code 454 means that the server offers TLS but cannot start it, as with an unreadable
            // certificate.
            Err(UpgradeError::Unexpected(line)) if line.starts_with("454") => {
                Err(UpgradeError::NoTls)
            }
            answer => answer.map(drop),
        }
    }

    /// Reads the lines of one SMTP reply, which must have the status `code`. Every line except the
    /// last has a hyphen after the code.
    async fn smtp_reply(&mut self, code: &str) -> Result<Vec<String>, UpgradeError> {
        let mut lines = Vec::new();
        loop {
            let line = self.line_starting(code).await?;
            let is_last = line.as_bytes().get(3) != Some(&b'-');
            lines.push(line);
            if is_last {
                return Ok(lines);
            }
        }
    }

    async fn imap(&mut self) -> Result<(), UpgradeError> {
        self.line_starting("* OK").await?;
        self.say("a STARTTLS").await?;
        loop {
            let line = self.line().await?;
            match Vec::from_iter(line.to_ascii_uppercase().split(' ').take(2))[..] {
                ["A", "OK"] => return Ok(()),
                ["A", "NO" | "BAD"] => return Err(UpgradeError::NoTls),
                ["*", status] if status != "BYE" => {}
                _ => return Err(UpgradeError::Unexpected(line)),
            }
        }
    }

    async fn pop3(&mut self) -> Result<(), UpgradeError> {
        self.line_starting("+OK").await?;
        self.say("STLS").await?;
        match self.line_starting("+OK").await {
            Err(UpgradeError::Unexpected(line)) if line.starts_with("-ERR") => {
                Err(UpgradeError::NoTls)
            }
            answer => answer.map(drop),
        }
    }

    async fn postgres(&mut self) -> Result<(), UpgradeError> {
        self.stream().write_all(&SSL_REQUEST).await?;
        match (self.0.read_u8().await?, self.0.buffer()) {
            (b'S', []) => Ok(()),
            (b'N', []) => Err(UpgradeError::NoTls),
            (first, rest) => Err(UpgradeError::Unexpected(text(&[&[first], rest].concat()))),
        }
    }

    async fn line_starting(&mut self, prefix: &str) -> Result<String, UpgradeError> {
        let line = self.line().await?;
        let fits = line.get(..prefix.len()).is_some_and(|start| start.eq_ignore_ascii_case(prefix));
        if fits { Ok(line) } else { Err(UpgradeError::Unexpected(line)) }
    }

    async fn line(&mut self) -> io::Result<String> {
        let mut line = Vec::new();
        match self.0.read_until(b'\n', &mut line).await? {
            0 => Err(io::ErrorKind::UnexpectedEof.into()),
            _ => Ok(text(&line)),
        }
    }

    async fn say(&mut self, command: &str) -> io::Result<()> {
        self.stream().write_all(format!("{command}\r\n").as_bytes()).await
    }

    fn stream(&mut self) -> &mut TcpStream {
        self.0.get_mut().get_mut()
    }
}

fn text(line: &[u8]) -> String {
    String::from_utf8_lossy(line).trim_end().into()
}

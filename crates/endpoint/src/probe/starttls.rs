//! The plain-text exchanges after which a server of mail or PostgreSQL starts TLS.

use std::io;
use std::net::IpAddr;
use std::time::Duration;

use miette::miette;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, Take};
use tokio::net::TcpStream;
use tokio::time::timeout;

use super::diagnosis::Setback;
use super::{Outcome, StartTls, Transport};

/// This bounds all that a server may say before the handshake.
const MAX_PLAIN_BYTES: u64 = 64 * 1024;
const MAX_QUOTED_CHARACTERS: usize = 120;
/// It is a message of eight bytes, whose version number 1234.5679 asks PostgreSQL for TLS.
const SSL_REQUEST: [u8; 8] = [0, 0, 0, 8, 0x04, 0xd2, 0x16, 0x2f];

enum Hitch {
    Connection(io::Error),
    /// The server speaks the protocol, and will not start TLS.
    NoTls,
    /// The server said this, which the protocol has no place for or which turns us away.
    Unexpected(String),
}

impl From<io::Error> for Hitch {
    fn from(error: io::Error) -> Self {
        Self::Connection(error)
    }
}

/// After this, the next thing on `stream` is the ClientHello.
pub(super) async fn upgrade(
    stream: &mut TcpStream,
    protocol: StartTls,
    patience: Duration,
) -> Result<(), Setback> {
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
    let (outcome, error) = match timeout(patience, exchange).await {
        Ok(Ok(())) => return Ok(()),
        Err(_) => {
            let silence = Setback::silence(
                patience,
                &format!("{check}; if it is slow to greet, raise --timeout"),
            );
            return Err(Setback { is_final: true, ..silence });
        }
        Ok(Err(Hitch::Connection(error))) => (
            Outcome::Closed,
            miette!(help = check, "the server hung up before TLS could start ({error})"),
        ),
        Ok(Err(Hitch::NoTls)) => (
            Outcome::NoTls,
            miette!(
                help = "turn TLS on, with a certificate and a key that the server can read, and check that no firewall strips the offer",
                "the server speaks {name}, but will not start TLS"
            ),
        ),
        Ok(Err(Hitch::Unexpected(line))) => {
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
    Err(Setback::conclusive(outcome, &error))
}

struct Dialogue<'a>(BufReader<Take<&'a mut TcpStream>>);

impl Dialogue<'_> {
    async fn smtp(&mut self) -> Result<(), Hitch> {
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
            return Err(Hitch::NoTls);
        }
        self.say("STARTTLS").await?;
        match self.smtp_reply("220").await {
            // This is the code for a server that offers TLS and cannot load its certificate.
            Err(Hitch::Unexpected(line)) if line.starts_with("454") => Err(Hitch::NoTls),
            answer => answer.map(drop),
        }
    }

    /// Every line of a reply but its last has a hyphen after the code.
    async fn smtp_reply(&mut self, code: &str) -> Result<Vec<String>, Hitch> {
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

    async fn imap(&mut self) -> Result<(), Hitch> {
        self.line_starting("* OK").await?;
        self.say("a STARTTLS").await?;
        loop {
            let line = self.line().await?;
            match Vec::from_iter(line.to_ascii_uppercase().split(' ').take(2))[..] {
                ["A", "OK"] => return Ok(()),
                ["A", "NO" | "BAD"] => return Err(Hitch::NoTls),
                ["*", status] if status != "BYE" => {}
                _ => return Err(Hitch::Unexpected(line)),
            }
        }
    }

    async fn pop3(&mut self) -> Result<(), Hitch> {
        self.line_starting("+OK").await?;
        self.say("STLS").await?;
        match self.line_starting("+OK").await {
            Err(Hitch::Unexpected(line)) if line.starts_with("-ERR") => Err(Hitch::NoTls),
            answer => answer.map(drop),
        }
    }

    async fn postgres(&mut self) -> Result<(), Hitch> {
        self.stream().write_all(&SSL_REQUEST).await?;
        match (self.0.read_u8().await?, self.0.buffer()) {
            (b'S', []) => Ok(()),
            (b'N', []) => Err(Hitch::NoTls),
            (first, rest) => Err(Hitch::Unexpected(text(&[&[first], rest].concat()))),
        }
    }

    async fn line_starting(&mut self, prefix: &str) -> Result<String, Hitch> {
        let line = self.line().await?;
        let fits = line.get(..prefix.len()).is_some_and(|start| start.eq_ignore_ascii_case(prefix));
        if fits { Ok(line) } else { Err(Hitch::Unexpected(line)) }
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

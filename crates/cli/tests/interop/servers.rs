//! Starts real servers such as nginx and Postfix. Each function inserts the given lines into the
//! server's configuration template from `peers/servers`.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::process::{output, program};
use crate::sandbox::{Sandbox, Server};

macro_rules! template {
    ($name:literal) => {
        include_str!(concat!("../../../../peers/servers/", $name))
    };
}

pub(crate) fn nginx(lines: &[&str]) -> Server {
    let sandbox = Sandbox::new();
    sandbox.configure("nginx.conf", template!("nginx.conf"), lines);
    let mut nginx = sandbox.command(program("KEYSHARE_NGINX"), "-e stderr -c nginx.conf -p");
    nginx.arg(sandbox.folder.path(""));
    sandbox.start(nginx)
}

pub(crate) fn haproxy(lines: &[&str]) -> Server {
    let sandbox = Sandbox::new();
    sandbox.configure("haproxy.cfg", template!("haproxy.cfg"), lines);
    let haproxy = sandbox.debian_command("/usr/sbin/haproxy -db -f haproxy.cfg");
    sandbox.start(haproxy)
}

pub(crate) fn apache(lines: &[&str]) -> Server {
    let sandbox = Sandbox::new();
    sandbox.configure("apache.conf", template!("apache.conf"), lines);
    let mut apache = sandbox.debian_command("/usr/sbin/apache2 -D FOREGROUND -f apache.conf -d");
    apache.arg(sandbox.folder.path(""));
    sandbox.start(apache)
}

/// Starts Caddy. The test's certificate files are added to the `tls` block in `lines`, because a
/// site has only one such block and no CA would issue Caddy a certificate here.
pub(crate) fn caddy(lines: &[&str]) -> Server {
    let sandbox = Sandbox::new();
    let block = lines.join("\n").replace("tls {", "tls a/chain.pem a/key.pem {");
    sandbox.configure("Caddyfile", template!("Caddyfile"), &[&block]);
    let caddy = sandbox.command(program("KEYSHARE_CADDY"), "run --config Caddyfile");
    sandbox.start(caddy)
}

pub(crate) fn postfix(lines: &[&str]) -> Server {
    let sandbox = Sandbox::new();
    sandbox.configure("main.cf", template!("postfix-main.cf"), lines);
    sandbox.configure("master.cf", template!("postfix-master.cf"), &[]);
    for folder in ["pid", "private", "public"] {
        fs::create_dir(sandbox.folder.path(folder)).unwrap();
    }
    // Postfix insists on starting as root and then changing user. uid_wrapper and nss_wrapper fake
    // that.
    let mut master = sandbox.debian_command(
        "--setenv LD_PRELOAD libuid_wrapper.so:libnss_wrapper.so \
         --setenv UID_WRAPPER 1 --setenv UID_WRAPPER_ROOT 1 \
         --setenv NSS_WRAPPER_PASSWD /etc/passwd --setenv NSS_WRAPPER_GROUP /etc/group \
         /usr/lib/postfix/sbin/master -d -c",
    );
    master.arg(sandbox.folder.path(""));
    sandbox.start(master)
}

/// Starts Dovecot for one `protocol`, which is `imap` or `pop3`.
pub(crate) fn dovecot(protocol: &str, lines: &[&str]) -> Server {
    let sandbox = Sandbox::new();
    let template = template!("dovecot.conf").replace("{protocol}", protocol);
    sandbox.configure("dovecot.conf", &template, lines);
    let dovecot = sandbox.debian_command("/usr/sbin/dovecot -F -c dovecot.conf");
    sandbox.start(dovecot)
}

pub(crate) fn postgres_17(lines: &[&str]) -> Server {
    postgres(lines, |sandbox, name, arguments| {
        sandbox.debian_command(&format!("/usr/lib/postgresql/17/bin/{name} {arguments}"))
    })
}

/// Starts the PostgreSQL at the path in `KEYSHARE_POSTGRES`, which must be version 18 or newer and
/// have `initdb` in the same folder.
pub(crate) fn postgres_18(lines: &[&str]) -> Server {
    postgres(lines, |sandbox, name, arguments| {
        sandbox.command(Path::new(&program("KEYSHARE_POSTGRES")).with_file_name(name), arguments)
    })
}

fn postgres(lines: &[&str], command: fn(&Sandbox, &str, &str) -> Command) -> Server {
    let sandbox = Sandbox::new();
    output(&mut command(&sandbox, "initdb", "--no-sync --no-locale --auth reject data")).unwrap();
    sandbox.configure("data/postgresql.conf", template!("postgresql.conf"), lines);
    let postgres = command(&sandbox, "postgres", "-D data");
    sandbox.start(postgres)
}

//! Records a page load as a HAR file, through an extension that asks Chromium's developer tools for
//! the recording.

use std::fs;
use std::net::{Ipv4Addr, TcpListener};
use std::process::Stdio;
use std::sync::mpsc;
use std::time::Duration;

use http_body_util::{BodyExt, Full};
use hyper::body::{Bytes, Incoming};
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
use keyshare_netsim::{End, Path};

use crate::site::{ORIGINS, RESOURCES};
use crate::support::{Folder, Running};

/// How long to wait for Chromium to send the HAR file. Only a browser that hangs takes this long.
const HAR_TIMEOUT: Duration = Duration::from_secs(180);

/// Loads the test site in a new browser, and returns the HAR file's text. The browser runs at the
/// client end of the emulated `path`, and has no other network.
pub(crate) fn record(path: &Path) -> String {
    let bind = || TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    let collector = path.enter(End::Client, bind).unwrap();
    let address = format!("http://{}/", collector.local_addr().unwrap());
    let (sender, received) = mpsc::channel();
    std::thread::spawn(move || receive(collector, sender));

    let home = Folder::new();
    write_extension(&home, &address);
    let options = "--headless --no-sandbox --disable-gpu --disable-quic --no-first-run --no-proxy-server \
        --disable-background-networking --disable-component-update --disable-sync --disable-dev-shm-usage \
        --password-store=basic --ignore-certificate-errors --auto-open-devtools-for-tabs \
        --load-extension=recorder --user-data-dir=profile";
    let mut chromium = home.command(std::env::var_os("KEYSHARE_CHROMIUM").unwrap(), options);
    let server = End::Server.address();
    chromium.arg(format!(
        "--host-resolver-rules=MAP *.test {server}, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    ));
    for name in ["HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME"] {
        chromium.env(name, home.path(""));
    }
    chromium.arg(address).stdout(Stdio::null()).stderr(Stdio::null());
    let _browser = Running(path.spawn(End::Client, chromium).unwrap());
    received.recv_timeout(HAR_TIMEOUT).expect("Chromium sent no HAR")
}

/// Writes a Chromium extension that loads the site and posts the HAR to the URL `collector`. The
/// extension first waits three seconds, so that the browser's startup does not slow the page.
fn write_extension(home: &Folder, collector: &str) {
    let manifest = serde_json::json!({
        "manifest_version": 3,
        "name": "Recorder",
        "version": "1",
        "devtools_page": "tools.html",
        "host_permissions": ["<all_urls>"],
    });
    let script = format!(
        "const {{ network, inspectedWindow }} = chrome.devtools;
        let left = {count};
        network.onRequestFinished.addListener(({{ request }}) => {{
            if (request.url.startsWith('https:') && --left === 0) {{
                network.getHAR(log => fetch('{collector}', {{ method: 'POST', body: JSON.stringify({{ log }}, null, 1) }}));
            }}
        }});
        setTimeout(() => inspectedWindow.eval('location = \"{site}/\"'), 3000);",
        count = RESOURCES.len(),
        site = ORIGINS[0]
    );
    fs::create_dir(home.path("recorder")).unwrap();
    home.write("recorder/manifest.json", manifest.to_string());
    home.write("recorder/tools.html", "<script src=tools.js></script>");
    home.write("recorder/tools.js", script);
}

/// Serves the empty page that the browser starts on, and sends each posted body to `posts`.
#[tokio::main(flavor = "current_thread")]
async fn receive(collector: TcpListener, posts: mpsc::Sender<String>) {
    collector.set_nonblocking(true).unwrap();
    let collector = tokio::net::TcpListener::from_std(collector).unwrap();
    while let Ok((stream, _)) = collector.accept().await {
        let posts = posts.clone();
        let service = hyper::service::service_fn(move |request: Request<Incoming>| {
            let posts = posts.clone();
            async move {
                let body = request.into_body().collect().await?.to_bytes();
                if !body.is_empty() {
                    drop(posts.send(String::from_utf8(body.into()).unwrap()));
                }
                let page = Bytes::from("<!doctype html><link rel=icon href=data:,>");
                hyper::Result::Ok(Response::new(Full::new(page)))
            }
        });
        let server = hyper::server::conn::http1::Builder::new();
        tokio::spawn(server.serve_connection(TokioIo::new(stream), service));
    }
}

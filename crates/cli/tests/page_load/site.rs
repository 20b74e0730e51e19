//! A test website with three origins, served over HTTP/2. Every resource has a different size, by
//! which the test recognizes it.

use std::convert::Infallible;
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use http_body_util::{BodyExt, Full};
use hyper::body::{Bytes, Incoming};
use hyper::server::conn::http2;
use hyper::{Request, Response};
use hyper_util::rt::{TokioExecutor, TokioIo};
use keyshare_endpoint::ChainSpec;
use keyshare_netsim::{End, Path};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::TlsAcceptor;

/// The site's origins. Each origin has a different port, because Chromium would otherwise coalesce
/// them onto one connection.
pub(crate) const ORIGINS: [&str; 3] =
    ["https://www.test:4431", "https://static.test:4432", "https://api.test:4433"];
pub(crate) const COOKIE: &str = "session=a-secret-of-the-user";
pub(crate) const UPLOAD_BYTES: usize = 300;

pub(crate) struct Resource {
    pub(crate) origin: usize,
    pub(crate) path: &'static str,
    pub(crate) bytes: usize,
    /// The URL path of the resource that refers to this resource, or `None` for the main page.
    pub(crate) named_by: Option<&'static str>,
}

const fn resource(origin: usize, path: &'static str, bytes: usize, by: &'static str) -> Resource {
    Resource { origin, path, bytes, named_by: Some(by) }
}

pub(crate) const RESOURCES: [Resource; 9] = [
    Resource { origin: 0, path: "/", bytes: 12_000, named_by: None },
    resource(0, "/hero.svg", 100_000, "/"),
    resource(1, "/site.css", 20_000, "/"),
    resource(1, "/app.js", 80_000, "/"),
    resource(1, "/one.svg", 30_000, "/"),
    resource(1, "/two.svg", 31_000, "/"),
    resource(1, "/background.svg", 25_000, "/site.css"),
    resource(2, "/account", 8_000, "/app.js"),
    resource(0, "/avatar.svg", 5_000, "/app.js"),
];

/// The URL path of each request that the site has answered.
pub(crate) type Log = Arc<Mutex<Vec<String>>>;

/// Serves the site at the server end of the emulated `path`, until the program exits.
pub(crate) fn serve(path: &Path) -> Log {
    let spec = ChainSpec { algorithm: "ecdsa-p256".parse().unwrap(), ..ChainSpec::default() };
    let issued = spec.issue(&["*.test".parse().unwrap()]).unwrap();
    let chain = CertificateDer::pem_slice_iter(issued.chain.as_bytes()).map(Result::unwrap);
    let key = PrivateKeyDer::from_pem_slice(issued.key.as_bytes()).unwrap();
    let mut config =
        rustls::ServerConfig::builder_with_provider(keyshare_provider::default_provider().into())
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(chain.collect(), key)
            .unwrap();
    config.alpn_protocols = vec![b"h2".to_vec()];

    let (acceptor, log) = (TlsAcceptor::from(Arc::new(config)), Log::default());
    for origin in ORIGINS {
        let port: u16 = origin.rsplit(':').next().unwrap().parse().unwrap();
        let bind = || TcpListener::bind((End::Server.address(), port)).unwrap();
        let (listener, acceptor, log) =
            (path.enter(End::Server, bind).unwrap(), acceptor.clone(), log.clone());
        std::thread::spawn(move || accept(listener, acceptor, log));
    }
    log
}

#[tokio::main(flavor = "current_thread")]
async fn accept(listener: TcpListener, acceptor: TlsAcceptor, log: Log) {
    listener.set_nonblocking(true).unwrap();
    let listener = tokio::net::TcpListener::from_std(listener).unwrap();
    while let Ok((stream, _)) = listener.accept().await {
        stream.set_nodelay(true).unwrap();
        let (handshake, log) = (acceptor.accept(stream), log.clone());
        tokio::spawn(async move {
            let service = hyper::service::service_fn(move |request| answer(request, log.clone()));
            let server = http2::Builder::new(TokioExecutor::new());
            server.serve_connection(TokioIo::new(handshake.await.ok()?), service).await.ok()
        });
    }
}

async fn answer(request: Request<Incoming>, log: Log) -> Result<Response<Full<Bytes>>, Infallible> {
    let path = request.uri().path().to_owned();
    drop(request.into_body().collect().await);
    let (media_type, content) = content(&path);
    let bytes = RESOURCES.iter().find(|known| known.path == path).map_or(0, |known| known.bytes);
    log.lock().unwrap().push(path);
    let response = Response::builder()
        .header("content-type", media_type)
        .header("access-control-allow-origin", "*")
        .header("set-cookie", COOKIE);
    let spaces = " ".repeat(bytes.saturating_sub(content.len()));
    Ok(response.body(Full::from(content + &spaces)).unwrap())
}

/// Returns a resource's media type, and its content before that is padded to size with spaces.
fn content(path: &str) -> (&'static str, String) {
    let [www, assets, api] = ORIGINS;
    match path {
        "/" => (
            "text/html",
            format!(
                "<!doctype html><link rel=icon href=data:,><link rel=stylesheet href={assets}/site.css>\
                 <script src={assets}/app.js></script><img src=/hero.svg><img src={assets}/one.svg>\
                 <img src={assets}/two.svg>"
            ),
        ),
        "/site.css" => ("text/css", "body { background: url(background.svg) }".into()),
        "/app.js" => (
            "text/javascript",
            format!(
                "fetch('{api}/account', {{ method: 'POST', body: 'x'.repeat({UPLOAD_BYTES}) }})\
                 .then(response => response.text()); new Image().src = '{www}/avatar.svg';"
            ),
        ),
        "/account" => ("application/json", "{}".into()),
        _ => (
            "image/svg+xml",
            "<svg xmlns='http://www.w3.org/2000/svg' width='9' height='9'/>".into(),
        ),
    }
}

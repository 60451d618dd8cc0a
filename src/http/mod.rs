//! What the model clients and the Hub client share: connections, redirects, keys and back-off.

mod backoff;
mod key;
mod stamp;
mod trace;

use std::error::Error as _;
use std::net::IpAddr;
use std::sync::OnceLock;
use std::time::Duration;

use bytes::Bytes;
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue, LOCATION};
use reqwest::{Client, Method, Response, StatusCode, Url};

pub(crate) use backoff::{backoff, retry_after};
pub(crate) use key::{Key, scrub, variable};
pub(crate) use stamp::SentAt;

use self::trace::Exchange;
use crate::error::{Error, Result};
use crate::text::excerpt;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);
pub(crate) const MAX_REDIRECTS: usize = 5;

/// A request that can be sent again, after a redirect or a failure.
#[derive(Clone)]
pub(crate) struct Request {
    pub(crate) method: Method,
    pub(crate) url: Url,
    pub(crate) headers: HeaderMap,
    pub(crate) body: Option<Bytes>,
    pub(crate) sent_at: Option<SentAt>,
}

impl Request {
    pub(crate) fn new(method: Method, url: Url) -> Self {
        Self { method, url, headers: HeaderMap::new(), body: None, sent_at: None }
    }

    pub(crate) fn header(mut self, name: &'static str, value: &'static str) -> Self {
        self.headers.insert(HeaderName::from_static(name), HeaderValue::from_static(value));
        self
    }

    pub(crate) fn body(mut self, content_type: &'static str, body: impl Into<Bytes>) -> Self {
        self.headers.insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
        self.body = Some(body.into());
        self
    }
}

/// Why no whole response arrived. The texts name no address, so they may be stored.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Transport {
    /// Nothing was sent.
    #[error("cannot connect: {0}")]
    Connect(String),
    #[error("the connection broke: {0}")]
    Broken(String),
    #[error("the response is larger than {0} bytes")]
    TooLarge(usize),
    #[error("no whole response within {} s", .0.as_secs_f64())]
    Deadline(Duration),
}

impl From<reqwest::Error> for Transport {
    fn from(error: reqwest::Error) -> Self {
        let error = error.without_url();
        let root = std::iter::successors(error.source(), |&cause| cause.source()).last();
        let cause = root.map_or_else(|| error.to_string(), ToString::to_string);
        if error.is_connect() || error.is_builder() { Self::Connect(cause) } else { Self::Broken(cause) }
    }
}

/// A response that has been read to its end.
pub(crate) struct Fetched {
    pub(crate) status: StatusCode,
    pub(crate) headers: HeaderMap,
    pub(crate) body: Vec<u8>,
}

/// Connection pools, each built on first use: loading the system's certificates slows start-up and
/// is needless for `http://`, and loopback traffic must not go through a proxy.
#[derive(Default)]
pub(crate) struct Http {
    pools: [OnceLock<std::result::Result<Client, String>>; 4],
}

impl Http {
    fn pool(&self, url: &Url) -> std::result::Result<&Client, Transport> {
        let (secure, local) = (url.scheme() == "https", is_loopback(url));
        let pool = self.pools[usize::from(secure) * 2 + usize::from(local)].get_or_init(|| {
            // This fails only if a provider is installed already, which is as good.
            #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds in seconds")]
            let _ = rustls::crypto::ring::default_provider().install_default();
            let mut builder = Client::builder()
                .user_agent(concat!("llmcalc/", env!("CARGO_PKG_VERSION")))
                .redirect(reqwest::redirect::Policy::none())
                .connect_timeout(CONNECT_TIMEOUT);
            if !secure {
                builder = builder.tls_certs_only([]);
            }
            if local {
                builder = builder.no_proxy();
            }
            builder.build().map_err(|error| error.to_string())
        });
        pool.as_ref().map_err(|cause| Transport::Connect(cause.clone()))
    }

    /// Sends `request` and follows no redirect. The key goes along only to its own origin.
    /// The caller sets the deadline.
    pub(crate) async fn send_once(
        &self,
        request: Request,
        key: Option<&Key>,
    ) -> std::result::Result<Response, Transport> {
        let pool = self.pool(&request.url)?;
        let exchange = Exchange::begin(&request, key);
        let authorization = key.and_then(|key| key.header_for(&request.url));
        let mut outgoing = reqwest::Request::new(request.method, request.url);
        *outgoing.headers_mut() = request.headers;
        outgoing.headers_mut().extend(authorization.map(|value| (AUTHORIZATION, value)));
        *outgoing.body_mut() = request.body.map(|bytes| match request.sent_at {
            Some(sent_at) => sent_at.body(bytes),
            None => bytes.into(),
        });
        execute(pool, outgoing, exchange).await
    }

    /// [`Self::send_once`], following the redirects that keep the method and the body.
    pub(crate) async fn send(
        &self,
        mut request: Request,
        key: Option<&Key>,
    ) -> std::result::Result<Response, Transport> {
        for _ in 0..=MAX_REDIRECTS {
            let response = self.send_once(request.clone(), key).await?;
            let same_request = request.body.is_none() || matches!(response.status().as_u16(), 307 | 308);
            match redirect_target(&response).filter(|_| same_request) {
                Some(target) => request.url = target,
                None => return Ok(response),
            }
        }
        Err(Transport::Broken("too many redirects".into()))
    }

    /// Sends `request` with a body that is read as it goes. It carries no key and follows no redirect.
    pub(crate) async fn send_streamed(
        &self,
        request: Request,
        body: reqwest::Body,
    ) -> std::result::Result<Response, Transport> {
        let pool = self.pool(&request.url)?;
        let exchange = Exchange::begin(&request, None);
        let outgoing =
            pool.request(request.method, request.url).headers(request.headers).body(body).build()?;
        execute(pool, outgoing, exchange).await
    }

    /// Sends `request` and reads at most `limit` bytes, with one deadline over all of it.
    pub(crate) async fn fetch(
        &self,
        request: Request,
        key: Option<&Key>,
        limit: usize,
        deadline: Duration,
    ) -> std::result::Result<Fetched, Transport> {
        within(deadline, async { read_whole(self.send(request, key).await?, limit).await }).await
    }
}

async fn execute(
    pool: &Client,
    request: reqwest::Request,
    exchange: Option<Exchange>,
) -> std::result::Result<Response, Transport> {
    let mut outcome = pool.execute(request).await.map_err(Transport::from);
    if let Some(exchange) = exchange {
        exchange.answered(&mut outcome);
    }
    outcome
}

/// Puts a deadline on `work`.
pub(crate) async fn within<T>(
    deadline: Duration,
    work: impl Future<Output = std::result::Result<T, Transport>>,
) -> std::result::Result<T, Transport> {
    tokio::time::timeout(deadline, work).await.unwrap_or(Err(Transport::Deadline(deadline)))
}

/// More of a file that is known to go on.
pub(crate) async fn next_chunk(
    response: &mut Response,
    deadline: Duration,
) -> std::result::Result<Bytes, Transport> {
    let chunk = within(deadline, async { Ok(response.chunk().await?) }).await?;
    chunk.ok_or_else(|| Transport::Broken("the file ended early".into()))
}

/// Reads a response of at most `limit` bytes. The caller sets the deadline.
pub(crate) async fn read_whole(
    mut response: Response,
    limit: usize,
) -> std::result::Result<Fetched, Transport> {
    let body = read_body(&mut response, limit).await;
    trace_body(&response, body.as_deref());
    Ok(Fetched { status: response.status(), headers: std::mem::take(response.headers_mut()), body: body? })
}

/// Puts the `body` of `response` in the trace, or why it did not come whole.
pub(crate) fn trace_body(response: &Response, body: std::result::Result<&[u8], &Transport>) {
    match (Exchange::of(response), body) {
        (Some(exchange), Ok(body)) => exchange.read(response.status(), body),
        (Some(exchange), Err(cause)) => exchange.failed(cause),
        (None, _) => {}
    }
}

async fn read_body(response: &mut Response, limit: usize) -> std::result::Result<Vec<u8>, Transport> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        if body.len() + chunk.len() > limit {
            return Err(Transport::TooLarge(limit));
        }
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}

/// Where a redirect leads, if `response` is one.
pub(crate) fn redirect_target(response: &Response) -> Option<Url> {
    let location = response.headers().get(LOCATION).filter(|_| response.status().is_redirection())?;
    response.url().join(location.to_str().ok()?).ok()
}

/// Reads the address that `source`, a flag or a variable, gave. Its path ends in one slash, so
/// that `Url::join` appends to it.
pub(crate) fn base_url(text: &str, source: &str) -> Result<Url> {
    let mut url = Url::parse(text.trim())
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"))
        .ok_or_else(|| {
            Error::input(format!(
                "{source} is \"{}\"; write an address that starts with http:// or https://",
                excerpt(text, 80)
            ))
        })?;
    if !url.username().is_empty() || url.password().is_some() || url.query().is_some() {
        return Err(Error::input(format!(
            "{source} holds a login or a query, which could end up in a file; give the bare address, and any key in a variable"
        )));
    }
    url.set_path(&format!("{}/", url.path().trim_end_matches('/')));
    Ok(url)
}

fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default();
    host == "localhost" || host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback())
}

//! A small HTTP server on the loopback address, which can also misbehave on the wire.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::Value;

use super::stream;

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    /// With its query.
    pub path: String,
    /// By lower-case name.
    pub headers: HashMap<String, String>,
    pub body: Vec<u8>,
}

impl Request {
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).expect("the request's body is JSON")
    }
}

type Script = Box<dyn FnOnce(&mut TcpStream) -> io::Result<()>>;

pub enum Response {
    Whole {
        status: u16,
        headers: Vec<(String, String)>,
        body: Vec<u8>,
    },
    /// Writes whatever it likes to the socket, which is then closed.
    Raw(Script),
}

impl Response {
    pub fn bytes(status: u16, body: impl Into<Vec<u8>>) -> Self {
        Self::Whole { status, headers: Vec::new(), body: body.into() }
    }

    pub fn json(status: u16, body: &Value) -> Self {
        Self::bytes(status, body.to_string()).header("Content-Type", "application/json")
    }

    pub fn header(mut self, name: &str, value: impl ToString) -> Self {
        if let Self::Whole { headers, .. } = &mut self {
            headers.push((name.into(), value.to_string()));
        }
        self
    }

    /// A chat reply as a stream, if `request` asks for one. OpenRouter sends the usage unasked.
    fn streamed_for(self, request: &Request) -> Self {
        let Self::Whole { status: 200, headers, body } = &self else { return self };
        if !stream::is_wanted(request) {
            return self;
        }
        let with_usage =
            request.json()["stream_options"]["include_usage"] == true || request.path.starts_with("/api/v1");
        let reply = serde_json::from_slice(body).unwrap_or_default();
        let Some(events) = stream::events(&reply, with_usage) else { return self };
        let headers = headers.iter().filter(|(name, _)| name != "Content-Type").cloned().collect();
        Self::Whole { status: 200, headers, body: events.concat().into() }
            .header("Content-Type", "text/event-stream")
    }
}

type Handler = Arc<dyn Fn(&Request) -> Response + Send + Sync>;

/// Serves until it is dropped, with a thread for each connection.
pub struct Server {
    address: SocketAddr,
    handler: Handler,
    /// A new flag for each time that the port is open.
    stopped: Mutex<Arc<AtomicBool>>,
}

impl Server {
    /// It streams the handler's chat replies when it is asked to.
    pub fn start(handler: impl Fn(&Request) -> Response + Send + Sync + 'static) -> Self {
        Self::never_streaming(move |request| handler(request).streamed_for(request))
    }

    /// It sends the handler's responses as they are.
    pub fn never_streaming(handler: impl Fn(&Request) -> Response + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").expect("a free port");
        let server = Self {
            address: listener.local_addr().unwrap(),
            handler: Arc::new(handler),
            stopped: Mutex::default(),
        };
        server.accept(listener);
        server
    }

    /// Opens the same port again after a stop.
    pub fn restart(&self) {
        let mut tries = (0..1000).map(|_| {
            TcpListener::bind(self.address).inspect_err(|_| std::thread::sleep(Duration::from_millis(10)))
        });
        self.accept(tries.find_map(Result::ok).expect("the port comes free"));
    }

    fn accept(&self, listener: TcpListener) {
        let (handler, stopped) = (self.handler.clone(), Arc::<AtomicBool>::default());
        *self.stopped.lock().unwrap() = stopped.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten().take_while(|_| !stopped.load(Ordering::SeqCst)) {
                let (handler, stopped) = (handler.clone(), stopped.clone());
                std::thread::spawn(move || serve(stream, &*handler, &stopped));
            }
        });
    }

    /// Such as `http://127.0.0.1:4711`.
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// Closes the port, and each open connection at its next request.
    pub fn stop(&self) {
        if !self.stopped.lock().unwrap().swap(true, Ordering::SeqCst) {
            let _ = TcpStream::connect(self.address);
        }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.stop();
    }
}

fn serve(
    mut stream: TcpStream,
    handler: &dyn Fn(&Request) -> Response,
    stopped: &AtomicBool,
) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let mut reader = BufReader::new(stream.try_clone()?);
    while let Some(request) = read_request(&mut reader)?.filter(|_| !stopped.load(Ordering::SeqCst)) {
        let (status, headers, body) = match handler(&request) {
            Response::Whole { status, headers, body } => (status, headers, body),
            Response::Raw(write) => return write(&mut stream),
        };
        let mut bytes = format!("HTTP/1.1 {status} -\r\nContent-Length: {}\r\n", body.len()).into_bytes();
        for (name, value) in headers {
            write!(bytes, "{name}: {value}\r\n")?;
        }
        bytes.extend(b"\r\n");
        if request.method != "HEAD" {
            bytes.extend(body);
        }
        stream.write_all(&bytes)?;
    }
    Ok(())
}

fn read_request(reader: &mut BufReader<TcpStream>) -> io::Result<Option<Request>> {
    let mut lines = reader.by_ref().lines();
    let Some(first) = lines.next().transpose()? else { return Ok(None) };
    let [method, path, _] = first.split(' ').collect::<Vec<_>>()[..] else { return Ok(None) };
    let mut headers = HashMap::new();
    loop {
        let Some(line) = lines.next().transpose()? else { return Ok(None) };
        let Some((name, value)) = line.split_once(':') else { break };
        headers.insert(name.to_lowercase(), value.trim().to_owned());
    }
    let mut body = vec![0; headers.get("content-length").map_or(0, |length| length.parse().unwrap())];
    reader.read_exact(&mut body)?;
    Ok(Some(Request { method: method.into(), path: path.into(), headers, body }))
}

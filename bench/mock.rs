//! The benchmarks' endpoint: a loopback server that answers every chat call after a fixed delay,
//! and says in each reply's `id` for how many microseconds it really held the call. It streams a reply
//! when it is asked to, with an event for each token.
//!
//! Usage: `bench-mock DELAY_MS`. It prints its port, and ends when its stdin closes.

use std::cell::Cell;
use std::io::{self, Read};
use std::rc::Rc;
use std::time::{Duration, Instant};

use memchr::memmem::find;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpSocket, TcpStream};

#[derive(Default)]
struct Counts {
    calls: Cell<u64>,
    at_once: Cell<u64>,
    peak: Cell<u64>,
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let delay = Duration::from_millis(std::env::args().nth(1).ok_or("usage: bench-mock DELAY_MS")?.parse()?);
    rlimit::increase_nofile_limit(u64::MAX)?;
    // Once there is a second thread, each doubling of the table of open files would be a pause.
    let null = std::fs::File::open("/dev/null")?;
    drop((0..4096).map_while(|_| null.try_clone().ok()).collect::<Vec<_>>());
    std::thread::spawn(|| {
        let _ = io::stdin().read(&mut [0]);
        std::process::exit(0);
    });
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    tokio::task::LocalSet::new().block_on(&runtime, async {
        let socket = TcpSocket::new_v4()?;
        socket.bind(([127, 0, 0, 1], 0).into())?;
        let listener = socket.listen(4096)?;
        println!("{}", listener.local_addr()?.port());
        let counts = Rc::<Counts>::default();
        loop {
            tokio::task::spawn_local(serve(listener.accept().await?.0, delay, counts.clone()));
        }
    })
}

async fn serve(mut stream: TcpStream, delay: Duration, counts: Rc<Counts>) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let mut request = Vec::with_capacity(4096);
    while stream.read_buf(&mut request).await? > 0 {
        let arrived = Instant::now();
        if !is_whole(&request) {
            continue;
        }
        let body = if request.starts_with(b"POST") {
            counts.calls.update(|calls| calls + 1);
            counts.at_once.update(|calls| calls + 1);
            counts.peak.update(|peak| peak.max(counts.at_once.get()));
            if !delay.is_zero() {
                tokio::time::sleep(delay).await;
            }
            counts.at_once.update(|calls| calls - 1);
            let content = if find(&request, b"expression only").is_some() {
                "347 * 82"
            } else {
                "The answer is 28,454."
            };
            if find(&request, br#""stream":true"#).is_some() {
                stream.write_all(streamed(content, arrived.elapsed()).as_bytes()).await?;
                request.clear();
                continue;
            }
            reply(content, arrived.elapsed())
        } else {
            let (calls, peak) = (counts.calls.get(), counts.peak.get());
            format!(r#"{{"data":[{{"id":"bench/mock"}}],"calls":{calls},"peak":{peak}}}"#)
        };
        let head = "HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length:";
        stream.write_all(format!("{head} {}\r\n\r\n{body}", body.len()).as_bytes()).await?;
        request.clear();
    }
    Ok(())
}

fn is_whole(request: &[u8]) -> bool {
    let Some(end) = find(request, b"\r\n\r\n") else { return false };
    let head = String::from_utf8_lossy(&request[..end]).to_ascii_lowercase();
    let length = head.lines().find_map(|line| line.strip_prefix("content-length:")?.trim().parse().ok());
    request.len() >= end + 4 + length.unwrap_or(0)
}

fn reply(content: &str, held: Duration) -> String {
    format!(
        concat!(
            r#"{{"id":"{}","object":"chat.completion","created":1790000000,"model":"bench/mock","provider":"Mock","#,
            r#""choices":[{{"index":0,"finish_reason":"stop","message":{{"role":"assistant","content":"{}"}}}}],"#,
            r#""usage":{{"prompt_tokens":20,"completion_tokens":8,"total_tokens":28,"cost":7.8e-6}}}}"#
        ),
        held.as_micros(),
        content
    )
}

/// The same as a whole response of server-sent events, each in a chunk of its own.
fn streamed(content: &str, held: Duration) -> String {
    let event = |piece: &str, finish_reason: &str, rest: &str| {
        format!(
            concat!(
                r#"{{"id":"{}","object":"chat.completion.chunk","created":1790000000,"model":"bench/mock","provider":"Mock","#,
                r#""choices":[{{"index":0,"finish_reason":{},"delta":{{"role":"assistant","content":"{}"}}}}]{}}}"#
            ),
            held.as_micros(),
            finish_reason,
            piece,
            rest
        )
    };
    let usage = r#","usage":{"prompt_tokens":20,"completion_tokens":8,"total_tokens":28,"cost":7.8e-6}"#;
    let tokens = content.as_bytes().chunks(3).map(|piece| event(&String::from_utf8_lossy(piece), "null", ""));
    let end = [event("", r#""stop""#, ""), event("", r#""stop""#, usage), "[DONE]".into()];
    let mut response = String::from(
        "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n",
    );
    for data in tokens.chain(end) {
        response += &format!("{:x}\r\ndata: {data}\n\n\r\n", data.len() + "data: \n\n".len());
    }
    response + "0\r\n\r\n"
}

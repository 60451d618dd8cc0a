//! Real servers, each on a free loopback port for as long as a test needs it.

use std::net::{SocketAddr, TcpListener, TcpStream};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use tempfile::TempDir;

use crate::support::program;

pub(crate) struct Daemon {
    child: Child,
    pub(crate) address: SocketAddr,
    /// Its home folder, so that it finds none of the developer's models.
    pub(crate) home: TempDir,
}

impl Daemon {
    /// Waits until the port is open. Waiting for a model to load is the run's job.
    pub(crate) fn start(command: impl FnOnce(SocketAddr) -> Command) -> Self {
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let (mut command, home) = (command(address), TempDir::new().unwrap());
        command.env("HOME", home.path()).env_remove("XDG_CACHE_HOME").env_remove("HF_HOME");
        command.process_group(0).stdout(Stdio::null()).stderr(Stdio::null());
        let mut daemon = Self { child: command.spawn().unwrap(), address, home };
        while TcpStream::connect(address).is_err() {
            assert_eq!(daemon.child.try_wait().unwrap(), None, "{command:?} has ended");
            std::thread::sleep(Duration::from_millis(10));
        }
        daemon
    }

    pub(crate) fn llama_server(arguments: &[&str]) -> Option<Self> {
        let mut command = Command::new(program("LLMCALC_TEST_LLAMA_SERVER")?);
        Some(Self::start(|address| {
            command.args(["--host", "127.0.0.1", "--port", &address.port().to_string(), "--threads", "1"]);
            command.args(arguments);
            command
        }))
    }

    pub(crate) fn url(&self) -> String {
        format!("http://{}/v1", self.address)
    }
}

impl Drop for Daemon {
    /// Ends its whole group, since it runs each model in a process of its own.
    fn drop(&mut self) {
        let _ = Command::new("sh").args(["-c", &format!("kill -KILL -{}", self.child.id())]).status();
        let _ = self.child.wait();
    }
}

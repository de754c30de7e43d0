//! A daemon under test.

use std::fs::File;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, ExitStatus, Stdio};

use super::{Scratch, run, wait_for, wait_until};

/// A running `berth controller` or `berth slurm`. Dropping it is `kill -9`; if the test is failing, its log is shown.
pub struct Daemon {
    child: Child,
    scratch: Scratch,
}

impl Daemon {
    /// Starts it with health and metrics on a free loopback port.
    pub fn start(command: &mut Command) -> Self {
        let scratch = Scratch::new();
        let log = File::create(scratch.path("log")).unwrap();
        command.env("BERTH_LISTEN", "127.0.0.1:0").stdin(Stdio::null()).stdout(log.try_clone().unwrap()).stderr(log);
        Self { child: command.spawn().unwrap(), scratch }
    }

    pub fn log(&self) -> String {
        self.scratch.read("log")
    }

    #[track_caller]
    pub fn wait_for_log(&self, text: &str) {
        wait_until(&format!("{text:?} in the log"), || {
            let stat = std::fs::read_to_string(format!("/proc/{}/stat", self.child.id())).unwrap_or_default();
            let found = self.log().contains(text);
            assert!(found || !(stat.is_empty() || stat.contains(") Z ")), "the daemon ended without logging {text:?}");
            found
        });
    }

    /// The whole HTTP response for a path such as `/readyz`.
    pub fn get(&self, path: &str) -> String {
        let port: u16 = wait_for("the daemon to listen", || {
            let log = self.log();
            let rest = log.split_once("serving health and metrics")?.1.split_once("127.0.0.1:")?.1;
            rest.split_once(|c: char| !c.is_ascii_digit())?.0.parse().ok()
        });
        let (mut stream, mut response) = (TcpStream::connect(("127.0.0.1", port)).unwrap(), String::new());
        write!(stream, "GET {path} HTTP/1.0\r\n\r\n").unwrap();
        stream.read_to_string(&mut response).unwrap();
        response
    }

    /// The sum of the samples whose name and labels start with `prefix`.
    pub fn metric(&self, prefix: &str) -> f64 {
        let metrics = self.get("/metrics");
        let samples = metrics.lines().filter(|line| line.starts_with(prefix));
        samples.map(|line| line.rsplit_once(' ').unwrap().1.parse::<f64>().unwrap()).sum()
    }

    /// The most memory that it has had resident, in bytes.
    pub fn peak_memory(&self) -> u64 {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.child.id())).unwrap();
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
        peak.trim_end_matches("kB").trim().parse::<u64>().unwrap() * 1024
    }

    pub fn is_running(&mut self) -> bool {
        self.child.try_wait().unwrap().is_none()
    }

    /// Sends SIGTERM and waits for the end.
    pub fn stop(&mut self) -> ExitStatus {
        run(Command::new("sh").arg("-c").arg(format!("kill -TERM {}", self.child.id())), "").exits(0);
        wait_for("the daemon to stop", || self.child.try_wait().unwrap())
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        if std::thread::panicking() {
            eprintln!("the daemon's log:\n{}", self.log());
        }
    }
}

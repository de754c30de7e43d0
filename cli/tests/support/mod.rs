//! What the test binaries share: running `berth`, and starting the real systems.
#![allow(dead_code, reason = "each test binary uses its own part")]

pub mod dra;
pub mod kubernetes;
pub mod modelplane;
pub mod policies;
pub mod process;
pub mod rollout;
pub mod slinky;
pub mod slurm;
pub mod topology;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;

/// Generous, so that only a real failure reaches it on a busy machine.
const PATIENCE: Duration = Duration::from_secs(120);

/// The root of the repository.
pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// `berth`, to be run from the root of the repository.
pub fn command() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_berth"));
    command.current_dir(root());
    command
}

pub fn berth(args: &[&str]) -> Ran {
    run(command().args(args), "")
}

/// Runs a program to its end, with `stdin` as its input.
pub fn run(command: &mut Command, stdin: &str) -> Ran {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut pipe = child.stdin.take().unwrap();
    let output = std::thread::scope(|scope| {
        scope.spawn(move || pipe.write_all(stdin.as_bytes()));
        child.wait_with_output().unwrap()
    });
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    Ran { code: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
}

#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn prints(self, text: &str) -> Self {
        assert!(self.stdout.contains(text), "no {text:?} in:\n{}", self.stdout);
        self
    }

    #[track_caller]
    pub fn reports(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "no {text:?} in:\n{}", self.stderr);
        self
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}

/// A folder that goes when the test ends.
pub struct Scratch(tempfile::TempDir);

impl Scratch {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> String {
        self.0.path().join(name).to_str().unwrap().into()
    }

    /// Writes a file in one step and returns its path.
    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> String {
        let path = PathBuf::from(self.path(name));
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        berth_files::replace(&path, contents.as_ref()).unwrap();
        self.path(name)
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// Makes a self-signed `NAME.pem` for 127.0.0.1, and `NAME.key`, and returns their paths.
    pub fn loopback_certificate(&self, name: &str) -> [String; 2] {
        let [certificate, key] = ["pem", "key"].map(|extension| self.path(&format!("{name}.{extension}")));
        let request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes \
            -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE";
        let own = ["-subj", &format!("/CN={name}"), "-out", &certificate, "-keyout", &key];
        run(Command::new("openssl").args(request.split(' ')).args(own), "").exits(0);
        [certificate, key]
    }
}

/// Waits until `look` finds what it is after.
#[track_caller]
pub fn wait_for<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(start.elapsed() < PATIENCE, "gave up waiting for {what}");
        std::thread::sleep((start.elapsed() / 10).clamp(Duration::from_millis(50), Duration::from_secs(1)));
    }
}

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    wait_for(what, || holds().then_some(()));
}

//! A registry on loopback, and the programs that talk to it.

use std::fs::File;
use std::process::{Child, Command};

use serde_json::json;

use crate::support::{Ran, Scratch, run, wait_for};

/// `tester:secret`, with the password under bcrypt, which is all that the registry takes.
const HTPASSWD: &str = "tester:$2y$04$abcdefghijklmnopqrstuu2r9OfJnfCsdneAXAGHnS4UpFFP8WIrW";
const LOGIN: &str = "dGVzdGVyOnNlY3JldA==";

enum Access {
    Open,
    Login,
    Tls,
}

/// It stops when dropped.
pub struct Registry {
    server: Child,
    pub scratch: Scratch,
    address: String,
}

impl Registry {
    /// One that wants a login.
    pub fn start() -> Self {
        Self::launch(Access::Login)
    }

    /// One that is open to all, for a client inside the test's own process.
    pub fn open() -> Self {
        Self::launch(Access::Open)
    }

    /// One that speaks only HTTPS, with the certificate in its scratch folder's `registry.pem`.
    pub fn with_tls() -> Self {
        Self::launch(Access::Tls)
    }

    fn launch(access: Access) -> Self {
        let scratch = Scratch::new();
        let mut config = json!({
            "version": "0.1",
            "storage": {"filesystem": {"rootdirectory": scratch.path("data")}},
            "http": {"addr": "127.0.0.1:0"},
        });
        match access {
            Access::Open => {}
            Access::Login => {
                config["auth"] = json!({"htpasswd": {"realm": "test", "path": scratch.write("htpasswd", HTPASSWD)}});
            }
            Access::Tls => {
                let [certificate, key] = scratch.loopback_certificate("registry");
                config["http"]["tls"] = json!({"certificate": certificate, "key": key});
            }
        }
        let log = File::create(scratch.path("log")).unwrap();
        let mut server = Command::new("docker-registry");
        server.args(["serve", &scratch.write("config.yml", config.to_string())]);
        let server = server.stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap();
        let address = wait_for("the registry to listen", || {
            Some(scratch.read("log").split_once("listening on ")?.1.split_once(['"', ','])?.0.to_owned())
        });
        scratch.write("docker/config.json", json!({"auths": {&address: {"auth": LOGIN}}}).to_string());
        Self { server, scratch, address }
    }

    /// The name of a tag, without a scheme.
    pub fn name(&self, tag: &str) -> String {
        format!("{}/team/policy:{tag}", self.address)
    }

    pub fn source(&self, tag: &str) -> String {
        format!("oci://{}", self.name(tag))
    }

    /// Runs a program that is logged in, in the scratch folder.
    pub fn run(&self, program: &str, args: &[&str]) -> Ran {
        let mut command = Command::new(program);
        command.args(args).current_dir(self.scratch.path("")).env("DOCKER_CONFIG", self.scratch.path("docker"));
        run(command.env("COSIGN_PASSWORD", ""), "")
    }

    pub fn berth(&self, args: &[&str]) -> Ran {
        self.run(env!("CARGO_BIN_EXE_berth"), args)
    }

    /// Makes `NAME.key` and `NAME.pub`.
    pub fn make_key(&self, name: &str) {
        self.run("cosign", &["generate-key-pair", "--output-key-prefix", name]).exits(0);
    }

    /// Signs with a key alone, as the docs do: its configuration names no public service.
    pub fn cosign(&self, verb: &str, key: &str, args: &[&str]) {
        self.run("cosign", &["signing-config", "create", "--out", "offline.json"]).exits(0);
        self.run("cosign", &["trusted-root", "create", "--out", "no-roots.json"]).exits(0);
        let offline = match args.contains(&"--new-bundle-format=false") {
            true => ["--use-signing-config=false", "--tlog-upload=false"],
            false => ["--signing-config=offline.json", "--trusted-root=no-roots.json"],
        };
        let signed = self.run("cosign", &[&[verb, "--key", key, "--yes"], &offline[..], args].concat()).exits(0);
        assert!(offline[0].starts_with("--use") || !signed.stderr.contains("deprecated"), "{signed:?}");
    }

    pub fn stop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}

impl Drop for Registry {
    fn drop(&mut self) {
        self.stop();
    }
}

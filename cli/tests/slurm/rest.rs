//! What only slurmrestd has: tokens, TLS and silent servers.

use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::process::{Command, Stdio};

use crate::site::{FULL, Site, passes, wait_for_features};
use crate::support::process::Daemon;
use crate::support::slurm::{SlurmLab, Transport};
use crate::support::{Ran, Scratch, command, root, run};

#[test]
fn an_expired_token_is_reported_never_logged_and_replaced_without_a_restart() {
    let site = Site::new(Transport::Rest, FULL);
    let daemon = Daemon::start(site.command(&[]).env("BERTH_LOG", "trace,cranelift=off,wasmtime=off,regalloc2=off"));
    site.settle(&daemon);
    let good = std::fs::read_to_string(site.lab.token_file()).unwrap();
    site.lab.issue_token(1);
    daemon.wait_for_log("refused the token");
    let before = site.lines();
    site.list(&format!("{FULL}x[1-2],d0,r1,1,\n"));
    passes(&daemon, 2);
    assert_eq!((site.lines(), daemon.metric("berth_slurm_up")), (before, 0.0));
    assert!(daemon.get("/readyz").contains("503"));

    site.lab.issue_token(3600);
    site.wait_for_block("domain_d0_b01", "x[1-2]");
    wait_for_features(&site.lab, "n1", "k8s/a", "k8s/a");
    assert!(!daemon.log().contains(good.trim().rsplit('.').next().unwrap()));
}

fn once(url: &str, token: &str, flags: &[&str]) -> Ran {
    let scratch = Scratch::new();
    let inventory = scratch.write("features.csv", "node,features\nn1,a\n");
    let mut berth = command();
    berth.args(["slurm", "--once", "--inventory", &inventory, "--rest-url", url]).args(flags);
    run(berth.env("SLURM_JWT", token), "")
}

#[test]
fn tls_is_verified() {
    let (lab, scratch) = (SlurmLab::up_with(&["--nodes", "n1", "--no-slurmd"]), Scratch::new());
    let [certificate, key] = scratch.loopback_certificate("slurmrestd");
    let mut proxy = Command::new("python3");
    proxy.arg(root().join("cli/tests/slurm/tls_proxy.py")).args([&certificate, &key, lab.read("run/rest.port").trim()]);
    let mut proxy = proxy.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let url = BufReader::new(proxy.stdout.take().unwrap()).lines().next().unwrap().unwrap();

    let token = std::fs::read_to_string(lab.token_file()).unwrap();
    once(&url, &token, &[]).exits(1).reports("certificate");
    once(&url, &token, &["--rest-ca-file", &certificate]).exits(0);
    assert_eq!(lab.features("n1"), ["k8s/a", "k8s/a"]);
    proxy.wait().unwrap();
}

#[test]
fn a_server_that_never_answers_times_out() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    once(&format!("http://{}", silent.local_addr().unwrap()), "token", &["--timeout", "200ms"])
        .exits(1)
        .reports("timed out");
}

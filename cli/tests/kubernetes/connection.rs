//! Reaching a cluster as `kubectl` does: its flags, its proxies and its plugins.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

use crate::support::dra::{NVIDIA, claim, class, gpus, list, node, request, slice};
use crate::support::kubernetes::Cluster;
use crate::support::{Scratch, command, run};

/// An HTTP proxy on loopback that leads every tunnel to `server`. Returns its address and a count of the tunnels.
fn proxy_to(server: String) -> (String, Arc<AtomicUsize>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (address, tunnels) = (listener.local_addr().unwrap().to_string(), Arc::new(AtomicUsize::new(0)));
    let count = tunnels.clone();
    std::thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            BufReader::new(&client).lines().map_while(Result::ok).find(String::is_empty);
            count.fetch_add(1, Ordering::SeqCst);
            client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
            let server = TcpStream::connect(&server).unwrap();
            for (mut from, mut to) in [(client.try_clone().unwrap(), server.try_clone().unwrap()), (server, client)] {
                std::thread::spawn(move || io::copy(&mut from, &mut to));
            }
        }
    });
    (address, tunnels)
}

#[test]
fn a_reader_reaches_the_cluster_as_with_kubectl() {
    let cluster = Cluster::start();
    let wanted = claim("one", json!({ "requests": [request("gpu", NVIDIA, 1, &[])] }));
    cluster.apply(&list([node("n1", json!({})), slice("n1", NVIDIA, gpus(1, "1Gi")), class(NVIDIA, &[]), wanted]));
    cluster.kubectl(&["apply", "-f", "deploy/reader.yaml"]);
    cluster.kubectl(&["create", "serviceaccount", "reader"]);
    cluster.kubectl(&[
        "create",
        "clusterrolebinding",
        "r",
        "--clusterrole=berth-reader",
        "--serviceaccount=default:reader",
    ]);

    let admin: Value = serde_json::from_str(&cluster.kubectl(&["config", "view", "--raw", "-o", "json"])).unwrap();
    let direct = &admin["clusters"][0]["cluster"];
    let (proxy, tunnels) = proxy_to(direct["server"].as_str().unwrap().replace("https://", ""));
    let with = |changes: Value| {
        let mut cluster = direct.clone();
        cluster.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        cluster
    };
    // This address leads to the same server, and does not count as loopback.
    let server = direct["server"].as_str().unwrap().replace("127.0.0.1", "0.0.0.0");
    let remote = with(json!({ "server": server, "tls-server-name": "127.0.0.1" }));
    let own_proxy = with(json!({ "proxy-url": format!("http://{proxy}") }));
    let clusters = [("direct", direct.clone()), ("remote", remote), ("own-proxy", own_proxy)];
    let config = json!({
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "remote",
        "users": [{ "name": "reader", "user": { "token": cluster.kubectl(&["create", "token", "reader"]).trim() } }],
        "contexts": clusters.clone().map(|(name, _)| json!({ "name": name, "context": { "cluster": name, "user": "reader" } })),
        "clusters": clusters.map(|(name, cluster)| json!({ "name": name, "cluster": cluster })),
    });
    let scratch = Scratch::new();
    let kubeconfig = scratch.write("kubeconfig", config.to_string());

    let explain = |mut berth: Command, context: &str, no_proxy: &str| {
        let before = tunnels.load(Ordering::SeqCst);
        berth.args(["explain", "--live", "--kubeconfig", &kubeconfig, "--context", context]);
        berth
            .env("KUBECONFIG", "/nonexistent")
            .env("HTTPS_PROXY", &proxy)
            .env("NO_PROXY", no_proxy)
            .env_remove("no_proxy");
        (run(&mut berth, ""), tunnels.load(Ordering::SeqCst) > before)
    };
    for (context, no_proxy, is_proxied) in [
        ("direct", "", false),
        ("remote", ",other.example,", true),
        ("remote", ",0.0.0.0/8", false),
        ("own-proxy", "127.0.0.1", true),
    ] {
        let (ran, proxied) = explain(command(), context, no_proxy);
        assert_eq!((ran.code, proxied), (Some(0), is_proxied), "{context} with NO_PROXY={no_proxy}: {ran:?}");
    }
    explain(command(), "drect", "").0.exits(2).reports("no context `drect` among `direct`, `remote`, `own-proxy`");

    let mut kubectl = cluster.kubectl_program();
    kubectl.arg("berth").env("PATH", Path::new(env!("CARGO_BIN_EXE_kubectl-berth")).parent().unwrap());
    let ran = explain(kubectl, "direct", "").0.exits(0).prints("default/one: allocated");
    assert_eq!(ran.stderr, "");
}

//! A swapped policy teaches a running controller a field that no host has heard of.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};

use super::*;
use crate::support::modelplane::request;
use crate::support::{Scratch, command, policies};

const STORED: &str = r#""attributes":{"xq":{"bool":true}}"#;
const FUTURE: &str = r#""quarantined":true               "#;

/// No API server stores a field that it does not know. This relay, in front of `kubectl proxy`, turns an attribute of
/// the real server's slices into one.
fn relay(upstream: u16) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let Ok(mut server) = TcpStream::connect(("127.0.0.1", upstream)) else { return };
            let (mut from, mut to) = (client.try_clone().unwrap(), server.try_clone().unwrap());
            std::thread::spawn(move || std::io::copy(&mut from, &mut to));
            std::thread::spawn(move || {
                let mut buffer = vec![0; 1 << 20];
                while let Ok(length @ 1..) = server.read(&mut buffer) {
                    if let Some(at) = buffer[..length].windows(STORED.len()).position(|it| it == STORED.as_bytes()) {
                        buffer[at..at + STORED.len()].copy_from_slice(FUTURE.as_bytes());
                    }
                    if client.write_all(&buffer[..length]).is_err() {
                        return;
                    }
                }
            });
        }
    });
    port
}

#[test]
fn a_swapped_policy_judges_a_slice_field_that_no_host_has_heard_of() {
    let (policy, cluster, scratch) = (policies::faulty(), Cluster::with_berth(), Scratch::new());
    let slice = dra::slice("m-0", NVIDIA, [json!({ "name": "gpu-0", "attributes": { "xq": { "bool": true } } })]);
    let [node, _] = gpu_node("m-0", "m");
    cluster.create([
        node,
        slice,
        dra::class(NVIDIA, &[]),
        class("h100", H100),
        modelplane::cluster("here", &[("m", "h100", 1)]),
    ]);
    let proxy = Daemon::start(cluster.kubectl_command().args(["proxy", "--address=127.0.0.1", "--port=0"]));
    let port = wait_for("the proxy", || proxy.log().split_once("127.0.0.1:")?.1.strip_suffix('\n')?.parse().ok());
    let config = json!({
        "current-context": "relay",
        "contexts": [{ "name": "relay", "context": { "cluster": "relay" } }],
        "clusters": [{ "name": "relay", "cluster": { "server": format!("http://127.0.0.1:{}", relay(port)) } }],
    });
    let _controller =
        Daemon::start(command().arg("controller").env("KUBECONFIG", scratch.write("config", config.to_string())));

    cluster.apply(
        &deployment("chat", 1, json!({ "devices": [request("gpu", 1, r#"device.driver == "gpu.nvidia.com""#)] }))
            .to_string(),
    );
    says(&cluster.wait_for_reason(&["md", "chat"], "Placed", "NoMatchingPool"), "Placed", "quarantined");
    let spec = json!({ "source": policy, "mode": "Enforce", "settings": { "harmless": "spec.devices[].quarantined" } });
    cluster.apply(&json!({ "apiVersion": "berth.dev/v1alpha1", "kind": "PolicyModule", "metadata": { "name": "site" }, "spec": spec }).to_string());
    wait_until_ready(&cluster, "chat");
}

//! A ResourceSlice field that no host has heard of, judged by a policy that is swapped into the running controller.

use std::io::{self, Read, Write};
use std::net::{TcpListener, TcpStream};

use serde_json::json;

use crate::support::dra::{self, NVIDIA, list};
use crate::support::kubernetes::{Cluster, condition};
use crate::support::modelplane::{self, H100, class, deployment, gpu_node, node_selector};
use crate::support::policies::faulty;
use crate::support::process::Daemon;
use crate::support::{Scratch, command, wait_for, wait_until};

/// The API server drops a field that it does not know. So a proxy makes one, by renaming a field in its responses.
fn renaming_proxy(server: String, [old, new]: [&'static str; 2]) -> String {
    assert_eq!(old.len(), new.len());
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let mut server = TcpStream::connect(&server).unwrap();
            let (mut requests, mut onward) = (client.try_clone().unwrap(), server.try_clone().unwrap());
            std::thread::spawn(move || io::copy(&mut requests, &mut onward));
            std::thread::spawn(move || {
                let mut buffer = vec![0; 1 << 20];
                while let length @ 1.. = server.read(&mut buffer)? {
                    for at in 0..length {
                        if buffer[at..length].starts_with(old.as_bytes()) {
                            buffer[at..at + new.len()].copy_from_slice(new.as_bytes());
                        }
                    }
                    client.write_all(&buffer[..length])?;
                }
                io::Result::Ok(())
            });
        }
    });
    address
}

#[test]
fn a_swapped_policy_teaches_the_controller_a_new_field() {
    let (cluster, scratch) = (Cluster::with_berth(), Scratch::new());
    let [node, mut slice] = gpu_node("n1", "main");
    for device in slice["spec"]["devices"].as_array_mut().unwrap() {
        device["attributes"] = json!({"coolant": {"int": 1}});
    }
    let pools = modelplane::cluster("here", &[("main", "h100", 1)]);
    cluster.apply(&list([node, slice, dra::class(NVIDIA, &[]), class("h100", H100), pools]));
    cluster.apply(&deployment("chat", 1, node_selector(1, "70Gi")).to_string());

    let mut plain = cluster.kubectl_program();
    let plain = Daemon::start(plain.args(["proxy", "--port=0", "--kubeconfig", &cluster.kubeconfig()]));
    let serving =
        wait_for("kubectl to serve", || Some(plain.log().split_once("serve on ")?.1.split_once('\n')?.0.to_owned()));
    let renamed = [r#""attributes":{"coolant""#, r#""plumbingV2":{"coolant""#];
    let server = format!("http://{}", renaming_proxy(serving, renamed));
    let config = json!({
        "current-context": "proxied",
        "contexts": [{"name": "proxied", "context": {"cluster": "proxied"}}],
        "clusters": [{"name": "proxied", "cluster": {"server": server}}],
    });
    let (kubeconfig, settings) = (scratch.write("kubeconfig", config.to_string()), scratch.write("settings", "{}"));
    let flags = ["--kubeconfig", &kubeconfig, "--policy", &faulty(), "--policy-settings", &settings];
    let _controller = Daemon::start(command().args(["controller", "--batch-delay=200ms"]).args(flags));

    let placed = wait_for("a first answer", || {
        condition(&cluster.get(&["md", "chat"]), "Ready")["status"].as_str().map(String::from)
    });
    assert_eq!((placed.as_str(), cluster.get(&["deployments"])["items"].as_array().map_or(0, Vec::len)), ("False", 0));
    scratch.write("settings", r#"{harmless: "spec.devices[].plumbingV2"}"#);
    wait_until("the pod to be bound", || cluster.get(&["pods"])["items"][0]["spec"]["nodeName"] == "n1");
}

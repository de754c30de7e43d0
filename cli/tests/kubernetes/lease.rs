//! The leader's Lease, when a renewal meets someone else's write.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::json;

use crate::support::kubernetes::Cluster;
use crate::support::process::Daemon;
use crate::support::{Scratch, command, wait_for, wait_until};

static RENEWALS: AtomicUsize = AtomicUsize::new(0);

/// Passes requests on to `upstream`, and runs `interfere` just before the first renewal of the Lease gets there.
fn relay(listener: &TcpListener, upstream: u16, interfere: std::sync::Arc<dyn Fn() + Send + Sync>) {
    for mut client in listener.incoming().flatten() {
        let Ok(mut server) = TcpStream::connect(("127.0.0.1", upstream)) else { return };
        let (mut from, mut to, interfere) =
            (server.try_clone().unwrap(), client.try_clone().unwrap(), interfere.clone());
        std::thread::spawn(move || std::io::copy(&mut from, &mut to));
        std::thread::spawn(move || {
            let mut buffer = vec![0; 1 << 16];
            while let Ok(length @ 1..) = client.read(&mut buffer) {
                if buffer.starts_with(b"PUT /apis/coordination.k8s.io/") && RENEWALS.fetch_add(1, Ordering::SeqCst) == 0
                {
                    interfere();
                }
                if server.write_all(&buffer[..length]).is_err() {
                    return;
                }
            }
        });
    }
}

#[test]
fn a_conflict_on_the_lease_does_not_end_a_term() {
    let (cluster, scratch) = (Cluster::start(), Scratch::new());
    let proxy = Daemon::start(cluster.kubectl_command().args(["proxy", "--address=127.0.0.1", "--port=0"]));
    let upstream = wait_for("the proxy", || proxy.log().split_once("127.0.0.1:")?.1.lines().next()?.parse().ok());
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let config = json!({
        "current-context": "relay",
        "contexts": [{ "name": "relay", "context": { "cluster": "relay" } }],
        "clusters": [{ "name": "relay", "cluster": { "server": format!("http://{}", listener.local_addr().unwrap()) } }],
    });
    let annotate = std::sync::Mutex::new(cluster.kubectl_command());
    annotate.lock().unwrap().args(["annotate", "lease", "berth-controller", "seen=yes"]);
    let interfere = std::sync::Arc::new(move || drop(annotate.lock().unwrap().output()));
    std::thread::spawn(move || relay(&listener, upstream, interfere));

    let config = scratch.write("config", config.to_string());
    let controller = Daemon::start(command().args(["controller", "--lease-duration", "24s"]).env("KUBECONFIG", config));
    wait_until("a renewal after the conflict", || RENEWALS.load(Ordering::SeqCst) >= 2);
    assert_eq!(cluster.get(&["lease", "berth-controller"])["metadata"]["annotations"]["seen"], "yes");
    assert_eq!(controller.log().matches("leading").count(), 1);
    assert!(!controller.log().contains("lost the lease"));
}

//! Where the inventory comes from: a file, or Kubernetes' Nodes and NodeSet pods.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use berth_engine::types::Finding;
use berth_host_k8s::inventory::{NodeFacts, SourceLabels};
use berth_host_k8s::slinky::{WORKER_SELECTOR, Worker, WorkerPod};
use berth_host_k8s::watch::Cache;
use berth_input::Input;
use berth_input::report::Problem;
use berth_service::Wake;
use berth_topology::{Columns, Inventory};
use k8s_openapi::api::core::v1::Node;
use kube::Api;
use kube::runtime::watcher::Config;
use tokio::time::sleep;

use super::state::Store;

/// A file that changed more recently than this may still be being written.
const STILL_FOR: Duration = Duration::from_millis(300);
const LIST_POLL: Duration = Duration::from_millis(50);

/// The operator's choice of source.
pub enum Origin {
    File(PathBuf),
    Kubernetes {
        client: kube::Client,
        /// Where the NodeSet pods are. None for every namespace.
        namespace: Option<String>,
    },
}

pub(super) struct Source {
    feed: Feed,
    labels: SourceLabels,
    columns: Columns,
    patience: Duration,
}

enum Feed {
    File(PathBuf),
    Kubernetes { nodes: Cache<Node, NodeFacts>, workers: Cache<WorkerPod, Worker> },
}

impl Source {
    /// Starts to watch. `patience` bounds the wait for a first list, and for a file to be left alone.
    pub fn start(origin: &Origin, labels: SourceLabels, columns: Columns, patience: Duration, wake: &Wake) -> Self {
        let feed = match origin {
            Origin::File(path) => {
                wake.watch_file(path);
                Feed::File(path.clone())
            }
            Origin::Kubernetes { client, namespace } => {
                let pods = match namespace {
                    Some(namespace) => Api::namespaced(client.clone(), namespace),
                    None => Api::all(client.clone()),
                };
                let facts = |node: Node| Some(NodeFacts::from(&node));
                Feed::Kubernetes {
                    nodes: Cache::start(Api::all(client.clone()), Config::default(), wake, facts),
                    workers: Cache::start(pods, Config::default().labels(WORKER_SELECTOR), wake, |pod| pod.worker()),
                }
            }
        };
        Self { feed, labels, columns, patience }
    }

    pub async fn read(&self, store: &mut Store) -> Result<Inventory> {
        let start = Instant::now();
        match &self.feed {
            Feed::File(path) => {
                while is_being_written(path).await {
                    if start.elapsed() > self.patience {
                        bail!("`{}` never stops changing; write it elsewhere and rename it", path.display());
                    }
                }
                self.read_file(path, store)
            }
            Feed::Kubernetes { nodes, workers } => loop {
                if let Some((nodes, workers)) = nodes.snapshot().zip(workers.snapshot()) {
                    let workers = Vec::from_iter(workers.iter().map(|worker| &**worker));
                    let nodes = nodes.iter().map(|node| &**node);
                    return Ok(self.labels.inventory(nodes, (!workers.is_empty()).then_some(&workers)));
                }
                if start.elapsed() > self.patience {
                    bail!("Kubernetes has not listed its Nodes and Pods");
                }
                sleep(LIST_POLL).await;
            },
        }
    }

    fn read_file(&self, path: &Path, store: &mut Store) -> Result<Inventory> {
        let file = berth_input::Source::read(path)?;
        // Cut-off JSON fails to parse, but a cut-off row or label reads as a shorter one.
        let (is_json, ends_in_newline) = (file.text.starts_with(['{', '[']), file.text.ends_with('\n'));
        if store.get().inventory_ends_in_newline && !ends_in_newline && !is_json && !file.text.is_empty() {
            let finding = Finding::error("half-written", "the last line has no end, so the file may be half written");
            let finding = finding.with_help("if it is whole, end it with a line break, as it did before");
            return Err(Problem::at(finding, &file, file.text.len()..file.text.len()).into());
        }
        let input = Input::from_sources([file])?;
        let (inventory, _) = self.labels.read_any(&input, self.columns)?;
        // A full disk must not stop the features, and the next read tries again.
        store.update(|state| state.inventory_ends_in_newline |= ends_in_newline).ok();
        Ok(inventory)
    }
}

/// Watches a file for a moment, unless it has been still for that long already.
async fn is_being_written(path: &Path) -> bool {
    let look = || path.metadata().ok().and_then(|file| Some((file.modified().ok()?, file.len(), file.ino())));
    let before = look();
    let age = before.map_or(STILL_FOR, |(modified, ..)| modified.elapsed().unwrap_or_default());
    sleep(STILL_FOR.saturating_sub(age)).await;
    look() != before
}

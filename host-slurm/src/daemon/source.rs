//! Where the inventory comes from: a file, or Kubernetes' Nodes and NodeSet pods.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use berth_engine::types::Finding;
use berth_host_k8s::inventory::{NodeFacts, Purpose, Sources};
use berth_host_k8s::slinky::{WORKER_SELECTOR, Worker, WorkerPod, of_one_cluster};
use berth_host_k8s::watch::Cache;
use berth_input::Input;
use berth_input::report::Problem;
use berth_layout::Stored;
use berth_service::Wake;
use berth_topology::Inventory;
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
    Files(Vec<PathBuf>),
    Kubernetes {
        client: kube::Client,
        /// Where the NodeSet pods are. None for every namespace.
        namespace: Option<String>,
    },
}

pub(super) struct Feed {
    watched: Watched,
    patience: Duration,
}

enum Watched {
    Files(Vec<PathBuf>),
    Kubernetes { nodes: Cache<Node, NodeFacts>, workers: Cache<WorkerPod, Worker> },
}

/// What a source holds at one moment.
pub(super) enum Snapshot {
    Files(Input),
    Kubernetes { nodes: Vec<Arc<NodeFacts>>, workers: Vec<Arc<Worker>> },
}

impl Snapshot {
    pub fn inventory(
        &self,
        sources: &Sources,
        stored: Option<&Stored>,
        purpose: Purpose,
    ) -> Result<Inventory, Problem> {
        match self {
            Self::Files(input) => Ok(sources.read(input, stored, purpose)?.0),
            Self::Kubernetes { nodes, workers } => {
                let workers = Vec::from_iter(workers.iter().map(Arc::as_ref));
                sources.of_nodes(
                    nodes.iter().map(Arc::as_ref),
                    (!workers.is_empty()).then_some(&workers),
                    stored,
                    purpose,
                )
            }
        }
    }

    /// The namespace and the name of the Slinky Controller that the pods belong to.
    pub fn slinky_controller(&self, sources: &Sources) -> Option<(String, String)> {
        let Self::Kubernetes { workers, .. } = self else { return None };
        let workers =
            of_one_cluster(&Vec::from_iter(workers.iter().map(Arc::as_ref)), sources.slinky_cluster.as_deref());
        workers.ok()?.iter().find_map(|worker| worker.cluster.clone())
    }
}

impl Feed {
    /// Starts to watch. `patience` bounds the wait for a first list, and for a file to be left alone.
    pub fn start(origin: &Origin, patience: Duration, wake: &Wake) -> Self {
        let watched = match origin {
            Origin::Files(paths) => {
                paths.iter().for_each(|path| wake.watch_file(path));
                Watched::Files(paths.clone())
            }
            Origin::Kubernetes { client, namespace } => {
                let pods = match namespace {
                    Some(namespace) => Api::namespaced(client.clone(), namespace),
                    None => Api::all(client.clone()),
                };
                let facts = |node: Node| Some(NodeFacts::from(&node));
                Watched::Kubernetes {
                    nodes: Cache::start(Api::all(client.clone()), Config::default(), wake, facts),
                    workers: Cache::start(pods, Config::default().labels(WORKER_SELECTOR), wake, |pod| pod.worker()),
                }
            }
        };
        Self { watched, patience }
    }

    pub async fn read(&self, store: &mut Store) -> Result<Snapshot> {
        let start = Instant::now();
        match &self.watched {
            Watched::Files(paths) => {
                for path in paths {
                    while is_being_written(path).await {
                        if start.elapsed() > self.patience {
                            bail!("`{}` never stops changing; write it elsewhere and rename it", path.display());
                        }
                    }
                }
                Ok(Snapshot::Files(read_files(paths, store)?))
            }
            Watched::Kubernetes { nodes, workers } => loop {
                if let Some((nodes, workers)) = nodes.snapshot().zip(workers.snapshot()) {
                    return Ok(Snapshot::Kubernetes { nodes, workers });
                }
                if start.elapsed() > self.patience {
                    bail!("Kubernetes has not listed its Nodes and Pods");
                }
                sleep(LIST_POLL).await;
            },
        }
    }
}

fn read_files(paths: &[PathBuf], store: &mut Store) -> Result<Input, Problem> {
    let files = berth_input::Source::read_all(paths)?;
    // Cut-off JSON fails to parse, but a cut-off row or label reads as a shorter one.
    let lines = files.iter().filter(|file| !file.text.starts_with(['{', '[']) && !file.text.is_empty());
    let unended = lines.clone().find(|file| !file.text.ends_with('\n'));
    if let Some(file) = unended.filter(|_| store.get().inventory_ends_in_newline) {
        let finding = Finding::error("half-written", "the last line has no end, so the file may be half written");
        let finding = finding.with_help("if it is whole, end it with a line break, as it did before");
        return Err(Problem::at(finding, file, file.text.len()..file.text.len()));
    }
    // Beside other files, an empty one would only seem to say nothing.
    if let Some(file) = files.iter().find(|file| paths.len() > 1 && file.text.is_empty()) {
        return Err(Finding::error("half-written", format!("`{}` is empty", file.name)).into());
    }
    let all_end = unended.is_none() && lines.count() > 0;
    let input = Input::from_sources(files)?;
    // A full disk must not stop the features, and the next read tries again.
    store.update(|state| state.inventory_ends_in_newline |= all_end).ok();
    Ok(input)
}

/// Watches a file for a moment, unless it has been still for that long already.
async fn is_being_written(path: &Path) -> bool {
    let look = || path.metadata().ok().and_then(|file| Some((file.modified().ok()?, file.len(), file.ino())));
    let before = look();
    let age = before.map_or(STILL_FOR, |(modified, ..)| modified.elapsed().unwrap_or_default());
    sleep(STILL_FOR.saturating_sub(age)).await;
    look() != before
}

//! What a pass found and did, for a terminal, the log and the metrics.

use std::collections::BTreeSet;
use std::sync::Arc;

use berth_engine::features::FeatureUpdate;
use berth_engine::types::{Finding, Severity};
use berth_input::Source;
use berth_input::report::one_line;
use berth_service::Service;
use berth_topology::some_nodes;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;

/// One pass. In a dry run, the writes are those that would have been made.
#[derive(Default)]
pub struct Report {
    /// Why the current input has no answer. The last one that had, if any, was applied in its place.
    pub undecided: Option<anyhow::Error>,
    /// What went wrong in applying it.
    pub failures: Vec<anyhow::Error>,
    pub findings: Vec<Finding>,
    /// The topology file before, and its text after.
    pub edit: Option<(Arc<Source>, String)>,
    pub reconfigured: bool,
    pub updates: Vec<FeatureUpdate>,
    /// Whether the file holds the wanted topology. None if that is not known, or the file is someone else's.
    pub written: Option<bool>,
    pub loading: Option<Loading>,
    pub(super) reached_slurm: bool,
    pub(super) features_behind: usize,
    pub(super) nodes_left_out: usize,
}

/// Whether slurmctld holds the wanted topology.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Loading {
    Yes,
    No,
    /// It has read its files since they changed, but slurmrestd cannot show what it made of them.
    Unknown,
}

pub(super) fn is_error(finding: &Finding) -> bool {
    finding.severity == Severity::Error
}

impl Report {
    /// Whether everything that was asked for is done.
    pub fn is_complete(&self) -> bool {
        self.undecided.is_none() && self.failures.is_empty() && !self.findings.iter().any(is_error)
    }

    /// The change to the topology file, as a unified diff.
    pub fn diff(&self) -> String {
        let Some((old, new)) = &self.edit else { return String::new() };
        similar::TextDiff::from_lines(&old.text, new).unified_diff().header(&old.name, &old.name).to_string()
    }

    /// Where the topology stands, with written and loaded apart.
    pub fn topology_status(&self) -> Option<String> {
        let written = match self.written {
            Some(true) => "the file is up to date; ",
            Some(false) => "the file is out of date; ",
            None => "",
        };
        let loaded = match self.loading? {
            Loading::Yes => "Slurm has loaded it",
            Loading::No => "not loaded",
            Loading::Unknown => "Slurm has read its files since, but slurmrestd cannot show what it loaded",
        };
        Some(format!("topology: {written}{loaded}"))
    }
}

type Labelled<M> = Family<[(&'static str, &'static str); 1], M>;

/// Turns reports into metrics, and into log lines that are not repeated while they stay true.
pub(super) struct Observer {
    service: Service,
    up: Gauge,
    written: Gauge,
    loaded: Labelled<Gauge>,
    writes: Labelled<Counter>,
    features_behind: Gauge,
    left_out: Gauge,
    problems: Gauge,
    logged: BTreeSet<String>,
}

impl Observer {
    pub fn new(service: &Service) -> Self {
        Self {
            service: service.clone(),
            up: service.metric("slurm_up", "Whether slurmctld answered in the last pass"),
            written: service.metric("slurm_topology_written", "Whether the file holds the wanted topology"),
            loaded: service.metric("slurm_topology_loaded", "Whether slurmctld holds the wanted topology"),
            writes: service.metric("slurm_writes", "Topology files written, reconfigures, and nodes given features"),
            features_behind: service.metric("slurm_features_behind", "Nodes whose features could not be set"),
            left_out: service.metric("slurm_nodes_left_out", "Nodes of the inventory that are in no block"),
            problems: service.metric("slurm_problems", "Errors in the last pass"),
            logged: BTreeSet::new(),
        }
    }

    pub fn observe(&mut self, report: &Report) {
        self.measure(report);
        if let Some((file, _)) = &report.edit {
            tracing::info!(file = file.name, "wrote the topology");
        }
        if report.reconfigured {
            tracing::info!("asked Slurm to reconfigure");
        }
        if !report.updates.is_empty() {
            tracing::info!("set the features of {}", some_nodes(report.updates.iter().map(|update| &*update.node)));
        }
        let findings = report.findings.iter().map(|finding| (finding.severity, one_line(finding)));
        let lines = Vec::from_iter(findings.chain(report.topology_status().map(|status| (Severity::Note, status))));
        for (severity, line) in lines.iter().filter(|(_, line)| !self.logged.contains(line)) {
            match severity {
                Severity::Error => tracing::error!("{line}"),
                Severity::Warning => tracing::warn!("{line}"),
                Severity::Note => tracing::info!("{line}"),
            }
        }
        self.logged = lines.into_iter().map(|(_, line)| line).collect();
    }

    fn measure(&self, report: &Report) {
        let count = |count: usize| i64::try_from(count).unwrap_or(i64::MAX);
        self.service.set_ready("Slurm", report.reached_slurm);
        self.up.set(report.reached_slurm.into());
        self.written.set((report.written == Some(true)).into());
        for (state, loading) in [("yes", Loading::Yes), ("no", Loading::No), ("unknown", Loading::Unknown)] {
            self.loaded.get_or_create(&[("state", state)]).set((report.loading == Some(loading)).into());
        }
        for (kind, writes) in [
            ("topology", report.edit.is_some().into()),
            ("reconfigure", report.reconfigured.into()),
            ("features", report.updates.len() as u64),
        ] {
            self.writes.get_or_create(&[("kind", kind)]).inc_by(writes);
        }
        self.features_behind.set(count(report.features_behind));
        self.left_out.set(count(report.nodes_left_out));
        let errors = report.findings.iter().filter(|finding| is_error(finding)).count();
        self.problems.set(count(errors + report.failures.len() + report.undecided.iter().len()));
    }
}

//! Reports as metrics and as log lines.

use std::collections::BTreeSet;

use berth_engine::types::Severity;
use berth_input::report::one_line;
use berth_service::Service;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;

use super::report::{Loading, Report, is_error};

type Labelled<M> = Family<[(&'static str, &'static str); 1], M>;

/// A log line is not repeated while it stays true.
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
            writes: service
                .metric("slurm_writes", "Topology files written, reconfigures, nodes moved, and nodes given features"),
            features_behind: service.metric("slurm_features_behind", "Nodes whose features could not be set"),
            left_out: service.metric("slurm_nodes_left_out", "Nodes of the inventory that are in no block"),
            problems: service.metric("slurm_problems", "Errors in the last pass"),
            logged: BTreeSet::new(),
        }
    }

    pub fn observe(&mut self, report: &Report) {
        self.measure(report);
        report.actions().iter().for_each(|action| tracing::info!("{action}"));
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
            ("members", report.moved.len() as u64),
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

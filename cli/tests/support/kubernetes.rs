//! A real control plane for one test, and the controller on it with the chart's own rights.

use std::process::Command;
use std::sync::LazyLock;

use serde_json::Value;

use super::process::Daemon;
use super::{Ran, Scratch, command, root, run, wait_for};

/// The namespace of the chart's release.
pub const NAMESPACE: &str = "berth-system";
/// A namespace that the chart opens for Slinky's ConfigMap.
pub const SLURM_NAMESPACE: &str = "slurm";

static BINARIES: LazyLock<String> = LazyLock::new(|| run(lab().arg("install"), "").exits(0).stdout.trim().into());

fn lab() -> Command {
    Command::new(root().join("scripts/lab/k8s-lab"))
}

/// etcd, the API server, the scheduler and the controller manager, with no kubelet.
pub struct Cluster {
    scratch: Scratch,
}

impl Cluster {
    pub fn start() -> Self {
        Self::with_gates("")
    }

    /// With feature gates, as in `DRADeviceTaints=true`.
    pub fn with_gates(gates: &str) -> Self {
        let scratch = Scratch::new();
        LazyLock::force(&BINARIES);
        run(lab().args(["up", &scratch.path("lab")]).env("K8S_LAB_GATES", gates), "").exits(0);
        Self { scratch }
    }

    /// With Berth's CRDs and chart installed, ready for [`Cluster::controller`].
    pub fn with_berth() -> Self {
        let cluster = Self::start();
        cluster.install_chart();
        cluster.kubectl(&["wait", "--for=condition=Established", "--timeout=120s", "crd", "--all"]);
        cluster
    }

    /// Installs the chart with no pod, since there is no kubelet, and writes a kubeconfig for its ServiceAccount.
    pub fn install_chart(&self) {
        self.kubectl(&["create", "namespace", SLURM_NAMESPACE]);
        let values = format!("replicas=0,configMapNamespaces={{{SLURM_NAMESPACE}}}");
        self.helm(&["install", "berth", "deploy/chart", "--create-namespace", "--set", &values]);
        let token = self.kubectl(&["-n", NAMESPACE, "create", "token", "berth"]);
        let mut config: Value = serde_json::from_str(&self.kubectl(&["config", "view", "-o", "json"])).unwrap();
        config["users"][0]["user"]["token"] = token.trim().into();
        config["contexts"][0]["context"]["namespace"] = NAMESPACE.into();
        self.scratch.write("berth.kubeconfig", config.to_string());
    }

    pub fn helm(&self, args: &[&str]) -> Ran {
        let mut helm = Command::new("helm");
        helm.args(args).args(["-n", NAMESPACE]).current_dir(root()).env("KUBECONFIG", self.kubeconfig());
        run(&mut helm, "").exits(0)
    }

    /// The administrator's kubeconfig.
    pub fn kubeconfig(&self) -> String {
        self.scratch.path("lab/kubeconfig")
    }

    /// `berth controller` under the chart's ServiceAccount, with short delays. Flags override them.
    pub fn controller(&self, flags: &[&str]) -> Daemon {
        let mut controller = command();
        controller.arg("controller").args(flags).env("KUBECONFIG", self.scratch.path("berth.kubeconfig"));
        Daemon::start(controller.env("BERTH_BATCH_DELAY", "200ms").env("BERTH_LEASE_DURATION", "4s"))
    }

    /// Runs `berth` as the administrator.
    pub fn berth(&self, args: &[&str]) -> Ran {
        run(command().args(args).env("KUBECONFIG", self.kubeconfig()), "")
    }

    /// `kubectl`, with no argument yet.
    pub fn kubectl_program(&self) -> Command {
        Command::new(format!("{}/kubectl", *BINARIES))
    }

    pub fn kubectl_command(&self) -> Command {
        let mut kubectl = self.kubectl_program();
        kubectl.args(["--kubeconfig", &self.kubeconfig(), "--cache-dir", &self.scratch.path("lab/cache")]);
        kubectl
    }

    pub fn try_kubectl(&self, args: &[&str], stdin: &str) -> Ran {
        run(self.kubectl_command().args(args).current_dir(root()), stdin)
    }

    #[track_caller]
    pub fn kubectl(&self, args: &[&str]) -> String {
        self.try_kubectl(args, "").exits(0).stdout
    }

    /// Applies YAML or JSON, server-side.
    #[track_caller]
    pub fn apply(&self, manifests: &str) {
        self.try_kubectl(&["apply", "--server-side", "-f", "-"], manifests).exits(0);
    }

    /// Quicker than `apply` for many new objects, which are made in the order given.
    pub fn create(&self, objects: impl IntoIterator<Item = Value>) {
        self.try_kubectl(&["create", "--validate=false", "-f", "-"], &super::dra::list(objects)).exits(0);
    }

    /// `kubectl get`, as JSON. Null if the object does not exist.
    pub fn get(&self, args: &[&str]) -> Value {
        let json = self.kubectl(&[&["get", "-o", "json", "--ignore-not-found"], args].concat());
        serde_json::from_str(&json).unwrap_or_default()
    }

    /// Waits until an object's condition has this reason for its current generation, and returns the object.
    #[track_caller]
    pub fn wait_for_reason(&self, object: &[&str], kind: &str, reason: &str) -> Value {
        wait_for(&format!("{object:?} to have {kind} {reason}"), || {
            let object = self.get(object);
            let found = condition(&object, kind);
            (found["reason"] == reason && found["observedGeneration"] == object["metadata"]["generation"])
                .then_some(object)
        })
    }

    /// What the scheduler serves at `/metrics`.
    pub fn scheduler_metrics(&self) -> String {
        let script =
            r#"source "$0/env" && curl -fsS --noproxy '*' --cacert "$0/pki/kube-scheduler.crt" "$K8S_LAB_METRICS""#;
        run(Command::new("bash").args(["-c", script, &self.scratch.path("lab")]), "").exits(0).stdout
    }

    pub fn restart_api_server(&self) {
        run(lab().args(["bounce", &self.scratch.path("lab")]), "").exits(0);
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        run(lab().args(["down", &self.scratch.path("lab")]), "");
    }
}

/// One of an object's status conditions, or null.
pub fn condition(object: &Value, kind: &str) -> Value {
    let mut conditions = object["status"]["conditions"].as_array().into_iter().flatten();
    conditions.find(|condition| condition["type"] == kind).cloned().unwrap_or_default()
}

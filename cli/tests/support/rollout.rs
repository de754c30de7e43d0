//! A daemon's rollout in this process, stepped by hand so that no test waits for a clock.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use berth_checks::{Decision, Failure};
use berth_decider::{Decided, Decider};
use berth_engine::Compiler;
use berth_engine::features::{FeatureNode, FeaturesInput, LaidOutBlock};
use berth_rollout::{Loader, Offer, Rollout, RolloutSpec, Settings, Spec, Status, Store};

pub const STANDARD: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/standard.wasm"));

pub struct Host {
    pub decider: Decider,
    pub rollout: Rollout,
    pub wanted: RolloutSpec,
}

impl Host {
    pub fn start(source: &str, state: Option<&str>) -> anyhow::Result<Self> {
        Self::with_flags(super::policies::compiler(), spec(source, "{}"), state)
    }

    pub fn with_flags(compiler: Compiler, flags: Spec, state: Option<&str>) -> anyhow::Result<Self> {
        let (decider, store) = (Decider::new(None), state.map(|folder| Store::new(Path::new(folder), false)));
        let loader = Loader::new(compiler, STANDARD, || Box::new(()));
        let mut rollout = Rollout::new(loader, decider.clone(), store, Duration::ZERO);
        let wanted = RolloutSpec { enforced: Some(flags.clone()), flags, ..RolloutSpec::default() };
        rollout.start(&wanted)?;
        Ok(Self { decider, rollout, wanted })
    }

    pub fn step(&mut self) -> Status {
        self.rollout.step(&self.wanted, true)
    }

    /// Offers a policy, and returns what became of it.
    pub fn offer(&mut self, source: &str, settings: &str) -> Offer {
        self.wanted.enforced = Some(spec(source, settings));
        self.step().candidate.unwrap()
    }

    pub fn active(&self) -> String {
        self.decider.active().unwrap().revision().to_string()
    }

    /// Decides as a daemon does, so that the question becomes a current input.
    pub fn decide<D: Decision>(&self, question: D) -> Result<Decided<D::Answer>, Failure> {
        let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
        runtime.block_on(self.decider.decide_on(D::NAME, Arc::new(question)))
    }
}

pub fn spec(source: &str, settings: &str) -> Spec {
    Spec { source: source.parse().unwrap(), settings: Settings::from_argument(settings).unwrap(), ..Spec::default() }
}

/// One node in one block, which declares `fast` and holds nothing yet.
pub fn features_of(node: &str) -> FeaturesInput {
    let block = LaidOutBlock {
        domain: "d1".into(),
        name: "b1".into(),
        position: 1,
        parent_id: "d1".into(),
        rack_id: "r1".into(),
        levels: Vec::new(),
        nodes: vec![node.into()],
    };
    let node = FeatureNode {
        name: node.into(),
        origin: None,
        declared: "fast".into(),
        undeclared: false,
        labels: r#"{"row": "7"}"#.into(),
        held: None,
    };
    berth_topology::features::question("k8s/", vec![node], |_| Some([&[], &[]]), vec![block])
}

pub const STANDARD_FEATURES: &[&str] = &["k8s/fast"];
pub const SITE_FEATURES: &[&str] = &["k8s/block=b1", "k8s/domain=d1", "k8s/fast"];

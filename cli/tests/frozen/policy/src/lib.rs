//! A policy that knows only the first release's WIT, and nothing of the library. A host checks the types of a whole
//! interface before it calls, so a refusal from here shows that the interface still fits.
#![cfg(target_family = "wasm")]
#![allow(unsafe_code, reason = "the generated bindings implement the canonical ABI")]

use berth::policy::types::{Finding, Severity, Subject};
use exports::berth::policy::{allocation, configuration, features, placement, survey, topology};

wit_bindgen::generate!({ world: "policy" });

struct Frozen;

fn refuse<T>(call: &str) -> Result<T, Vec<Finding>> {
    Err(vec![Finding {
        code: "frozen".into(),
        severity: Severity::Error,
        subject: Subject { kind: String::new(), namespace: String::new(), name: String::new() },
        path: String::new(),
        message: format!("the frozen policy was asked `{call}`"),
        help: None,
        excerpt: None,
    }])
}

impl configuration::Guest for Frozen {
    fn validate(_: String) -> Vec<Finding> {
        Vec::new()
    }
}

impl allocation::Guest for Frozen {
    type Fleet = NoFleet;
}

enum NoFleet {}

impl allocation::GuestFleet for NoFleet {
    fn load(_: String, _: allocation::Inventory) -> Result<allocation::Fleet, Vec<Finding>> {
        refuse("load")
    }

    fn findings(&self) -> Vec<Finding> {
        match *self {}
    }

    fn explain(&self, _: allocation::Claim) -> allocation::Explanation {
        match *self {}
    }

    fn evaluate(&self, _: String) -> allocation::Evaluation {
        match *self {}
    }
}

impl placement::Guest for Frozen {
    fn place(_: String, _: placement::PlacementInput) -> Result<placement::Plan, Vec<Finding>> {
        refuse("place")
    }
}

impl survey::Guest for Frozen {
    fn discover(_: String, _: allocation::Inventory) -> Result<survey::Discovery, Vec<Finding>> {
        refuse("discover")
    }

    fn drift(_: String, _: survey::DriftInput) -> Result<survey::DriftReport, Vec<Finding>> {
        refuse("drift")
    }
}

impl topology::Guest for Frozen {
    fn lay_out(_: String, _: topology::LayoutInput) -> Result<topology::Layout, Vec<Finding>> {
        refuse("lay-out")
    }
}

impl features::Guest for Frozen {
    /// Gives the first node that Slurm knows the feature `frozen`.
    fn plan_features(_: String, input: features::FeaturesInput) -> Result<features::FeaturePlan, Vec<Finding>> {
        let with_frozen =
            |list: u32| [&input.feature_lists[list as usize][..], &[format!("{}frozen", input.prefix)]].concat();
        let update = input.nodes.iter().find_map(|node| {
            let held = node.held.as_ref()?;
            let (available, active) = (with_frozen(held.available), with_frozen(held.active));
            Some(features::FeatureUpdate { node: node.name.clone(), available, active })
        });
        Ok(features::FeaturePlan { updates: Vec::from_iter(update), findings: Vec::new() })
    }
}

export!(Frozen);

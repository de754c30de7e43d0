//! Joins a [`Policy`] to the component's exports.
#![allow(unsafe_code, reason = "the generated bindings implement the canonical ABI")]

use std::marker::PhantomData;

use exports::berth::policy::{allocation, configuration, features, placement, survey, topology};

use crate::allocation::Fleet;
use crate::types::{Context, Finding, Subject};
use crate::{Policy, Refusal};

wit_bindgen::generate!({
    path: "../wit",
    world: "policy",
    additional_derives: [PartialEq, Eq, Clone],
    pub_export_macro: true,
    export_macro_name: "export_component",
});

/// Makes the given [`Policy`] the one that this crate's component exports.
#[macro_export]
macro_rules! export_policy {
    ($policy:ty) => {
        #[doc(hidden)]
        pub type BerthComponent = $crate::component::Component<$policy>;
        // A native linker cannot spell a component's export names.
        #[cfg(target_family = "wasm")]
        $crate::component::export_component!(BerthComponent with_types_in $crate::component);
    };
}

pub struct Component<P>(PhantomData<P>);

fn configure<P: Policy>(Context { settings, kubernetes }: Context) -> Result<P, Refusal> {
    crate::context::enter(kubernetes);
    let invalid = |cause: String| {
        vec![
            Finding::error("invalid-settings", format!("invalid settings: {cause}"))
                .about(Subject::new("Settings", "")),
        ]
    };
    // By way of a value, so that no error has a position in the JSON that the host made, which the operator never sees.
    let settings: serde_json::Value = serde_json::from_str(&settings).map_err(|error| invalid(error.to_string()))?;
    serde_path_to_error::deserialize(settings).map_err(|error| invalid(error.to_string()))
}

impl<P: Policy> configuration::Guest for Component<P> {
    fn validate(context: Context) -> Vec<Finding> {
        configure::<P>(context).map_or_else(|refusal| refusal, |policy| policy.validate())
    }
}

impl<P: Policy> placement::Guest for Component<P> {
    fn place(context: Context, input: placement::PlacementInput) -> Result<placement::Plan, Refusal> {
        configure::<P>(context)?.place(input)
    }
}

impl<P: Policy> topology::Guest for Component<P> {
    fn lay_out(context: Context, input: topology::LayoutInput) -> Result<topology::Layout, Refusal> {
        configure::<P>(context)?.lay_out(input)
    }
}

impl<P: Policy> features::Guest for Component<P> {
    fn plan_features(context: Context, input: features::FeaturesInput) -> Result<features::FeaturePlan, Refusal> {
        configure::<P>(context)?.plan_features(input)
    }
}

impl<P: Policy> survey::Guest for Component<P> {
    fn discover(_context: Context, inventory: allocation::Inventory) -> Result<survey::Discovery, Refusal> {
        crate::survey::discover(inventory)
    }

    fn drift(_context: Context, input: survey::DriftInput) -> Result<survey::DriftReport, Refusal> {
        crate::survey::drift(input)
    }
}

impl<P: Policy> allocation::Guest for Component<P> {
    type Fleet = Fleet;
}

impl allocation::GuestFleet for Fleet {
    // These verdicts are Kubernetes' own, so no setting of this library changes them.
    fn load(_context: Context, inventory: allocation::Inventory) -> Result<allocation::Fleet, Refusal> {
        Fleet::load(inventory).map(allocation::Fleet::new)
    }

    fn findings(&self) -> Vec<Finding> {
        self.findings.clone()
    }

    fn explain(&self, claim: allocation::Claim) -> allocation::Explanation {
        Fleet::explain(self, &claim)
    }

    fn evaluate(&self, expression: String) -> allocation::Evaluation {
        Fleet::evaluate(self, &expression)
    }
}

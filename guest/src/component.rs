//! Joins a [`Policy`] to the component's exports.
#![allow(unsafe_code, reason = "the generated bindings implement the canonical ABI")]

use std::marker::PhantomData;

use exports::berth::policy::{allocation, capacity, configuration, features, placement, survey, topology};
use serde::de::DeserializeOwned;

use crate::allocation::Fleet;
use crate::objects::Objects;
use crate::types::{Context, Finding};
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

/// A policy that can be read from its settings.
pub trait Exported: Policy + DeserializeOwned {}

impl<P: Policy + DeserializeOwned> Exported for P {}

fn configure<P: Exported>(Context { settings, kubernetes }: Context) -> Result<P, Refusal> {
    #[cfg(target_family = "wasm")]
    std::panic::set_hook(Box::new(|panic| {
        let place = panic.location().map(|place| format!(" at {place}")).unwrap_or_default();
        berth::policy::runtime::abort(&format!(
            "it panicked{place}: {}",
            panic.payload_as_str().unwrap_or("no message")
        ));
    }));
    crate::context::enter(kubernetes);
    crate::settings::read(&settings)
}

impl<P: Exported> configuration::Guest for Component<P> {
    fn validate(context: Context) -> Vec<Finding> {
        configure::<P>(context).map_or_else(|refusal| refusal, |policy| policy.validate())
    }
}

impl<P: Exported> placement::Guest for Component<P> {
    fn place(context: Context, input: placement::PlacementInput) -> Result<placement::Plan, Refusal> {
        configure::<P>(context)?.place(input)
    }
}

impl<P: Exported> capacity::Guest for Component<P> {
    fn measure(context: Context, input: capacity::CapacityInput) -> Result<capacity::CapacityReport, Refusal> {
        crate::placement::capacity::measure(&configure::<P>(context)?, input)
    }
}

impl<P: Exported> topology::Guest for Component<P> {
    fn lay_out(context: Context, input: topology::LayoutInput) -> Result<topology::Layout, Refusal> {
        configure::<P>(context)?.lay_out(input)
    }
}

impl<P: Exported> features::Guest for Component<P> {
    fn plan_features(context: Context, input: features::FeaturesInput) -> Result<features::FeaturePlan, Refusal> {
        configure::<P>(context)?.plan_features(input)
    }
}

impl<P: Exported> survey::Guest for Component<P> {
    fn discover(context: Context, objects: Objects) -> Result<survey::Discovery, Refusal> {
        Ok(crate::survey::discover(&Fleet::load(objects, &configure::<P>(context)?)?))
    }

    fn drift(context: Context, input: survey::DriftInput) -> Result<survey::DriftReport, Refusal> {
        crate::survey::drift(&Fleet::load(input.published, &configure::<P>(context)?)?, &input.declared)
    }
}

impl<P: Exported + 'static> allocation::Guest for Component<P> {
    type Fleet = Loaded<P>;
}

/// A fleet that the policy `P` has loaded.
pub struct Loaded<P>(Fleet, PhantomData<P>);

impl<P: Exported + 'static> allocation::GuestFleet for Loaded<P> {
    fn load(context: Context, objects: Objects) -> Result<allocation::Fleet, Refusal> {
        Ok(allocation::Fleet::new(Self(Fleet::load(objects, &configure::<P>(context)?)?, PhantomData)))
    }

    fn nodes(&self) -> Vec<String> {
        self.0.nodes.iter().map(|node| node.name.clone()).collect()
    }

    fn release(&self) -> String {
        self.0.release.to_string()
    }

    fn findings(&self) -> Vec<Finding> {
        self.0.findings.clone()
    }

    fn explain(&self, item: u32) -> allocation::Explanation {
        self.0.explain(item as usize)
    }

    fn evaluate(&self, expression: String) -> allocation::Evaluation {
        self.0.evaluate(&expression)
    }
}

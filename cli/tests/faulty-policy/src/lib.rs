//! A policy that misbehaves in the way that its `fault` setting names, so that one build serves every test.

use std::hint::black_box;

use berth_guest::features::{FeaturePlan, FeaturesInput};
use berth_guest::placement::{self, PlacementInput, Plan};
use berth_guest::topology::{Layout, LayoutInput};
use berth_guest::{FieldEffect, Policy, Refusal, SliceField, Standard};
use serde::Deserialize;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Faulty {
    fault: Option<Fault>,
    /// Misbehave only on an input that has this text somewhere in it.
    when: String,
    /// A field of a ResourceSlice that this policy knows to make no difference.
    harmless: String,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Fault {
    /// Puts the last parent first, and gives each node a feature.
    Meddle,
    Trap,
    Panic,
    Loop,
    Allocate,
    Recurse,
    IllegalSizes,
    RepeatedBlock,
    ForeignFeature,
}

impl Faulty {
    /// Dies if the fault is fatal, and else returns the one that applies to this input.
    fn fault_on(&self, input: &impl std::fmt::Debug) -> Option<Fault> {
        let fault = self.fault.filter(|_| format!("{input:?}").contains(&self.when))?;
        match fault {
            Fault::Trap => std::process::abort(),
            Fault::Panic => assert!(self.when.is_empty(), "it met {}", self.when),
            Fault::Loop => loop {
                black_box(());
            },
            Fault::Allocate => loop {
                std::mem::forget(black_box(Vec::<u8>::with_capacity(1 << 24)));
            },
            Fault::Recurse => _ = recurse(0),
            _ => {}
        }
        Some(fault)
    }
}

fn recurse(depth: u64) -> u64 {
    if black_box(depth) == u64::MAX { 0 } else { black_box(recurse(depth + 1)) + 1 }
}

impl Policy for Faulty {
    fn place(&self, input: PlacementInput) -> Result<Plan, Refusal> {
        self.fault_on(&input);
        placement::place(self, input)
    }

    fn judge_slice_field(&self, field: &SliceField) -> FieldEffect {
        if field.path == self.harmless { FieldEffect::Harmless } else { FieldEffect::Unknown }
    }

    fn lay_out(&self, input: LayoutInput) -> Result<Layout, Refusal> {
        let fault = self.fault_on(&input);
        let mut layout = Standard {}.lay_out(input)?;
        match (fault, layout.ledger.domains.last_mut()) {
            (Some(Fault::Meddle), _) => layout.ledger.domains.rotate_right(1),
            (Some(Fault::IllegalSizes), _) => layout.ledger.block_sizes = vec![18, 54],
            (Some(Fault::RepeatedBlock), Some(domain)) => {
                domain.blocks.iter_mut().for_each(|block| block.name = "twin".into())
            }
            _ => {}
        }
        Ok(layout)
    }

    fn plan_features(&self, mut input: FeaturesInput) -> Result<FeaturePlan, Refusal> {
        let fault = self.fault_on(&input);
        if let Some(Fault::Meddle) = fault {
            input.nodes.iter_mut().for_each(|node| node.declared += ",meddled");
        }
        let mut plan = Standard {}.plan_features(input)?;
        if let Some(Fault::ForeignFeature) = fault {
            plan.updates.iter_mut().for_each(|update| update.available.push("foreign".into()));
        }
        Ok(plan)
    }
}

berth_guest::export_policy!(Faulty);

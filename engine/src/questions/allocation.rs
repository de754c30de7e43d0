//! The calls on a loaded fleet.

use serde::{Deserialize, Serialize};
use wasmtime::component::ResourceAny;

use crate::allocation::{self, Claim, Evaluation, Explanation, Inventory};
use crate::policy::open;
use crate::sandbox::{Limits, Sandbox};
use crate::{Fault, Policy, Question};

/// An inventory inside a policy, ready for many calls. After a fault it is dead and has to be loaded again.
pub struct Fleet {
    sandbox: Sandbox,
    guest: allocation::Guest,
    handle: ResourceAny,
    limits: Limits,
}

impl Fleet {
    pub fn load(policy: &Policy, inventory: &Inventory) -> Result<Self, Fault> {
        let limits = Limits::BASE.plus(inventory.properties.len(), Limits { fuel: 1_000_000, memory: 4096 });
        let (mut sandbox, guest) = open!(policy, allocation, limits);
        let loaded = sandbox.call(limits, |store| guest.fleet().call_load(store, policy.settings(), inventory))?;
        Ok(Self { handle: loaded.map_err(Fault::Refused)?, sandbox, guest, limits })
    }

    pub fn explain(&mut self, claim: &Claim) -> Result<Explanation, Fault> {
        self.sandbox.call(self.limits, |store| self.guest.fleet().call_explain(store, self.handle, claim))
    }

    pub fn evaluate(&mut self, expression: &str) -> Result<Evaluation, Fault> {
        self.sandbox.call(self.limits, |store| self.guest.fleet().call_evaluate(store, self.handle, expression))
    }
}

/// Claims to judge, each by itself, on one inventory.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Explain {
    pub inventory: Inventory,
    pub claims: Vec<Claim>,
}

impl Question for Explain {
    type Answer = Vec<Explanation>;
    const NAME: &'static str = "explanation";

    fn put_to(&self, policy: &Policy) -> Result<Self::Answer, Fault> {
        let mut fleet = Fleet::load(policy, &self.inventory)?;
        self.claims.iter().map(|claim| fleet.explain(claim)).collect()
    }
}

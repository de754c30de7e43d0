//! The placement call.

use crate::placement::{self, PlacementInput, Plan};
use crate::policy::open;
use crate::sandbox::Limits;
use crate::{Fault, Policy, Question};

impl Question for PlacementInput {
    type Answer = Plan;
    const NAME: &'static str = "placement";

    fn put_to(&self, policy: &Policy) -> Result<Plan, Fault> {
        let limits = Limits::BASE;
        let (mut sandbox, guest) = open!(policy, placement, limits);
        sandbox.call(limits, |store| guest.call_place(store, policy.settings(), self))?.map_err(Fault::Refused)
    }
}

//! The features call.

use crate::features::{self, FeaturePlan, FeaturesInput};
use crate::policy::open;
use crate::sandbox::Limits;
use crate::{Fault, Policy, Question};

impl Question for FeaturesInput {
    type Answer = FeaturePlan;
    const NAME: &'static str = "features";

    fn put_to(&self, policy: &Policy) -> Result<FeaturePlan, Fault> {
        let limits = Limits::BASE;
        let (mut sandbox, guest) = open!(policy, features, limits);
        sandbox.call(limits, |store| guest.call_plan_features(store, policy.settings(), self))?.map_err(Fault::Refused)
    }
}

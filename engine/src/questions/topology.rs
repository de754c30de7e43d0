//! The topology call.

use crate::policy::open;
use crate::sandbox::Limits;
use crate::topology::{self, Layout, LayoutInput};
use crate::{Fault, Policy, Question};

impl Question for LayoutInput {
    type Answer = Layout;
    const NAME: &'static str = "layout";

    fn put_to(&self, policy: &Policy) -> Result<Layout, Fault> {
        let limits = Limits::BASE;
        let (mut sandbox, guest) = open!(policy, topology, limits);
        sandbox.call(limits, |store| guest.call_lay_out(store, policy.settings(), self))?.map_err(Fault::Refused)
    }
}

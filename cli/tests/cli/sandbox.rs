//! A policy that misbehaves costs one call and nothing more.

use crate::support::{berth, policies};

#[test]
fn another_component_can_be_run() {
    let standard = berth(&["policy", "inspect"]).exits(0).stdout;
    assert_ne!(berth(&["policy", "inspect", "--policy", &policies::faulty()]).exits(0).stdout, standard);
}

//! What the current call knows about its cluster. It is kept here so that [`crate::Policy`]'s methods need not pass it on.

use std::cell::RefCell;

use crate::types::Kubernetes;

thread_local! {
    static KUBERNETES: RefCell<Kubernetes> =
        const { RefCell::new(Kubernetes { version: String::new(), gates: Vec::new() }) };
}

/// The Kubernetes release and the feature gates that the host gave with the current call.
pub fn kubernetes() -> Kubernetes {
    KUBERNETES.with_borrow(Clone::clone)
}

pub(crate) fn enter(kubernetes: Kubernetes) {
    KUBERNETES.set(kubernetes);
}

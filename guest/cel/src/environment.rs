//! What a cluster's release and feature gates change in the language.

/// The cluster that an expression is written for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Environment {
    /// The release: 36 for Kubernetes 1.36.
    pub minor: u32,
    /// The gate DRAConsumableCapacity, which adds `device.allowMultipleAllocations`.
    pub consumable_capacity: bool,
    /// The gate DRAListTypeAttributes, which lets a selector loop over an attribute and adds `includes`.
    pub list_attributes: bool,
}

impl Environment {
    pub(crate) fn has_list_functions(self) -> bool {
        self.minor >= 35
    }

    /// Whether `add` and `sub` overwrite a receiver that is held as a big decimal. 1.37 fixes that. 1.34 has the bug too,
    /// and like its other known bugs it is answered as the API documents.
    pub(crate) fn overwrites_quantities(self) -> bool {
        (35..37).contains(&self.minor)
    }

    pub(crate) fn has_list_attributes(self) -> bool {
        self.list_attributes && self.minor >= 36
    }
}

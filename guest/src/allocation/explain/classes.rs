//! Finds the DeviceClass that a request may have been meant for.

use berth_cel::{Explanation, Selector};

use crate::allocation::matcher::{Candidate, Standing, Trial};
use crate::allocation::profiles::{Judgement, Profiles};
use crate::types::Finding;
use crate::words;

/// The most alternatives that are tried under other classes, and the most classes named for each.
const MOST: usize = 3;

impl Trial<'_> {
    /// A note for each alternative whose selectors match nothing in its class, and something in another.
    pub(super) fn other_classes(&self) -> impl Iterator<Item = Finding> {
        self.options
            .iter()
            .filter(|option| self.may_be_misplaced(option))
            .take(MOST)
            .filter_map(|option| self.elsewhere(option))
    }

    /// A look at one device of each profile, which nearly always saves sorting the fleet again.
    fn may_be_misplaced(&self, option: &Candidate) -> bool {
        let (fleet, own) = (self.fleet, &option.alternative.selectors);
        let mut devices = self.profiles.all.iter().map(|profile| profile.first);
        let is_selected = |standing: &Standing| standing.matches() || matches!(standing, Standing::Unsuited(..));
        if own.is_empty() || devices.clone().any(|device| is_selected(self.standing(option, device))) {
            return false;
        }
        // A profile's devices differ in an attribute like `uuid`, so that one cannot answer for the rest.
        let may_match = |selector: &Selector, device| {
            selector
                .reads()
                .keys
                .iter()
                .filter_map(|key| fleet.properties.by_key.get(key))
                .any(|&it| fleet.properties.is_identity(it))
                || self.profiles.explain(fleet, device, selector) == Some(Explanation::Match)
        };
        devices.any(|device| {
            matches!(self.standing(option, device), Standing::OtherClass) && own.iter().all(|it| may_match(it, device))
        })
    }

    fn elsewhere(&self, option: &Candidate) -> Option<Finding> {
        let (fleet, wanted) = (self.fleet, &option.alternative);
        let others = fleet.classes.iter().filter(|(name, _)| **name != wanted.device_class);
        let lists = others.filter_map(|(name, class)| {
            Some((name, [&class.selectors.as_ref().ok()?[..], &wanted.selectors].concat()))
        });
        let (names, lists): (Vec<_>, Vec<_>) = lists.unzip();
        let profiles = Profiles::new(fleet, &lists, &[], []).ok()?;
        let mut sizes = vec![0; profiles.all.len()];
        for (position, device) in fleet.devices.iter().enumerate() {
            sizes[profiles.number(fleet, position) as usize] +=
                u64::from(fleet.is_current(position) && fleet.slices[device.slice].first_node.is_some());
        }
        let found = names.iter().enumerate().filter_map(|(list, name)| {
            let matching = profiles.all.iter().zip(&sizes).filter(|(it, _)| it.judgements[list] == Judgement::Match);
            let count: u64 = matching.map(|(_, size)| size).sum();
            let verb = if count == 1 { "matches" } else { "match" };
            (count > 0).then(|| format!("{} {verb} under the class `{name}`", words::counted(count, "device")))
        });
        let found = Some(words::listed(found, MOST)).filter(|found| !found.is_empty())?;
        let message = format!(
            "request `{}` matches no device of the class `{}`, but {found}",
            self.label(option, &wanted.name()),
            wanted.device_class
        );
        let note = self.place(Finding::note("other-device-class", message), option, ".deviceClassName");
        Some(note.with_help("if those are the devices that you want, change `deviceClassName`"))
    }
}

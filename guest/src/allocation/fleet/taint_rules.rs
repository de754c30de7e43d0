//! DeviceTaintRules, each of which adds a taint to the devices that it selects.

use std::rc::Rc;

use berth_cel::Selector;

use super::Fleet;
use crate::Refusal;
use crate::allocation::Gate;
use crate::allocation::interner::Map;
use crate::allocation::read::{Field, read, taint};
use crate::dra::Taint;
use crate::objects::Objects;

/// A rule that selects anything and keeps requests away.
struct Rule {
    taint: Taint,
    /// The driver, pool and device that it is limited to.
    names: [Option<String>; 3],
    /// Only Kubernetes 1.34 has these.
    selectors: Vec<Rc<Selector>>,
}

impl Fleet {
    pub(super) fn apply_taint_rules(&mut self, objects: &Objects) -> Result<(), Refusal> {
        let is_on = self.release.has(Gate::DeviceTaintRules);
        for (_, item) in objects.of_kind("DeviceTaintRule") {
            let read = read(&objects.spec(item), "spec", |spec| self.read_rule(spec, item.stored));
            let (Some(rule), doubts) = read.finish(&item.subject, item.stored)? else { continue };
            let [driver, pool, name] = rule.names.each_ref().map(Option::as_deref);
            let slices = self.slices.iter().filter(|slice| {
                is_on && driver.is_none_or(|it| it == &*slice.driver) && pool.is_none_or(|it| it == slice.pool)
            });
            let is_selected = |&device: &usize| {
                name.is_none_or(|name| name == self.devices[device].name)
                    && rule.selectors.iter().all(|selector| selector.matches(&self.view(device)) == Ok(true))
            };
            let selected: Vec<_> = slices.flat_map(|slice| slice.devices.clone()).filter(is_selected).collect();
            let mut tainted = Map::default();
            for device in selected {
                let device = &mut self.devices[device];
                device.traits = *tainted.entry(device.traits).or_insert_with(|| {
                    let mut traits = self.traits[device.traits].clone();
                    // An unknown field may narrow the rule.
                    match doubts.first() {
                        Some(doubt) => traits.doubt = Some(doubt.clone()),
                        None => traits.taints.push(rule.taint.clone()),
                    }
                    self.traits.push(traits);
                    self.traits.len() - 1
                });
            }
        }
        Ok(())
    }

    fn read_rule(&self, spec: &Field, is_stored: bool) -> Option<Rule> {
        let [selector, written] = spec.fields(["deviceSelector", "taint"]);
        let [driver, pool, device, class, own] =
            selector.set()?.fields(["driver", "pool", "device", "deviceClassName", "selectors"]);
        let mut selectors = self.compiler.selectors(&own, is_stored);
        if class.is_set() {
            selectors.extend(self.classes.get(&class.text())?.selectors.clone().ok()?);
        }
        let names = [driver, pool, device].map(|name| name.set().map(Field::text));
        Some(Rule { taint: taint(written.required())?, names, selectors })
    }
}

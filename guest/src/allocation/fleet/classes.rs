//! DeviceClasses.

use std::cmp::Reverse;
use std::rc::Rc;

use berth_cel::Selector;

use super::Fleet;
use crate::Refusal;
use crate::allocation::Gate;
use crate::allocation::read::{doubt, read};
use crate::objects::Objects;
use crate::types::Finding;
use crate::words;

/// With this in front, every class's name is an extended resource.
const IMPLICIT_RESOURCE: &str = "deviceclass.resource.kubernetes.io/";

pub(crate) struct Class {
    /// Its selectors, or why the API server would refuse them.
    pub selectors: Result<Vec<Rc<Selector>>, Refusal>,
    /// Its fields that Berth does not know.
    pub doubts: Vec<Finding>,
    extended_resource: String,
    created: String,
}

impl Fleet {
    pub(super) fn add_classes(&mut self, objects: &Objects) -> Result<(), Refusal> {
        for (_, item) in objects.of_kind("DeviceClass") {
            let mut extended_resource = String::new();
            let read = read(&objects.spec(item), "spec", |spec| {
                let [selectors, _, resource] = spec.fields(["selectors", "config", "extendedResourceName"]);
                extended_resource = resource.text();
                self.compiler.selectors(&selectors, item.stored)
            });
            let (selectors, doubts) = match read.finish(&item.subject, item.stored) {
                Ok((selectors, doubts)) => (Ok(selectors), doubts),
                Err(errors) if errors.iter().any(Finding::is_malformed) && !item.stored => return Err(errors),
                Err(errors) if item.stored => (Ok(Vec::new()), errors.into_iter().map(unreadable).collect()),
                Err(errors) => (Err(errors), Vec::new()),
            };
            let created = objects.field(item, "metadata", "creationTimestamp").as_str().unwrap_or_default().into();
            self.classes.insert(item.subject.name.clone(), Class { selectors, doubts, extended_resource, created });
        }
        Ok(())
    }

    /// A selector that the API server would accept.
    pub(crate) fn compile(&self, source: &str) -> Option<Rc<Selector>> {
        self.compiler.compile(source, false).ok()
    }

    /// The class whose devices can stand for an extended resource. Of two, the newer counts.
    pub(crate) fn class_for(&self, resource: &str) -> Option<&str> {
        let serves = |(name, class): &(&String, &Class)| {
            class.extended_resource == resource || resource.strip_prefix(IMPLICIT_RESOURCE) == Some(name)
        };
        let classes = self.classes.iter().filter(|_| self.release.has(Gate::ExtendedResource)).filter(serves);
        classes.min_by_key(|(_, class)| Reverse(&class.created)).map(|(name, _)| name.as_str())
    }

    pub(crate) fn suggest_class(&self, wrong: &str) -> Option<String> {
        // The class that replaces the extended resource `nvidia.com/gpu` is `gpu.nvidia.com`.
        let turned = wrong.split_once('/').map(|(domain, name)| format!("{name}.{domain}"));
        words::suggestion(turned.as_deref().unwrap_or(wrong), self.classes.keys().map(String::as_str))
    }
}

impl Finding {
    /// Whether it is about a misspelt field or a value of the wrong type.
    pub(crate) fn is_malformed(&self) -> bool {
        matches!(self.code.as_str(), "unknown-field" | "invalid-field")
    }
}

/// What Berth would refuse and an API server has accepted is from a newer Kubernetes, or has a gate on.
pub(crate) fn unreadable(error: Finding) -> Finding {
    let Finding { code, severity, message, .. } =
        doubt(format!("the API server has stored what Berth cannot judge: {}", error.message));
    Finding { code, severity, message, ..error }
}

//! Local copies of Kubernetes objects, cut down to the fields that matter and never read while partial.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use berth_service::{Backoff, Loading, Wake, locked};
use futures::StreamExt;
use kube::runtime::watcher::{self, Event};
use kube::{Api, Resource, ResourceExt};
use serde::de::DeserializeOwned;
use tokio::task::JoinHandle;

/// An object's namespace, empty if it has none, and its name.
type Key = (String, String);

/// Objects are whole only while a page of this many is cut down.
const PAGE_SIZE: u32 = 200;

/// A watched kind. The watch ends when this is dropped.
pub struct Cache<K, T> {
    shared: Arc<Shared<K, T>>,
    watch: JoinHandle<()>,
}

impl<K, T> Drop for Cache<K, T> {
    fn drop(&mut self) {
        self.watch.abort();
    }
}

struct Shared<K, T> {
    /// None until the first list is complete.
    objects: Mutex<Option<BTreeMap<Key, Entry<T>>>>,
    project: Box<dyn Fn(K) -> Option<T> + Send + Sync>,
    wake: Wake,
    unserved: AtomicBool,
    /// The version of the latest deletion. The watch is past every reply that is older.
    deleted_at: AtomicU64,
}

struct Entry<T> {
    version: u64,
    value: Option<Arc<T>>,
}

impl<K, T> Cache<K, T>
where
    K: Resource + Clone + DeserializeOwned + Debug + Send + 'static,
    T: PartialEq + Send + Sync + 'static,
{
    /// Watches `api` and keeps what `project` makes of each object; `None` leaves an object out. `wake` rings when the
    /// first list is in, and then only when something kept has changed.
    ///
    /// For a custom resource let `K` be `DynamicObject`, since one object that fails to parse as `K` stalls the watch.
    pub fn start(
        api: Api<K>,
        config: watcher::Config,
        wake: &Wake,
        project: impl Fn(K) -> Option<T> + Send + Sync + 'static,
    ) -> Self {
        let shared = Arc::new(Shared {
            objects: Mutex::new(None),
            project: Box::new(project),
            wake: wake.clone(),
            unserved: false.into(),
            deleted_at: 0.into(),
        });
        let watch = tokio::spawn(shared.clone().follow(api, config.page_size(PAGE_SIZE), wake.loading()));
        Self { shared, watch }
    }

    /// Every object in order of key, or None before the first list is complete.
    pub fn snapshot(&self) -> Option<Vec<Arc<T>>> {
        Some(locked(&self.shared.objects).as_ref()?.values().filter_map(|entry| entry.value.clone()).collect())
    }

    /// Whether the API server has said that it does not serve this kind.
    pub fn is_unserved(&self) -> bool {
        self.shared.unserved.load(Ordering::Relaxed)
    }

    /// Takes in what a write returned, so that the next pass sees it even if the watch is behind.
    pub fn observe(&self, object: K) {
        self.shared.update(object);
    }
}

impl<K, T> Shared<K, T>
where
    K: Resource + Clone + DeserializeOwned + Debug + Send + 'static,
    T: PartialEq,
{
    async fn follow(self: Arc<Self>, api: Api<K>, config: watcher::Config, loading: Loading) {
        let mut loading = Some(loading);
        let resource = api.resource_url().to_owned();
        let mut events = watcher::watcher(api, config).boxed();
        let (mut listing, mut backoff, mut failing) = (BTreeMap::new(), Backoff::default(), false);
        while let Some(event) = events.next().await {
            // A list that fails starts with `Init` each time, so that is no sign of health.
            if matches!(event, Ok(Event::InitDone | Event::Apply(_) | Event::Delete(_))) {
                backoff.succeeded();
                failing = false;
            }
            match event {
                Ok(Event::Init) => listing.clear(),
                Ok(Event::InitApply(object)) => drop(listing.insert(key(&object), self.entry(object))),
                Ok(Event::InitDone) => {
                    *locked(&self.objects) = Some(std::mem::take(&mut listing));
                    // A cluster that was restored from a backup counts from an earlier version again.
                    self.deleted_at.store(0, Ordering::Relaxed);
                    self.unserved.store(false, Ordering::Relaxed);
                    loading = None;
                    self.wake.ring();
                }
                Ok(Event::Apply(object)) => self.update(object),
                Ok(Event::Delete(object)) => self.remove(&object),
                Err(error) => {
                    // A kind that is not installed, or not ours to read, is nothing to wait for.
                    if let watcher::Error::InitialListFailed(kube::Error::Api(status)) = &error
                        && matches!(status.code, 403 | 404)
                        && loading.take().is_some()
                    {
                        self.unserved.store(status.code == 404, Ordering::Relaxed);
                        self.wake.ring();
                    }
                    if !std::mem::replace(&mut failing, true) && !self.unserved.load(Ordering::Relaxed) {
                        tracing::warn!(resource, %error, "cannot watch; retrying");
                    }
                    tokio::time::sleep(backoff.failed()).await;
                }
            }
        }
    }

    fn entry(&self, object: K) -> Entry<T> {
        Entry { version: version(&object), value: (self.project)(object).map(Arc::new) }
    }

    fn update(&self, object: K) {
        let (key, new) = (key(&object), self.entry(object));
        let mut objects = locked(&self.objects);
        let Some(objects) = objects.as_mut() else { return };
        let old = objects.get(&key);
        if new.version < old.map_or_else(|| self.deleted_at.load(Ordering::Relaxed), |old| old.version) {
            return;
        }
        if old.and_then(|old| old.value.as_ref()) != new.value.as_ref() {
            self.wake.ring();
        }
        objects.insert(key, new);
    }

    fn remove(&self, object: &K) {
        let mut objects = locked(&self.objects);
        let (Some(objects), key) = (objects.as_mut(), key(object)) else { return };
        self.deleted_at.store(version(object), Ordering::Relaxed);
        // A later version is a namesake that we have just made.
        if objects.get(&key).is_some_and(|old| old.version <= version(object))
            && objects.remove(&key).is_some_and(|old| old.value.is_some())
        {
            self.wake.ring();
        }
    }
}

fn key(object: &impl Resource) -> Key {
    (object.namespace().unwrap_or_default(), object.name_any())
}

fn version(object: &impl Resource) -> u64 {
    object.meta().resource_version.as_deref().and_then(|version| version.parse().ok()).unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use k8s_openapi::api::core::v1::Node;

    use super::*;

    // A real API server cannot be made to deliver a deletion ahead of the reply to an earlier write.
    #[test]
    fn a_late_reply_does_not_bring_a_deleted_object_back() {
        let (objects, project) = (Mutex::new(Some(BTreeMap::new())), Box::new(|_: Node| Some(())));
        let shared = Shared { objects, project, wake: Wake::default(), unserved: false.into(), deleted_at: 0.into() };
        let at = |version: u32| {
            let mut node = Node::default();
            node.metadata.resource_version = Some(version.to_string());
            node
        };
        let count = || locked(&shared.objects).as_ref().unwrap().len();
        shared.update(at(1));
        shared.remove(&at(3));
        shared.update(at(2));
        assert_eq!(count(), 0);
        shared.update(at(4));
        assert_eq!(count(), 1);
    }
}

//! YAML for `kubectl` and for people.

use serde::Serialize;

/// The objects as a stream of documents.
pub fn documents<T: Serialize>(objects: &[T]) -> anyhow::Result<String> {
    objects.iter().map(|object| Ok(format!("---\n{}", serde_saphyr::to_string(object)?))).collect()
}

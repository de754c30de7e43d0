//! YAML for `kubectl` and for people.

use serde::Serialize;

/// The objects as a stream of documents.
pub fn documents<T: Serialize>(objects: &[T]) -> anyhow::Result<String> {
    let document = |object| {
        // Kubernetes' parser refuses a block scalar that starts with a tab.
        let has_tab = serde_json::to_string(object)?.contains("\\t");
        let options = serde_saphyr::ser_options! { prefer_block_scalars: !has_tab };
        Ok(format!("---\n{}", serde_saphyr::to_string_with_options(object, options)?))
    };
    objects.iter().map(document).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn lines_with_tabs_are_quoted() {
        let written = super::documents(&[serde_json::json!({"script": "\tone\n\ttwo"})]).unwrap();
        assert_eq!(written, "---\nscript: \"\\tone\\n\\ttwo\"\n");
    }
}

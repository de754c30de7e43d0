//! YAML for `kubectl` and for people.

use serde::Serialize;

use crate::escape;

/// The objects as a stream of documents.
pub fn documents<T: Serialize>(objects: &[T]) -> anyhow::Result<String> {
    let document = |object| {
        // Kubernetes' parser refuses a block scalar that starts with a tab.
        let has_tab = serde_json::to_string(object)?.contains("\\t");
        let options = serde_saphyr::ser_options! { prefer_block_scalars: !has_tab };
        let yaml = serde_saphyr::to_string_with_options(object, options)?;
        if yaml.contains(|character| character != '\n' && escape::is_unprintable(character)) {
            // The YAML writer cannot be told to escape more, and JSON is YAML too.
            return Ok(format!("---\n{}\n", escape::json(serde_json::to_string_pretty(object)?)));
        }
        Ok(format!("---\n{yaml}"))
    };
    objects.iter().map(document).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn text_that_would_reorder_a_terminal_is_escaped() {
        let written = super::documents(&[serde_json::json!({"name": "a\u{202e}b"})]).unwrap();
        assert_eq!(written, "---\n{\n  \"name\": \"a\\u202eb\"\n}\n");
    }

    #[test]
    fn lines_with_tabs_are_quoted() {
        let written = super::documents(&[serde_json::json!({"script": "\tone\n\ttwo"})]).unwrap();
        assert_eq!(written, "---\nscript: \"\\tone\\n\\ttwo\"\n");
    }
}

//! Characters that are not safe to write to a terminal.

/// Whether a terminal would act on the character, or reorder text around it, rather than show it.
pub fn is_unprintable(character: char) -> bool {
    character.is_control() || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// JSON text with those characters as escapes, which read back the same.
pub fn json(text: String) -> String {
    let is_harmful = |character| character != '\n' && is_unprintable(character);
    if !text.contains(is_harmful) {
        return text;
    }
    text.chars().map(|c| if is_harmful(c) { format!("\\u{:04x}", u32::from(c)) } else { c.into() }).collect()
}

//! One pass over JSON text that is known to be valid. Slices are most of a large input, and a parser that hands out raw
//! values would go over them once for each level.

pub(super) struct Cursor<'a> {
    text: &'a str,
    at: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, at: 0 }
    }

    /// The first byte of the next token, or 0 at the end.
    pub fn peek(&mut self) -> u8 {
        let bytes = self.text.as_bytes();
        loop {
            // Indented text has long runs of spaces.
            while bytes.get(self.at..self.at + 8) == Some(b"        ") {
                self.at += 8;
            }
            match bytes.get(self.at) {
                Some(b' ' | b'\n' | b'\t' | b'\r' | b',' | b':') => self.at += 1,
                next => return next.copied().unwrap_or(0),
            }
        }
    }

    /// Steps into the mapping or list that comes next.
    pub fn enter(&mut self) {
        self.peek();
        self.at += 1;
    }

    /// Whether the current mapping or list goes on. If not, steps out of it.
    pub fn has_more(&mut self) -> bool {
        let is_end = matches!(self.peek(), b'}' | b']' | 0);
        self.at += usize::from(is_end);
        !is_end
    }

    /// The next key of the current mapping whose value is not null, with its quotes.
    pub fn key(&mut self) -> Option<&'a str> {
        while self.has_more() {
            let key = self.scalar();
            if self.peek() != b'n' {
                return Some(key);
            }
            self.scalar();
        }
        None
    }

    /// A string with its quotes, a number, or a word.
    pub fn scalar(&mut self) -> &'a str {
        let (first, start, bytes) = (self.peek(), self.at, self.text.as_bytes());
        self.at += 1;
        if first == b'"' {
            while let Some(&byte) = bytes.get(self.at) {
                self.at += 1 + usize::from(byte == b'\\');
                if byte == b'"' {
                    break;
                }
            }
        } else {
            let is_end = |byte: &u8| matches!(byte, b' ' | b'\n' | b'\t' | b'\r' | b',' | b'}' | b']');
            self.at += bytes.get(self.at..).map_or(0, |rest| rest.iter().position(is_end).unwrap_or(rest.len()));
        }
        self.text.get(start..self.at).unwrap_or_default()
    }

    pub fn skip(&mut self) {
        let mut depth = 0;
        loop {
            match self.peek() {
                0 => return,
                b'{' | b'[' => (depth, self.at) = (depth + 1, self.at + 1),
                b'}' | b']' => (depth, self.at) = (depth - 1, self.at + 1),
                _ => _ = self.scalar(),
            }
            if depth <= 0 {
                return;
            }
        }
    }
}

/// A key without its quotes and escapes.
pub(super) fn unquoted(key: &str) -> std::borrow::Cow<'_, str> {
    match key.get(1..key.len().saturating_sub(1)) {
        Some(plain) if !plain.contains('\\') => plain.into(),
        _ => serde_json::from_str::<String>(key).unwrap_or_default().into(),
    }
}

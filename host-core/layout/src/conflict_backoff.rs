//! Noticing that another writer keeps undoing ours.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::{Duration, Instant};

/// The same write may be made this often before it is held back.
const FREE_WRITES: u32 = 3;
const FIRST_WAIT: Duration = Duration::from_secs(30);
const LONGEST_WAIT: Duration = Duration::from_secs(600);
/// A write that has stood this long is forgotten.
const MEMORY: Duration = Duration::from_secs(1200);

/// Counts how often each thing has had to be given the same content.
#[derive(Debug, Default)]
pub struct ConflictBackoff {
    writes: HashMap<String, Writes>,
}

#[derive(Debug)]
struct Writes {
    content: u64,
    count: u32,
    last: Instant,
}

impl ConflictBackoff {
    /// How long to hold back before giving `key` this content once more. None means write now.
    pub fn wait(&self, key: &str, content: &impl Hash) -> Option<Duration> {
        let writes = self.writes.get(key).filter(|writes| writes.content == hash(content))?;
        let doublings = writes.count.checked_sub(FREE_WRITES)?;
        FIRST_WAIT.saturating_mul(2u32.saturating_pow(doublings)).min(LONGEST_WAIT).checked_sub(writes.last.elapsed())
    }

    /// Counts a write that succeeded.
    pub fn wrote(&mut self, key: &str, content: &impl Hash) {
        // Clearing out before the map would grow keeps it small at a constant cost for each write.
        if self.writes.len() == self.writes.capacity() {
            self.writes.retain(|_, writes| writes.last.elapsed() < MEMORY);
        }
        let content = hash(content);
        let same = self.writes.get(key).filter(|writes| writes.content == content && writes.last.elapsed() < MEMORY);
        let count = same.map_or(1, |writes| writes.count.saturating_add(1));
        self.writes.insert(key.into(), Writes { content, count, last: Instant::now() });
    }
}

fn hash(content: &impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    content.hash(&mut hasher);
    hasher.finish()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_same_write_over_and_over_is_held_back() {
        let mut backoff = ConflictBackoff::default();
        for _ in 0..FREE_WRITES {
            assert_eq!(backoff.wait("file", &"a"), None);
            backoff.wrote("file", &"a");
        }
        assert!(backoff.wait("file", &"a").is_some());
        assert_eq!((backoff.wait("file", &"b"), backoff.wait("other", &"a")), (None, None));
        backoff.wrote("file", &"b");
        assert_eq!(backoff.wait("file", &"a"), None);
    }
}

//! Numbers for distinct values.

use std::borrow::Borrow;
use std::collections::{HashMap, HashSet};
use std::hash::Hash;
use std::ops::Index;

use rustc_hash::FxBuildHasher;

/// No answer may depend on the order of these, which differs between Wasm and native code.
pub(crate) type Map<K, V> = HashMap<K, V, FxBuildHasher>;
pub(crate) type Set<T> = HashSet<T, FxBuildHasher>;

/// Numbers values in the order in which they first come.
pub(crate) struct Interner<T> {
    numbers: Map<T, u32>,
    values: Vec<T>,
}

impl<T> Default for Interner<T> {
    fn default() -> Self {
        Self { numbers: Map::default(), values: Vec::new() }
    }
}

impl<T: Hash + Eq + Clone> Interner<T> {
    pub fn number(&mut self, value: T) -> u32 {
        *self.numbers.entry(value).or_insert_with_key(|value| {
            self.values.push(value.clone());
            self.values.len() as u32 - 1
        })
    }

    /// Like [`Self::number`], and copies the value only if it is new.
    pub fn number_of<Q: Hash + Eq + ToOwned<Owned = T> + ?Sized>(&mut self, value: &Q) -> u32
    where
        T: Borrow<Q>,
    {
        self.find(value).unwrap_or_else(|| self.number(value.to_owned()))
    }

    pub fn find<Q: Hash + Eq + ?Sized>(&self, value: &Q) -> Option<u32>
    where
        T: Borrow<Q>,
    {
        self.numbers.get(value).copied()
    }
}

impl<T> Index<u32> for Interner<T> {
    type Output = T;

    fn index(&self, number: u32) -> &T {
        &self.values[number as usize]
    }
}

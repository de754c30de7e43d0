//! Compiled policies on disk. The cache only saves time, so any trouble with it means compiling again.

use std::fs::{self, DirBuilder, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, BufRead, BufReader, Read};
use std::os::unix::fs::{DirBuilderExt, FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use wasmtime::Engine;
use wasmtime::component::Component;

use crate::Digest;

const EXTENSION: &str = "compiled";
const ENTRIES_KEPT: usize = 32;

/// A folder that only this user can write to. Its files are machine code that runs unchecked.
pub(crate) struct Cache {
    folder: PathBuf,
}

impl Cache {
    pub fn open(folder: &Path) -> Option<Self> {
        DirBuilder::new().recursive(true).mode(0o700).create(folder).ok()?;
        let metadata = fs::metadata(folder).ok()?;
        let private = metadata.uid() == rustix::process::geteuid().as_raw() && metadata.mode() & 0o077 == 0;
        private.then(|| Self { folder: folder.into() })
    }

    pub fn get_or_compile(
        &self,
        engine: &Engine,
        digest: &Digest,
        compile: impl FnOnce() -> wasmtime::Result<Component>,
    ) -> wasmtime::Result<Component> {
        let mut settings = DefaultHasher::new();
        engine.precompile_compatibility_hash().hash(&mut settings);
        let entry = self.folder.join(format!("{}-{:016x}.{EXTENSION}", digest.hex(), settings.finish()));
        if let Some(component) = read(engine, &entry) {
            return Ok(component);
        }
        // Processes that start together compile once between them. Sixteen lock files serve every digest.
        let lock = File::create(self.folder.join(format!("{:.1}.lock", digest.hex())));
        let _turn = lock.and_then(|file| file.lock().map(|()| file));
        if let Some(component) = read(engine, &entry) {
            return Ok(component);
        }
        let component = compile()?;
        let _ = self.write(&entry, &component.serialize()?).and_then(|()| self.evict());
        Ok(component)
    }

    fn write(&self, entry: &Path, code: &[u8]) -> io::Result<()> {
        berth_files::replace(entry, &[code, &crc32fast::hash(code).to_le_bytes()].concat())
    }

    fn evict(&self) -> io::Result<()> {
        let mut entries: Vec<_> = fs::read_dir(&self.folder)?
            .filter_map(|entry| {
                let path = entry.ok()?.path();
                (path.extension()? == EXTENSION).then_some((path.metadata().ok()?.modified().ok()?, path))
            })
            .collect();
        entries.sort();
        entries.iter().rev().skip(ENTRIES_KEPT).try_for_each(|(_, path)| fs::remove_file(path))
    }
}

#[expect(unsafe_code, reason = "Wasmtime cannot verify compiled code")]
fn read(engine: &Engine, entry: &Path) -> Option<Component> {
    let file = File::open(entry).ok()?;
    if !is_whole(&file).ok()? {
        return None;
    }
    let _ = file.set_modified(SystemTime::now());
    // SAFETY: only this user can write the folder, the checksum shows that these bytes are what `write` stored, and an
    // entry is never changed in place while it is mapped.
    unsafe { Component::deserialize_file(engine, entry) }.ok()
}

/// Reads piece by piece, since fresh memory for the whole file would take longer than the rest of a small command.
fn is_whole(file: &File) -> io::Result<bool> {
    let mut stored = [0; 4];
    let length = file.metadata()?.len().saturating_sub(stored.len() as u64);
    file.read_exact_at(&mut stored, length)?;
    let (mut code, mut checksum) = (BufReader::with_capacity(64 << 10, file.take(length)), crc32fast::Hasher::new());
    while let piece @ [_, ..] = code.fill_buf()? {
        checksum.update(piece);
        let read = piece.len();
        code.consume(read);
    }
    Ok(checksum.finalize() == u32::from_le_bytes(stored))
}

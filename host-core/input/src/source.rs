//! Finding input files and decoding their text.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use berth_engine::types::Finding;
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

use crate::report::Problem;

const MAX_FILE_BYTES: u64 = 1 << 30;
const MAX_FOLDER_DEPTH: usize = 16;
const DOCUMENT_EXTENSIONS: [&str; 4] = ["json", "jsonl", "yaml", "yml"];
const TABLE_EXTENSIONS: [&str; 2] = ["csv", "tsv"];

/// The text of one input file, with `\n` line ends.
#[derive(Debug)]
pub struct Source {
    /// What to call it in a message.
    pub name: String,
    pub text: String,
}

impl Source {
    /// Reads one file, or standard input for `-`.
    pub fn read(path: &Path) -> Result<Arc<Self>, Problem> {
        let name = if path == "-" { "standard input".into() } else { path.display().to_string() };
        let bytes = if path == "-" { read_limited(io::stdin(), 0) } else { read_file(path) };
        Self::decode(&name, bytes.map_err(|error| unreadable(&name, error))?)
    }

    /// Takes UTF-8 and UTF-16, with or without a byte order mark, and Windows' code page for a table.
    pub fn decode(name: &str, bytes: Vec<u8>) -> Result<Arc<Self>, Problem> {
        if bytes.starts_with(b"PK\x03\x04") || bytes.starts_with(b"\xd0\xcf\x11\xe0") {
            return Err(unreadable(name, "it is a workbook or an archive; save it as CSV"));
        }
        if bytes.starts_with(b"\x1f\x8b") {
            return Err(unreadable(name, "it is compressed; unpack it first"));
        }
        let (encoding, mark) = Encoding::for_bom(&bytes).unwrap_or(match bytes[..] {
            [1..=255, 0, ..] => (UTF_16LE, 0),
            [0, 1..=255, ..] => (UTF_16BE, 0),
            _ => (UTF_8, 0),
        });
        let text = if encoding == UTF_8 && mark == 0 {
            String::from_utf8(bytes).or_else(|error| not_utf8(name, error.as_bytes(), error.utf8_error()))?
        } else {
            let decoded = encoding.decode_without_bom_handling_and_without_replacement(&bytes[mark..]);
            decoded.ok_or_else(|| unreadable(name, format!("it is not valid {}", encoding.name())))?.into_owned()
        };
        if text.contains('\0') {
            return Err(unreadable(name, "it is not text"));
        }
        let text = if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text };
        Ok(Arc::new(Self { name: name.into(), text }))
    }

    /// Whether it is YAML or JSON, by its name or else by its first line.
    pub(super) fn holds_documents(&self) -> bool {
        if has_extension(&self.name, &DOCUMENT_EXTENSIONS) || has_extension(&self.name, &TABLE_EXTENSIONS) {
            return has_extension(&self.name, &DOCUMENT_EXTENSIONS);
        }
        let mut lines = self.text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
        let Some(first) = lines.next() else { return true };
        ["{", "[", "---", "- ", "%YAML"].iter().any(|start| first.starts_with(start))
            || self.text.lines().any(|line| line.starts_with("kind:") || line.starts_with("apiVersion:"))
    }
}

/// Spreadsheets on Windows save plain "CSV" in the local code page. Ids are ASCII, so only notes could be misread.
fn not_utf8(name: &str, bytes: &[u8], error: std::str::Utf8Error) -> Result<String, Problem> {
    if has_extension(name, &TABLE_EXTENSIONS) {
        return Ok(WINDOWS_1252.decode_without_bom_handling(bytes).0.into_owned());
    }
    let line = bytes.iter().take(error.valid_up_to()).filter(|&&byte| byte == b'\n').count() + 1;
    Err(unreadable(name, format!("line {line} is not valid UTF-8; save the file as UTF-8")))
}

fn read_file(path: &Path) -> io::Result<Vec<u8>> {
    let file = File::open(path)?;
    let size = file.metadata()?.len();
    read_limited(file, size)
}

fn read_limited(reader: impl Read, expected: u64) -> io::Result<Vec<u8>> {
    let too_large = || io::Error::other(format!("it is larger than the limit of {} GiB", MAX_FILE_BYTES >> 30));
    if expected > MAX_FILE_BYTES {
        return Err(too_large());
    }
    let mut bytes = Vec::with_capacity(expected as usize + 1);
    reader.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_FILE_BYTES { Err(too_large()) } else { Ok(bytes) }
}

fn unreadable(name: &str, cause: impl std::fmt::Display) -> Problem {
    Finding::error("unreadable-file", format!("cannot read `{name}`: {cause}")).into()
}

fn has_extension(path: impl AsRef<Path>, extensions: &[&str]) -> bool {
    path.as_ref().extension().is_some_and(|own| extensions.iter().any(|known| own.eq_ignore_ascii_case(known)))
}

pub(super) fn read_all(paths: &[PathBuf]) -> Result<Vec<Arc<Source>>, Problem> {
    let mut files = Vec::new();
    for path in paths {
        if path.is_dir() {
            list_folder(path, 0, &mut files).map_err(|error| unreadable(&path.display().to_string(), error))?;
        } else {
            files.push(path.clone());
        }
    }
    files.iter().map(|file| Source::read(file)).collect()
}

fn list_folder(folder: &Path, depth: usize, files: &mut Vec<PathBuf>) -> io::Result<()> {
    if depth > MAX_FOLDER_DEPTH {
        return Err(io::Error::other(format!("its folders nest deeper than the limit of {MAX_FOLDER_DEPTH}")));
    }
    let mut entries = fs::read_dir(folder)?.collect::<io::Result<Vec<_>>>()?;
    entries.retain(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    entries.sort_by_key(fs::DirEntry::file_name);
    for entry in entries {
        let path = entry.path();
        if entry.file_type()?.is_dir() {
            list_folder(&path, depth + 1, files)?;
        } else if [&DOCUMENT_EXTENSIONS[..], &TABLE_EXTENSIONS, &["txt"]]
            .iter()
            .any(|known| has_extension(&path, known))
        {
            files.push(path);
        }
    }
    Ok(())
}

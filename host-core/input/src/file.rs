//! Finding input files and decoding their text.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use berth_engine::types::Finding;
use encoding_rs::WINDOWS_1252;
use memchr::memchr;

use crate::report::Problem;
use crate::source::{DOCUMENT_EXTENSIONS, Source, TABLE_EXTENSIONS, has_extension};
use crate::workbook::{self, SHEET_SEPARATOR};

const MAX_FILE_BYTES: u64 = 1 << 30;
const MAX_FOLDER_DEPTH: usize = 16;
const ZIP: &[u8] = b"PK\x03\x04";

impl Source {
    /// Reads one file, or standard input for `-`.
    pub fn read(path: &Path) -> Result<Arc<Self>, Problem> {
        let (name, bytes) = read_bytes(path)?;
        Self::decode(&name, bytes)
    }

    /// Reads files, folders and `-`. A workbook gives a text for each sheet.
    pub fn read_all(paths: &[PathBuf]) -> Result<Vec<Arc<Self>>, Problem> {
        let (mut files, mut sources) = (Vec::new(), Vec::new());
        for path in paths {
            if path.is_dir() {
                list_folder(path, 0, &mut files).map_err(|error| unreadable(&path.display().to_string(), error))?;
            } else {
                files.push(path.clone());
            }
        }
        for file in files {
            let (name, bytes) = read_bytes(&file)?;
            sources.extend(Self::decode_all(&name, bytes)?);
        }
        Ok(sources)
    }

    pub fn decode_all(name: &str, bytes: Vec<u8>) -> Result<Vec<Arc<Self>>, Problem> {
        if !bytes.starts_with(ZIP) {
            return Ok(vec![Self::decode(name, bytes)?]);
        }
        let sheets =
            workbook::sheets(&bytes).map_err(|cause| unreadable(name, format!("as an `.xlsx` workbook, {cause}")))?;
        let source = |(sheet, text)| Arc::new(Self { name: format!("{name}{SHEET_SEPARATOR}{sheet}"), text });
        Ok(sheets.into_iter().map(source).collect())
    }

    /// Takes UTF-8, whatever a byte order mark names, and the code page in which Windows saves a plain CSV.
    pub fn decode(name: &str, bytes: Vec<u8>) -> Result<Arc<Self>, Problem> {
        if bytes.starts_with(ZIP) || bytes.starts_with(b"\xd0\xcf\x11\xe0") {
            return Err(unreadable(
                name,
                "it is a workbook or an archive; an inventory may be a CSV or a plain `.xlsx`",
            ));
        }
        if bytes.starts_with(b"\x1f\x8b") {
            return Err(unreadable(name, "it is compressed; unpack it first"));
        }
        let mut text = String::from_utf8(bytes).unwrap_or_else(|error| WINDOWS_1252.decode(error.as_bytes()).0.into());
        text.drain(..text.len() - text.trim_start_matches('\u{feff}').len());
        if memchr(b'\0', text.as_bytes()).is_some() {
            return Err(unreadable(name, "it is not text, or is UTF-16 without a byte order mark; save it as UTF-8"));
        }
        if memchr(b'\r', text.as_bytes()).is_some() {
            text = text.replace("\r\n", "\n").replace('\r', "\n");
        }
        Ok(Arc::new(Self { name: name.into(), text }))
    }
}

fn read_bytes(path: &Path) -> Result<(String, Vec<u8>), Problem> {
    let name = if path == "-" { "standard input".into() } else { path.display().to_string() };
    let bytes = if path == "-" { read_limited(io::stdin(), 0) } else { read_file(path) };
    bytes.map_err(|error| unreadable(&name, error)).map(|bytes| (name, bytes))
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

//! Replacing a file so that a reader, or a crash, sees the old one or the new one.

pub mod escape;
pub mod yaml;

use std::fs::{self, DirBuilder, File, Metadata};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt, fchown};
use std::path::Path;

const TEMPORARY: &str = ".berth-";
const RANDOM_LETTERS: usize = 6;

/// Replaces `path`, through any symlink, keeping its mode, and its owner if the user may. On failure the old file stays.
pub fn replace(path: &Path, contents: &[u8]) -> io::Result<()> {
    // A rename would put a plain file in the place of a pipe or a device.
    if fs::metadata(path).is_ok_and(|old| !old.is_file()) {
        return fs::write(path, contents);
    }
    let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let folder = path.parent().ok_or(io::ErrorKind::IsADirectory)?;
    remove_abandoned(folder);
    let mut file = tempfile::Builder::new().prefix(TEMPORARY).rand_bytes(RANDOM_LETTERS).tempfile_in(folder)?;
    // The lock tells other runs that the file is in use. Without locks they cannot tell, and leave it.
    let _ = file.as_file().lock();
    file.write_all(contents)?;
    let old = fs::metadata(&path).ok();
    let mode = old.as_ref().map_or(0o644, Metadata::mode);
    hand_over(file.as_file(), &old.map_or_else(|| fs::metadata(folder), Ok)?);
    file.as_file().set_permissions(fs::Permissions::from_mode(mode))?;
    file.as_file().sync_all()?;
    file.persist(&path)?;
    File::open(folder)?.sync_all()
}

/// Removes the temporary files of runs that were interrupted.
fn remove_abandoned(folder: &Path) {
    let is_temporary = |name: &str| name.strip_prefix(TEMPORARY).is_some_and(|rest| rest.len() == RANDOM_LETTERS);
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        // A file that is new and still empty may be about to be locked.
        let is_settled = |file: fs::Metadata| {
            let age = file.modified().ok().and_then(|time| time.elapsed().ok()).unwrap_or_default();
            file.is_file() && (file.len() > 0 || age.as_secs() > 60)
        };
        if entry.file_name().to_str().is_some_and(is_temporary)
            && entry.metadata().is_ok_and(is_settled)
            && File::options().write(true).open(entry.path()).is_ok_and(|file| file.try_lock().is_ok())
        {
            let _ = fs::remove_file(entry.path());
        }
    }
}

/// Opens a file, or makes it for its folder's owner. Another user's is opened for reading, which is enough to lock it.
pub fn open_or_create(path: &Path) -> io::Result<File> {
    match File::create_new(path) {
        Ok(file) => {
            file.set_permissions(fs::Permissions::from_mode(0o644))?;
            hand_over(&file, &fs::metadata(std::path::absolute(path)?.with_file_name("."))?);
            Ok(file)
        }
        Err(error) if !path.exists() => Err(error),
        Err(_) => File::options().read(true).write(true).open(path).or_else(|_| File::open(path)),
    }
}

/// Makes a folder and those above it, for the owner of the nearest one that exists and for no one else.
pub fn create_private_folder(path: &Path) -> io::Result<()> {
    let path = std::path::absolute(path)?;
    let Some(parent) = path.parent().filter(|_| !path.is_dir()) else { return Ok(()) };
    create_private_folder(parent)?;
    DirBuilder::new().recursive(true).mode(0o700).create(&path)?;
    hand_over(&File::open(&path)?, &fs::metadata(parent)?);
    Ok(())
}

/// What root makes in a service's folder has to stay the service's to replace. Other users may only choose the group.
fn hand_over(file: &File, like: &Metadata) {
    // A folder that anyone may write to, such as `/tmp`, says nothing of whose its files are.
    if like.is_dir() && like.mode() & 0o002 != 0 {
        return;
    }
    if fchown(file, Some(like.uid()), Some(like.gid())).is_err() && !like.is_dir() {
        fchown(file, None, Some(like.gid())).ok();
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::FileTypeExt;

    use super::*;

    #[test]
    fn only_the_temporary_files_of_dead_runs_are_removed() {
        let folder = tempfile::tempdir().unwrap();
        let names = [".berth-abc123", ".berth-inuse1", ".berth-settings"];
        names.iter().for_each(|name| fs::write(folder.path().join(name), "half").unwrap());
        let in_use = File::open(folder.path().join(names[1])).unwrap();
        in_use.lock().unwrap();
        replace(&folder.path().join("file"), b"x").unwrap();
        assert_eq!(names.map(|name| folder.path().join(name).exists()), [false, true, true]);
    }

    #[test]
    fn a_pipe_is_written_to_and_stays_a_pipe() {
        let folder = tempfile::tempdir().unwrap();
        let pipe = folder.path().join("pipe");
        assert!(std::process::Command::new("mkfifo").arg(&pipe).status().unwrap().success());
        let mut reader = File::options().read(true).write(true).open(&pipe).unwrap();
        replace(&pipe, b"x").unwrap();
        assert!(fs::metadata(&pipe).unwrap().file_type().is_fifo());
        let mut byte = [0];
        io::Read::read_exact(&mut reader, &mut byte).unwrap();
        assert_eq!(&byte, b"x");
    }
}

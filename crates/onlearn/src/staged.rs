//! A file that takes its name only once it is whole.
//!
//! It is written under a name that nothing else uses, and is locked meanwhile. So a file of such a name that is not
//! locked was left by a kill, and can be removed.

use atomic_write_file::AtomicWriteFile;
use std::collections::BTreeSet;
use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

const MARK: &str = "onlearn-unfinished-";

pub(crate) struct Staged {
    file: AtomicWriteFile,
    staging: PathBuf,
    target: PathBuf,
}

impl Staged {
    pub fn create(target: PathBuf) -> io::Result<Self> {
        let staging = target.with_file_name(format!(".{MARK}{:016x}", RandomState::new().hash_one(std::process::id())));
        staging.parent().into_iter().for_each(remove_leftovers);
        let file = AtomicWriteFile::open(&staging)?;
        // Where the file system has no locks, nothing is taken for a leftover either.
        _ = file.try_lock();
        if let Ok(earlier) = target.metadata() {
            #[cfg(unix)]
            {
                use std::os::unix::fs::{MetadataExt, fchown};
                // Only root may give a file away.
                _ = fchown(&*file, Some(earlier.uid()), Some(earlier.gid()));
            }
            file.set_permissions(earlier.permissions())?;
        }
        Ok(Self { file, staging, target })
    }

    pub fn commit(self) -> io::Result<()> {
        let _lock = self.file.try_clone()?;
        self.file.commit()?;
        fs::rename(&self.staging, &self.target).inspect_err(|_| _ = fs::remove_file(&self.staging))?;
        // Not every system can flush a folder.
        _ = self.target.parent().map(|folder| File::open(folder)?.sync_all());
        Ok(())
    }
}

impl Write for Staged {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

/// Once for each folder, since it may be large and a run may save often.
fn remove_leftovers(folder: &Path) {
    static DONE: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());
    if !DONE.try_lock().is_ok_and(|mut done| done.insert(folder.to_owned())) {
        return;
    }
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let is_ours = entry.file_name().to_string_lossy().trim_start_matches('.').starts_with(MARK)
            && entry.file_type().is_ok_and(|kind| kind.is_file());
        if is_ours && File::open(entry.path()).is_ok_and(|file| file.try_lock().is_ok()) {
            _ = fs::remove_file(entry.path());
        }
    }
}

//! Finding the parts of a table, and writing files so that a failure leaves the earlier file whole.

use atomic_write_file::AtomicWriteFile;
use onlearn_core::{Control, Error, Result, text::printable};
use onlearn_io::{Format, Input};
use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

/// The files that are read for `path`, in order: those of a folder of parts, or else `path` itself.
pub fn parts(path: &Path, control: &Control) -> Result<Vec<PathBuf>> {
    let parts = Input::Path(path.to_owned()).parts(control)?;
    Ok(parts.into_iter().filter_map(|part| if let Input::Path(path) = part { Some(path) } else { None }).collect())
}

/// A path as messages show it.
pub(crate) fn shown(path: &Path) -> String {
    printable(&path.to_string_lossy()).into_owned()
}

pub(crate) fn failure(path: &Path) -> impl Fn(io::Error) -> Error {
    move |error| Error::from(error).at(shown(path))
}

/// Replaces the file at `path` with `text`, or leaves it as it was. A file of data is refused. `-` is standard output.
pub fn write(path: &Path, text: &str) -> Result<()> {
    Output::create(path, true)?.fill(|out| Ok(out.write_all(text.as_bytes())?))
}

/// Finds out now, not after a long run, that `path` cannot be written.
pub(crate) fn check_writable(path: &Path) -> Result<()> {
    if path.is_dir() {
        return Err(failure(path)(io::ErrorKind::IsADirectory.into()));
    }
    if can_be_replaced(path) { Output::create(path, true).map(drop) } else { Ok(()) }
}

/// Refuses to replace a file that is named as data and was not written by a run, as `-o *.csv` would.
pub(crate) fn refuse_data(path: &Path) -> Result<()> {
    let is_data = path.is_file()
        && Format::from_extension(path).is_some_and(|format| !is_own_output(path, format).unwrap_or(false));
    if is_data {
        return Err(
            Error::usage("this file holds data; give the output another name, or delete it first").at(shown(path))
        );
    }
    Ok(())
}

/// Whether the file is empty, a model, a report, or results of some kind.
fn is_own_output(path: &Path, format: Format) -> Result<bool> {
    const LOOKED_AT: u64 = 1 << 16;
    let (mut file, mut bytes) = (File::open(path)?, Vec::new());
    if format == Format::Parquet {
        // Its columns are named at its end.
        file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(LOOKED_AT)))?;
    }
    file.take(LOOKED_AT).read_to_end(&mut bytes)?;
    let text = String::from_utf8_lossy(&bytes);
    let head = match (format, text.lines().next().unwrap_or_default()) {
        (Format::Parquet, _) | (_, "{") => &text,
        (_, line) => line,
    };
    let are_choices = head.contains("action") && head.contains("probability") && !head.contains("reward");
    let is_one_value = head.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+-._".contains(&byte));
    let has_mark = ["onlearn model", "<!"].iter().any(|mark| text.starts_with(mark));
    Ok(has_mark || is_one_value || are_choices || ["prediction", "algorithm"].iter().any(|name| head.contains(name)))
}

/// False for standard output, devices and pipes, which can only be written in place.
pub(crate) fn can_be_replaced(path: &Path) -> bool {
    let is_descriptor =
        path.starts_with("/dev/fd") || path.starts_with("/dev/stdout") || path.starts_with("/dev/stderr");
    path != Path::new("-") && !is_descriptor && path.metadata().map_or(true, |metadata| metadata.is_file())
}

pub(crate) fn temporary_file_failed(error: std::io::Error) -> Error {
    Error::from(std::io::Error::new(error.kind(), format!("a temporary file in TMPDIR failed: {error}")))
}

/// Whether two paths lead to one regular file, through links too, or would once it is made.
pub fn is_same_file(a: &Path, b: &Path) -> bool {
    match (a.metadata(), b.metadata()) {
        #[cfg(unix)]
        (Ok(a), Ok(b)) => {
            use std::os::unix::fs::MetadataExt;
            a.is_file() && (a.dev(), a.ino()) == (b.dev(), b.ino())
        }
        _ => can_be_replaced(a) && resolved(a) == resolved(b),
    }
}

fn resolved(path: &Path) -> PathBuf {
    let in_folder = || Some(std::path::absolute(path).ok()?.parent()?.canonicalize().ok()?.join(path.file_name()?));
    path.canonicalize().ok().or_else(in_folder).unwrap_or_else(|| path.to_owned())
}

/// Whether the file is mounted by itself, as one that is given to a container. No other file can take its name.
fn is_mounted(path: &Path) -> bool {
    #[cfg(target_os = "linux")]
    {
        use rustix::fs::{AtFlags, CWD, StatxAttributes, StatxFlags, statx};
        let status = statx(CWD, path, AtFlags::empty(), StatxFlags::empty());
        status.is_ok_and(|status| status.stx_attributes.contains(StatxAttributes::MOUNT_ROOT))
    }
    #[cfg(not(target_os = "linux"))]
    {
        _ = path;
        false
    }
}

/// What lies past the old end is written first, so that a full disk leaves the old content whole.
fn overwrite(mut old: &File, mut new: &File) -> io::Result<()> {
    let (old_length, new_length) = (old.metadata()?.len(), new.metadata()?.len());
    let mut copy = |from: u64, to: u64| {
        old.seek(SeekFrom::Start(from))?;
        new.seek(SeekFrom::Start(from))?;
        io::copy(&mut new.take(to.saturating_sub(from)), &mut old)?;
        old.sync_data().map(|()| old)
    };
    match copy(old_length, new_length) {
        Ok(_) => copy(0, old_length)?.set_len(new_length),
        Err(error) => old.set_len(old_length).and(Err(error)),
    }
}

/// A file without a name needs one before it can replace another. The library draws that name at random, so each kill in
/// that moment would leave a copy for good. With a fixed name, the next save clears it away.
#[cfg(target_os = "linux")]
fn replace(file: AtomicWriteFile, path: &Path) -> io::Result<()> {
    use rustix::fs::{AtFlags, CWD, linkat};
    use std::os::{fd::AsRawFd, unix::fs::MetadataExt};
    let interim = path.with_file_name(format!(".{}.onlearn-new", path.file_name().unwrap_or_default().display()));
    // A save that is under way holds the lock on its file.
    if let Some(_left) = File::open(&interim).ok().filter(|left| left.try_lock().is_ok()) {
        _ = std::fs::remove_file(&interim);
    }
    file.sync_all()?;
    let link = || linkat(CWD, format!("/proc/self/fd/{}", file.as_raw_fd()), CWD, &interim, AtFlags::SYMLINK_FOLLOW);
    if file.metadata()?.nlink() > 0 || file.try_lock().is_err() || link().is_err() {
        return file.commit();
    }
    // Btrfs syncs only a file that has a name.
    file.sync_data()
        .and_then(|()| std::fs::rename(&interim, path))
        .inspect_err(|_| _ = std::fs::remove_file(&interim))?;
    path.parent().map_or(Ok(()), |folder| File::open(folder)?.sync_all())
}

#[cfg(not(target_os = "linux"))]
fn replace(file: AtomicWriteFile, _: &Path) -> io::Result<()> {
    file.commit()
}

/// A buffered output whose errors name its path. An atomic one that is dropped leaves no trace.
pub(crate) struct Output {
    path: PathBuf,
    target: Target,
}

enum Target {
    Atomic(BufWriter<AtomicWriteFile>),
    InPlace(BufWriter<Box<dyn Write + Send>>),
    /// A temporary file, and the mounted one that it is copied into.
    Staged(BufWriter<File>, File),
}

impl Output {
    /// For a model, a report or results, none of which replaces data. `atomic` is for output that nobody reads until it
    /// is whole.
    pub fn create(path: &Path, atomic: bool) -> Result<Self> {
        refuse_data(path)?;
        Self::for_data(path, atomic)
    }

    pub fn for_data(path: &Path, atomic: bool) -> Result<Self> {
        const BUFFER: usize = 1 << 16;
        let in_place = |writer: Box<dyn Write + Send>| Target::InPlace(BufWriter::with_capacity(BUFFER, writer));
        let target = if path == Path::new("-") {
            in_place(Box::new(io::stdout()))
        } else if atomic && can_be_replaced(path) && is_mounted(path) {
            let mounted = File::options().write(true).open(path).map_err(failure(path))?;
            Target::Staged(BufWriter::with_capacity(BUFFER, tempfile::tempfile().map_err(failure(path))?), mounted)
        } else if atomic && can_be_replaced(path) {
            // A symbolic link is followed, not replaced.
            Target::Atomic(BufWriter::with_capacity(
                BUFFER,
                AtomicWriteFile::open(resolved(path)).map_err(failure(path))?,
            ))
        } else {
            in_place(Box::new(File::create(path).map_err(failure(path))?))
        };
        Ok(Self { path: path.to_owned(), target })
    }

    /// Commits what `write` writes, unless that fails.
    pub fn fill<T>(mut self, write: impl FnOnce(&mut dyn Write) -> Result<T>) -> Result<T> {
        let value = write(&mut self)?;
        self.commit().map(|()| value)
    }

    pub fn commit(mut self) -> Result<()> {
        self.flush()?;
        match self.target {
            Target::Atomic(buffered) => {
                replace(buffered.into_parts().0, &resolved(&self.path)).map_err(failure(&self.path))
            }
            Target::InPlace(_) => Ok(()),
            Target::Staged(staged, mounted) => overwrite(&mounted, staged.get_ref()).map_err(failure(&self.path)),
        }
    }

    fn with_writer<T>(&mut self, act: impl FnOnce(&mut dyn Write) -> io::Result<T>) -> io::Result<T> {
        let result = match &mut self.target {
            Target::Atomic(writer) => act(writer),
            Target::InPlace(writer) => act(writer),
            Target::Staged(writer, _) => act(writer),
        };
        result.map_err(|error| io::Error::new(error.kind(), failure(&self.path)(error)))
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.with_writer(|writer| writer.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.with_writer(|writer| writer.flush())
    }
}

//! A JSON object on each line of standard error. Lines are dropped if nobody reads them, so no request waits for one.

use onlearn::text::printable;
use serde_json::{Value, json};
use std::io::Write;
use std::sync::LazyLock;
use std::sync::mpsc::{Sender, SyncSender, channel, sync_channel};
use std::time::{Duration, SystemTime};

const MOST_WAITING: usize = 4096;

enum Entry {
    Line(String),
    Flush(Sender<()>),
}

static ENTRIES: LazyLock<SyncSender<Entry>> = LazyLock::new(|| {
    let (sender, entries) = sync_channel(MOST_WAITING);
    std::thread::spawn(move || {
        for entry in entries {
            match entry {
                Entry::Line(line) => _ = std::io::stderr().write_all(line.as_bytes()),
                Entry::Flush(done) => _ = done.send(()),
            }
        }
    });
    sender
});

pub fn info(message: &str, fields: Value) {
    write("info", message, fields);
}

pub fn warn(message: &str, fields: Value) {
    write("warning", message, fields);
}

pub fn error(message: &str, fields: Value) {
    write("error", message, fields);
}

/// Waits a moment for the lines so far to be written.
pub fn flush() {
    let (done, wait) = channel();
    _ = ENTRIES.try_send(Entry::Flush(done));
    _ = wait.recv_timeout(Duration::from_secs(1));
}

fn write(level: &str, message: &str, fields: Value) {
    let time = jiff::Timestamp::try_from(SystemTime::now()).unwrap_or_default();
    let mut line = json!({"time": format!("{time:.3}"), "level": level, "message": message});
    for (name, value) in fields.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null()) {
        line[name] = value.as_str().map_or_else(|| value.clone(), |text| printable(text).into());
    }
    _ = ENTRIES.try_send(Entry::Line(format!("{line}\n")));
}

//! A scratch folder that holds the bundled data, and a way to run the command in it.

use serde_json::Value;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

pub struct Sandbox(tempfile::TempDir);

pub struct Finished {
    pub status: Option<i32>,
    pub out: String,
    pub err: String,
}

pub fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

impl Sandbox {
    pub fn new() -> Self {
        let sandbox = Self(tempfile::tempdir().unwrap());
        std::fs::create_dir(sandbox.path("data")).unwrap();
        for entry in std::fs::read_dir(repository().join("data")).unwrap().map(Result::unwrap) {
            std::fs::copy(entry.path(), sandbox.path("data").join(entry.file_name())).unwrap();
        }
        sandbox
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        std::fs::write(self.path(name), content).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    /// Starts a shell line with `onlearn` on the path and all three streams piped.
    pub fn spawn(&self, line: &str) -> Child {
        let folder = Path::new(env!("CARGO_BIN_EXE_onlearn")).parent().unwrap();
        let path = format!("{}:{}", folder.display(), std::env::var("PATH").unwrap());
        let mut shell = Command::new("bash");
        shell.args(["-e", "-o", "pipefail", "-c", line]).env("PATH", path).current_dir(self.0.path());
        shell.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    }

    pub fn run(&self, line: &str) -> Finished {
        finish(self.spawn(line))
    }

    #[track_caller]
    pub fn ok(&self, line: &str) -> Finished {
        let finished = self.run(line);
        assert_eq!(finished.status, Some(0), "{line}\n{}", finished.err);
        finished
    }

    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.ok(&format!("{line} --json")).out).unwrap()
    }

    /// Each line of the output, as JSON.
    #[track_caller]
    pub fn records(&self, line: &str) -> Vec<Value> {
        let out = self.ok(&format!("{line} --output-format jsonl")).out;
        out.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// Writes a header and a line for each of `rows`.
    pub fn table(
        &self,
        name: &str,
        header: &str,
        rows: std::ops::Range<usize>,
        line: impl Fn(usize) -> String,
    ) -> &Self {
        self.write(
            name,
            [header.to_owned()].into_iter().chain(rows.map(line)).map(|line| line + "\n").collect::<String>(),
        )
    }

    /// Asserts the exit status, and that the message has each of `parts`.
    #[track_caller]
    pub fn fails(&self, line: &str, status: i32, parts: &[&str]) {
        let finished = self.run(line);
        assert_eq!(finished.status, Some(status), "{line}\n{}", finished.err);
        for part in parts {
            assert!(finished.err.contains(part), "{line}\nno {part:?} in: {}", finished.err);
        }
    }
}

pub fn finish(child: Child) -> Finished {
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Finished { status: output.status.code(), out: text(output.stdout), err: text(output.stderr) }
}

/// LIBSVM rows of two features near 1, whose label is `labels[0]` where the first is the smaller.
pub fn stream(rows: std::ops::Range<usize>, labels: [&str; 2]) -> String {
    let line = |row: usize| {
        let (a, b) = (1.0 + (row as f64 * 12.9898).sin(), 1.0 + (row as f64 * 78.233).cos());
        format!("{} 1:{a:.4} 2:{b:.4}\n", labels[usize::from(a > b)])
    };
    rows.map(line).collect()
}

/// A fixed number between -1 and 1, to three decimals, that has nothing to do with any other.
pub fn noise(row: usize, column: usize) -> f64 {
    let mix = |bits: u64| (bits ^ bits >> 31).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (mix(mix(mix((row * 1000 + column + 1) as u64))) >> 40) as f64 % 2001.0 / 1000.0 - 1.0
}

#[track_caller]
pub fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

//! Reading bytes through the `Reader`, and keeping all that it said.

use onlearn_core::{Batch, Control, Event, MemoryLimit, Result};
use onlearn_io::{Format, Input, Purpose, ReadOptions, Reader, Resources, Schema};
use std::path::Path;
use std::sync::{Arc, Mutex};

pub fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)).unwrap()
}

#[derive(Debug)]
pub struct Loaded {
    pub batch: Batch,
    pub schema: Schema,
    pub skipped: u64,
}

impl Loaded {
    /// The rows as text, in which NaN equals NaN, and the classes.
    pub fn content(&self) -> (String, Vec<String>) {
        let spelled = |name: &String| name.parse::<f64>().map_or(name.clone(), |number| number.to_string());
        (format!("{:?}", self.batch), self.schema.classes().names().iter().map(spelled).collect())
    }
}

pub struct Job {
    pub options: ReadOptions,
    pub known: Option<Schema>,
    pub purpose: Purpose,
    pub max_memory: MemoryLimit,
    warnings: Arc<Mutex<String>>,
}

impl Job {
    pub fn new() -> Self {
        let (options, warnings) = Default::default();
        Self { options, known: None, purpose: Purpose::Learn, max_memory: MemoryLimit(64 << 20), warnings }
    }

    pub fn with(set: impl FnOnce(&mut ReadOptions)) -> Self {
        let mut job = Self::new();
        set(&mut job.options);
        job
    }

    pub fn for_model(schema: &Schema, purpose: Purpose) -> Self {
        Self { known: Some(schema.clone()), purpose, ..Self::new() }
    }

    pub fn warnings(&self) -> String {
        std::mem::take(&mut self.warnings.lock().unwrap())
    }

    fn on_file<T>(&self, bytes: &[u8], work: impl FnOnce(&[Input], &Resources) -> Result<T>) -> Result<T> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, bytes).unwrap();
        let warnings = Arc::clone(&self.warnings);
        let control = Control::default().with_listener(move |event| {
            if let Event::Warning(text) = event {
                warnings.lock().unwrap().extend([text, "\n"]);
            }
        });
        work(&[Input::Path(file.path().into())], &Resources { threads: 2, max_memory: self.max_memory, control })
    }

    pub fn read(&self, bytes: impl AsRef<[u8]>) -> Result<Loaded> {
        self.on_file(bytes.as_ref(), |inputs, resources| {
            let mut reader = Reader::open(inputs, &self.options, self.known.clone(), self.purpose, resources)?;
            let mut batch = Batch::default();
            while let Some(next) = reader.next_batch()? {
                batch.append(next.rows());
            }
            batch.validate().unwrap();
            Ok(Loaded { batch, skipped: reader.skipped_rows(), schema: reader.into_schema() })
        })
    }

    pub fn refusal(&self, bytes: impl AsRef<[u8]>) -> String {
        self.read(bytes).unwrap_err().to_string()
    }

    /// `name` is the output's, and gives its format and compression.
    pub fn convert(&self, bytes: impl AsRef<[u8]>, name: &str) -> Result<Vec<u8>> {
        let (path, mut out) = (std::env::temp_dir().join(name), Vec::new());
        let format = Format::from_extension(&path).unwrap();
        self.on_file(bytes.as_ref(), |inputs, resources| {
            onlearn_io::convert(inputs, &self.options, resources, format, &path, &mut out)
        })?;
        Ok(out)
    }
}

pub fn read(bytes: impl AsRef<[u8]>) -> Loaded {
    Job::new().read(bytes).unwrap()
}

#[track_caller]
pub fn assert_says(message: impl AsRef<str>, part: &str) {
    assert!(message.as_ref().contains(part), "{:?} does not say {part:?}", message.as_ref());
}

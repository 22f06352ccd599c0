//! Accounts of a model, a data file or the algorithms, for a person or as JSON.

use crate::base::json::{assignments, json_text, present_fields, task_line};
use crate::base::table::{grouped, pairs, rounded, table};
use crate::base::transcript::Transcript;
use crate::metrics::Progress;
use crate::{Model, Runtime, Source};
use onlearn_core::{Algorithm, Horizon, Param, Result, Task, text::byte_size};
use onlearn_io::{Purpose, Schema};
use serde_json::{Value, json};
use std::fmt;

/// A longer table of columns or classes is cut. The JSON has them all.
const MOST_LINES: usize = 60;

/// What `inspect` and `algorithms` show. It displays as tables.
#[derive(Clone, Debug)]
pub struct Description {
    json: Value,
    tables: Vec<String>,
}

impl Description {
    pub(crate) fn new(json: Value, tables: Vec<String>) -> Self {
        Self { json, tables }
    }

    /// Every built-in algorithm, a line each.
    pub fn of_algorithms() -> Self {
        let line = |algorithm: &Algorithm| {
            let params: Vec<&str> = distinct(algorithm).map(|(param, _)| param.name()).collect();
            let params = if params.len() > 4 { format!("{} ...", params[..3].join(" ")) } else { params.join(" ") };
            [algorithm.name().to_owned(), task_list(algorithm), params, algorithm.summary().to_owned()]
        };
        let table = table(&["name", "tasks", "parameters", "what it is"], Algorithm::all().iter().map(line));
        Self { json: Algorithm::all().iter().map(algorithm_json).collect(), tables: vec![table] }
    }

    /// One algorithm, with its parameters and its paper. Its JSON is a list of one.
    pub fn of_algorithm(algorithm: &Algorithm) -> Self {
        let about = pairs([
            ("name", algorithm.name().to_owned()),
            ("what it is", algorithm.summary().to_owned()),
            ("also called", algorithm.aliases().join(", ")),
            ("tasks", task_list(algorithm)),
            ("paper", algorithm.paper().to_owned()),
        ]);
        let (mut rows, remark) = (Vec::new(), |text: String| [String::new(), String::new(), text]);
        let lines = distinct(algorithm)
            .flat_map(|(param, in_regression)| [("", Some(param)), (" (regression)", in_regression)]);
        for (task, param) in lines.filter_map(|(task, param)| Some((task, param?))) {
            rows.push([format!("{}{task}", param.name()), param.default().to_string(), param.help().to_owned()]);
            rows.push(remark(format!("  takes {}", param.range())));
            let grid: Vec<String> = param.grid().iter().map(f64::to_string).collect();
            rows.extend((!grid.is_empty()).then(|| remark(format!("  tuned over {}", grid.join(" ")))));
        }
        let tables = vec![about, table(&["parameter", "default", "meaning"], rows)];
        Self { json: json!([algorithm_json(algorithm)]), tables }
    }

    /// Adds the effective dimension to a description of data.
    pub fn add_effective_dimension(&mut self, dimension: crate::EffectiveDimension) {
        self.json["effective_dimension"] = json!(dimension);
        self.tables.push(pairs([("effective dimension", dimension.to_string())]));
    }

    /// The fields of the JSON, unless it is a list.
    pub fn fields(&self) -> Option<&serde_json::Map<String, Value>> {
        self.json.as_object()
    }

    /// The JSON that the command line prints with `--json`.
    pub fn to_json(&self) -> String {
        json_text(&self.json)
    }
}

impl fmt::Display for Description {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let tables: Vec<&str> = self.tables.iter().map(String::as_str).filter(|table| !table.is_empty()).collect();
        out.write_str(&tables.join("\n"))
    }
}

impl Model {
    /// The model's settings, and its `heaviest` weights by feature name. Unless that is 0, it also ranks the columns.
    pub fn describe(&self, heaviest: usize) -> Result<Description> {
        self.describe_at(Horizon::Frozen, heaviest)
    }

    /// As [`Model::describe`], with the columns ranked for [fresh](crate::Features::fresh) rows. For `auto`, that takes
    /// no closing fit of the trees.
    pub fn describe_fresh(&self, heaviest: usize) -> Result<Description> {
        self.describe_at(Horizon::Fresh, heaviest)
    }

    fn describe_at(&self, horizon: Horizon, heaviest: usize) -> Result<Description> {
        let (state, weights) = (self.learned()?, self.heaviest(heaviest));
        let (settings, status, task) = (self.settings(), state.trained.learner.status(), state.trained.task());
        let importance = if heaviest > 0 { self.importance_at(horizon) } else { Vec::new() };
        let shares: Vec<Value> =
            importance.iter().map(|(column, share)| json!({"column": column, "share": share})).collect();
        let fields = present_fields([
            json!({"kind": "model", "algorithm": settings.algorithm.name(), "task": task}),
            json!(settings.recipe),
            json!(settings.decision.fields()),
            json!({
                "ngrams": state.schema.ngrams(),
                "cross": Some(state.schema.crosses()).filter(|crosses| !crosses.is_empty()),
                "chosen": (!status.chosen.is_empty()).then_some(&status.chosen),
                "leader": status.leader,
            "alert_score": state.trained.alert_score(),
                "target": state.schema.target_name(),
                "rows": self.rows(),
                "features": state.trained.features(&state.schema),
                "time": state.schema.time_column(),
                "entities": Some(state.trained.entity_columns(&state.schema)).filter(|all| !all.is_empty()),
                "learner_alarms": (!status.alarms.is_empty()).then_some(&status.alarms),
                "classes": (task.has_probabilities()).then(|| self.classes()),
                "updates": status.updates,
                "support": status.support,
                "columns": columns_json(&state.schema),
                "id": (!state.trained.ids.is_empty()).then_some(&state.trained.ids),
                "waiting_rows": Some(state.trained.waiting.len()).filter(|&rows| rows > 0),
                "importance": (!shares.is_empty()).then_some(&shares),
                "weights": (!weights.is_empty()).then_some(&weights),
            }),
        ]);
        let field = |name: &str| match fields.get(name) {
            Some(Value::String(text)) => text.clone(),
            Some(Value::Bool(true)) => "yes".to_owned(),
            Some(Value::Number(number)) => number.as_u64().map(grouped).unwrap_or_default(),
            _ => String::new(),
        };
        let named = "leader target scale intercept embed pairs ngrams balance seed rows features updates support";
        // Beside a leader, support vectors would seem to be its own.
        let named = named.split(' ').filter(|&name| name != "support" || status.leader.is_none());
        let about = [
            ("algorithm", field("algorithm")),
            ("parameters", assignments(&fields)),
            ("task", task_line(task, self.classes())),
            ("decides by", settings.decision.to_string()),
        ];
        let about = about.into_iter().chain(named.map(|name| (name, field(name)))).chain([
            ("waiting rows", field("waiting_rows")),
            ("id", state.trained.ids.join(", ")),
            ("cross", state.schema.crosses().join(", ")),
            ("memory", byte_size(status.memory as f64)),
        ]);
        let headers: &[&str] =
            if task == Task::Multiclass { &["feature", "class", "weight"] } else { &["feature", "weight"] };
        let rows = weights
            .into_iter()
            .map(|named| [named.feature].into_iter().chain(named.class).chain([rounded(named.weight)]));
        let last = if rows.len() == 0 { columns_table(&state.schema) } else { table(headers, rows) };
        let ranked =
            importance.into_iter().take(heaviest).map(|(column, share)| [column, format!("{:.1} %", 100.0 * share)]);
        Ok(Description {
            tables: vec![pairs(about), table(&["column", "importance"], ranked), last],
            json: Value::Object(fields),
        })
    }
}

#[derive(Default)]
struct RowCounts {
    rows: u64,
    unlabelled_rows: u64,
    nonzeros: u64,
    missing_cells: u64,
    class_rows: Vec<u64>,
    target_range: Option<(f64, f64)>,
}

impl RowCounts {
    fn note_target(&mut self, target: f64) {
        let (low, high) = self.target_range.unwrap_or((target, target));
        self.target_range = Some((low.min(target), high.max(target)));
    }

    fn count(&mut self, batch: &onlearn_core::Batch, schema: &Schema) {
        self.rows += batch.len() as u64;
        self.nonzeros += batch.values.len() as u64;
        self.missing_cells += batch.missing.len() as u64;
        self.class_rows.resize(schema.classes().len(), 0);
        for listed in batch.listed.iter().filter(|_| schema.task() == Task::Multilabel) {
            self.class_rows[listed.class as usize] += 1;
        }
        for &target in &batch.targets {
            if target.is_nan() {
                self.unlabelled_rows += 1;
            } else if schema.task() == Task::Regression {
                self.note_target(target);
            } else if schema.task().has_classes() {
                self.class_rows[target as usize] += 1;
            }
        }
    }
}

impl Source {
    /// Reads the data through, in constant memory, and tells how it was understood.
    pub fn describe(&self, runtime: &Runtime) -> Result<Description> {
        let (transcript, control) = Transcript::of(&runtime.control);
        let runtime = &runtime.clone().control(control);
        let mut reader = self.open(None, Purpose::Learn, runtime)?;
        let (mut seen, mut progress) = (RowCounts::default(), Progress::new(&runtime.control));
        while reader.next_batch()?.is_some() {
            seen.count(reader.batch(), reader.schema());
            progress.show(reader.fraction(), seen.rows, None);
        }
        let (format, reading, skipped_rows) = (reader.format(), reader.describe(), reader.skipped_rows());
        let mut schema = reader.into_schema();
        for value in crate::input::settle_task(&mut schema, &runtime.control).unwrap_or_default() {
            seen.note_target(value);
        }
        let task = schema.task();
        let classes = if task.has_probabilities() { schema.classes().names() } else { &[] };
        let fields = present_fields([
            json!({
                "kind": "data",
                "format": format.to_string(),
                "reading": reading.iter().map(|(name, value)| (name.clone(), json!(value))).collect::<serde_json::Map<_, _>>(),
                "task": task,
                "target": schema.target_name(),
                "rows": seen.rows,
                "skipped_rows": skipped_rows,
                "unlabelled_rows": seen.unlabelled_rows,
                "features": schema.features(),
                "nonzeros": seen.nonzeros,
                "missing_cells": seen.missing_cells,
                "classes": (task.has_probabilities()).then_some(classes),
                "class_rows": (task.has_probabilities()).then_some(&seen.class_rows),
                "target_range": seen.target_range,
                "columns": columns_json(&schema),
            }),
            transcript.fields(),
        ]);

        let if_any = |count: u64| if count > 0 { grouped(count) } else { String::new() };
        let range = seen.target_range.map(|(low, high)| format!("{} to {}", rounded(low), rounded(high)));
        let counts = [
            ("rows", grouped(seen.rows)),
            ("skipped rows", if_any(skipped_rows)),
            ("unlabelled rows", if_any(seen.unlabelled_rows)),
            ("features", grouped(schema.features() as u64)),
            ("nonzeros a row", format!("{:.1}", seen.nonzeros as f64 / seen.rows.max(1) as f64)),
            ("missing cells", if_any(seen.missing_cells)),
            ("target", schema.target_name().unwrap_or_default().to_owned()),
            ("target range", range.unwrap_or_default()),
            ("task", task.to_string()),
        ];
        let about = pairs(reading.iter().map(|(name, value)| (name.as_str(), value.clone())).chain(counts));
        let share = |rows: u64| format!("{:.1} %", 100.0 * rows as f64 / seen.rows.max(1) as f64);
        let class_lines =
            classes.iter().zip(&seen.class_rows).map(|(name, &rows)| [name.clone(), rows.to_string(), share(rows)]);
        let tables = vec![about, cut_table(["class", "rows", "share"], class_lines), columns_table(&schema)];
        Ok(Description { json: Value::Object(fields), tables })
    }
}

fn cut_table(headers: [&str; 3], lines: impl ExactSizeIterator<Item = [String; 3]>) -> String {
    let left_out = lines.len().saturating_sub(MOST_LINES);
    let more = (left_out > 0).then(|| [format!("and {left_out} more (see --json)"), String::new(), String::new()]);
    table(&headers, lines.take(MOST_LINES).chain(more))
}

pub(crate) fn columns_table(schema: &Schema) -> String {
    let lines = schema.columns().into_iter().map(|column| [column.name, column.kind.to_owned(), column.detail]);
    cut_table(["column", "read as", ""], lines)
}

pub(crate) fn columns_json(schema: &Schema) -> Option<Vec<Value>> {
    let columns = schema
        .columns()
        .into_iter()
        .map(|column| json!({"name": column.name, "kind": column.kind, "detail": column.detail}));
    Some(columns.collect::<Vec<_>>()).filter(|columns| !columns.is_empty())
}

fn task_list(algorithm: &Algorithm) -> String {
    let (usual, others) =
        algorithm.tasks().strip_prefix(Task::ALL).map_or((None, algorithm.tasks()), |rest| (Some("all"), rest));
    Vec::from_iter(usual.into_iter().chain(others.iter().map(|task| task.name()))).join(", ")
}

/// Each parameter once, with its second declaration if regression has one.
fn distinct(algorithm: &Algorithm) -> impl Iterator<Item = (&Param, Option<&Param>)> {
    algorithm.params().iter().filter_map(|param| {
        let mut namesakes = algorithm.params().iter().filter(|other| other.name() == param.name());
        std::ptr::eq(namesakes.next()?, param).then(|| (param, namesakes.next()))
    })
}

fn algorithm_json(algorithm: &Algorithm) -> Value {
    let about = |param: &Param| json!({"default": param.default(), "range": param.range(), "grid": param.grid(), "help": param.help()});
    let param = |(param, in_regression): (&Param, Option<&Param>)| {
        (
            param.name().to_owned(),
            Value::Object(present_fields([about(param), json!({"regression": in_regression.map(about)})])),
        )
    };
    json!({
        "name": algorithm.name(),
        "tasks": algorithm.tasks(),
        "params": distinct(algorithm).map(param).collect::<serde_json::Map<_, _>>(),
        "aliases": algorithm.aliases(),
        "summary": algorithm.summary(),
        "paper": algorithm.paper(),
    })
}

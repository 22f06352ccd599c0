//! `init_options`, `ol_train` and `ol_predict`.

use super::{Host, Request};
use crate::handle::class_numbers;
use onlearn::{Algorithm, Error, Features, Model, Param, Prediction, Result, Runtime, Settings, Task};
use std::time::{Duration, Instant};

const POLL_INTERVAL: Duration = Duration::from_millis(200);

/// The algorithm's parameters with their defaults.
pub fn defaults(request: &Request<'_>, host: Host) -> Result<()> {
    let task = request.task()?;
    let params = Algorithm::named(request.text("algorithm")?)?.for_task(task)?.params_for(task, None);
    host.put_texts(c"names", params.iter().map(Param::name))?;
    host.put_texts(c"values", params.iter().map(|param| param.default().to_string()))
}

/// Learns the rows `t_tick` at a time, and notes the model's size and the time after each lot.
pub fn train(request: &Request<'_>, host: Host, runtime: Runtime) -> Result<()> {
    let (rows, targets) = (request.rows()?, request.targets()?);
    let settings = request.has("algorithm").then(|| settings(request, host)).transpose()?;
    let mut model = if request.has("bytes") {
        let model = Model::from_bytes(request.bytes("bytes")?)?;
        settings.map_or(Ok(()), |settings| model.check_resumed_with(&settings))?;
        model
    } else {
        Model::new(settings.unwrap_or_default())?
    };
    model.set_runtime(runtime);
    rows.check_width(&model)?;

    let started = Instant::now();
    model.begin(rows.matrix(), targets.all())?;
    let updates_before = model.updates().unwrap_or(0);
    let is_online = model.settings().algorithm().is_online();
    let tick = if is_online { (request.number("t_tick")? as usize).max(1) } else { rows.len() };
    let (mut predictions, mut sizes, mut seconds, mut polled) = (Vec::new(), Vec::new(), Vec::new(), started);
    for from in (0..rows.len()).step_by(tick) {
        let lot = from..rows.len().min(from.saturating_add(tick));
        predictions.extend(
            model.learn(rows.part(lot.clone()).matrix(), targets.part(lot))?.into_iter().map(Prediction::to_f64),
        );
        let updates = model.updates().map_or(f64::NAN, |updates| (updates - updates_before) as f64);
        sizes.push(model.support().map_or(updates, |support| support as f64));
        seconds.push(started.elapsed().as_secs_f64());
        if polled.elapsed() > POLL_INTERVAL {
            host.poll()?;
            polled = Instant::now();
        }
    }
    host.put(c"predictions", &predictions)?;
    host.put(c"sizes", &sizes)?;
    host.put(c"seconds", &seconds)?;
    put(&model, host)
}

/// Scripts set one group of fields for a whole list of learners, so another learner's parameter is only left out.
fn settings(request: &Request<'_>, host: Host) -> Result<Settings> {
    let (task, options) = (request.task()?, request.pairs("options")?);
    let mut settings = Settings::named(request.text("algorithm")?)?;
    let embedding = options.iter().find(|option| option.0 == "embed").map(|option| option.1.parse()).transpose()?;
    let own = settings.algorithm().for_task(task)?.params_for(task, embedding);
    let has = |params: &[Param], name: &str| params.iter().any(|param| param.name() == name);
    let is_anothers = |name: &str| !has(&own, name) && Algorithm::all().iter().any(|other| has(other.params(), name));
    let (ignored, options): (Vec<_>, Vec<_>) = options.into_iter().partition(|option| is_anothers(option.0));
    host.put_texts(c"ignored", ignored.iter().map(|option| option.0))?;
    for (name, value) in options {
        settings = settings.option(name, value)?;
    }
    Ok(settings)
}

/// With `outputs` at 2 the reply also has the scores, and at 3 the probabilities, row after row.
pub fn predict(request: &Request<'_>, host: Host) -> Result<()> {
    let (model, rows) = (Model::from_bytes(request.bytes("bytes")?)?, request.rows()?);
    rows.check_width(&model)?;
    let matrix = Features::from(rows.matrix()).fresh(request.has("fresh"));
    let outputs = request.number("outputs")?;
    host.put(c"predictions", &model.predict(matrix)?.into_iter().map(Prediction::to_f64).collect::<Vec<_>>())?;
    if outputs >= 2.0 {
        host.put(c"scores", &model.scores(matrix)?)?;
    }
    if outputs >= 3.0 {
        host.put(c"probabilities", &model.probabilities(matrix)?)?;
    }
    Ok(())
}

pub fn put(model: &Model, host: Host) -> Result<()> {
    let task = model.task().ok_or_else(|| Error::data("there are no rows"))?;
    host.put_bytes(c"bytes", model.to_bytes()?)?;
    host.put_bytes(c"algorithm", model.settings().algorithm().name())?;
    put_task(task, model.classes(), host)?;
    let (weights, intercepts) =
        model.coefficients().map(|linear| (linear.weights, linear.intercepts)).unwrap_or_default();
    host.put(c"weights", &weights.concat())?;
    host.put(c"intercepts", &intercepts)
}

pub fn put_task(task: Task, classes: &[String], host: Host) -> Result<()> {
    host.put_bytes(c"task", task.name())?;
    match class_numbers(classes) {
        Some(numbers) => host.put(c"classes", &numbers),
        None => host.put_texts(c"classes", classes),
    }
}

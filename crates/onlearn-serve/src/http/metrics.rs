//! The figures for Prometheus. Those of the models are read when they are asked for.

use crate::base::{Failure, Result};
use crate::hosting::{Counts, Folder};
use axum::http::StatusCode;
use prometheus::core::Collector;
use prometheus::{
    CounterVec, GaugeVec, HistogramOpts, HistogramVec, IntCounterVec, IntGauge, Opts, Registry, TextEncoder,
};
use serde_json::Value;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

const SECONDS: [f64; 13] = [1e-4, 2.5e-4, 5e-4, 1e-3, 2.5e-3, 5e-3, 0.01, 0.025, 0.05, 0.1, 0.25, 1.0, 10.0];

pub struct Metrics {
    requests: IntCounterVec,
    seconds: HistogramVec,
    pub connections: IntGauge,
}

impl Metrics {
    pub fn new() -> Self {
        let new = || {
            let seconds =
                HistogramOpts::new("onlearn_request_duration_seconds", "From a request's head to its response.");
            let requests = Opts::new("onlearn_requests_total", "Requests that have been answered.");
            Ok::<_, prometheus::Error>(Self {
                requests: IntCounterVec::new(requests, &["method", "route", "status"])?,
                seconds: HistogramVec::new(seconds.buckets(SECONDS.into()), &["method", "route"])?,
                connections: IntGauge::new("onlearn_connections", "Open connections.")?,
            })
        };
        new().expect("the names are valid")
    }

    /// `route` is a pattern, so that no client can add a series.
    pub fn record(&self, method: &str, route: &str, status: StatusCode, time: Duration) {
        self.requests.with_label_values(&[method, route, status.as_str()]).inc();
        self.seconds.with_label_values(&[method, route]).observe(time.as_secs_f64());
    }

    /// It blocks.
    pub fn text(&self, folder: &Folder) -> Result<String> {
        let registry = Registry::new();
        registered(&registry, self.requests.clone())?;
        registered(&registry, self.seconds.clone())?;
        registered(&registry, self.connections.clone())?;
        let counter = |name, help| registered(&registry, CounterVec::new(Opts::new(name, help), &["model"])?);
        let gauge = |name, help, labels: &[&str]| registered(&registry, GaugeVec::new(Opts::new(name, help), labels)?);
        let counters = [
            counter("onlearn_predictions_total", "Rows that have been predicted, or chosen for.")?,
            counter("onlearn_labels_total", "Labels and rewards that have been learned.")?,
            counter("onlearn_duplicates_total", "Retries that were not learned again.")?,
            counter("onlearn_expired_total", "Kept rows whose label or reward did not come in time.")?,
        ];
        let sizes = [
            gauge("onlearn_model_rows", "Rows that the model has learned in all its life.", &["model"])?,
            gauge("onlearn_pending_predictions", "Kept rows that wait for a label or a reward.", &["model"])?,
            gauge(
                "onlearn_drifted_columns",
                "Columns in which the latest rows have left the training data.",
                &["model"],
            )?,
            gauge("onlearn_store_bytes", "The size of the model's file in the folder.", &["model"])?,
        ];
        let labels = &["model", "of", "window"];
        let errors = [
            ("mistake_rate", gauge("onlearn_mistake_rate", "The share of wrong predictions.", labels)?),
            ("log_loss", gauge("onlearn_log_loss", "The mean log loss of the probabilities.", labels)?),
            ("mse", gauge("onlearn_mse", "The mean squared error.", labels)?),
            ("mean_reward", gauge("onlearn_mean_reward", "A bandit's mean reward.", labels)?),
        ];
        for model in folder.all() {
            let (name, Counts { predictions, labels, duplicates, expired }) = (model.name(), model.counts());
            for (counter, count) in counters.iter().zip([predictions, labels, duplicates, expired]) {
                counter.with_label_values(&[name]).inc_by(count.load(Relaxed) as f64);
            }
            let ((_, rows), live) = model.read(|state| Ok((state.version(), state.live_errors())))?;
            let bytes = model.path.metadata().map_or(0, |file| file.len());
            for (gauge, size) in sizes.iter().zip([rows, model.pending(), model.drift()?.len() as u64, bytes]) {
                gauge.with_label_values(&[name]).set(size as f64);
            }
            for (prefix, of, window) in [
                ("", "model", "all"),
                ("recent_", "model", "recent"),
                ("baseline_", "baseline", "all"),
                ("recent_baseline_", "baseline", "recent"),
            ] {
                for (metric, gauge) in &errors {
                    let value = live.get(&format!("{prefix}{metric}")).and_then(Value::as_f64);
                    value.into_iter().for_each(|value| gauge.with_label_values(&[name, of, window]).set(value));
                }
            }
        }
        Ok(TextEncoder.encode_to_string(&registry.gather())?)
    }
}

fn registered<T: Collector + Clone + 'static>(registry: &Registry, metric: T) -> prometheus::Result<T> {
    registry.register(Box::new(metric.clone())).map(|()| metric)
}

impl From<prometheus::Error> for Failure {
    fn from(error: prometheus::Error) -> Self {
        Self::internal(error.to_string())
    }
}

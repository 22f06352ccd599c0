"use strict";
// Draws one model's card. Whatever came from a client goes in as text, and never as markup.

const MOST_RANKED = 8;
const TRAFFIC_SECONDS = 300;

const formatter = (options) => new Intl.NumberFormat("en", options).format;
const whole = formatter({ maximumFractionDigits: 0 });
const percent = formatter({ style: "percent", maximumSignificantDigits: 3 });
const compact = formatter({ notation: "compact", maximumSignificantDigits: 3 });
const short = (value) => (value && (Math.abs(value) < 1e-3 || Math.abs(value) >= 1e15) ? value.toExponential(1) : compact(value));
const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;

const METRICS = {
  mistake_rate: { name: "Mistakes", value: (rate) => rate, format: percent, sign: 1 },
  mse: { name: "RMSE", value: Math.sqrt, format: short, sign: 1 },
  mean_reward: { name: "Mean reward", value: (reward) => reward, format: short, sign: -1 },
};

function html(tag, className, ...children) {
  const element = Object.assign(document.createElement(tag), { className });
  element.append(...children);
  return element;
}

function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

// Round values that cover the range.
function ticks(low, high) {
  const rough = (high - low || 1) / 4;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 2.5, 5, 10].find((factor) => factor * power >= rough);
  const first = Math.floor(low / step);
  return Array.from({ length: Math.max(Math.ceil(high / step) - first, 1) + 1 }, (_, at) => (first + at) * step);
}

// Each point is an x, and then a y for each of `pens`.
function chart(box, { points, pens, range: [from, to], marks, formatX, formatY }) {
  const [left, right, top, bottom] = [44, box.clientWidth - 8, 8, box.clientHeight - 20];
  const values = points.flatMap((point) => point.slice(1));
  const levels = ticks(Math.min(0, ...values), Math.max(0, ...values) || Number(!values.some(Boolean)));
  const x = (value) => left + ((right - left) * (value - from)) / (to - from || 1);
  const y = (value) => bottom - ((bottom - top) * (value - levels[0])) / (levels.at(-1) - levels[0]);
  const grid = levels.flatMap((level) => [
    svg("line", { x1: left, x2: right, y1: y(level), y2: y(level) }),
    svg("text", { x: left - 6, y: y(level) + 4, "text-anchor": "end" }, formatY(level)),
  ]);
  const axis = marks.map((mark) => svg("text", { x: x(mark), y: bottom + 16, "text-anchor": "middle" }, formatX(mark)));
  const lines = pens.map((pen, at) => [
    svg("polyline", { class: pen, points: points.map((point) => `${x(point[0])},${y(point[at + 1])}`).join(" ") }),
    svg("circle", { class: pen, cx: x(points.at(-1)[0]), cy: y(points.at(-1)[at + 1]), r: 3 }),
  ]);
  box.replaceChildren(svg("svg", { role: "img" }, ...grid, ...axis, ...lines.reverse().flat()));
}

function drawFigures(list, model, metric, [, predictions, labels], words) {
  const show = (prefix) => (model.scored_rows ? metric.format(metric.value(model[prefix + model.metric])) : "–");
  const rate = (value) => (value === undefined ? "–" : short(Math.round(value * 10) / 10));
  const { duplicates, expired } = model.traffic;
  const figures = [
    [`${metric.name}, recent`, show("recent_"), model.scored_rows ? `${show("")} overall` : ""],
    ["Baseline, recent", show("recent_baseline_"), model.baseline ?? ""],
    ["Rows learned", whole(model.rows), duplicates ? `${whole(duplicates)} retried` : ""],
    [`Waiting for ${words.labels}`, whole(model.pending), expired ? `${whole(expired)} expired` : ""],
    [`${words.Answers} a second`, rate(predictions), `${whole(model.traffic.predictions)} since the start`],
    [`${words.Labels} a second`, rate(labels), `${whole(model.traffic.labels)} since the start`],
  ];
  const figure = ([name, value, note]) => html("div", "", html("dt", "", name), html("dd", "value", value), html("dd", "note", note));
  list.replaceChildren(...figures.map(figure));
}

function flags(model, metric, drift) {
  const [own, baseline] = ["recent_", "recent_baseline_"].map((prefix) => model[prefix + model.metric]);
  const excess = (metric.sign * (own - baseline)) / Math.abs(baseline);
  const verdict =
    model.scored_rows < 100 ? ["quiet", "too few rows to judge"]
    : excess > 0.2 ? ["bad", "worse than the baseline"]
    : excess < -0.1 ? ["good", "better than the baseline"]
    : ["quiet", "close to the baseline"];
  const drifted = drift.length ? [["warn", `${counted(drift.length, "column")} drifted`]] : [];
  return [...drifted, verdict].map(([tone, text]) => html("span", tone, text));
}

function ranking(model, importance) {
  const named = (name, className) => Object.assign(html("span", className, name), { title: name });
  const more = (count) => (count > MOST_RANKED ? [html("p", "wide quiet", `and ${whole(count - MOST_RANKED)} more`)] : []);
  if (model.task === "bandit") {
    const actions = model.actions?.length ? model.actions.slice(0, MOST_RANKED).map((name) => named(name, "wide")) : null;
    return actions ? [...actions, ...more(model.actions.length)] : [html("p", "wide quiet", "Each choice brings its own")];
  }
  if (!importance[0]?.share) return [html("p", "wide quiet", "Not known yet")];
  const line = ({ column, share }) => {
    const bar = html("div", "bar");
    bar.style.width = `${(100 * share) / importance[0].share}%`;
    return [named(column, ""), bar, html("span", "share", `${whole(100 * share)}%`)];
  };
  return [...importance.slice(0, MOST_RANKED).flatMap(line), ...more(importance.length)];
}

// `rates` has the seconds from now, and the answers and the labels a second then.
function drawCard(card, model, { importance = [], drift = [] }, rates) {
  const part = (name) => card.querySelector(name);
  const metric = METRICS[model.metric];
  const isBandit = model.task === "bandit";
  const words = isBandit
    ? { Answers: "Choices", Labels: "Rewards", labels: "rewards" }
    : { Answers: "Predictions", Labels: "Labels", labels: "labels" };
  const quiet = (text) => html("p", "quiet", text);

  part("h2").textContent = model.name;
  part(".kind").textContent = [model.task, model.algorithm, model.leader && `led by ${model.leader}`].filter(Boolean).join(" · ");
  part(".flags").replaceChildren(...flags(model, metric, drift));
  drawFigures(part(".figures"), model, metric, rates.at(-1) ?? [], words);

  part(".error-title").textContent = `${metric.name} over the latest 1,000 ${words.labels}`;
  part(".error-legend").replaceChildren(...(model.curve ? [html("span", "first", "model"), html("span", "baseline", model.baseline)] : []));
  if (model.curve) {
    // The first few rows would stretch the scale.
    const points = model.curve.filter(([rows]) => rows >= Math.min(20, model.scored_rows / 5));
    const range = [points[0][0], model.scored_rows];
    chart(part(".error"), {
      points: points.map(([rows, ...errors]) => [rows, ...errors.map(metric.value)]),
      pens: ["first", "baseline"],
      range,
      marks: ticks(...range).filter((rows) => Number.isInteger(rows) && rows >= range[0] && rows <= range[1]),
      formatX: whole,
      formatY: metric.format,
    });
  } else {
    part(".error").replaceChildren(quiet(`No ${words.labels} to score yet`));
  }

  part(".traffic-legend").replaceChildren(html("span", "first", words.Answers.toLowerCase()), html("span", "second", words.labels));
  if (rates.length) {
    const span = rates[0][0] < -60 ? TRAFFIC_SECONDS : 60;
    chart(part(".traffic"), {
      points: rates,
      pens: ["first", "second"],
      range: [-span, 0],
      marks: span === 60 ? [-60, -40, -20, 0] : [-300, -240, -180, -120, -60, 0],
      formatX: (seconds) => (seconds === 0 ? "now" : span === 60 ? `${-seconds} s ago` : `${-seconds / 60} min`),
      formatY: short,
    });
  } else {
    part(".traffic").replaceChildren(quiet("Measuring"));
  }

  part(".ranking-title").textContent = isBandit ? "Standing actions" : "Importance";
  part(".ranking").replaceChildren(...ranking(model, importance));
  part(".drift").replaceChildren(...drift.map(({ column, detail }) => html("li", "", html("b", "", column), ` has drifted: ${detail}`)));
}

// Asks the server for its models, and keeps a card for each.

const POLL_MS = 1000;
const DETAIL_MS = 2000;

const byId = (id) => document.getElementById(id);
const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
// By name: the card, the latest summary and details, and the traffic so far.
const watched = new Map();
let isLockedOut = false;

// Paths are relative, so the page works under a proxy's prefix too.
function get(path) {
  const token = sessionStorage.getItem("token");
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  return fetch(path, { headers, cache: "no-store", signal: AbortSignal.timeout(30_000) });
}

function setStatus(tone, text) {
  Object.assign(byId("status"), { className: tone, textContent: text });
  document.body.classList.toggle("stale", tone !== "good");
}

function draw({ card, model, details, rates }) {
  card.hidden = !model.name.toLowerCase().includes(byId("filter").value.toLowerCase());
  const now = rates.at(-1)?.[0];
  if (!card.hidden) drawCard(card, model, details, rates.map(([time, ...rest]) => [time - now, ...rest]));
}

function note(model) {
  const time = performance.now() / 1000;
  const entry = watched.get(model.name) ?? { card: byId("card").content.firstElementChild.cloneNode(true), details: {}, rates: [] };
  if (entry.model) {
    // The counts begin again when the server does.
    const rate = (count) => Math.max(0, model.traffic[count] - entry.model.traffic[count]) / (time - entry.time);
    entry.rates = [...entry.rates.filter(([then]) => then > time - TRAFFIC_SECONDS), [time, rate("predictions"), rate("labels")]];
  }
  watched.set(model.name, Object.assign(entry, { model, time }));
  return entry;
}

function show(models) {
  const entries = models.map(note);
  const [names, list] = [new Set(models.map((model) => model.name)), byId("models")];
  for (const name of watched.keys()) if (!names.has(name)) watched.delete(name);
  if (entries.length !== list.children.length || entries.some(({ card }, at) => card !== list.children[at])) {
    list.replaceChildren(...entries.map(({ card }) => card));
  }
  entries.forEach(draw);
  const rows = models.reduce((sum, model) => sum + model.rows, 0);
  byId("totals").textContent = isLockedOut ? "" : `${counted(models.length, "model")} · ${counted(rows, "row")} learned`;
  byId("empty").hidden = isLockedOut || models.length > 0;
  byId("filter").hidden = models.length < 4 && !byId("filter").value;
}

async function poll() {
  try {
    const response = await get("models");
    const body = await response.json();
    isLockedOut = [401, 403].includes(response.status);
    byId("login").hidden = !isLockedOut;
    byId("refusal").textContent = isLockedOut && sessionStorage.getItem("token") ? `Refused: ${body.error}` : "";
    if (response.ok || isLockedOut) show(response.ok ? body : []);
    setStatus(...(response.ok ? ["good", "live"] : isLockedOut ? ["warn", "locked"] : ["bad", body.error]));
  } catch {
    setStatus("bad", "the server does not answer");
  }
}

// Importance takes the server a while, so it is asked for one model at a time.
async function pollDetails() {
  for (const [name, entry] of watched) {
    if (entry.card.hidden) continue;
    try {
      const response = await get(`models/${encodeURIComponent(name)}`);
      if (response.ok) draw(Object.assign(entry, { details: await response.json() }));
    } catch {
      return;
    }
  }
}

async function repeat(work, milliseconds) {
  for (;;) {
    await pause(milliseconds);
    if (!isLockedOut && !document.hidden) await work();
  }
}

byId("login").addEventListener("submit", (event) => {
  event.preventDefault();
  // A header takes only these characters, and so does a token.
  sessionStorage.setItem("token", byId("token").value.trim().replace(/[^!-~]/g, "?"));
  byId("token").value = "";
  poll().then(pollDetails);
});
byId("filter").addEventListener("input", () => watched.forEach(draw));
byId("example").textContent = `curl -X PUT ${new URL("models/churn", location)} --json '{"task": "binary", "classes": ["no", "yes"]}'`;
poll().then(() => {
  repeat(poll, POLL_MS);
  pollDetails().then(() => repeat(pollDetails, DETAIL_MS));
});

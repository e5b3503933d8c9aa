// The dialog with everything about one circuit, and its controls.
"use strict";

const detail = partsOf(byId("detail"));
const detailCalls = newChart(detail.calls);
const detailLatency = newChart(detail.latency);
let detailId = null; // the circuit that is shown
let askedButton = null; // the action that waits for confirmation

const CONSEQUENCES = {
  "force-open": "Refuse every call, until the circuit is released?",
  "force-closed": "Let every call through, however many fail, until the circuit is released?",
  release: "Let the breaker decide again?",
  reset: "Close the circuit and forget its recent errors?",
};

function openDetail(id) {
  detailId = id;
  setRows(detail.settings, []);
  setText(detail.result, "");
  setShown(detail.controls, false);
  ask(null);
  render();
  detail.root.showModal();
  saveView();
  loadSettings();
}

function showDetail({ circuits, changes, time }) {
  const circuit = circuits.get(detailId);
  if (!circuit) {
    setShown(detail.controls, false);
    setText(detail.where, "This circuit has been removed. These are its last figures.");
    return;
  }
  showStory(detail, circuit);
  const isolation = circuit.pool ? `pool ${circuit.pool}` : "semaphore";
  const since = circuit.opened ? `open ${sinceText(circuit, time)}` : sinceText(circuit, time);
  const facts = [since, `${percent(circuit.errorShare)} errors`, `${short(circuit.rate)} calls/s`, `group ${circuit.group}`, isolation];
  setText(detail.where, facts.filter(Boolean).join(" · "));
  drawCalls(detailCalls, circuit.history);
  drawRunTime(detailLatency, circuit.history);
  showFigures(circuit);
  showChanges(detail.changes, changes.filter((change) => change.id === detailId), time);
}

function showFigures({ window, counts, runTime, totalTime, running, peak, health }) {
  const row = (label, n, kind) => ({ kind, cells: [label, count(n)] });
  setText(detail.window, `Last ${duration(window)}`);
  setRows(detail.outcomes, [
    ...Object.entries(OUTCOMES).map(([kind, label]) => row(label, counts[kind], `outcome ${kind}`)),
    row("answered by the fallback", counts.fallback),
    row("left with an error", counts.unanswered),
    { cells: ["retries, hedges", `${count(counts.retried)}, ${count(counts.hedged)}`] },
  ]);
  setRows(detail.percentiles, ["p50", "p90", "p99", "p99.9", "max"].map((label, i) => ({
    cells: [label, duration(runTime?.[i]), duration(totalTime?.[i])],
  })));
  setRows(detail.load, [
    { cells: ["running", `${count(running)} (peak ${count(peak)})`] },
    { cells: ["the breaker counts", healthText(health)] },
  ]);
}

// showSettings lists the command's and then the pool's, with those that someone chose first.
function showSettings(settings) {
  const prefixes = [...new Set(settings.map((setting) => setting.prefix))];
  settings.sort((a, b) => a.builtIn - b.builtIn);
  setRows(detail.settings, prefixes.flatMap((prefix) => [
    { kind: "prefix", cells: [`${prefix}*`, "", ""] },
    ...settings.filter((setting) => setting.prefix === prefix).map((setting) => ({
      kind: setting.builtIn ? "" : "chosen",
      cells: [setting.name, setting.value, setting.origin],
    })),
  ]));
}

async function loadSettings() {
  const id = detailId;
  if (!latest.circuits.has(id)) return;
  try {
    const { controls, settings } = await (await request(`?circuit=${id}`)).json();
    if (id !== detailId) return;
    setShown(detail.controls, controls);
    showSettings(settings);
  } catch (error) {
    if (id === detailId) setRows(detail.settings, [{ cells: [`Can't load the settings: ${error.message}`] }]);
  }
}

// ask puts a button's question in place of the buttons or, given null, brings them back.
function ask(button) {
  const asked = askedButton;
  askedButton = button;
  setShown(detail.actions, !button);
  setShown(detail.question, Boolean(button));
  if (button) {
    setText(detail.consequence, CONSEQUENCES[button.value]);
    setText(detail.result, "");
  }
  (button ? detail.cancel : asked)?.focus();
}

async function act() {
  const [id, button] = [detailId, askedButton];
  ask(null);
  let result = "done.";
  try {
    await request(`?circuit=${id}&action=${button.value}`, "POST");
  } catch (error) {
    result = error.message;
  }
  if (id === detailId) setText(detail.result, `${button.textContent}: ${result}`);
}

for (const button of detail.actions.children) button.addEventListener("click", () => ask(button));
detail.confirm.addEventListener("click", act);
detail.cancel.addEventListener("click", () => ask(null));
detail.close.addEventListener("click", () => detail.root.close());
detail.root.addEventListener("close", () => {
  if (detail.root.open) return; // the event comes late, and another circuit was opened since
  detailId = null;
  saveView();
});

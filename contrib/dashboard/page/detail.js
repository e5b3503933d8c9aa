// The dialog with everything about one circuit.
"use strict";

const detail = partsOf(byId("detail"));
const detailCharts = { calls: newChart(detail.calls), runTime: newChart(detail.latency), limit: newChart(detail.limit) };
const showDetailChanges = changeList(detail.changes);
const showDetailMembers = memberList(detail.members);
let detailed = null; // the circuit as the dialog shows it, or null if it shows none

// switchDetail empties the dialog, so that nothing of one circuit stands under the address of another.
function switchDetail() {
  resetControls();
  showNoCircuit("Loading…");
  if (!detailId) return detail.root.close();
  setText(detail.name, new URLSearchParams(`name=${detailId}`).get("name"));
  if (detail.root.open) detail.close.focus();
  else detail.root.showModal();
  detail.root.scrollTop = 0;
}

function showNoCircuit(text) {
  detailed = null;
  setShown(detail.state, false);
  setShown(detail.content, false);
  setText(detail.absent, text);
}

function showDetail(circuit) {
  if (!circuit) return showNoCircuit(latest.time ? "There is no such circuit. It may have been removed, or not be defined yet." : "No data yet.");
  detailed = circuit;
  setShown(detail.state, true);
  setShown(detail.content, true);
  setText(detail.absent, "");
  showState(detail, circuit);
  showStory(detail, circuit);
  setText(detail.facts, circuit.errorShare < 0 ? "" : `${percent(circuit.errorShare)} errors · ${short(circuit.rate)} calls/s`);
  setText(detail.parent, circuit.parent && `part of ${circuit.parent.name}`);
  setAttribute(detail.parent, "href", addressOf(circuit.parent?.id));
  setRows(detail.inEffect, circuit.inEffect.map(({ label, value, origin }) => ({ cells: [label, value, origin] })));
  showControls(circuit);
  setShown(detail.membersSection, circuit.members);
  showDetailMembers(circuit.members ?? []);
  drawCalls(detailCharts.calls, circuit.history);
  drawRunTime(detailCharts.runTime, circuit.history);
  drawLimit(detailCharts.limit, circuit.history);
  setText(detail.limitNote, circuit.limitNote);
  showFigures(circuit);
  showDetailChanges(circuit.changes, latest.time);
  showSettings(circuit.settings ?? []);
}

function showFigures({ window, counts, runTime, totalTime, load, breaker }) {
  const row = (label, n, kind) => ({ kind, cells: [label, count(n)] });
  setText(detail.window, `Last ${duration(window)}`);
  setRows(detail.outcomes, [
    ...Object.entries(OUTCOMES).map(([kind, label]) => row(label, counts[kind], `outcome ${kind}`)),
    row("answered by the fallback", counts.fallback),
    row("left with an error", counts.unanswered),
    { cells: ["retries, hedges", `${count(counts.retried)}, ${count(counts.hedged)}`] },
    ...(counts.injected ? [row("given an injected fault", counts.injected)] : []),
  ]);
  setRows(detail.percentiles, ["p50", "p90", "p99", "p99.9", "max"].map((label, i) => ({
    cells: [label, duration(runTime?.[i]), duration(totalTime?.[i])],
  })));
  setRows(detail.load, [{ cells: ["running", load] }, { cells: ["the breaker counts", breaker] }]);
}

const showSettingRows = keyedList(detail.settings, "setting", ({ prefix, name }) => prefix + name, (row, setting) => {
  setAttribute(row.root, "class", setting.kind ?? (setting.unused ? "unused" : setting.builtIn ? "" : "chosen"));
  setPropertyName(row.name, setting.name);
  setText(row.value, setting.value);
  setPropertyName(row.origin, setting.origin ?? "");
  setText(row.unused, setting.unused && `Doesn't apply: ${setting.unused}.`);
});

// showSettings heads the command's, and then the pool's, with what their names begin with.
function showSettings(settings) {
  setShown(detail.settingsSection, settings.length);
  showSettingRows(settings.flatMap((setting, i) => (
    setting.prefix === settings[i - 1]?.prefix ? [setting] : [{ kind: "prefix", prefix: "", name: `${setting.prefix}*` }, setting]
  )));
}

detail.close.addEventListener("click", () => go(null));
detail.root.addEventListener("close", () => {
  // The event comes late, so another circuit may have been opened since.
  if (detailId && !detail.root.open) go(null);
});

// The summary, the state changes and the pools.
"use strict";

function showSummary(title, circuits) {
  const totals = LEVELS.map((kind, level) => ({ kind, n: circuits.filter((circuit) => circuit.level === level).length }));
  totals.reverse().push({ kind: "forced", n: circuits.filter((circuit) => circuit.forced && circuit.forced !== "disabled").length });
  const items = totals.filter(({ n }) => n > 0).map(({ kind, n }) => ({ kind, text: `${count(n)} ${kind}` }));
  setItems(byId("summary"), items);
  setText(byId("title"), title);
  const trouble = items.filter(({ kind }) => kind === "open" || kind === "failing").map(({ text }) => text).join(", ");
  setText(byId("announcer"), trouble || "No circuit is open or failing");
  return trouble;
}

function showChanges(list, changes, now) {
  setChildren(list, changes, () => fromTemplate("change").root, (element, change) => {
    const row = partsOf(element);
    setText(row.time, clock(change.time, now));
    setText(row.name, change.name);
    setText(row.state, change.to);
    setAttribute(row.state, "data-state", change.to);
    setText(row.reason, reasonText(change) + (change.missed ? ` (${plural(change.missed, "earlier change")} missed)` : ""));
  });
}

function showPools(pools) {
  setRows(byId("pools"), pools.map((pool) => ({
    kind: pool.rejected ? "hurt" : "",
    cells: [
      pool.name,
      `${count(pool.inUse)}/${count(pool.limit)}`,
      count(pool.peak),
      pool.maxQueue ? `${count(pool.queued)}/${count(pool.maxQueue)}` : pool.queued ? count(pool.queued) : "–",
      count(pool.rejected),
    ],
  })));
}

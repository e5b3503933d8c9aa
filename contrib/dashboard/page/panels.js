// The summary, and the panels beside the cards.
"use strict";

const MOST_LIMITS = 50; // the filter finds the rest

// showSummary returns what is wrong, for the title.
function showSummary({ title, instances }, circuits) {
  const item = (kind, n, text = kind) => ({ kind, n, text: `${count(n)} ${text}` });
  const having = (test) => circuits.filter(test).length;
  const items = [
    ...LEVELS.toReversed().map((level) => item(level, having((circuit) => circuit.level === level))),
    item("forced", having((circuit) => circuit.forced?.startsWith("forced"))),
    item("injected", having((circuit) => circuit.faults), "with injected faults"),
    item("unknown", instances?.silent.length, `of ${plural(instances?.total, "instance")} silent`),
  ].filter(({ n }) => n > 0);
  setItems(byId("summary"), items);
  setText(byId("title"), title);
  const trouble = items.filter(({ kind }) => TROUBLE.includes(kind) || kind === "injected").map(({ text }) => text).join(", ");
  setText(byId("announcer"), trouble || "No circuit is open or failing");
  return trouble;
}

function changeList(list) {
  const keyOf = ({ id, time, latest, label, reason }) => `${id} ${time} ${latest} ${label} ${reason}`;
  return keyedList(list, "change", keyOf, (row, change, now) => {
    const quarter = Math.floor(now / 900_000); // a line changes only at midnight, which is on a quarter hour everywhere
    if (row.quarter === quarter) return;
    row.quarter = quarter;
    setText(row.time, clock(change.time, now));
    setText(row.name, change.name);
    setText(row.state, change.label);
    setAttribute(row.state, "data-state", change.state);
    setAttribute(row.state, "class", /^(forced|breaker)/.test(change.label) ? "state forced" : "state");
    setText(row.reason, change.reason + (change.latest ? `, the latest at ${clock(change.latest, now)}` : ""));
  });
}

const showChanges = changeList(byId("changes"));

const showLimitRows = keyedList(byId("limits"), "limit", (limit) => `${limit.semaphore} ${limit.name}`, (row, limit) => {
  setAttribute(row.root, "class", limit.rejected ? "hurt" : "");
  setText(row.name, limit.name);
  setText(row.kind, limit.semaphore && "semaphore");
  setText(row.inUse, `${count(limit.inUse)}/${count(limit.limit)}`);
  const width = `${Math.min(Math.ceil((100 * limit.inUse) / (limit.limit || 1)), 100)}%`;
  if (row.fill.style.width !== width) row.fill.style.width = width;
  setText(row.peak, count(limit.peak));
  setText(row.queue, limit.maxQueue ? `${count(limit.queued)}/${count(limit.maxQueue)}` : limit.queued ? count(limit.queued) : "–");
  setText(row.rejected, count(limit.rejected));
});

function showLimits(limits) {
  showLimitRows(limits.slice(0, MOST_LIMITS));
  setText(byId("more-limits"), limits.length > MOST_LIMITS ? `and ${count(limits.length - MOST_LIMITS)} with more room` : "");
}

const showProperties = keyedList(byId("properties"), "property", (property) => property.name, (row, property, now) => {
  setPropertyName(row.name, property.name);
  setText(row.value, property.value);
  const facts = [property.author, property.time && clock(property.time, now), property.expires && `until ${clock(property.expires, now)}`];
  setText(row.facts, facts.filter(Boolean).join(" · "));
  setText(row.note, property.note);
});

function showFleet({ instances, properties = [], time }) {
  setShown(byId("fleet"), instances);
  if (!instances) return;
  const { total, silent } = instances;
  setText(byId("reporting"), `${count(total - silent.length)} of ${plural(total, "instance")} reporting.`);
  setItems(byId("silent"), silent.map((one) => ({ kind: "", text: `${one.name} is silent${one.for ? `, for ${one.for}` : ""}` })));
  showProperties(properties, time);
}

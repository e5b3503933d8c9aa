// The summary, and the panels beside the cards.
"use strict";

const FEW = 10;

// shortList shows only the first few of a long list, until its button is pressed.
function shortList(button, show) {
  let whole = false;
  button.addEventListener("click", () => {
    whole = !whole;
    render();
  });
  return (items, context) => {
    show(whole ? items : items.slice(0, FEW), context);
    setShown(button, items.length > FEW);
    setText(button, whole ? "Show fewer" : `Show all ${count(items.length)}`);
  };
}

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

// changeList rewrites its lines in place, which costs less than new ones when many circuits flap.
function changeList(list) {
  return (changes, now) => setChildren(list, changes, () => fromTemplate("change").root, (line, change) => {
    const row = (line.parts ??= partsOf(line));
    setText(row.time, clock(change.time, now));
    setText(row.name, change.name);
    setText(row.state, change.label);
    setAttribute(row.state, "data-state", change.state);
    setAttribute(row.state, "class", /^(forced|breaker)/.test(change.label) ? "state forced" : "state");
    setText(row.reason, change.reason + (change.latest ? `, the latest at ${clock(change.latest, now)}` : ""));
  });
}

const showChanges = shortList(byId("more-changes"), changeList(byId("changes")));

const showLimitRows = keyedList(byId("limits"), "limit", (limit) => `${limit.semaphore} ${limit.name}`, (row, limit) => {
  setAttribute(row.root, "class", limit.rejected ? "hurt" : "");
  setText(row.name, limit.name);
  const facts = [
    limit.semaphore && "semaphore",
    limit.peak > limit.inUse && `peak ${count(limit.peak)}`,
    (limit.queued || limit.maxQueue) && `${count(limit.queued)}${limit.maxQueue ? `/${count(limit.maxQueue)}` : ""} queued`,
    limit.rejected && `${count(limit.rejected)}\u00a0rejected`,
  ];
  setText(row.facts, facts.filter(Boolean).join(" · "));
  setText(row.inUse, `${count(limit.inUse)}/${count(limit.limit)}`);
  const width = `${Math.min(Math.ceil((100 * limit.inUse) / (limit.limit || 1)), 100)}%`;
  if (row.fill.style.width !== width) row.fill.style.width = width;
});

const showLimits = shortList(byId("more-limits"), showLimitRows);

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

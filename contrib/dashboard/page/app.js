// Asks for each update as it is due, and says so when none comes.
"use strict";

const POLL_MS = 1000;
const STALE_MS = 5000;
const REQUEST_MS = 15000;

let latest = { title: document.title, cursor: "", time: 0, circuits: new Map(), limits: [], changes: [] };
let freshAt = performance.now(); // on this machine's clock, which may differ from the server's
let problem = "";
let trouble = "";
let polls = 0;
let nextPoll;

async function request(query, method = "GET") {
  // Without the origin, a user name and password in the page's address would make fetch refuse.
  const url = location.origin + location.pathname + query;
  const response = await fetch(url, { method, signal: AbortSignal.timeout(REQUEST_MS) });
  if (response.ok) return response;
  const plain = response.headers.get("Content-Type")?.startsWith("text/plain");
  const message = plain ? (await response.text()).trim().slice(0, 300) : `status ${response.status}`;
  throw Object.assign(new Error(message), { refused: response.status < 500 });
}

// poll may be called at any time. It takes over from one that is under way or waiting.
async function poll() {
  const mine = ++polls;
  const id = detailId;
  clearTimeout(nextPoll);
  const update = await request(`?data=${latest.cursor}${id ? `&circuit=${id}` : ""}`)
    .then((response) => response.json())
    .catch((error) => ({ failure: error.name === "TimeoutError" ? "no answer" : error.message, wait: POLL_MS }));
  if (mine !== polls) return;
  nextPoll = setTimeout(poll, Math.min(Math.max(update.wait + 20, POLL_MS / 10), POLL_MS));
  problem = update.failure ?? "";
  if (!problem) {
    accept(update, mine);
    render();
    if (id && id === detailId) showDetail(update.detail);
  }
  showFreshness();
}

function accept(update, poll) {
  const circuits = new Map();
  for (const circuit of update.circuits) {
    const history = (update.continues && latest.circuits.get(circuit.id)?.history) || [];
    history.push(...circuit.history);
    history.splice(0, history.length - HISTORY_LENGTH);
    circuits.set(circuit.id, Object.assign(circuit, { history }));
  }
  if (update.time !== latest.time) freshAt = performance.now();
  latest = { ...update, circuits, poll };
}

function render() {
  if (!latest.cursor) return;
  const words = byId("filter").value.toLowerCase().split(/\s+/).filter(Boolean);
  const matches = (...texts) => words.every((word) => texts.some((text) => text?.toLowerCase().includes(word)));
  const circuits = [...latest.circuits.values()];
  const textsOf = (c) => [c.name, c.scope, c.pool, c.state, c.level, c.forced, c.faults && "faults injected", ...(c.keys ?? [])];
  const shown = words.length ? circuits.filter((circuit) => matches(...textsOf(circuit))) : circuits;
  const ids = new Set(shown.map((circuit) => circuit.id));
  const pools = new Set(shown.map((circuit) => circuit.pool ?? circuit.name));

  trouble = showSummary(latest, circuits);
  showCards(circuits, shown);
  showChanges(latest.changes.filter((change) => ids.has(change.id) || matches(change.name)), latest.time);
  showLimits(latest.limits.filter((limit) => pools.has(limit.name) || matches(limit.name)));
  showFleet(latest);
  setShown(byId("empty"), latest.time && (shown.length < circuits.length || circuits.length === 0));
  setText(byId("empty"), circuits.length
    ? `The filter matches ${count(shown.length)} of ${plural(circuits.length, "circuit")}.`
    : latest.instances?.total === 0 ? "No instance is reporting." : "No command is defined yet.");
}

const isStale = () => performance.now() - freshAt > STALE_MS || Boolean(latest.problem);

function showFreshness() {
  const stale = isStale();
  const cause = problem || latest.problem;
  document.body.classList.toggle("stale", stale);
  const last = latest.time ? `Stale data: nothing new since ${clock(latest.time)}.` : "No data yet.";
  for (const notice of staleNotices) {
    setShown(notice, stale);
    setText(notice, stale ? `${last} Still trying${cause ? ` (${cause})` : ""}.` : "");
  }
  const status = `${stale ? "Stale since" : "Live"} ${clock(latest.time)}`;
  if (latest.time && byId("status").textContent !== status) byId("status").textContent = status;
  const title = [stale ? "Stale" : trouble, latest.title].filter(Boolean).join(" · ");
  if (document.title !== title) document.title = title;
  showResult();
}

const staleNotices = document.querySelectorAll(".stale-notice");

byId("filter").addEventListener("input", () => {
  history.replaceState(null, "", addressOf(detailId));
  render();
});
byId("theme").addEventListener("click", switchTheme);
for (const button of document.querySelectorAll("[data-jump]")) {
  button.addEventListener("click", () => byId(button.dataset.jump).focus());
}
document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target === byId("filter") || detail.root.open) return;
  event.preventDefault();
  byId("filter").focus();
});
addEventListener("popstate", followAddress);

setInterval(showFreshness, POLL_MS);
followAddress();
if (!detailId) poll();

// Puts figures into words.
"use strict";

const LEVELS = ["idle", "healthy", "recovered", "failing", "open"];

const OUTCOMES = {
  success: "succeeded",
  failure: "failed",
  timeout: "timed out",
  rejected: "rejected",
  shortCircuited: "short-circuited",
  badRequest: "bad requests",
  cancelled: "cancelled",
  fromCache: "from cache",
};

const wholeFormat = new Intl.NumberFormat("en");
const shortFormat = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const clockFormat = new Intl.DateTimeFormat("en-GB", { timeStyle: "medium" });
const dayFormat = new Intl.DateTimeFormat("en-GB", { day: "numeric", month: "short" });

const count = (n = 0) => wholeFormat.format(n);
const short = (n) => shortFormat.format(n);
const sum = (numbers) => numbers.reduce((total, n = 0) => total + n, 0);
const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;

// percent never rounds some to none, or most to all.
function percent(share) {
  if (share > 0 && share < 0.01) return "<1%";
  return `${share < 1 ? Math.min(Math.round(share * 100), 99) : 100}%`;
}

function duration(ms) {
  if (ms === undefined) return "–";
  if (ms >= 999.5) return `${short(ms / 1000)} s`;
  if (ms >= 1) return `${Number(ms.toPrecision(ms < 100 ? 2 : 3))} ms`;
  return `${Math.round(ms * 1000)} µs`;
}

function age(ms) {
  const seconds = Math.max(Math.floor(ms / 1000), 0);
  if (seconds < 120) return `${seconds} s`;
  return seconds < 7200 ? `${Math.floor(seconds / 60)} min` : `${Math.floor(seconds / 3600)} h`;
}

function clock(time, now = time) {
  const day = dayFormat.format(time);
  return (day === dayFormat.format(now) ? "" : `${day} `) + clockFormat.format(time);
}

function stateText(circuit) {
  if (circuit.forced) return circuit.forced === "disabled" ? "breaker off" : `forced ${circuit.forced}`;
  return circuit.state;
}

function sinceText(circuit, now) {
  if (circuit.opened) return `for ${age(now - circuit.opened.time)}`;
  return circuit.state === "closed" ? LEVELS[circuit.level] : "";
}

// healthText gives the breaker's own counts.
function healthText({ errors, calls, unanswered }) {
  return `${plural(errors, "error")} in ${plural(calls, "call")}${unanswered ? ` (${count(unanswered)} with no answer)` : ""}`;
}

function reasonText({ reason, health, failedProbes }) {
  const probes = plural(failedProbes, "failed probe");
  switch (reason) {
    case "too many errors":
      return healthText(health);
    case "too many errors in a row":
      return `${plural(health.inARow, "error")} in a row`;
    case "too many slow calls":
      return `${count(health.slow)} of ${plural(health.calls, "call")} too slow`;
    case "probe failed":
      return probes;
    case "settings changed":
      return "a change of settings";
    default:
      return failedProbes ? `${reason}, after ${probes}` : reason;
  }
}

// troubleText names the commonest kind of error: of late or, if none got through, in the history.
function troubleText(circuit) {
  // The calls of a silent dependency end as cancelled or rejected, so only the breaker knows the cause.
  const { health } = circuit.opened ?? circuit;
  if (health.unanswered > health.errors / 2) return "Calls get no answer.";
  const kinds = ["failure", "timeout", "rejected"];
  let counts = kinds.map((kind) => circuit.counts[kind] ?? 0);
  if (sum(counts) === 0 && circuit.state !== "closed") {
    counts = kinds.map((kind) => sum(circuit.history.map((point) => point[SERIES.indexOf(kind)])));
  }
  if (sum(counts) === 0) return "";
  switch (kinds[counts.indexOf(Math.max(...counts))]) {
    case "failure":
      return "Calls fail.";
    case "timeout":
      return circuit.timeout ? `Calls time out (limit ${duration(circuit.timeout)}).` : "Calls time out.";
    default:
      if (circuit.counts.rateLimited > circuit.counts.rejected / 2) return "Calls exceed the rate limit.";
      if (circuit.counts.byOperator > circuit.counts.rejected / 2) return "A limit of the program's own rejects calls.";
      return circuit.pool ? `Pool “${circuit.pool}” is full.` : "Its semaphore is full.";
  }
}

function whyText(circuit) {
  if (circuit.forced === "open") return "Forced open, so no call gets through.";
  if (LEVELS[circuit.level] === "recovered" && circuit.counts.shortCircuited) return "It has just closed. These errors are from before.";
  const opened = circuit.opened ? `Opened on ${reasonText(circuit.opened)}.` : "";
  const text = `${troubleText(circuit)} ${opened}`.trim();
  if (text) return text;
  return circuit.state === "closed" ? "No recent errors." : "It opened before the history begins.";
}

function unansweredText({ unanswered, fallbackFailed = 0, fallbackRejected = 0 }) {
  const missing = unanswered - fallbackFailed - fallbackRejected;
  if (missing >= Math.max(fallbackFailed, fallbackRejected)) return "no fallback";
  return fallbackFailed >= fallbackRejected ? "the fallback fails" : "too many fallbacks";
}

function callersText({ counts }) {
  const shares = [
    [counts.unanswered, `get an error (${unansweredText(counts)})`],
    [counts.fallback, "get the fallback"],
    [counts.success, "succeed"],
  ].filter(([n]) => n > 0);
  const total = sum(shares.map(([n]) => n));
  return total ? `${shares.map(([n, what]) => `${percent(n / total)} ${what}`).join(", ")}.` : "No recent answers.";
}

// showStory fills in what a card and the dialog have in common.
function showStory(parts, circuit) {
  setAttribute(parts.root, "data-level", LEVELS[circuit.level]);
  setText(parts.name, circuit.name);
  setText(parts.state, stateText(circuit));
  setAttribute(parts.state, "data-state", circuit.state);
  setText(parts.why, whyText(circuit));
  setText(parts.error, circuit.counts.failure || circuit.opened ? circuit.lastError ?? "" : "");
  setText(parts.callers, callersText(circuit));
  setAttribute(parts.callers, "class", circuit.counts.unanswered ? "hurt" : "");
}

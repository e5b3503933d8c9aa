// Puts figures into words. Sentences about a circuit come whole from the server.
"use strict";

const LEVELS = ["idle", "healthy", "recovered", "unknown", "failing", "stuck", "open"];
const TROUBLE = LEVELS.slice(LEVELS.indexOf("unknown"));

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
const dayFormat = new Intl.DateTimeFormat("en-GB", { day: "numeric", month: "short" });

const count = (n = 0) => (n < 1000 ? String(n) : wholeFormat.format(n));
const short = (n) => (n < 1000 ? String(Number(n.toPrecision(3))) : shortFormat.format(n));
const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;

// percent never rounds some to none, or most to all.
function percent(share) {
  if (share < 0) return "–";
  if (share > 0 && share < 0.01) return "<1%";
  return `${share < 1 ? Math.min(Math.round(share * 100), 99) : 100}%`;
}

function duration(ms) {
  if (ms === undefined) return "–";
  if (ms >= 999.5) return `${short(ms / 1000)} s`;
  if (ms >= 1) return `${Number(ms.toPrecision(ms < 100 ? 2 : 3))} ms`;
  return `${Math.round(ms * 1000)} µs`;
}

// clock gives the day too, unless it is that of now.
function clock(time, now = time) {
  const date = new Date(time);
  const today = Math.abs(now - time) < 86_400_000 && date.getDate() === new Date(now).getDate();
  const parts = [date.getHours(), date.getMinutes(), date.getSeconds()].map((n) => String(n).padStart(2, "0"));
  return (today ? "" : `${dayFormat.format(date)} `) + parts.join(":");
}

// Draws two minutes of history, in a box of 120 seconds by 100.
"use strict";

const HISTORY_LENGTH = 120;

// A point of history has calls a second for each of these, and then the rest.
const SERIES = ["success", "failure", "timeout", "rejected", "shortCircuited", "other"];
const MARKS = SERIES.length;
const RUN_TIME = MARKS + 1; // negative if nothing ran
const LIMIT = MARKS + 2; // zero if there is none
const IN_FLIGHT = MARKS + 3;

const OPEN = 1;
const INCOMPLETE = 2; // some instances were silent

function newChart(parent) {
  const chart = fromTemplate("chart");
  parent.append(chart.root);
  return chart;
}

// The top of the box is left free for the bar that marks when the circuit was open.
const heightOf = (value, peak) => Math.floor(100 - (86 * value) / (peak || 1));

// areaPath draws a run of seconds at one height as one step.
function areaPath(values, peak) {
  const start = HISTORY_LENGTH - values.length;
  const path = [`M${start} 100`];
  for (let i = 0, height = 100; i < values.length; i++) {
    const next = heightOf(values[i], peak);
    if (next !== height) path.push(`H${start + i}V${(height = next)}`);
  }
  return `${path.join("")}H${HISTORY_LENGTH}V100z`;
}

// mark draws a bar from the top over each run of seconds that have a mark, and says how many do.
function mark(element, history, which, height) {
  const start = HISTORY_LENGTH - history.length;
  let path = "";
  let seconds = 0;
  for (let i = 0, from = 0; i <= history.length; i++) {
    if (i < history.length && history[i][MARKS] & which) continue;
    if (i > from) path += `M${start + from} 0H${start + i}v${height}H${start + from}z`;
    seconds += i - from;
    from = i + 1;
  }
  setAttribute(element, "d", path);
  return seconds;
}

function finish(chart, history, subject, scale) {
  const open = mark(chart.shut, history, OPEN, 6);
  const incomplete = mark(chart.incomplete, history, INCOMPLETE, 100);
  const caption = [scale, open && `open ${open} s`, incomplete && `partial ${incomplete} s`].filter(Boolean).join(" · ");
  setText(chart.scale, caption);
  setAttribute(chart.plot, "aria-label", `${subject} over two minutes: ${caption}`);
}

// drawCalls stacks the outcomes: each area reaches down to the axis, behind those before it.
function drawCalls(chart, history) {
  let tops = history.map(() => 0);
  const layers = SERIES.map((_, column) => history.some((point) => point[column]) && (tops = tops.map((top, i) => top + history[i][column])));
  const peak = Math.max(0, ...tops);
  SERIES.forEach((series, column) => setAttribute(chart[series], "d", layers[column] ? areaPath(layers[column], peak) : ""));
  finish(chart, history, "Calls", `peak ${short(peak)}/s`);
}

// linePath has a gap wherever a value is negative.
function linePath(values, peak) {
  const start = HISTORY_LENGTH - values.length + 0.5;
  return values.map((value, i) => (value < 0 ? "" : `${values[i - 1] >= 0 ? "L" : "M"}${start + i} ${heightOf(value, peak)}h0`)).join("");
}

function drawRunTime(chart, history) {
  const times = history.map((point) => point[RUN_TIME]);
  const peak = Math.max(-1, ...times);
  setAttribute(chart.line, "d", linePath(times, peak));
  finish(chart, history, "Mean run time", peak < 0 ? "nothing ran" : `peak ${duration(peak)}`);
}

function drawLimit(chart, history) {
  const limits = history.map((point) => point[LIMIT] || -1);
  const inFlight = history.map((point) => point[IN_FLIGHT]);
  const peak = Math.max(0, ...limits, ...inFlight);
  setAttribute(chart.line, "d", linePath(limits, peak));
  setAttribute(chart.other, "d", areaPath(inFlight, peak));
  finish(chart, history, "The limit and calls in flight", `scale to ${count(peak)}`);
}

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

// steps draws a run of seconds at one height as one step.
function steps(values, peak) {
  let path = "";
  let height = heightOf(values[0], peak);
  values.forEach((value, i) => {
    const next = heightOf(value, peak);
    if (next !== height) path += `H${HISTORY_LENGTH - values.length + i}V${(height = next)}`;
  });
  return `${path}H${HISTORY_LENGTH}`;
}

function areaPath(values, peak) {
  return values.length ? `M${HISTORY_LENGTH - values.length} 100V${heightOf(values[0], peak)}${steps(values, peak)}V100z` : "";
}

// mark draws a bar from the top over each second that has a mark, and says how many do.
function mark(path, history, which, height) {
  const start = HISTORY_LENGTH - history.length;
  const bars = history.map((point, i) => (point[MARKS] & which ? `M${start + i} 0h1v${height}h-1z` : "")).filter(Boolean);
  setAttribute(path, "d", bars.join(""));
  return bars.length;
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
  const peak = Math.max(0, ...history.map((point) => SERIES.reduce((total, _, column) => total + point[column], 0)));
  const tops = history.map(() => 0);
  SERIES.forEach((series, column) => {
    history.forEach((point, i) => (tops[i] += point[column]));
    setAttribute(chart[series], "d", history.some((point) => point[column]) ? areaPath(tops, peak) : "");
  });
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
  finish(chart, history, "The limit and calls in flight", `peak ${count(peak)}`);
}

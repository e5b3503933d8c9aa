// What a card, the dialog and a row of either have in common.
"use strict";

function showState(parts, circuit) {
  setAttribute(parts.root, "data-level", circuit.level);
  setText(parts.name, circuit.name);
  setText(parts.state, circuit.state);
  setAttribute(parts.state, "data-state", circuit.stateWord);
  setAttribute(parts.state, "class", circuit.forced ? "state forced" : "state");
  setText(parts.health, circuit.health);
  if (parts.scope) setText(parts.scope, circuit.scope);
}

function showStory(parts, circuit) {
  setShown(parts.story, circuit.why);
  setText(parts.why, circuit.why);
  setText(parts.error, circuit.lastError);
  setText(parts.callers, circuit.callers);
  setAttribute(parts.callers, "class", circuit.hurts ? "hurt" : "");
  setShown(parts.injection, circuit.faults);
  setText(parts.faults, circuit.faults);
}

// memberList shows keys or instances. Those that are circuits of their own lead to their details.
function memberList(list) {
  return keyedList(list, "member", (member) => member.id ?? ` ${member.name}`, (parts, member) => {
    showState(parts, member);
    if (member.id) setAttribute(parts.name, "href", addressOf(member.id));
    setText(parts.errors, member.errorShare < 0 ? "" : `${percent(member.errorShare)} errors`);
    setText(parts.rate, member.level === "unknown" ? "" : `${short(member.rate)}/s`);
  });
}

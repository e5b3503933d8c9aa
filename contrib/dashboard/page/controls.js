// The buttons that force, release and reset a circuit.
"use strict";

// holds says whether a circuit is as the action would leave it.
const ACTIONS = {
  "force-open": { question: "Refuse every call", holds: (circuit) => circuit.state === "forced open" },
  "force-closed": { question: "Let every call through, however many fail", holds: (circuit) => circuit.state === "forced closed" },
  release: { question: "Let the breaker decide again", holds: (circuit) => !circuit.forced?.startsWith("forced") },
  reset: { question: "Close the circuit and forget its recent errors", holds: (circuit) => circuit.state === "closed" },
};

let asked = null; // the button that waits for confirmation, and the revision of the properties then
let attempt = null; // the last action, and what became of it

function resetControls() {
  asked = attempt = null;
  setShown(detail.question, false);
}

function showControls(circuit) {
  setShown(detail.controls, circuit.controls);
  setShown(detail.reset, !latest.instances);
}

// ask puts a button's question below the buttons, where a double click can't reach Confirm.
function ask(button) {
  const forces = button.value.startsWith("force");
  asked = { button, revision: latest.revision ?? "" };
  attempt = null;
  setText(detail.consequence, `${ACTIONS[button.value].question}${latest.instances ? ", on every instance" : ""}?`);
  setShown(detail.expiry, latest.instances && forces);
  detail.expiry.value = "";
  setShown(detail.question, true);
  showResult();
  detail.cancel.focus({ preventScroll: true });
}

function stopAsking() {
  setShown(detail.question, false);
  asked.button.focus();
  asked = null;
}

async function act() {
  const { button, revision } = asked;
  const mine = (attempt = { button, poll: Infinity });
  stopAsking();
  showResult();
  const query = new URLSearchParams({ action: button.value, revision, for: detail.expiry.value });
  try {
    await request(`?circuit=${detailed.id}&${query}`, "POST");
    mine.doneAt = Date.now();
  } catch (error) {
    // Without a refusal, the server may have acted, or may yet.
    mine.refusal = error.refused && error.message;
  }
  mine.poll = polls + 1;
  poll();
  showResult();
}

// resultText is worked out anew for each update, so it never outlives what it says.
function resultText({ button, doneAt, refusal, poll }) {
  if (refusal) return `${refusal}.`;
  if (poll === Infinity) return "sent, with no answer yet.";
  const known = detailed && latest.poll >= poll && !isStale();
  if (known && doneAt && ACTIONS[button.value].holds(detailed)) return `done at ${clock(doneAt)}.`;
  const past = doneAt ? `accepted at ${clock(doneAt)}` : "no answer came, so it may or may not take effect";
  if (!known) return `${past}.`;
  if (ACTIONS[button.value].holds(detailed)) return `no answer came, but its state now is “${detailed.state}”.`;
  return `${past}${doneAt ? ", but its" : ". Its"} state now is “${detailed.state}”.`;
}

function showResult() {
  setText(detail.result, attempt ? `${attempt.button.textContent}: ${resultText(attempt)}` : "");
}

for (const button of detail.actions.children) button.addEventListener("click", () => ask(button));
detail.confirm.addEventListener("click", act);
detail.cancel.addEventListener("click", stopAsking);

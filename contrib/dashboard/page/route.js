// The address holds the filter and the open circuit, so that links and the Back button work.
"use strict";

let detailId = null; // the circuit whose details are open

function addressOf(circuit) {
  const view = Object.entries({ filter: byId("filter").value, circuit }).filter(([, value]) => value);
  return `#${new URLSearchParams(view)}`;
}

// go opens a circuit's details or, given null, closes them.
function go(circuit) {
  history.pushState(null, "", addressOf(circuit));
  followAddress();
}

function followAddress() {
  const address = new URLSearchParams(location.hash.slice(1));
  byId("filter").value = address.get("filter") ?? "";
  // An id is a name that is escaped for a query. One that was typed may be the name itself.
  const id = address.get("circuit")?.replace(/[^\w.~%+-]/gu, encodeURIComponent) || null;
  if (id !== detailId) {
    detailId = id;
    switchDetail();
    if (id) poll();
  }
  render();
}

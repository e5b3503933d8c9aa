// One card for each circuit.
"use strict";

const cards = new Map(); // by the circuit's id
const cardOf = new WeakMap(); // by its element

// Only cards near the screen are brought up to date each time. The others get no chart,
// and take turns for their figures, unless their state changes.
const TURNS = 10;
let turn = 0;

// A card moves at once when its level changes. Within a level cards keep their places
// for a while, so that they can be read and clicked.
const SETTLE_MS = 5000;
let sortedAt = -Infinity;

const nearScreen = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries) {
    const card = cardOf.get(target);
    card.near = isIntersecting;
    if (card.near) fillCard(card);
  }
}, { rootMargin: "300px" });

function newCard(id) {
  const card = fromTemplate("card");
  card.turn = cards.size % TURNS;
  card.chart = newChart(card.calls);
  card.name.addEventListener("click", () => go(id));
  card.showMembers = memberList(card.members);
  cards.set(id, card);
  cardOf.set(card.root, card);
  nearScreen.observe(card.root);
  return card;
}

function fillCard(card) {
  const { circuit } = card;
  showStory(card, circuit);
  setText(card.errors, circuit.stuck ? count(circuit.stuck) : percent(circuit.errorShare));
  setText(card.errorsLabel, circuit.stuck ? "stuck" : "errors");
  setText(card.rate, circuit.stateWord === "unknown" ? "–" : short(circuit.rate));
  setText(card.p50, duration(circuit.runTime?.[0]));
  setText(card.p99, duration(circuit.runTime?.[2]));
  const kinds = Object.keys(OUTCOMES).filter((kind) => circuit.counts[kind]);
  setItems(card.outcomes, kinds.map((kind) => ({ kind, text: `${count(circuit.counts[kind])} ${OUTCOMES[kind]}` })));
  setAttribute(card.outcomes, "aria-label", `Last ${duration(circuit.window)}`);
  card.showMembers(circuit.members ?? []);
  setText(card.moreSick, circuit.moreSick && `and ${count(circuit.moreSick)} more`);
  if (card.near) drawCalls(card.chart, circuit.history);
}

// showCards keeps a card for each of circuits, a map by id, and shows those in the set shown.
function showCards(circuits, shown) {
  for (const [id, card] of cards) {
    if (circuits.has(id)) continue;
    nearScreen.unobserve(card.root);
    card.root.remove();
    cards.delete(id);
  }
  const order = [];
  turn = (turn + 1) % TURNS;
  for (const [id, circuit] of circuits) {
    const card = cards.get(id) ?? newCard(id);
    setShown(card.root, shown.has(id));
    const changed = ["state", "level", "faults"].some((field) => circuit[field] !== card.circuit?.[field]);
    card.circuit = circuit;
    if (card.near || changed || card.turn === turn) fillCard(card);
    order.push(card);
  }
  placeCards(order);
}

function placeCards(sickestFirst) {
  if (performance.now() - sortedAt > SETTLE_MS || sickestFirst.some((card) => card.place === undefined)) {
    sickestFirst.forEach((card, place) => (card.place = place));
    sortedAt = performance.now();
  }
  const rank = (card) => LEVELS.indexOf(card.circuit.level);
  const order = sickestFirst.toSorted((a, b) => rank(b) - rank(a) || a.place - b.place);
  arrange(byId("circuits"), order.map((card) => card.root));
}

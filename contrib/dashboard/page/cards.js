// One card for each circuit.
"use strict";

const cards = new Map(); // by the circuit's id
let placed = []; // those that are shown, in order

// Cards are laid out in blocks, which the browser skips whole while they are off the screen.
// Twelve fill their rows in any number of columns that the page can have.
const BLOCK = 12;

// A card moves at once when its level changes. Within a level cards keep their places
// for a while, so that they can be read and clicked.
const SETTLE_MS = 5000;
let sortedAt = -Infinity;

const onScreen = new IntersectionObserver((entries) => {
  for (const { target: { card }, isIntersecting } of entries) {
    card.seen = isIntersecting;
    if (card.seen) fillCard(card, true);
  }
}, { rootMargin: "40px" });

function newCard(id) {
  const card = fromTemplate("card");
  card.name.addEventListener("click", () => go(id));
  card.root.card = card;
  cards.set(id, card);
  onScreen.observe(card.root);
  return card;
}

// fillCard gives a card off the screen only its heading. The rest keeps its height, and isn't shown.
function fillCard(card, whole) {
  const { circuit, filled } = card;
  const same = filled && circuit.state === filled.state && circuit.health === filled.health && circuit.scope === filled.scope;
  if (whole || !same) showState(card, circuit);
  card.filled = circuit;
  if (whole !== card.whole) card.holder.classList.toggle("resting", !(card.whole = whole));
  if (whole) fillBody((card.body ??= newBody(card.holder)), circuit);
}

function newBody(holder) {
  const body = fromTemplate("card-body");
  holder.append(body.root);
  return Object.assign(body, { chart: newChart(body.calls), showMembers: memberList(body.members) });
}

function fillBody(body, circuit) {
  showStory(body, circuit);
  body.showMembers(circuit.members ?? []);
  setText(body.moreSick, circuit.moreSick && `and ${count(circuit.moreSick)} more`);
  setText(body.errors, circuit.stuck ? count(circuit.stuck) : percent(circuit.errorShare));
  setText(body.errorsLabel, circuit.stuck ? "stuck" : "errors");
  setText(body.rate, circuit.stateWord === "unknown" ? "–" : short(circuit.rate));
  setText(body.p50, duration(circuit.runTime?.[0]));
  setText(body.p99, duration(circuit.runTime?.[2]));
  const kinds = Object.keys(OUTCOMES).filter((kind) => circuit.counts[kind]);
  setItems(body.outcomes, kinds.map((kind) => ({ kind, text: `${count(circuit.counts[kind])} ${OUTCOMES[kind]}` })));
  setAttribute(body.outcomes, "aria-label", `Last ${duration(circuit.window)}`);
  drawCalls(body.chart, circuit.history);
}

// showCards keeps a card for each of circuits, a map by id, and shows those in the set shown.
function showCards(circuits, shown) {
  for (const [id, card] of cards) {
    if (circuits.has(id)) continue;
    onScreen.unobserve(card.root);
    cards.delete(id);
  }
  const all = [];
  for (const circuit of circuits.values()) {
    const card = cards.get(circuit.id) ?? newCard(circuit.id);
    card.circuit = circuit;
    all.push(card);
  }
  const order = settle(all).filter((card) => shown.has(card.circuit.id));
  // A card that takes the place of one on the screen will be seen, and needn't wait a frame to be told.
  order.forEach((card, i) => fillCard(card, Boolean(card.seen || placed[i]?.seen)));
  placeCards(order);
}

function settle(sickestFirst) {
  if (performance.now() - sortedAt > SETTLE_MS || sickestFirst.some((card) => card.place === undefined)) {
    sickestFirst.forEach((card, place) => (card.place = place));
    sortedAt = performance.now();
  }
  const rank = (card) => LEVELS.indexOf(card.circuit.level);
  return sickestFirst.toSorted((a, b) => rank(b) - rank(a) || a.place - b.place);
}

function placeCards(order) {
  const focused = document.activeElement;
  const blockOf = (list, i) => list.slice(i * BLOCK, (i + 1) * BLOCK);
  const indexes = [...Array(Math.ceil(order.length / BLOCK)).keys()];
  setChildren(byId("circuits"), indexes, () => document.createElement("div"), (block, i) => {
    const [before, now] = [blockOf(placed, i), blockOf(order, i)];
    if (now.length === before.length && now.every((card, j) => card === before[j])) return;
    for (const card of before) if (!now.includes(card) && card.root.parentNode === block) card.root.remove();
    arrange(block, now.map((card) => card.root));
  });
  placed = order;
  if (focused !== document.activeElement) focused.focus({ preventScroll: true }); // its card went to another block
}

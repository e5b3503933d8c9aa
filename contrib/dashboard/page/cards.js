// The cards. They stay where they are and circuits move among them, which spares the browser most of its work.
"use strict";

const cards = [];

// Cards are laid out in blocks, which the browser skips whole while they are off the screen.
// Twelve fill their rows in any number of columns that the page can have.
const BLOCK = 12;

// A circuit moves at once when its level changes. Within a level circuits keep their places
// for a while, so that they can be read and clicked.
const SETTLE_MS = 5000;
let sortedAt = -Infinity;
let places = new Map(); // by the circuit's id

const onScreen = new IntersectionObserver((entries) => {
  for (const { target: { card }, isIntersecting } of entries) {
    card.seen = isIntersecting;
    card.root.classList.toggle("resting", !card.seen);
    fillCard(card, card.circuit);
  }
}, { rootMargin: "40px" });

function addCard() {
  const card = fromTemplate("card");
  card.root.card = card;
  card.root.addEventListener("click", ({ target }) => {
    if (target === card.name || (!target.closest("a[href]") && getSelection().isCollapsed)) go(card.circuit.id);
  });
  if (cards.length % BLOCK === 0) byId("circuits").append(document.createElement("div"));
  byId("circuits").lastElementChild.append(card.root);
  onScreen.observe(card.root);
  cards.push(card);
}

function removeCard() {
  const { root } = cards.pop();
  onScreen.unobserve(root);
  (cards.length % BLOCK === 0 ? root.parentNode : root).remove();
}

// fillCard gives a card off the screen only its name, to be found by. The rest keeps its height, and isn't shown.
function fillCard(card, circuit) {
  card.circuit = circuit;
  if (!card.seen) return setText(card.name, circuit.name);
  showState(card, circuit);
  fillBody((card.body ??= newBody(card.holder)), circuit);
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

// showCards shows some of all the circuits. Both lists have the sickest first.
function showCards(all, shown) {
  if (performance.now() - sortedAt > SETTLE_MS || all.some(({ id }) => !places.has(id))) {
    places = new Map(all.map(({ id }, place) => [id, place]));
    sortedAt = performance.now();
  }
  const order = shown.toSorted((a, b) => LEVELS.indexOf(b.level) - LEVELS.indexOf(a.level) || places.get(a.id) - places.get(b.id));
  const focused = document.activeElement.closest(".card")?.card;
  const focusedId = focused?.circuit.id;
  while (cards.length < order.length) addCard();
  while (cards.length > order.length) removeCard();
  order.forEach((circuit, i) => fillCard(cards[i], circuit));
  if (focused && (focused.circuit.id !== focusedId || !focused.root.isConnected)) focusCard(focusedId);
}

const focusCard = (id) => cards.find((card) => card.circuit.id === id)?.name.focus({ preventScroll: true });

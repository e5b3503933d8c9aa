// Helpers for the document. Text only ever goes in as textContent, so a name is never markup.
"use strict";

const byId = (id) => document.getElementById(id);

// partsOf returns root, and the elements in it by their data-part.
function partsOf(root) {
  const parts = { root };
  for (const element of root.querySelectorAll("[data-part]")) parts[element.dataset.part] = element;
  return parts;
}

const fromTemplate = (id) => partsOf(byId(id).content.firstElementChild.cloneNode(true));

// The setters leave alone what is already right, which spares layout and the viewer's selection.
function setText(element, text = "") {
  const before = element.lastText ?? element.textContent;
  element.lastText = text;
  if (text === before) return;
  if (text && before) element.firstChild.data = text; // a new node would need a style and a box
  else element.textContent = text;
}

function setAttribute(element, name, value) {
  if (element.getAttribute(name) !== value) element.setAttribute(name, value);
}

function setShown(element, shown) {
  if (element.hidden !== !shown) element.hidden = !shown;
}

// setPropertyName lets a line break after each dot. Unlike a zero-width space, that isn't copied with the text.
function setPropertyName(element, name) {
  if (element.textContent !== name) element.replaceChildren(...name.split(/(?<=\.)/).flatMap((word) => [word, document.createElement("wbr")]));
}

// setChildren gives parent one child for each item, and has fill bring it up to date.
function setChildren(parent, items, make, fill) {
  while (parent.children.length > items.length) parent.lastElementChild.remove();
  while (parent.children.length < items.length) parent.append(make());
  const children = [...parent.children];
  items.forEach((item, i) => fill(children[i], item));
}

// setItems fills a list from {text, kind}, where kind is a class.
function setItems(list, items) {
  setChildren(list, items, () => document.createElement("li"), (element, item) => {
    setText(element, item.text);
    setAttribute(element, "class", item.kind);
  });
}

// setRows fills a table's body from {cells, kind}. The first cell heads its row.
function setRows(body, rows) {
  setChildren(body, rows, () => document.createElement("tr"), (row, { cells, kind = "" }) => {
    setAttribute(row, "class", kind);
    setChildren(row, cells, () => document.createElement(row.firstChild ? "td" : "th"), setText);
  });
}

// keyedList returns a function that shows items in parent, each as a copy of a template.
// An item keeps its element, and so the focus and its layout, when others come and go.
function keyedList(parent, template, keyOf, fill) {
  let known = new Map();
  return (items, context) => {
    const kept = new Map();
    for (const item of items) {
      let key = keyOf(item);
      while (kept.has(key)) key += "+";
      const parts = known.get(key) ?? fromTemplate(template);
      known.delete(key);
      kept.set(key, parts);
      fill(parts, item, context);
    }
    for (const { root } of known.values()) root.remove();
    known = kept;
    arrange(parent, [...kept.values()].map(({ root }) => root));
  };
}

// arrange puts parent's children in order. It never moves one of them that has the focus, which would lose it.
function arrange(parent, children) {
  let next = parent.firstElementChild;
  for (const child of children) {
    if (child === next || child === next?.nextElementSibling || (child.parentNode === parent && child.contains(document.activeElement))) {
      next = child.nextElementSibling;
    } else {
      parent.insertBefore(child, next);
    }
  }
}

// Building blocks of the pages. Text only ever enters the document as text nodes.
"use strict";

const byId = (id) => document.getElementById(id);

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else node.setAttribute(name, value);
  }
  node.append(...children);
  return node;
}

const element = (tag, attributes, ...children) => filled(document.createElement(tag), attributes, children);
const shape = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** Leaves unchanged content alone, so that a live page keeps the reader's selection and focus. */
function fill(id, ...children) {
  const target = byId(id);
  const present = [...target.childNodes];
  if (present.length === children.length && present.every((node, i) => node.isEqualNode(children[i]))) return;
  const focused = [...target.querySelectorAll("[aria-pressed]")].indexOf(document.activeElement);
  target.replaceChildren(...children);
  target.querySelectorAll("[aria-pressed]")[focused]?.focus({ preventScroll: true });
}

function showCard(id, isShown) {
  byId(id).closest(".card").hidden = !isShown;
}

/** A half-width card whose neighbour is hidden takes the whole row. */
function pairCards(...ids) {
  const cards = ids.map((id) => byId(id).closest(".card"));
  for (const card of cards)
    card.classList.toggle(
      "alone",
      cards.some((other) => other.hidden),
    );
}

function table(rows, headings) {
  const line = ([name, ...cells]) =>
    element("tr", {}, element("th", { scope: "row" }, name), ...cells.map((cell) => element("td", {}, cell)));
  const head = headings && element("tr", {}, ...headings.map((text) => element("th", { scope: "col" }, text)));
  return element("table", {}, ...(head ? [element("thead", {}, head)] : []), element("tbody", {}, ...rows.map(line)));
}

/** Large numbers with their names. One that is null is left out. */
function figures(values) {
  return Object.entries(values)
    .filter(([, value]) => value != null)
    .map(([name, value]) => element("div", { class: "card" }, element("span", {}, name), element("strong", {}, value)));
}

/** A row of buttons, of which one is pressed. */
function choices(labels, chosen, choose) {
  return labels.map((label, index) =>
    element("button", { type: "button", "aria-pressed": index === chosen, click: () => choose(index) }, label),
  );
}

const whole = (value) => Math.round(value).toLocaleString("en");

function number(value) {
  if (value == null || !Number.isFinite(value)) return null;
  const isOrdinary = value === 0 || (Math.abs(value) >= 1e-3 && Math.abs(value) < 1e9);
  if (!isOrdinary) return value.toExponential(2);
  return Math.abs(value) >= 1000 ? whole(value) : value.toLocaleString("en", { maximumSignificantDigits: 4 });
}

function duration(seconds) {
  if (seconds < 60) return `${seconds.toFixed(1)} s`;
  const minutes = Math.floor(seconds / 60);
  if (minutes < 60) return `${minutes} min ${Math.floor(seconds % 60)} s`;
  return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

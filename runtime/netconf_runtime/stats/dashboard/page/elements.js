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
  const controls = () => [...target.querySelectorAll("button, [tabindex]")];
  const focused = controls().indexOf(document.activeElement);
  target.replaceChildren(...children);
  controls()[focused]?.focus({ preventScroll: true });
}

const isCardShown = (id) => !byId(id).closest(".card").hidden;

function showCard(id, isShown) {
  byId(id).closest(".card").hidden = !isShown;
}

/** Says, after a card's title, what it shows. */
function annotate(id, note) {
  const small = byId(id).closest(".card").querySelector("h2 small");
  if (small.textContent !== note) small.textContent = note;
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

/** Orders by a number or a text, with what is missing last. */
function byValue(key, sign = 1) {
  return (first, second) => {
    const [a, b] = [key(first), key(second)];
    if (a == null || b == null) return (a == null) - (b == null);
    return sign * (Number.isNaN(a - b) ? String(a).localeCompare(b, "en", { numeric: true }) : a - b);
  };
}

const sortings = new Map();

/** A heading sorts by its column: up, down, and as given again. A cell is a value, or a `value` with its `text`. */
function sortable(id, rows, headings) {
  const { heading: by, sign } = sortings.get(id) ?? {};
  const column = headings.indexOf(by);
  const parts = (cell) =>
    cell instanceof Object ? cell : { value: cell, text: typeof cell === "number" ? whole(cell) : cell };
  const lines = rows.map((row) => row.map(parts));
  if (column >= 0) lines.sort(byValue((line) => line[column].value, sign));
  const sorter = (heading) =>
    link(heading, () => {
      sortings.set(id, heading !== by ? { heading, sign: 1 } : sign > 0 ? { heading, sign: -1 } : {});
      update();
    });
  const result = table(
    lines.map((line) => line.map(({ text }) => text ?? "–")),
    headings.map(sorter),
  );
  result.querySelectorAll("thead th")[column]?.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  return result;
}

const link = (label, click) => element("button", { type: "button", class: "link", click }, label);

/** Cards for diagnostics. Those that have the same remedy share one. */
function findings(diagnostics) {
  const option = /--[a-z-]+(?: (?!--|(?:and|or|to|with|in)\s)(?:'[^']*'|"'"|[^\s,'"])+)?/.source;
  const options = new RegExp(`(\`[^\`]*\`|${option}(?: ${option})*)`);
  const key = ({ help, message }) => help || message;
  return [...new Set(diagnostics.map(key))].map((shared) => {
    const group = diagnostics.filter((each) => key(each) === shared);
    const lines = group.flatMap(({ code, message, notes = [] }) => [
      element("small", {}, code ?? ""),
      element("strong", {}, message),
      ...notes.map((note) => element("p", {}, note)),
    ]);
    const parts = (group[0].help ?? "").split(options);
    const help = parts.map((part, index) => (index % 2 ? element("code", {}, part.replace(/^`|`$/g, "")) : part));
    return element("div", { class: "card" }, ...lines, element("p", {}, ...help));
  });
}

/** Large numbers with their names, and by name the lines below them. One that is null is left out. */
function figures(values, notes = {}) {
  return Object.entries(values)
    .filter(([, value]) => value != null)
    .map(([name, value]) => {
      const below = (notes[name] ?? []).map((note) => element("small", {}, note));
      return element("div", { class: "card" }, element("span", {}, name), element("strong", {}, value), ...below);
    });
}

/** A row of buttons, of which one is pressed. */
function choices(names, chosen, choose, label = (name) => name) {
  return names.map((name, index) =>
    element(
      "button",
      { type: "button", "aria-pressed": name === chosen, click: () => choose(name) },
      label(name, index),
    ),
  );
}

const whole = (value) => Math.round(value).toLocaleString("en");
const moment = (seconds) => new Date(1000 * seconds).toLocaleString([], { dateStyle: "medium", timeStyle: "medium" });

function number(value, digits = 4) {
  if (value == null || !Number.isFinite(value)) return null;
  const size = Math.abs(value);
  if (size && (size < 1e-3 || size >= 1e9)) return value.toExponential(digits - 1);
  return size >= 10 ** digits ? whole(value) : value.toLocaleString("en", { maximumSignificantDigits: digits });
}

function duration(seconds) {
  if (seconds < 60) return `${seconds.toFixed(1)} s`;
  const minutes = Math.floor(seconds / 60);
  if (minutes < 60) return `${minutes} min ${Math.floor(seconds % 60)} s`;
  return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

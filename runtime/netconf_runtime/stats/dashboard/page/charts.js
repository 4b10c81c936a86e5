// Plotly in the page's colours.

const cssValue = (name) => getComputedStyle(document.documentElement).getPropertyValue(name).trim();

// Plotly's names and those of CSS. Dashes tell curves apart once the colours are used up.
const DASHES = { solid: "solid", dash: "dashed", dot: "dotted" };
const LOG_AXIS = { type: "log", nticks: 8, tickformat: "~g" };

/** The line for one of the "runs", or for one of a run's "parts", such as a layer or a class. They share no colour. */
function pen(index, kind = "parts") {
  const colours = cssValue(`--${kind}`).split(" ");
  return { color: colours[index % colours.length], dash: Object.keys(DASHES)[Math.floor(index / colours.length) % 3] };
}

/** Plotly reads some HTML in its labels. */
const plain = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
const log10 = (values) => values.map((value) => (value > 0 ? Math.log10(value) : null));

/** Without its middle, since names often differ only at the end. */
const shortened = (text, most) => (text.length > most ? `${text.slice(0, most - 9)}…${text.slice(-8)}` : text);

const dots = (name, x, y, { color }) => ({ name, x, y, mode: "markers", marker: { color, size: 6 } });
const curve = (name, x, y, line) =>
  x.length > 1 ? { name, x, y, mode: "lines", line: { width: 1.7, ...line } } : dots(name, x, y, line);

/** The area between two curves. */
function band(x, low, high, { color }) {
  const edge = { x, mode: "lines", line: { width: 0.6, color: `${color}66` }, hoverinfo: "skip", showlegend: false };
  return [
    { ...edge, y: low },
    { ...edge, y: high, fill: "tonexty", fillcolor: `${color}2e` },
  ];
}

function guide(x0, y0, x1, y1) {
  return { type: "line", x0, y0, x1, y1, line: { color: cssValue("--faint"), width: 1, dash: "dot" } };
}

/** The range of update ratios that gets no advice. */
function usualRatios() {
  const area = { type: "rect", xref: "paper", x0: 0, x1: 1, y0: -4, y1: -2, layer: "below" };
  return [{ ...area, line: { width: 0 }, fillcolor: `${cssValue("--good")}14` }];
}

function axis({ title, ...settings }) {
  return {
    gridcolor: cssValue("--line"),
    linecolor: cssValue("--line"),
    zeroline: false,
    automargin: true,
    ticklabelstandoff: 4,
    exponentformat: "e",
    title: { text: title, standoff: 6 },
    ...settings,
  };
}

/** The lowest and highest of the traces' `x` or `y`. Of many runs, they are too many for one call of `Math.min`. */
function extent(traces, key) {
  const values = traces.flatMap((trace) => trace[key] ?? []).filter((value) => value != null);
  return [values.reduce((a, b) => Math.min(a, b), Infinity), values.reduce((a, b) => Math.max(a, b), -Infinity)];
}

/** Iterations and epochs have no fractions, which Plotly would mark on a short axis. */
function countingAxis(traces, title = "iteration") {
  const [first, last] = extent(traces, "x");
  return { title, ...(last - first <= 10 && { dtick: 1 }) };
}

const hiddenCurves = new Set();
const curveKey = (id, { legendgroup, name }) => `${id} ${legendgroup ?? name}`;

/** Plotly's own legend takes its room from the curves, and costs a second drawing. */
function showLegend(id, traces) {
  if (!byId(`${id}-legend`)) byId(id).before(element("div", { id: `${id}-legend`, class: "legend" }));
  const entries = traces.map((trace) => {
    const key = curveKey(id, trace);
    const click = () => {
      if (!hiddenCurves.delete(key)) hiddenCurves.add(key);
      update();
    };
    const { color, dash } = trace.line ?? trace.marker;
    const sign = element(
      "i",
      dash ? { style: `border-top: 2px ${DASHES[dash]} ${color}` } : { class: "dot", style: `color: ${color}` },
    );
    return element("button", { type: "button", "aria-pressed": !hiddenCurves.has(key), click }, sign, trace.name);
  });
  fill(`${id}-legend`, ...entries);
}

/** A card for each title, whose charts have the IDs `${id}-0`, `${id}-1`... */
function chartCards(id, titles) {
  if (byId(id).dataset.titles === titles.join()) return;
  byId(id).dataset.titles = titles.join();
  const card = (title, index) =>
    element(
      "section",
      { class: "card third" },
      element("h2", {}, `${title} `, element("small", {})),
      element("div", { id: `${id}-${index}`, class: "chart" }),
    );
  for (const chart of byId(id).querySelectorAll(".chart")) pendingCharts.delete(chart.id);
  byId(id).replaceChildren(...titles.map(card));
}

const pendingCharts = new Map();

/**
 * A chart with nothing to show hides its card. The reader's zoom lasts until `subject` changes. The settings of an
 * axis may be a function of the curves that the reader has not hidden.
 */
function draw(id, traces, { x = countingAxis, y = {}, subject = "", alwaysNamed = false, note, ...more } = {}) {
  showCard(id, traces.length > 0);
  pendingCharts.delete(id);
  if (!traces.length) return;
  if (note != null) annotate(id, note);
  const listed = traces.filter(({ showlegend }) => showlegend !== false);
  const hasLegend = alwaysNamed || listed.length > 1;
  showLegend(id, hasLegend ? listed : []);
  const data = traces.map((trace) => ({
    ...trace,
    name: plain(shortened(trace.name ?? "", 60)),
    visible: !(hasLegend && hiddenCurves.has(curveKey(id, trace))),
  }));
  const shown = data.filter(({ visible, showlegend }) => visible && showlegend !== false);
  const [across, up] = [x, y].map((settings) => (typeof settings === "function" ? settings(shown) : settings));
  const layout = {
    margin: { l: 48, r: 12, t: 8, b: 44 }, // where the labels need more, Plotly draws twice
    paper_bgcolor: "transparent",
    plot_bgcolor: "transparent",
    font: { family: getComputedStyle(document.body).fontFamily, size: 11, color: cssValue("--faint") },
    xaxis: axis({ showgrid: false, showline: true, exponentformat: "SI", hoverformat: ",d", ...across }),
    yaxis: axis({ hoverformat: ".4~g", ...up }),
    showlegend: false,
    hovermode: traces.length > 12 ? "closest" : "x unified",
    hoverdistance: -1, // samples lie far apart, so the nearest counts
    hoverlabel: {
      bgcolor: cssValue("--card"),
      bordercolor: cssValue("--line"),
      font: { color: cssValue("--text") },
      namelength: -1,
    },
    uirevision: `of ${subject}`,
    ...more,
  };
  if (!pendingCharts.size) setTimeout(drawNext);
  pendingCharts.set(id, { data, layout });
}

/** One at a time, so that the first shows at once and the page keeps answering. */
function drawNext() {
  if (!window.Plotly) return setTimeout(drawNext, 20); // it loads after the rest of the page
  const [next] = pendingCharts;
  if (!next) return;
  const [id, { data, layout }] = next;
  pendingCharts.delete(id);
  if (pendingCharts.size) setTimeout(drawNext);
  const { clientWidth: width, clientHeight: height, layout: drawn } = byId(id);
  // Plotly keeps a zoom as numbers, which an axis that turned logarithmic would take for exponents.
  if (layout.yaxis.type && drawn?.uirevision === layout.uirevision && drawn.yaxis.autorange === false) {
    layout.yaxis.type = drawn.yaxis.type;
  }
  const options = { displayModeBar: false, showTips: false, typesetMath: false }; // a name may hold dollar signs
  if (!width) return;
  Plotly.react(id, data, { ...layout, width, height }, options);
  if (!drawn) byId(id).on("plotly_doubleclick", () => setTimeout(update)); // which ends the zoom, and frees the axis
}

// Plotly in the page's colours.

const cssValue = (name) => getComputedStyle(document.documentElement).getPropertyValue(name).trim();

const palette = () => cssValue("--series").split(" ");
const colour = (index) => palette()[index % palette().length];

// Plotly's names and those of CSS. Dashes tell curves apart once the colours are used up.
const DASHES = { solid: "solid", dash: "dashed", dot: "dotted" };
const dash = (index) => Object.keys(DASHES)[Math.floor(index / palette().length) % 3];

/** Plotly reads some HTML in its labels. */
const plain = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
const shortened = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);
const log10 = (values) => values.map((value) => (value > 0 ? Math.log10(value) : null));

function curve(name, x, y, index, line = {}) {
  return {
    name,
    x,
    y,
    mode: x.length > 1 ? "lines" : "markers",
    line: { color: colour(index), dash: dash(index), width: 1.7, ...line },
  };
}

/** The area between two curves. */
function band(x, low, high, index) {
  const edge = { x, mode: "lines", line: { width: 0 }, hoverinfo: "skip", showlegend: false };
  return [
    { ...edge, y: low },
    { ...edge, y: high, fill: "tonexty", fillcolor: `${colour(index)}2e` },
  ];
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
      update({});
    };
    const stroke = element("i", { style: `border-top: 2px ${DASHES[trace.line.dash]} ${trace.line.color}` });
    const attributes = { type: "button", title: trace.name, "aria-pressed": !hiddenCurves.has(key), click };
    return element("button", attributes, stroke, shortened(trace.name, 30));
  });
  fill(`${id}-legend`, ...entries);
}

const pendingCharts = new Map();

/**
 * A chart with nothing to show hides its card. The reader's zoom lasts until `subject` changes. The settings of an
 * axis may be a function of the curves that the reader has not hidden.
 */
function draw(id, traces, { x = countingAxis, y = {}, subject = "", alwaysNamed = false, ...more } = {}) {
  showCard(id, traces.length > 0);
  pendingCharts.delete(id);
  if (!traces.length) return;
  const named = traces.filter(({ showlegend }) => showlegend !== false);
  const hasLegend = alwaysNamed || named.length > 1;
  showLegend(id, hasLegend ? named : []);
  const data = traces.map((trace) => ({
    ...trace,
    name: plain(shortened(trace.name ?? "", 40)),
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
  const { clientWidth: width, clientHeight: height } = byId(id);
  const options = { displayModeBar: false, showTips: false, typesetMath: false }; // a name may hold dollar signs
  if (width) Plotly.react(id, data, { ...layout, width, height }, options);
}

// Plotly in the page's colours.

const cssValue = (name) => getComputedStyle(document.documentElement).getPropertyValue(name).trim();

function colour(index) {
  const series = cssValue("--series").split(" ");
  return series[index % series.length];
}

/** Plotly reads some HTML in its labels. */
const plain = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
const shortened = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);
const log10 = (values) => values.map((value) => (value > 0 ? Math.log10(value) : null));

function curve(name, x, y, index, line = {}) {
  return {
    name: plain(shortened(name, 40)),
    x,
    y,
    mode: x.length > 1 ? "lines" : "markers",
    line: { color: colour(index), width: 1.7, ...line },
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

const pendingCharts = new Map();

/** A chart with nothing to show hides its card. The reader's zoom lasts until `subject` changes. */
function draw(id, traces, { x = {}, y = {}, subject = "", ...more } = {}) {
  showCard(id, traces.length > 0);
  pendingCharts.delete(id);
  if (!traces.length) return;
  const layout = {
    margin: { l: 44, r: 10, t: 8, b: 36 },
    paper_bgcolor: "transparent",
    plot_bgcolor: "transparent",
    font: { family: getComputedStyle(document.body).fontFamily, size: 11, color: cssValue("--faint") },
    xaxis: axis({ title: "iteration", showgrid: false, showline: true, exponentformat: "SI", hoverformat: ",d", ...x }),
    yaxis: axis({ hoverformat: ".4~g", ...y }),
    showlegend: traces.filter((trace) => trace.showlegend !== false).length > 1,
    legend: { orientation: "h", x: 0, y: 1.01, yanchor: "bottom", traceorder: "normal" },
    hovermode: traces.length > 12 ? "closest" : "x unified",
    hoverlabel: { bgcolor: cssValue("--card"), bordercolor: cssValue("--line"), font: { color: cssValue("--text") } },
    uirevision: `of ${subject}`,
    ...more,
  };
  if (!pendingCharts.size) setTimeout(drawNext);
  pendingCharts.set(id, { traces, layout });
}

/** One at a time, so that the first shows at once and the page keeps answering. */
function drawNext() {
  if (!window.Plotly) return setTimeout(drawNext, 20); // it loads after the rest of the page
  const [next] = pendingCharts;
  if (!next) return;
  const [id, { traces, layout }] = next;
  pendingCharts.delete(id);
  if (pendingCharts.size) setTimeout(drawNext);
  const { clientWidth: width, clientHeight: height } = byId(id);
  const options = { displayModeBar: false, showTips: false, typesetMath: false }; // a name may hold dollar signs
  if (width) Plotly.react(id, traces, { ...layout, width, height }, options);
}

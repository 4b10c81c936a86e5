// One column of a regression: each predictor against the truth, and its errors.

/** The baselines come first, so that the model lies on top. */
const byPredictor = (predicted, trace) =>
  Object.entries(predicted)
    .map(([name, values], index) => trace(index ? `baseline, ${spoken(name)}` : name, values, pen(index)))
    .reverse();

const valueAxis = (title) => ({ title, exponentformat: "SI", hoverformat: ",.5~g" });

function drawRegression(found, rows, chosen, subject) {
  const { kind, count, is_series: isSeries, points = [] } = found;
  const { truth = [], predicted = {} } = points[Math.max(chosen, 0)] ?? {};
  byId("no-points").hidden = kind !== "regression" || truth.length > 0;
  const column = rows[Math.max(chosen, 0)]?.name;
  const part =
    truth.length < count ? `, ${isSeries ? "the last " : ""}${whole(truth.length)} of ${whole(count)} values` : "";
  const options = { subject, note: column + part };
  drawOverTime(found, Math.max(chosen, 0), column, options);

  const cloud = (name, values, line) => ({ ...dots(name, truth, values, line), opacity: 0.55 });
  const clouds = byPredictor(predicted, cloud);
  const [low, high] = extent(clouds, "x");
  const axes = { x: valueAxis("truth"), y: valueAxis("predicted"), shapes: [guide(low, low, high, high)] };
  draw("against-truth", clouds, { ...options, ...axes, hovermode: "closest" });

  const errors = byPredictor(predicted, (name, values, line) => ({
    type: "histogram",
    bingroup: "errors",
    name,
    x: values.flatMap((value, at) => (value == null || truth[at] == null ? [] : [value - truth[at]])),
    marker: { color: line.color },
    opacity: 0.6,
  }));
  const zero = { ...guide(0, 0, 0, 1), yref: "paper" };
  const counted = { x: valueAxis("predicted minus truth"), y: { title: "count" }, barmode: "overlay", bargap: 0.06 };
  draw("errors", errors, { ...options, ...counted, shapes: [zero] });
}

/** A forecast has its own values for this chart, with their times. Other series have only their order. */
function drawOverTime({ count, is_series: isSeries, points, over_time: own, ahead }, place, column, options) {
  const { truth, predicted } = (own?.points ?? (isSeries ? points : null))?.[place] ?? {};
  if (!truth?.length) return draw("over-time", []);
  const times = own?.times ?? truth.map((_, at) => count - truth.length + at + 1);
  const lines = byPredictor(predicted, (name, values, line) =>
    curve(name, times, values, name === "model" ? line : { ...line, dash: "dot", width: 1.2 }),
  );
  const actual = curve("truth", times, truth, { color: cssValue("--text"), dash: "solid", width: 1.2 });
  const title = plain(own?.axis ?? "step of the validation data");
  const x = typeof times[0] === "string" ? { title, type: "date", hoverformat: "" } : countingAxis([actual], title);
  const series = own?.series ? ` of ${own.series}, one of ${whole(own.series_count)} series` : "";
  const horizon = ahead > 1 ? `one forecast of ${whole(ahead)} steps after another` : "each forecast one step ahead";
  const note = own ? `${column}${series}; ${horizon}` : options.note;
  draw("over-time", [actual, ...lines], { ...options, note, x, y: valueAxis("") });
}

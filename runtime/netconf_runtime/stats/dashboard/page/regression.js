// One column of a regression: each predictor against the truth, and its errors.

function drawRegression({ kind, count, is_series: isSeries, points = [] }, rows, chosen, subject) {
  const { truth = [], predicted = {} } = points[Math.max(chosen, 0)] ?? {};
  byId("no-points").hidden = kind !== "regression" || truth.length > 0;
  const byPredictor = (trace) =>
    Object.entries(predicted)
      .map(([name, values], index) => trace(index ? `baseline, ${spoken(name)}` : name, values, pen(index)))
      .reverse(); // so that the model lies on top
  const column = rows[Math.max(chosen, 0)]?.name;
  const part =
    truth.length < count ? `, ${isSeries ? "the last " : ""}${whole(truth.length)} of ${whole(count)} values` : "";
  const options = { subject, note: column + part };
  const value = (title) => ({ title, exponentformat: "SI", hoverformat: ",.5~g" });

  const steps = truth.map((_, at) => count - truth.length + at + 1);
  const lines = byPredictor((name, values, line) => curve(name, steps, values, line));
  const actual = curve("truth", steps, truth, { color: cssValue("--text"), dash: "solid", width: 1.2 });
  const time = { x: (curves) => countingAxis(curves, "step of the validation data"), y: value("") };
  draw("over-time", isSeries && truth.length ? [actual, ...lines] : [], { ...options, ...time });

  const clouds = byPredictor((name, values, line) => ({ ...dots(name, truth, values, line), opacity: 0.55 }));
  const [low, high] = extent(clouds, "x");
  const axes = { x: value("truth"), y: value("predicted"), shapes: [guide(low, low, high, high)] };
  draw("against-truth", clouds, { ...options, ...axes, hovermode: "closest" });

  const errors = byPredictor((name, values, line) => ({
    type: "histogram",
    bingroup: "errors",
    name,
    x: values.flatMap((value, at) => (value == null || truth[at] == null ? [] : [value - truth[at]])),
    marker: { color: line.color },
    opacity: 0.6,
  }));
  const zero = { ...guide(0, 0, 0, 1), yref: "paper" };
  const counted = { x: value("predicted minus truth"), y: { title: "count" }, barmode: "overlay", bargap: 0.06 };
  draw("errors", errors, { ...options, ...counted, shapes: [zero] });
}

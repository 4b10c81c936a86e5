// How the finished model does on its validation data.

const DETAILS = {
  precision: "Precision",
  recall: "Recall",
  f1: "F1",
  roc_auc: "ROC area",
  rmse: "RMSE",
  mae: "MAE",
  r2: "R²",
  correlation: "Correlation",
};

/** A character model has classes such as the space and the line break. */
const legible = (name) => (name.trim() ? name : JSON.stringify(name));

function showEvaluation(_, { name, evaluations }) {
  const found = evaluations[view.output] ?? evaluations[0];
  const rows = (found?.rows ?? []).map((row) => ({ ...row, name: legible(row.name) }));
  const { curves = [], macro = {}, confusion } = found ?? {};
  const outputs = evaluations.length > 1 ? evaluations.map(({ output }) => output) : [];
  const subject = `${name} ${found?.output}`;
  showCard("unevaluated", !found);
  fill("outputs", ...choices(outputs, evaluations.indexOf(found), (output) => update({ output })));

  const keys = Object.keys(DETAILS).filter((key) => rows.some((row) => key in row));
  const averages = keys.map((key) => [DETAILS[key] + (rows.length > 1 ? ", macro" : ""), number(macro[key])]);
  const totals = { Evaluated: found && whole(found.count), Accuracy: number(found?.accuracy) };
  fill("measures", ...figures({ ...totals, ...Object.fromEntries(averages) }));
  const cells = (row) =>
    keys.map((key) => (found.kind === "regression" ? number(row[key]) : row[key]?.toFixed(3)) ?? "–");
  showCard("details", found);
  fill(
    "details",
    table(
      rows.map((row) => [row.name, ...cells(row)]),
      ["", ...keys.map((key) => DETAILS[key])],
    ),
  );

  drawConfusion(
    confusion,
    rows.map((row) => row.name),
    subject,
  );
  const byClass = (x, y) => curves.map((points, index) => curve(rows[index].name, points[x], points[y], index));
  const share = (title) => ({ title, range: [-0.02, 1.02], hoverformat: ".3f" });
  const options = { subject, hovermode: "closest" };
  const chance = {
    type: "line",
    x0: 0,
    y0: 0,
    x1: 1,
    y1: 1,
    line: { color: cssValue("--faint"), width: 1, dash: "dot" },
  };
  const rates = { x: share("false positive rate"), y: share("true positive rate") };
  draw("roc", byClass("false_positive_rate", "recall"), { ...options, ...rates, shapes: [chance] });
  draw("precision", byClass("recall", "precision"), { ...options, x: share("recall"), y: share("precision") });
  pairCards("confusion", "roc");
  pairCards("details", "precision");
}

/** Shaded by the share of each actual class, so that a rare class shows as clearly as a common one. */
function drawConfusion(counts, names, subject) {
  if (!counts) return draw("confusion", []);
  const shares = counts.map((row) => {
    const total = row.reduce((sum, count) => sum + count, 0);
    return row.map((count) => count / (total || 1));
  });
  const labels = names.map((name) => plain(shortened(name, 18)));
  const heatmap = {
    type: "heatmap",
    z: shares,
    zmin: 0,
    zmax: 1,
    text: counts,
    texttemplate: names.length <= 15 ? "%{text}" : "",
    textfont: { size: 13, color: cssValue("--text") },
    customdata: labels.map((actual) => labels.map((predicted) => `${actual} taken for ${predicted}`)),
    hovertemplate: "%{customdata}: %{text}<extra></extra>",
    colorscale: [
      [0, cssValue("--page")],
      [1, cssValue("--shade")],
    ],
    showscale: false,
    xgap: names.length <= 30 ? 3 : 0,
    ygap: names.length <= 30 ? 3 : 0,
  };
  const ticks = { tickvals: [...names.keys()], ticktext: labels, showgrid: false, showline: false, ticks: "" };
  const classes = { ...ticks, showticklabels: names.length <= 30 };
  const axes = { x: { ...classes, title: "predicted" }, y: { ...classes, title: "actual", autorange: "reversed" } };
  draw("confusion", [heatmap], { ...axes, subject, hovermode: "closest" });
}

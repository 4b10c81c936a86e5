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

const classLink = ({ name }) => ({ value: name, text: link(name, () => go({ class: name })) });

function showEvaluation(_, { name, evaluations }) {
  const found = evaluations.find(({ output }) => output === view.output) ?? evaluations[0] ?? {};
  const { kind, macro = {}, row_count: total } = found;
  const rows = (found.rows ?? []).map((row) => ({ ...row, name: legible(row.name) }));
  const chosen = rows.findIndex((row) => row.name === view.class);
  const isRegression = kind === "regression";
  const subject = `${name} ${found.output} ${chosen}`;
  showCard("unevaluated", !kind);
  const outputs = evaluations.length > 1 ? evaluations.map(({ output }) => output) : [];
  fill("outputs", ...choices(outputs, found.output, (output) => go({ output, class: null })));
  showPicker(rows, chosen, isRegression);

  const keys = Object.keys(DETAILS).filter((key) => rows.some((row) => key in row));
  const scope = chosen < 0 ? (rows.length > 1 ? ", macro" : "") : `, ${shortened(rows[chosen].name, 20)}`;
  const averages = keys.map((key) => [DETAILS[key] + scope, number((rows[chosen] ?? macro)[key])]);
  const totals = { Evaluated: kind && whole(found.count), Accuracy: number(found.accuracy) };
  fill("measures", ...figures({ ...totals, ...Object.fromEntries(averages) }));
  const cell = (value) => ({ value, text: isRegression ? number(value) : value?.toFixed(3) });
  const lines = rows.map((row) => [
    classLink(row),
    ...keys.map((key) => cell(row[key])),
    ...(isRegression ? [] : [support(row)]),
  ]);
  const measures = keys.map((key) => DETAILS[key]);
  showCard("details", kind);
  fill("details", sortable("details", lines, isRegression ? ["Column", ...measures] : ["Class", ...measures, "Count"]));
  annotate(
    "details",
    total > rows.length ? `${whole(rows.length)} of ${whole(total)}${isRegression ? "" : ", the commonest"}` : "",
  );

  showMistakes(found, rows, chosen);
  pairCards("details", "mistakes");
  drawCurves(found, rows, chosen, subject);
  drawRegression(found, rows, chosen, subject);
}

function showPicker(rows, chosen, isRegression) {
  const picker = byId("class");
  picker.parentNode.hidden = rows.length < 2;
  picker.previousElementSibling.textContent = isRegression ? "Column" : "Class";
  fill("class", new Option("All", ""), ...rows.map(({ name }) => new Option(name, name)));
  picker.value = rows[chosen]?.name ?? "";
  picker.onchange = () => go({ class: picker.value || null });
}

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

const spoken = (key) => key.replaceAll("_", " ");

const classLink = ({ name }) => ({ value: name, text: link(name, () => go({ class: name })) });

function showEvaluation(_, { name, evaluations }) {
  const found = evaluations.find(({ output }) => output === view.output) ?? evaluations[0] ?? {};
  const { kind, macro = {}, row_count: total } = found;
  const rows = (found.rows ?? []).map((row) => ({ ...row, name: legible(row.name) }));
  const chosen = rows.findIndex((row) => row.name === view.class);
  const isRegression = kind === "regression";
  const subject = `${name} ${found.output} ${chosen}`;
  showCard("unevaluated", !kind);
  showCard("refitted", found.refitted_on);
  fill("shortfall", ...findings(found.warnings ?? []));
  const outputs = evaluations.length > 1 ? evaluations.map(({ output }) => output) : [];
  fill("outputs", ...choices(outputs, found.output, (output) => go({ output, class: null })));
  showPicker(rows, chosen, isRegression);

  const keys = Object.keys(DETAILS).filter((key) => rows.some((row) => key in row));
  const scope = chosen < 0 ? (rows.length > 1 ? ", macro" : "") : `, ${shortened(rows[chosen].name, 20)}`;
  const averages = keys.map((key) => [DETAILS[key] + scope, number((rows[chosen] ?? macro)[key])]);
  const totals = { Evaluated: kind && whole(found.count), Accuracy: number(found.accuracy) };
  const trivial = (key, { baselines = {} }) =>
    Object.entries(baselines).flatMap(([name, each]) =>
      each[key] == null ? [] : [`baseline, ${spoken(name)}: ${number(each[key])}`],
    );
  const notes = Object.fromEntries(keys.map((key) => [DETAILS[key] + scope, trivial(key, rows[chosen] ?? found)]));
  notes.Accuracy = trivial("accuracy", found);
  fill("measures", ...figures({ ...totals, ...Object.fromEntries(averages) }, notes));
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
  showColumns(found);
}

function showColumns({ columns = [], column_count: total, importance }) {
  showCard("columns", columns.length);
  const most = Math.max(...columns.map(({ rise }) => rise ?? 0));
  const bar = ({ rise, deviation }) => {
    const text = number(rise, 3) + (deviation ? ` ± ${number(deviation, 2)}` : "");
    const meter = element("meter", { value: most > 0 ? rise / most : 0 });
    return rise == null ? null : { value: rise, text: element("span", {}, text, meter) };
  };
  const rows = columns.map((column) => [
    column.name,
    ...(importance ? [bar(column)] : []),
    column.inputs,
    { value: column.steps, text: element("div", { class: "long" }, column.steps) },
  ]);
  const rise = importance ? [`Rise in ${DETAILS[importance.metric] ?? spoken(importance.metric)}`] : [];
  fill("columns", sortable("columns", rows, ["Column", ...rise, "Inputs", "What the pipeline did"]));
  const { repeats, examples } = importance ?? {};
  const method = importance
    ? `when one is shuffled among ${whole(examples)} examples, ${repeats > 1 ? `${repeats} times` : "once"}; ` +
      "columns that say the same hide each other"
    : "their importance was not measured, so they stand in the data's order";
  annotate("columns", method + (total > columns.length ? `; ${whole(columns.length)} of ${whole(total)}` : ""));
}

function showPicker(rows, chosen, isRegression) {
  const picker = byId("class");
  picker.parentNode.hidden = rows.length < 2;
  picker.previousElementSibling.textContent = isRegression ? "Column" : "Class";
  fill("class", new Option("All", ""), ...rows.map(({ name }) => new Option(name, name)));
  picker.value = rows[chosen]?.name ?? "";
  picker.onchange = () => go({ class: picker.value || null });
}

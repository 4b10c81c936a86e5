// Which classes are taken for which, and their curves. Of many, the worst are shown, or those round the chosen one.

const MOST_IN_MATRIX = 30;
const WORST_IN_MATRIX = 15;
const MOST_CURVES = 10;
const MOST_MISTAKES = 50;

const support = (row) => row.true_positives + row.false_negatives;

function showMistakes({ kind, mistakes }, rows, chosen) {
  showCard("confusion", mistakes);
  showCard("mistakes", kind === "classification");
  const missing = mistakes ? "None." : "This run recorded none, for so many classes.";
  const pairs = (mistakes ?? []).filter(([actual, taken]) => chosen < 0 || actual === chosen || taken === chosen);
  const lines = pairs.slice(0, MOST_MISTAKES).map(([actual, taken, count]) => {
    const share = count / support(rows[actual]);
    return [
      classLink(rows[actual]),
      classLink(rows[taken]),
      count,
      { value: share, text: `${number(100 * share, 2)}%` },
    ];
  });
  const headings = ["Actual", "Taken for", "Count", "Of the class"];
  fill("mistakes", lines.length ? sortable("mistakes", lines, headings) : element("span", {}, missing));
  const involving = chosen < 0 ? "" : `with ${rows[chosen].name}`;
  annotate("mistakes", `${pairs.length > MOST_MISTAKES ? `the first ${MOST_MISTAKES} ` : ""}${involving}`);
  if (!mistakes) return;

  const isWhole = rows.length <= MOST_IN_MATRIX;
  const worst = new Set([...(chosen < 0 ? [] : [chosen]), ...pairs.flatMap((pair) => pair.slice(0, 2))]);
  const shown = isWhole ? [...rows.keys()] : [...worst].slice(0, WORST_IN_MATRIX).sort((a, b) => a - b);
  showCard("confusion", shown.length);
  fill("confusion", matrix(shown, rows, mistakes, chosen));
  const part = isWhole ? "" : `; the ${shown.length} most confused of ${whole(rows.length)} classes ${involving}`;
  annotate("confusion", `actual down, predicted across${part}`);
}

/** Shaded by the share of each actual class, so that a rare class shows as clearly as a common one. */
function matrix(shown, rows, mistakes, chosen) {
  const counts = new Map(mistakes.map(([actual, taken, count]) => [`${actual} ${taken}`, count]));
  const cell = (actual, taken) => {
    const count = actual === taken ? rows[actual].true_positives : (counts.get(`${actual} ${taken}`) ?? 0);
    const style = `--share: ${(100 * count) / (support(rows[actual]) || 1)}%`;
    const title = `${rows[actual].name} taken for ${rows[taken].name}`;
    return element("div", { style, title, class: count ? "" : "none" }, whole(count));
  };
  const heading = (at) => element(at === chosen ? "strong" : "span", {}, rows[at].name);
  const lines = shown.map((actual) => [heading(actual), ...shown.map((taken) => cell(actual, taken))]);
  const letters = shown.reduce((sum, at) => sum + rows[at].name.length, 0);
  return filled(
    table(lines, ["", ...shown.map(heading)]),
    { class: letters > 45 && letters > 2 * shown.length ? "upright" : "" },
    [],
  );
}

function drawCurves({ kind, curves = [] }, rows, chosen, subject) {
  const present = [...curves.keys()].filter((at) => support(rows[at]));
  const worst = [...present].sort(byValue((at) => rows[at].roc_auc)).slice(0, MOST_CURVES);
  const shown = present.filter((at) => (chosen < 0 ? worst.includes(at) : at === chosen));
  const note =
    chosen < 0 && shown.length < present.length
      ? `the ${shown.length} lowest of ${whole(present.length)}; choose a class for its own`
      : "";
  byId("no-curves").hidden = !kind || kind === "regression" || shown.length > 0;
  byId("no-curves").textContent = curves.length
    ? "There are no curves, since the validation data has no example of this class."
    : "No ROC curves were recorded, for so many classes and examples.";
  const byClass = (x, y) => shown.map((at, index) => curve(rows[at].name, curves[at][x], curves[at][y], pen(index)));
  const share = (title) => ({ title, range: [-0.02, 1.02], hoverformat: ".3f" });
  const options = { subject, note, hovermode: "closest", alwaysNamed: true };
  const rates = { x: share("false positive rate"), y: share("true positive rate") };
  draw("roc", byClass("false_positive_rate", "recall"), { ...options, ...rates, shapes: [guide(0, 0, 1, 1)] });
  draw("precision", byClass("recall", "precision"), { ...options, x: share("recall"), y: share("precision") });
}

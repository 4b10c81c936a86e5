// Which run wrote the best model, and how the runs differ.

function showComparison(comparison, runs) {
  showCard("ranking", comparison?.measures.length);
  showCard("differences", comparison);
  if (!comparison) return;
  if (comparison.measures.length) showRanking(comparison, runs);
  const { differences, unknown } = comparison;
  const breakable = (path) =>
    element("span", {}, ...path.split(/(?=\.)/).flatMap((part) => [part, element("wbr", {})]));
  const cell = (value) => (value.length > 16 ? element("div", { class: "long" }, value) : value || "–");
  const lines = [
    ["", ...comparison.runs],
    ...differences.map(({ path, values }) => [breakable(path), ...values.map(cell)]),
  ];
  const [headings, ...rows] =
    comparison.runs.length > FEW_RUNS ? lines[0].map((_, at) => lines.map((line) => line[at])) : lines;
  fill("differences", differences.length ? table(rows, headings) : element("span", {}, "No recorded setting differs."));
  annotate("differences", unknown.length ? `not recorded of every run: ${unknown.join(", ").toLowerCase()}` : "");
}

function showRanking({ runs: names, measures, warnings }, runs) {
  const [{ sign, values }] = measures;
  const order = [...names.keys()].sort(byValue((at) => (values[at] == null ? null : sign * values[at])));
  const texts = measures.map(({ values }) => distinctly(values));
  const rows = order.map((at) => {
    const run = named(runs, names[at]);
    const [found] = run.evaluations;
    const figure = ({ values, best }, column) => marked(texts[column][at], best != null && values[at] === best);
    const epoch = found?.refitted_on ? { value: found.epoch, text: `${whole(found.epoch)}, refitted` } : found?.epoch;
    return [runLink(run.name, run.name, "evaluation"), stateOf(run), ...measures.map(figure), epoch, found?.count];
  });
  const headings = ["Run", "State", ...measures.map(({ name }) => name), "Epoch written", "Evaluated"];
  fill("ranking", sortable("ranking", rows, headings));
  const isRefitted = names.some((name) => named(runs, name).evaluations[0]?.refitted_on);
  const before = "; one that was refitted on all examples has its figure from before that";
  annotate("ranking", `the models that were written, on their validation data${isRefitted ? before : ""}`);
  fill("ranking-warnings", ...findings(warnings));
}

/** With as many digits as tell the values apart, up to those of a float32. */
function distinctly(values) {
  const texts = (digits) => values.map((value) => number(value, digits));
  const digits = [4, 5, 6].find((digits) => new Set(texts(digits)).size === new Set(values).size) ?? 7;
  return texts(digits).map((text, at) => ({ text, value: values[at] }));
}

const marked = ({ text, value }, isBest) => ({
  value,
  text: isBest ? element("strong", {}, element("mark", {}, "best"), " ", text) : text,
});

const runLink = (label, run, page) => ({
  value: label,
  text: run ? link(String(label), () => go({ run, page })) : label,
});

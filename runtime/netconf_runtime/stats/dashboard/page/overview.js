// The first page: scores of all runs, and advice and layers of the chosen one.

const FEW_RUNS = 4; // of more, such as a study has, all but the chosen one step back

function showOverview({ runs, differences }, run) {
  fill("figures", ...figures(headline(run)));
  fill("advice", ...run.advice.map(adviceCard));
  fill("facts", table(facts(run)));
  showDifferences(runs, differences);
  const overlaid = (curves) =>
    runs.flatMap((each, index) => {
      const all = curves(each, index, runs);
      if (runs.length <= FEW_RUNS || each === run) return all;
      return all.slice(-1).map((main) => ({ ...main, opacity: 0.45, line: { ...main.line, width: 1 } }));
    });
  draw("score", overlaid(scoreCurves), { y: scoreAxis });
  const byLayer = (figure) =>
    run.layers.flatMap((layer, index) =>
      layer[figure] ? [curve(layer.name, run.sampled, log10(layer[figure]), index)] : [],
    );
  const subject = run.name;
  draw("ratios", byLayer("ratio"), { subject, shapes: usualRatios() });
  draw("epochs", overlaid(epochCurves), { x: (curves) => countingAxis(curves, "epoch"), y: scoreAxis });
  const spans = run.model["Truncated BPTT"] ? ": of a window in training, and of a sequence in validation" : "";
  byId("epochs-note").textContent = `score by epoch${spans}`;
  pairCards("ratios", "epochs");
  draw("activations", byLayer("deviation"), { subject });
  draw("gradients", byLayer("gradient"), { subject });
  draw("updates", byLayer("update"), { subject });
}

function headline({ status, scores, epochs }) {
  const validation = epochs.validation.filter((score) => score != null);
  return {
    Score: number(smoothed(scores.mean).at(-1)),
    "Validation score": number(validation.at(-1)),
    Iterations: whole(status.iteration),
    Epochs: status.epoch ? whole(status.epoch) : null,
    "Training time": duration(status.seconds),
  };
}

const bestValidation = ({ validation }) => Math.min(...validation.filter((score) => score != null));

function facts({ model, status, epochs, pace }) {
  // From the end of the first update, which waits for the compiler.
  const speed = (counts) => number((counts.at(-1) - counts[0]) / (pace.seconds.at(-1) - pace.seconds[0]));
  const time = (seconds) => new Date(1000 * seconds).toLocaleString([], { dateStyle: "medium", timeStyle: "medium" });
  const lowest = bestValidation(epochs);
  const best = epochs.number[epochs.validation.indexOf(lowest)];
  return Object.entries({
    ...model,
    "Batch size": status.batch_size && whole(status.batch_size),
    "Iterations a second": speed(pace.iteration),
    "Examples a second": speed(pace.examples),
    "Best validation score": best && `${number(lowest)}, in epoch ${whole(best)}`,
    Began: time(status.began),
    "Last update": time(status.updated),
  }).filter(([, value]) => value);
}

function adviceCard({ code, message, notes, help }) {
  const options = /(--[a-z]+ (?:'[^']*'|"'"|[^\s,'"])+(?: --[a-z]+ (?:'[^']*'|"'"|[^\s,'"])+)*)/;
  const remedy = help.split(options).map((part, index) => (index % 2 ? element("code", {}, part) : part));
  const title = [element("small", {}, code), element("strong", {}, message)];
  return element("div", { class: "card" }, ...title, element("p", {}, ...notes.map((note) => `${note}; `), ...remedy));
}

function showDifferences(runs, differences) {
  showCard("differences", runs.length > 1);
  const breakable = (path) =>
    element("span", {}, ...path.split(/(?=\.)/).flatMap((part) => [part, element("wbr", {})]));
  const cell = (value) => (value?.length > 16 ? element("div", { class: "long" }, value) : value || "–");
  const best = runs.map(({ epochs }) => number(bestValidation(epochs)));
  const lines = [
    ["", ...runs.map((run) => run.name)],
    ...differences.map(({ path, values }) => [breakable(path), ...values.map(cell)]),
    ...(best.some(Boolean) ? [["Best validation score", ...best.map(cell)]] : []),
  ];
  const [headings, ...rows] = runs.length > FEW_RUNS ? lines[0].map((_, at) => lines.map((line) => line[at])) : lines;
  const same = element("span", {}, "The settings are the same.");
  fill("differences", differences.length ? table(rows, headings) : same);
}

/** Logarithmic once the scores span more than a linear axis can show. */
function scoreAxis(curves) {
  const [lowest, highest] = extent(curves, "y");
  const decades = Math.log10(highest) - Math.log10(lowest);
  return Number.isFinite(decades) && decades > Math.log10(200)
    ? { type: "log", dtick: Math.ceil(decades / 7), tickformat: "~g" }
    : { type: "linear" };
}

/** The mean of the neighbours on both sides, fewer at the start, where the score falls fast. */
function smoothed(values) {
  const most = Math.floor(values.length / 80);
  return values.map((_, index) => {
    const reach = Math.min(most, Math.floor(index / 3));
    const near = values.slice(index - reach, index + reach + 1);
    return near.reduce((sum, value) => sum + value, 0) / near.length;
  });
}

function scoreCurves({ name, scores: { iteration, mean, low, high } }, index, runs) {
  const isThinned = low.some((value, at) => value !== high[at]);
  const raw = {
    ...curve(name, iteration, mean, index, { width: 1 }),
    opacity: 0.25,
    hoverinfo: "skip",
    showlegend: false,
  };
  const behind = isThinned ? band(iteration, low, high, index) : [raw];
  const trend = curve(runs.length > 1 ? name : "smoothed score", iteration, smoothed(mean), index, { width: 2 });
  return [...behind, trend].map((trace) => ({ ...trace, legendgroup: String(index) }));
}

function epochCurves({ name, epochs }, index, runs) {
  if (!epochs.validation.some((score) => score != null)) return [];
  if (runs.length === 1) {
    return [
      curve("training", epochs.number, epochs.score, 0),
      curve("validation", epochs.number, epochs.validation, 1),
    ];
  }
  return [
    curve(`${name}, training`, epochs.number, epochs.score, index, { dash: "dot", width: 1.2 }),
    curve(`${name}, validation`, epochs.number, epochs.validation, index),
  ];
}

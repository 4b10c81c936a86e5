// A study: the table of `tune`, the result against each setting, and how much each matters.

const OWN_COLUMNS = 4; // trial, outcome, metric and epoch, after which the settings come
const MARKERS = { finished: "circle", pruned: "circle-open", diverged: "x", failed: "x-open" };

/** The study calls a trial "running" until it ends, even while nobody works on it. */
function outcomeOf({ outcome, run }) {
  const isIdle = outcome === "running" && run && stateOf(named(view.data.runs, run)) !== "Training";
  return isIdle && named(view.data.runs, run).status.state !== "finished" ? "unfinished" : outcome;
}

function stateOfStudy({ trials }) {
  const isLive = !view.data.taken && !view.isCutOff && trials.some((trial) => outcomeOf(trial) === "running");
  return isLive ? "Searching" : "Idle";
}

function showStudy({ studies, runs }, study) {
  const { name, metric, sign, headings, trials, importance } = study;
  fill(
    "studies",
    ...choices(studies.length > 1 ? studies.map(({ name }) => name) : [], name, (study) => go({ study })),
  );
  const best = trials.find((trial) => trial.is_best);
  const outcomes = trials.map(outcomeOf);
  const counts = outcomes.map((outcome) => [
    capitalized(outcome),
    whole(outcomes.filter((each) => each === outcome).length),
  ]);
  const winner = { "Best trial": best ? String(best.number) : "none yet", [`Best ${metric}`]: number(best?.value, 5) };
  fill("study-figures", ...figures({ ...winner, ...Object.fromEntries(counts) }));
  const stopped = trials.filter((trial) => outcomeOf(trial) === "unfinished");
  fill("study-notices", ...findings(stopped.flatMap(({ run }) => named(runs, run).status.failure ?? []).slice(0, 1)));

  const hasReasons = trials.some(({ reason }) => reason);
  const rows = trials.map((trial, at) => [
    runLink(trial.number, trial.run, "overview"),
    outcomes[at],
    marked({ text: number(trial.value, 5), value: trial.value }, trial.is_best),
    ...trial.cells.slice(OWN_COLUMNS - 1),
    ...(hasReasons ? [{ value: trial.reason, text: element("div", { class: "long" }, trial.reason) }] : []),
  ]);
  const ties = ["accuracy", "f1", "roc_auc"].includes(metric) ? ", and the score breaks ties" : "";
  fill("trials", sortable(`trials of ${name}`, rows, hasReasons ? [...headings, "reason"] : headings));
  annotate(
    "trials",
    `${metric} on the validation data, in each trial's best epoch; ${sign > 0 ? "less" : "more"} is better${ties}`,
  );

  const shares = importance.map(([path, share]) => [
    path,
    element("meter", { value: share }),
    `${whole(100 * share)}%`,
  ]);
  fill("importance", shares.length ? table(shares) : element("span", {}, "It needs six trials that have ended."));
  const columns = [...headings.keys()].filter((column) => !column || column >= OWN_COLUMNS);
  chartCards(
    "effects",
    columns.map((column) => `${capitalized(metric)} by ${headings[column]}`),
  );
  columns.forEach((column, place) => drawEffect(`effects-${place}`, study, column));
}

/** With fewer ticks than Plotly would take, whose labels run into each other. */
function narrowLogAxis(points) {
  const [low, high] = extent(points, "x");
  const decades = Math.log10(high / low);
  return { ...LOG_AXIS, nticks: 4, ...(decades > 0.8 && { dtick: decades > 1.9 ? Math.ceil(decades / 5) : "D2" }) };
}

/** A trial that has no result, or one far worse than the others', is drawn at the chart's worse edge. */
function drawEffect(id, { name, metric, sign, headings, trials, logarithmic }, column) {
  const costs = trials.flatMap(({ value }) => (value == null ? [] : [sign * value])).sort((a, b) => a - b);
  const usual = costs[Math.floor((costs.length - 1) / 2)];
  const worst = costs.findLast((cost) => cost <= usual + 10 * Math.max(usual - costs[0], Math.abs(usual))) ?? 0;
  const edge = sign * (worst + 0.12 * (worst - costs[0] || Math.abs(worst) || 1));
  const isBeyond = ({ value }) => value == null || sign * value > worst;
  const points = Object.entries(MARKERS).flatMap(([outcome, symbol], index) => {
    const some = trials.filter((trial) => trial.outcome === outcome && trial.cells[column] != null);
    const arrow = `triangle-${sign > 0 ? "up" : "down"}${outcome === "pruned" ? "-open" : ""}`;
    const trace = dots(
      outcome,
      some.map(({ cells }) => plain(cells[column])),
      some.map((trial) => (isBeyond(trial) ? edge : trial.value)),
      pen(index),
    );
    trace.marker.symbol = some.map((trial) => (trial.value != null && isBeyond(trial) ? arrow : symbol));
    trace.marker.size = some.map((trial) => (trial.is_best ? 14 : 8));
    trace.text = some.map((trial) => `trial ${trial.number}, ${outcome}: ${number(trial.value, 5) ?? "no result"}`);
    return some.length ? [{ ...trace, hovertemplate: "%{text}<extra></extra>" }] : [];
  });
  const path = headings[column];
  const isNumeric = points.every(({ x }) => x.every((value) => Number.isFinite(Number(value))));
  const scale = logarithmic.includes(path)
    ? narrowLogAxis(points)
    : { type: isNumeric ? "linear" : "category", exponentformat: "e" };
  const isCut = trials.some((trial) => trial.outcome in MARKERS && isBeyond(trial));
  draw(id, points, {
    x: { ...(!column && countingAxis(points)), title: plain(path), ...scale },
    y: { title: metric },
    subject: `${name} ${path}`,
    hovermode: "closest",
    alwaysNamed: true,
    note: isCut ? "crosses and triangles lie beyond the chart" : "",
  });
}

// The charts of the score, by iteration and by epoch, with all runs overlaid.

const FEW_RUNS = 4; // of more, such as a study has, all but the chosen one step back
const EXPLOSION = 10; // times a run's first score

function drawScores(runs, run) {
  const overlaid = (curves) =>
    runs.flatMap((each, index) => {
      const all = curves(each, pen(index, "runs")).map((trace) => ({ ...trace, meta: index }));
      if (runs.length <= FEW_RUNS || each === run) return all;
      return all.slice(-1).map((main) => ({ ...main, opacity: 0.45, line: { ...main.line, width: 1 } }));
    });
  const exploded = runs.every(hasExploded) ? [] : runs.filter(hasExploded);
  const y = (curves) => scoreAxis(curves, ({ meta }) => exploded.includes(runs[meta]));
  const cut = exploded.length
    ? `; the axis leaves out the peaks of ${exploded.map(({ name }) => name).join(", ")}`
    : "";
  draw("score", overlaid(scoreCurves), { y, note: pointsNote(run.scores) + cut });

  const unlike = runs.find((each) => each.unlike_scores)?.unlike_scores;
  const byEpoch = (...kinds) =>
    overlaid(({ name, epochs }, line) =>
      (epochs.validation.some((score) => score != null) ? kinds : []).map((kind) => {
        const label = runs.length > 1 ? `${name}, ${kind}` : kind;
        if (kind === "validation") return curve(label, epochs.number, epochs.validation, line);
        return curve(label, epochs.number, epochs.score, { ...line, dash: "dot", width: 1.3 });
      }),
    );
  const axes = { x: (curves) => countingAxis(curves, "epoch"), y };
  const validation = unlike ? byEpoch("validation") : byEpoch("training", "validation");
  draw("epochs", validation, { ...axes, note: unlike ? "in validation" : "in training and validation" });
  draw("training-epochs", unlike ? byEpoch("training") : [], { ...axes, note: `in training; ${unlike}` });
}

const hasExploded = ({ scores, first_score: [first] }) =>
  scores.high.some((score) => score > EXPLOSION * Math.abs(first));

function pointsNote({ iteration: [first, second] }) {
  const span = second - first;
  if (!(span > 1)) return "every score, not smoothed";
  const middle = span < 1000 ? "median" : span === 1000 ? "mean" : "median of the means of each thousand";
  return `a point is the ${middle} of ${whole(span)} iterations, and the band their whole range`;
}

function scoreCurves({ name, scores: { iteration, median, low, high } }, line) {
  const isThinned = low.some((value, at) => value !== high[at]);
  const traces = [
    ...(isThinned ? band(iteration, low, high, line) : []),
    curve(name, iteration, median, { ...line, width: 1.3 }),
  ];
  return traces.map((trace) => ({ ...trace, legendgroup: name }));
}

/** Fitted to the curves that are not `isLeftOut`, and logarithmic once they span more than a linear axis can show. */
function scoreAxis(curves, isLeftOut) {
  const kept = curves.filter((trace) => !isLeftOut(trace));
  const [lowest, highest] = extent(kept.length ? kept : curves, "y");
  const isLog = lowest > 0 && highest / lowest > 200;
  const margin = 0.05 * (highest - lowest || highest);
  const [minallowed, maxallowed] = isLog ? [lowest / 1.5, highest * 1.5] : [lowest - margin, highest + margin];
  return {
    ...(isLog ? LOG_AXIS : { type: "linear" }),
    ...(kept.length < curves.length && { autorangeoptions: { minallowed, maxallowed } }),
  };
}

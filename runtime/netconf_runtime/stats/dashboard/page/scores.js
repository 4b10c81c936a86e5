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
  const drawWithoutPeaks = (id, traces, note, x) => {
    const isSound = (trace) => !hasExploded(runs[trace.meta]);
    const [, top] = extent(
      traces.filter((trace) => isSound(trace) && !hiddenCurves.has(curveKey(id, trace))),
      "y",
    );
    const isCut = (trace) => Number.isFinite(top) && !isSound(trace) && trace.y.some((score) => score > top);
    const cut = [...new Set(traces.filter(isCut).map(({ meta }) => runs[meta].name))];
    const names = cut.length > FEW_RUNS ? `${cut.length} runs` : cut.join(", ");
    const below = (trace) => trace.y.map((score) => (score <= top ? score : trace.showlegend === false ? top : null));
    const kept = traces.map((trace) => (isCut(trace) ? { ...trace, y: below(trace) } : trace));
    draw(id, kept, { x, y: scoreAxis, note: note + (names && `; without the peaks of ${names}`) });
  };
  drawWithoutPeaks("score", overlaid(scoreCurves), pointsNote(runs));

  const unlike = runs.find((each) => each.unlike_scores)?.unlike_scores;
  const byEpoch = (...kinds) =>
    overlaid(({ name, epochs }, line) =>
      (epochs.validation.some((score) => score != null) ? kinds : []).map((kind) => {
        const label = runs.length > 1 ? `${name}, ${kind}` : kind;
        if (kind === "validation") return curve(label, epochs.number, epochs.validation, line);
        return curve(label, epochs.number, epochs.score, { ...line, dash: "dot", width: 1.3 });
      }),
    );
  const x = (curves) => countingAxis(curves, "epoch");
  const validation = unlike ? byEpoch("validation") : byEpoch("training", "validation");
  const averaged = runs.filter(({ status }) => isAveraged(status)).map(({ name }) => name);
  const whose = averaged.length < runs.length ? ` of ${averaged.join(", ")}` : "";
  const mean = averaged.length ? `; validation${whose} scores a running mean of the weights, without penalties` : "";
  drawWithoutPeaks("epochs", validation, (unlike ? "in validation" : "in training and validation") + mean, x);
  drawWithoutPeaks("training-epochs", unlike ? byEpoch("training") : [], `in training; ${unlike}`, x);
}

const hasExploded = ({ scores, first_score: [first] }) =>
  scores.high.some((score) => score > EXPLOSION * Math.abs(first));

function pointsNote(runs) {
  const spans = runs.map(({ scores: { iteration } }) => iteration[1] - iteration[0] || 1);
  const span = Math.max(...spans);
  if (span === 1) return "every score, not smoothed";
  const middle = span < 1000 ? "median" : span === 1000 ? "mean" : "median of the means of each thousand";
  const where = spans.every((each) => each === span) ? "" : "in the longest run, ";
  return `${where}a point is the ${middle} of ${whole(span)} iterations, and the band their whole range`;
}

function scoreCurves({ name, scores: { iteration, median, low, high } }, line) {
  const isThinned = low.some((value, at) => value !== high[at]);
  const traces = [
    ...(isThinned ? band(iteration, low, high, line) : []),
    curve(name, iteration, median, { ...line, width: 1.3 }),
  ];
  return traces.map((trace) => ({ ...trace, legendgroup: name }));
}

/** Logarithmic once the scores span more than a linear axis can show. */
function scoreAxis(curves) {
  const [lowest, highest] = extent(curves, "y");
  return lowest > 0 && highest / lowest > 200 ? LOG_AXIS : { type: "linear" };
}

// The first page: scores of all runs, and advice and layers of the chosen one.

const VALIDATION = "Validation score, latest";

function showOverview({ runs, comparison }, run) {
  const { progress } = run.status;
  const isLive = stateOf(run) === "Training";
  fill("figures", ...figures(headline(run, isLive), { [VALIDATION]: keptScore(run) }));
  fill(
    "progress",
    ...(isLive && progress != null ? [element("progress", { value: progress, "aria-label": "Training" })] : []),
  );
  fill("advice", ...findings(run.advice));
  fill("facts", table(facts(run)));
  showComparison(comparison, runs);
  drawScores(runs, run);
  const byLayer = (figure) =>
    run.layers.flatMap((layer, index) =>
      layer[figure] ? [curve(layer.name, run.sampled, log10(layer[figure]), pen(index))] : [],
    );
  const options = { subject: run.name, alwaysNamed: true };
  draw("ratios", byLayer("ratio"), { ...options, shapes: usualRatios() });
  byId("ratios")
    .closest(".card")
    .classList.toggle("alone", isCardShown("epochs") === isCardShown("training-epochs"));
  draw("activations", byLayer("deviation"), options);
  draw("gradients", byLayer("gradient"), options);
  draw("updates", byLayer("update"), options);
}

function headline({ status, scores, epochs }, isLive) {
  const { epoch, planned_epochs: planned, patient_until: until, refit, seconds_left: left, settings } = status;
  const bound = refit || settings.patience == null ? "" : planned ? ", at most" : ", at least";
  const mayEndSooner = isLive && !refit && until && until < (planned ?? Infinity);
  const mean = status.score ?? epochs.score.at(-1);
  return {
    [mean == null ? "Score" : "Score, mean of the latest epoch"]: number(mean ?? scores.median.at(-1), 5),
    [VALIDATION]: number(
      epochs.validation.findLast((score) => score != null),
      5,
    ),
    Iterations: whole(status.iteration),
    Epochs: planned ? `${whole(epoch)} of ${whole(planned)}` : epoch ? whole(epoch) : null,
    "Unless it gains, ends after": mayEndSooner ? `epoch ${whole(until)}` : null,
    "Epochs again, on all examples": refit && refit.map(whole).join(" of "),
    "Training time": duration(status.seconds),
    [`Time left${bound}`]: isLive && left != null ? duration(left) : null,
  };
}

function keptScore({ epochs, evaluations: [written] }) {
  const score = epochs.validation[epochs.number.indexOf(written?.epoch)];
  if (score == null || written.epoch === epochs.number.at(-1)) return [];
  return [`in epoch ${whole(written.epoch)}, which was chosen: ${number(score, 5)}`];
}

function facts({ model, status, epochs, pace, outcome, evaluations: [written] }) {
  // From the end of the first update, which waits for the compiler.
  const speed = (counts) => number((counts.at(-1) - counts[0]) / (pace.seconds.at(-1) - pace.seconds[0]));
  const lowest = Math.min(...epochs.validation.filter((score) => score != null));
  const best = epochs.number[epochs.validation.indexOf(lowest)];
  const planned = status.planned_epochs;
  const isEarly = planned ? status.epoch < planned : status.settings.open_ended;
  return Object.entries({
    ...model,
    "Batch size": status.batch_size && whole(status.batch_size),
    "Iterations a second": speed(pace.iteration),
    "Examples a second": speed(pace.examples),
    "Lowest validation score": best && `${number(lowest, 5)}, in epoch ${whole(best)}`,
    "Model written": written?.epoch && writtenModel(status, written),
    [planned ? "Ended early" : "Ended"]: status.state === "finished" && isEarly && ending(status, outcome),
    Began: moment(status.began),
    "Last update": moment(status.updated),
  }).filter(([, value]) => value);
}

function ending({ epoch, planned_epochs: planned, patient_until: until, settings: { patience } }, outcome) {
  if (outcome === "pruned") return "pruned, as it fell behind";
  if (patience != null && epoch >= (until ?? 0)) return `after ${patience} epochs without gain`;
  return planned ? "by a listener" : "at the limit of epochs or by a listener, while it still gained";
}

/** Training with no set number of epochs judges and keeps a running mean of the weights. */
const isAveraged = ({ settings }) => settings.open_ended && settings.keep === "best";

function writtenModel(status, { epoch, refitted_on: examples }) {
  if (examples) return `trained anew on all ${whole(examples)} examples, up to epoch ${whole(epoch)}`;
  const model = `${isAveraged(status) ? "the mean of the weights up to" : "that of"} epoch ${whole(epoch)}`;
  return status.refit ? `${model}; training again did no better` : model;
}

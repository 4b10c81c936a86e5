// The first page: scores of all runs, and advice and layers of the chosen one.

function showOverview({ runs, comparison }, run) {
  const { progress } = run.status;
  const isLive = stateOf(run) === "Training";
  fill("figures", ...figures(headline(run, isLive)));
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
  const { epoch, planned_epochs: planned, seconds_left: left, settings } = status;
  const mean = status.score ?? epochs.score.at(-1);
  return {
    [mean == null ? "Score" : "Score, mean of the latest epoch"]: number(mean ?? scores.median.at(-1), 5),
    "Validation score, latest": number(
      epochs.validation.findLast((score) => score != null),
      5,
    ),
    Iterations: whole(status.iteration),
    Epochs: planned ? `${whole(epoch)} of ${whole(planned)}` : epoch ? whole(epoch) : null,
    "Training time": duration(status.seconds),
    [settings.patience == null ? "Time left" : "Time left, at most"]: isLive && left != null ? duration(left) : null,
  };
}

function facts({ model, status, epochs, pace, outcome, evaluations: [written] }) {
  // From the end of the first update, which waits for the compiler.
  const speed = (counts) => number((counts.at(-1) - counts[0]) / (pace.seconds.at(-1) - pace.seconds[0]));
  const lowest = Math.min(...epochs.validation.filter((score) => score != null));
  const best = epochs.number[epochs.validation.indexOf(lowest)];
  const { patience } = status.settings;
  const reason =
    outcome === "pruned"
      ? "pruned, as it fell behind"
      : patience == null
        ? "by a listener"
        : `after ${patience} epochs without gain`;
  return Object.entries({
    ...model,
    "Batch size": status.batch_size && whole(status.batch_size),
    "Iterations a second": speed(pace.iteration),
    "Examples a second": speed(pace.examples),
    "Lowest validation score": best && `${number(lowest, 5)}, in epoch ${whole(best)}`,
    "Model written": written?.epoch && `that of epoch ${whole(written.epoch)}`,
    "Ended early": status.state === "finished" && status.epoch < status.planned_epochs && reason,
    Began: moment(status.began),
    "Last update": moment(status.updated),
  }).filter(([, value]) => value);
}

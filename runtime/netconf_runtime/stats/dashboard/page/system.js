// What the runs cost, and what the chosen one ran on.

function showSystem({ runs }, run) {
  const options = {
    x: { title: "seconds of training", rangemode: "tozero", hoverformat: ".1f" },
    y: { rangemode: "tozero", exponentformat: "SI" },
  };
  const byRun = (values) =>
    runs.map(({ name, pace }, index) => ({
      ...curve(name, pace.seconds, values(pace), pen(index, "runs")),
      mode: pace.seconds.length < 30 ? "lines+markers" : "lines",
    }));
  const speed = ({ examples, seconds }) =>
    examples.map((count, at) => (at ? (count - examples[at - 1]) / (seconds[at] - seconds[at - 1]) : null));
  draw(
    "memory",
    byRun(({ memory }) => memory.map((bytes) => bytes / 1e6)),
    options,
  );
  draw("speed", byRun(speed), options);
  fill("hardware", table(Object.entries(run.hardware)));
  fill("versions", table(Object.entries(run.versions)));
}

// The network's diagram, and all about one layer.

function showModel(_, run) {
  const { layers, sampled } = run;
  const layer = named(layers, view.layer) ?? layers.find(({ ratio }) => ratio) ?? layers[0];
  const subject = `${run.name} ${layer.name}`;
  showDiagram(layers, layer);
  fill("layer-name", element("span", {}, layer.name), element("small", {}, layer.kind));
  fill("settings", table(settings(layer)));

  const byArray = (wanted, values) =>
    layer.arrays.flatMap((array, index) =>
      wanted(array) ? [curve(array.name, sampled, values(array), pen(index))] : [],
    );
  const ratios = byArray(
    (array) => array.trained,
    (array) => log10(array.ratio),
  );
  const rates = byArray(
    (array) => array.trained && array.has_rate,
    (array) => array.rate,
  );
  draw("layer-ratios", ratios, { subject, shapes: usualRatios(), alwaysNamed: true });
  draw("layer-activations", layer.mean ? activationCurves(layer, sampled) : [], { subject });
  const [, highest] = extent(rates, "y");
  rates.slice(1).forEach(({ line = {} }) => (line.dash = "dot")); // they are mostly equal, and would hide the first
  draw("layer-rates", rates, { subject, y: { range: [0, 1.15 * highest], tickformat: "~g" } });
  pairCards("layer-activations", "layer-rates");
  const dead = layer.dead
    ? [
        curve(
          "dead",
          sampled,
          layer.dead.map((share) => 100 * share),
          pen(1),
        ),
      ]
    : [];
  draw("layer-dead", dead, { subject, y: { range: [-2, 102] } });

  const array = named(layer.arrays, view.array) ?? layer.arrays[0];
  const names = layer.arrays.map(({ name }) => name);
  fill("arrays", ...choices(names, array?.name, (array) => go({ array })));
  ["parameter-histogram", "update-histogram"].forEach((id, kind) =>
    drawHistogram(id, array?.histograms[kind], pen(layer.arrays.indexOf(array)), `${subject} ${array?.name}`),
  );
}

function settings({ shape, inputs, arrays, settings }) {
  const parameters = arrays.reduce((sum, { size }) => sum + size, 0);
  return [
    ["Takes", inputs.join(", ")],
    ["Output", shape],
    ["Parameters", parameters && whole(parameters)],
    ...arrays.map((array) => [`Array ${array.name}`, array.shape.join(" × ") + (array.trained ? "" : ", not trained")]),
    ...settings.map(([key, value]) =>
      /^(wraps|and backward)$/.test(key) ? [key, element("strong", {}, value)] : [key, value],
    ),
  ].filter(([, value]) => value);
}

function activationCurves({ mean, deviation }, sampled) {
  const shifted = (by) => mean.map((value, index) => (value == null ? null : value + by * deviation[index]));
  return [...band(sampled, shifted(-2), shifted(2), pen(0)), curve("mean", sampled, mean, pen(0))];
}

/** Values that are all equal have no bin with a width, and are drawn as a line. */
function drawHistogram(id, histogram, { color }, subject) {
  if (!histogram) return draw(id, []);
  const { first, width, counts } = histogram;
  const total = counts.reduce((sum, count) => sum + count, 0);
  const [x, y] = [counts.map((_, bin) => first + bin * width), counts.map((count) => (100 * count) / total)];
  const isConstant = counts.length === 1;
  const bars = { type: "bar", name: "share", x, y, marker: { color, line: { width: 0 } } };
  const only = { tickvals: x, ticktext: [number(first)], range: [first - 1, first + 1] };
  draw(id, [isConstant ? { ...bars, width: 0.012 } : bars], {
    subject: `${subject} ${isConstant}`,
    x: { title: "value", exponentformat: "e", hoverformat: ".3~g", ...(isConstant && only) },
    y: { ticksuffix: "%" },
    bargap: 0.08,
    note: isConstant ? `every value is ${number(first)}, at the latest sample` : "at the latest sample",
  });
}

// The network's diagram, and all about one layer.

function showModel(_, run) {
  const { layers, sampled } = run;
  const layer = layers.find(({ name }) => name === view.layer) ?? layers.find(({ ratio }) => ratio) ?? layers[0];
  const subject = `${run.name} ${layer.name}`;
  fill(
    "diagram",
    diagram(layers, layer, (name) => update({ layer: name, array: 0 })),
  );
  fill("layer-name", element("span", {}, layer.name), element("small", {}, layer.kind));
  fill("settings", table(settings(layer)));

  const byArray = (wanted, values) =>
    layer.arrays.flatMap((array, index) => (wanted(array) ? [curve(array.name, sampled, values(array), index)] : []));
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
  rates.slice(1).forEach(({ line }) => (line.dash = "dot")); // they are mostly equal, and would hide the first
  draw("layer-rates", rates, { subject, y: { range: [0, 1.15 * highest], tickformat: "~g" } });
  pairCards("layer-activations", "layer-rates");
  const dead = layer.dead
    ? [
        curve(
          "dead",
          sampled,
          layer.dead.map((share) => 100 * share),
          1,
        ),
      ]
    : [];
  draw("layer-dead", dead, { subject, y: { range: [-2, 102] } });

  const array = layer.arrays[view.array] ?? layer.arrays[0];
  const names = layer.arrays.map(({ name }) => name);
  fill("arrays", ...choices(names, layer.arrays.indexOf(array), (index) => update({ array: index })));
  ["parameter-histogram", "update-histogram"].forEach((id, kind) =>
    draw(id, bars(array?.histograms[kind], layer.arrays.indexOf(array)), {
      subject: `${subject} ${array?.name}`,
      x: { title: "value", exponentformat: "e", hoverformat: ".3~g" },
      y: { ticksuffix: "%" },
      bargap: 0.08,
    }),
  );
}

function settings({ shape, inputs, arrays, settings }) {
  const parameters = arrays.reduce((sum, { size }) => sum + size, 0);
  return [
    ["Takes", inputs.join(", ")],
    ["Output", shape],
    ["Parameters", parameters && whole(parameters)],
    ...arrays.map((array) => [`Array ${array.name}`, array.shape.join(" × ") + (array.trained ? "" : ", not trained")]),
    ...Object.entries(settings),
  ].filter(([, value]) => value);
}

function activationCurves({ mean, deviation }, sampled) {
  const shifted = (by) => mean.map((value, index) => (value == null ? null : value + by * deviation[index]));
  return [...band(sampled, shifted(-2), shifted(2), 0), curve("mean", sampled, mean, 0)];
}

function bars(histogram, index) {
  if (!histogram) return [];
  const { first, width, counts } = histogram;
  const total = counts.reduce((sum, count) => sum + count, 0);
  const [x, y] = [counts.map((_, bin) => first + bin * width), counts.map((count) => (100 * count) / total)];
  return [{ type: "bar", name: "share", x, y, marker: { color: colour(index), line: { width: 0 } } }];
}

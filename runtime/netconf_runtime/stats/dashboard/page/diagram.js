// The network from top to bottom. A layer stands one row below the lowest of its inputs.

const BOX = { width: 176, height: 46, across: 190, down: 68 };
const LEGIBLE = 0.85; // the least scale at which a diagram is shown, until the reader zooms
const COLUMN = 400; // a wider diagram gets the whole row

let zoom = null;

function showDiagram(layers, chosen) {
  const frame = byId("diagram");
  const picture = diagram(layers, chosen, (layer) => go({ layer, array: null }));
  const { width, height } = picture.viewBox.baseVal;
  byId("model").classList.toggle("wide", width > COLUMN);
  const scale = zoom ?? Math.min(Math.max(frame.clientWidth / width, LEGIBLE), 1);
  const middle = (scrolled, seen, all) => (all > seen ? (scrolled + seen / 2) / all : 0.5);
  const across = middle(frame.scrollLeft, frame.clientWidth, frame.scrollWidth);
  const down = frame.scrollTop / frame.scrollHeight;
  const size = String(Math.floor(scale * width));
  const isResized = frame.firstChild?.getAttribute("width") !== size;
  fill("diagram", filled(picture, { width: size }, []));
  if (isResized) frame.scrollTo(across * frame.scrollWidth - frame.clientWidth / 2, down * frame.scrollHeight);
  const zoomTo = (scale) => () => {
    zoom = Math.min(Math.max(scale, 0.02), 3);
    update();
  };
  byId("zoom-in").onclick = zoomTo(scale * 1.25);
  byId("zoom-out").onclick = zoomTo(scale / 1.25);
  byId("zoom-fit").onclick = zoomTo(
    Math.min(frame.clientWidth / width, (parseInt(getComputedStyle(frame).maxHeight) - 2) / height, 1),
  );
}

/** Gives each layer, by name, the middle of its top edge. Layers come after their inputs. */
function arrange(layers) {
  const rows = [];
  const places = new Map();
  for (const { name, inputs } of layers) {
    const row = Math.max(-1, ...inputs.map((input) => places.get(input).row)) + 1;
    places.set(name, { row, column: (rows[row] ??= []).push(name) - 1 });
  }
  for (const place of places.values()) {
    place.x = (place.column - (rows[place.row].length - 1) / 2) * BOX.across;
    place.y = place.row * BOX.down;
  }
  return places;
}

/** An edge that skips rows goes round the boxes between. */
function edge(from, to, places) {
  const between = [...places.values()].filter(({ row }) => from.row < row && row < to.row);
  const [top, bend] = [from.y + BOX.height, BOX.down - BOX.height];
  const swerve = (x0, x1, y) => `C ${x0} ${y + bend * 0.7} ${x1} ${y + bend * 0.3} ${x1} ${y + bend}`;
  if (!between.length) return { d: `M ${from.x} ${top} ${swerve(from.x, to.x, top)}`, x: from.x };
  const side = from.x + to.x < 0 ? -1 : 1;
  const reach = Math.max(...between.map(({ x }) => side * x)) + BOX.width / 2 + 8 + 4 * Math.min(between.length, 6);
  const x = side * reach;
  return { d: `M ${from.x} ${top} ${swerve(from.x, x, top)} V ${to.y - bend} ${swerve(x, to.x, to.y - bend)}`, x };
}

function diagram(layers, chosen, choose) {
  const places = arrange(layers);
  const edges = layers.flatMap(({ name, inputs }) =>
    inputs.map((input) => edge(places.get(input), places.get(name), places)),
  );
  const boxes = layers.map((layer) => {
    const { x, y } = places.get(layer.name);
    const attributes = {
      transform: `translate(${x} ${y})`,
      role: "button",
      tabindex: 0,
      "aria-label": layer.name,
      "aria-pressed": layer === chosen,
      click: () => choose(layer.name),
      keydown: (event) => ["Enter", " "].includes(event.key) && (event.preventDefault(), choose(layer.name)),
    };
    return shape(
      "g",
      attributes,
      shape("title", {}, `${layer.name}: ${layer.kind}`),
      shape("rect", { x: -BOX.width / 2, width: BOX.width, height: BOX.height, rx: 8 }),
      shape("text", { y: 20 }, shortened(layer.name, 21)),
      shape("text", { y: 36 }, `${shortened(layer.kind, Math.max(27 - layer.shape.length, 12))} ${layer.shape}`),
    );
  });
  const all = [...places.values()];
  const sides = [...all.flatMap(({ x }) => [x - BOX.width / 2, x + BOX.width / 2]), ...edges.map(({ x }) => x)];
  const left = Math.min(...sides) - 2;
  const width = Math.max(...sides) + 2 - left;
  const height = Math.max(...all.map(({ y }) => y)) + BOX.height + 4;
  const paths = edges.map(({ d }) => shape("path", { d }));
  return shape("svg", { viewBox: `${left} -2 ${width} ${height}` }, ...paths, ...boxes);
}

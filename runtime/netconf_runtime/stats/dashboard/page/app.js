// What is shown, and where the data comes from: the file itself, a notebook's output, or the server.

const PAGES = { Overview: showOverview, Model: showModel, Evaluation: showEvaluation, System: showSystem };
const SILENT_SECONDS = 120; // after which a run that says it is training has probably been killed

const view = { data: null, problem: "", page: 0, run: 0, layer: null, array: 0, output: 0 };

const chosenRun = () => view.data?.runs[view.run] ?? view.data?.runs[0];

function update(changes) {
  Object.assign(view, changes);
  const runs = view.data?.runs ?? [];
  const run = chosenRun();
  const names = Object.keys(PAGES);
  fill("pages", ...choices(names, view.page, (page) => update({ page })));
  fill("runs", ...choices(runs.length > 1 ? runs.map(runLabel) : [], runs.indexOf(run), (run) => update({ run })));
  names.forEach((name, index) => (byId(name.toLowerCase()).hidden = !run || index !== view.page));
  const notice = view.problem || (run ? run.status.cause : view.data && "waiting for training to begin");
  byId("notice").hidden = !notice;
  byId("notice").textContent = notice && notice[0].toUpperCase() + notice.slice(1);
  if (!run) return;
  document.title = `${run.name} · netconf`;
  showState(run.status);
  PAGES[names[view.page]](view.data, run);
}

function runLabel({ name }, index) {
  return element("span", {}, element("span", { class: "dot", style: `color: ${colour(index)}` }), name);
}

function showState({ state, updated }) {
  const isSilent = state === "training" && Date.now() / 1000 - updated > SILENT_SECONDS;
  byId("state").className = isSilent ? "stopped" : state;
  byId("state").textContent = isSilent ? "Unfinished" : state[0].toUpperCase() + state.slice(1);
}

/** Reads again and again, and the slower that is, the more seldom: a live server shares its time with training. */
async function follow(read, shown = null) {
  const start = performance.now();
  const [text, problem] = await read().then(
    (text) => [text, ""],
    (failure) => [shown, failure.message],
  );
  const pause = Math.min(Math.max(1000, 50 * (performance.now() - start)), 10000);
  if (text !== shown || problem !== view.problem) update({ data: JSON.parse(text), problem });
  else if (chosenRun()) showState(chosenRun().status); // a killed run only falls silent
  const again = () => (document.hidden ? setTimeout(again, 500) : follow(read, text));
  setTimeout(again, pause);
}

async function fromServer() {
  const response = await fetch("data").catch(() => {
    throw new Error("the server has stopped, and this is the last that it sent");
  });
  if (!response.ok) throw new Error(await response.text());
  return response.text();
}

function fromNotebook(id) {
  let latest = null; // the output is missing for a moment while it is replaced
  return async () => (latest = parent.document.getElementById(id)?.textContent ?? latest);
}

function setTheme(isDark) {
  document.documentElement.classList.toggle("dark", isDark);
  update({});
}

function start() {
  const darkness = matchMedia("(prefers-color-scheme: dark)");
  darkness.addEventListener("change", () => setTheme(darkness.matches));
  byId("theme").addEventListener("click", () => setTheme(!document.documentElement.classList.contains("dark")));
  addEventListener("resize", () => update({}));
  setTheme(darkness.matches);
  const {
    textContent: data,
    dataset: { feed },
  } = byId("data");
  if (data) update({ data: JSON.parse(data) });
  else follow(feed ? fromNotebook(feed) : fromServer);
}

start();

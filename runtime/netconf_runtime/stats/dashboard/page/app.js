// What is shown. The address holds the reader's choices, so that reloading, Back and links work.

const PAGES = {
  study: showStudy,
  overview: showOverview,
  model: showModel,
  evaluation: showEvaluation,
  system: showSystem,
};
const ADDRESSED = ["page", "study", "run", "layer", "array", "output", "class"];
const SILENT_SECONDS = 120; // after which a run that says it is training has probably been killed
const isInNotebook = Boolean(byId("data").dataset.feed); // whose frame has no address of its own

const view = { data: null, isCutOff: false };

const capitalized = (text) => text[0].toUpperCase() + text.slice(1);
const named = (items, name) => items.find((item) => item.name === name);

function go(choices) {
  update(choices);
  const address = new URLSearchParams(ADDRESSED.flatMap((key) => (view[key] == null ? [] : [[key, view[key]]])));
  if (!isInNotebook) location.hash = address;
}

function readAddress() {
  const address = new URLSearchParams(location.hash.slice(1));
  update(Object.fromEntries(ADDRESSED.map((key) => [key, address.get(key)])));
}

function update(changes = {}) {
  Object.assign(view, changes);
  if (!view.data && !view.isCutOff) return;
  const { runs = [], studies = [], problems = [], taken } = view.data ?? {};
  const study = named(studies, view.study) ?? studies[0];
  const run = named(runs, view.run) ?? named(runs, study?.trials[0]?.run) ?? runs[0];
  const pages = Object.keys(PAGES).filter((page) => (page === "study" ? study : run));
  const page = pages.includes(view.page) ? view.page : pages[0];
  const isOfRun = run && page !== "study";
  fill("pages", ...choices(pages, page, (page) => go({ page }), capitalized));
  const others = isOfRun && runs.length > 1 ? runs.map(({ name }) => name) : [];
  fill("runs", ...choices(others, run?.name, (run) => go({ run }), runLabel));
  for (const name in PAGES) byId(name).hidden = name !== page;
  const notices = [
    ...problems,
    view.isCutOff && { message: "the server has stopped, and this is the last that it sent" },
    !page && !problems.length && !view.isCutOff && { message: "waiting for training to begin" },
    view.run && run && view.run !== run.name && { message: `there is no run ${view.run}, so this is ${run.name}` },
    isOfRun && run.status.failure,
  ];
  fill("notices", ...findings(notices.filter(Boolean)));
  byId("snapshot").textContent = taken ? `This report is a snapshot of ${moment(taken)}, and does not change.` : "";
  const state = isOfRun ? stateOf(run) : study ? stateOfStudy(study) : "";
  byId("state").textContent = state;
  byId("state").className = ["Training", "Searching"].includes(state)
    ? "live"
    : run?.status.failure && isOfRun
      ? "stopped"
      : "";
  if (!page) return;
  document.title = `${state} · ${(isOfRun ? run : study).name} · netconf`;
  PAGES[page](view.data, isOfRun ? run : study);
}

function runLabel(name, index) {
  return element("span", {}, element("span", { class: "dot", style: `color: ${pen(index, "runs").color}` }), name);
}

function stateOf({ outcome, status: { state, updated } }) {
  if (outcome && outcome !== "running") return capitalized(outcome);
  if (state !== "training") return capitalized(state);
  if (view.data.taken || Date.now() / 1000 - updated > SILENT_SECONDS) return "Unfinished";
  return view.isCutOff ? "Disconnected" : "Training";
}

function setTheme(isDark) {
  document.documentElement.classList.toggle("dark", isDark);
  update();
}

function start() {
  const darkness = matchMedia("(prefers-color-scheme: dark)");
  darkness.addEventListener("change", () => setTheme(darkness.matches));
  byId("theme").addEventListener("click", () => setTheme(!document.documentElement.classList.contains("dark")));
  addEventListener("resize", () => update());
  addEventListener("hashchange", readAddress);
  // Plotly would take a swipe for a zoom, and the page could not be scrolled.
  addEventListener("touchstart", (event) => event.stopPropagation(), { capture: true, passive: true });
  setTheme(darkness.matches);
  readAddress();
  const { textContent, dataset } = byId("data");
  if (textContent) receive(textContent);
  else if (isInNotebook) follow(fromNotebook(dataset.feed));
  else {
    follow(fromServer);
    awaitEnding();
  }
}

start();

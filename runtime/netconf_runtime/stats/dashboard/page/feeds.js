// Where live data comes from: the server, or a notebook's output.

const LONGEST_PAUSE = 10000; // milliseconds

let received = null;

/** Charts are drawn again only for new data, or when time alone has changed what a run is called. */
function receive(text, isCutOff = false) {
  const states = () => view.data?.runs.map(stateOf).join();
  if (text !== received) update({ data: JSON.parse((received = text)), isCutOff });
  else if (isCutOff !== view.isCutOff || states() !== view.states) update({ isCutOff });
  view.states = states();
}

/** Reads again and again, and the slower that is, the more seldom: a live server shares its time with training. */
async function follow(read) {
  document.onvisibilitychange = null;
  const start = performance.now();
  const text = await read().catch(() => null);
  const pause = document.hidden ? LONGEST_PAUSE : Math.max(1000, 50 * (performance.now() - start));
  const timer = setTimeout(follow, Math.min(pause, LONGEST_PAUSE), read);
  document.onvisibilitychange = () => (clearTimeout(timer), follow(read));
  receive(text ?? received, text == null);
}

async function fromServer() {
  const response = await fetch("data");
  return response.ok ? response.text() : null;
}

/** The server sends its last data as it closes. One tab listens for all, since a browser allows few connections. */
function awaitEnding() {
  const tabs = new BroadcastChannel("ending");
  tabs.onmessage = ({ data }) => receive(data, true);
  navigator.locks.request("ending", () => {
    new EventSource("ending").onmessage = ({ data }) => {
      tabs.postMessage(data);
      receive(data, true);
    };
    return new Promise(() => {}); // the lock is held until the tab closes
  });
}

function fromNotebook(id) {
  // The output is missing for a moment while it is replaced.
  return async () => parent.document.getElementById(id)?.textContent ?? received;
}

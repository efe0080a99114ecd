// Keeps the page current. The hub's events only say when to look; the page is then fetched again and merged in.

import { restore } from "./drafts.js";
import { isEdited } from "./fields.js";
import { heldFor, request, ROOT, sleep } from "./hub.js";
import { morph } from "./morph.js";
import { announce, learn } from "./notify.js";
import { addressToRefresh, keepingPlace } from "./reading.js";

const SILENT_MS = 20000;
const root = document.documentElement;
const tabs = new BroadcastChannel(`tieline${ROOT}`);
let running = null;
let wanted = false;

export async function fetchPage(address = location.href) {
  const answer = await request(address, SILENT_MS);
  if (answer.status === 401) location.reload();
  return new DOMParser().parseFromString(await answer.text(), "text/html");
}

// One refresh runs at a time, and a slow hub is left as much time again between two.
export function refresh() {
  wanted = true;
  running ??= (async () => {
    while (wanted) {
      wanted = false;
      const started = performance.now();
      const address = addressToRefresh();
      const merge = (page) => keepingPlace(address, () => show(page)) || (wanted = true);
      await fetchPage(address).then(merge, () => (root.dataset.link = "down"));
      await sleep(Math.min(3000, performance.now() - started));
    }
    running = null;
  })();
  return running;
}

function show(page) {
  const [app, fresh] = [document, page].map((each) => each.getElementById("app"));
  if (!fresh) return;
  if (fresh.dataset.version !== root.dataset.version && ![...document.forms].some(isEdited)) return location.reload();
  document.title = page.title;
  morph(app, fresh);
  restore();
}

function heard(status) {
  root.dataset.link = status ? "live" : "down";
  if (status) document.title = (status.count ? `(${status.count}) ` : "") + document.title.replace(/^\(\d+\) /, "");
  // After a drop this also finds out whether the browser is still signed in.
  if (!document.hidden || !status) refresh();
}

function tell(status) {
  tabs.postMessage(status);
  heard(status);
  if (status) announce(learn(status.newest));
}

// Holds the stream open until the returned function is called.
function listen() {
  let source, timer;
  let delay = 500;
  const stop = () => {
    source?.close();
    clearTimeout(timer);
  };
  const dropped = () => {
    stop();
    tell(null);
    timer = setTimeout(open, delay);
    delay = Math.min(2 * delay, 8000);
  };
  const open = () => {
    // A stream cannot see a proxy's Retry-After, but the page that is fetched after each drop can.
    if (heldFor()) return void (timer = setTimeout(open, heldFor()));
    source = new EventSource(`${ROOT}/console/events`);
    timer = setTimeout(dropped, SILENT_MS);
    source.onerror = dropped;
    source.onmessage = (event) => {
      delay = 500;
      clearTimeout(timer);
      timer = setTimeout(dropped, SILENT_MS);
      tell(JSON.parse(event.data));
    };
  };
  open();
  return stop;
}

// A browser allows six connections to a host, so its tabs share one stream: that of the tab last looked at.
let standDown = () => {};
function lead(steal) {
  standDown();
  const turn = new AbortController();
  const over = new Promise((resolve) => turn.signal.addEventListener("abort", resolve));
  standDown = () => turn.abort();
  const hold = () => turn.signal.aborted || over.then(listen());
  if (!navigator.locks) return hold();
  navigator.locks
    .request(`tieline-events${ROOT}`, steal ? { steal } : { signal: turn.signal }, hold)
    .catch((error) => turn.signal.aborted || (error.name === "AbortError" ? lead(false) : hold()));
}

root.dataset.version = document.getElementById("app").dataset.version;
restore();
// Back may bring the page out of the browser's memory, as it was and with its stream closed.
addEventListener("pageshow", ({ persisted }) => persisted && lead(true));
tabs.onmessage = ({ data: status }) => {
  if (status) learn(status.newest);
  heard(status);
};
document.addEventListener("visibilitychange", () => document.hidden || lead(true));
addEventListener("online", () => lead(!document.hidden));
lead(!document.hidden);

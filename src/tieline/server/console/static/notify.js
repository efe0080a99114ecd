// Browser notifications for what enters the person's queue. They are off until the person turns them on.

import { ROOT } from "./hub.js";

const available = "Notification" in window && isSecureContext;
const isOn = () => available && Notification.permission === "granted" && localStorage.getItem("tieline-notify") === "on";
let known = null;

// Returns the entries that are new. Every tab keeps track, since any may be the next to announce.
export function learn(newest) {
  const fresh = known ? newest.filter((entry) => !known.has(entry.id)) : [];
  known = new Set([...(known ?? []), ...newest.map((entry) => entry.id)]);
  return fresh;
}

export function announce(fresh) {
  if (!isOn() || (document.hasFocus() && location.pathname === `${ROOT}/for-you`)) return;
  for (const entry of fresh) {
    const shown = new Notification(entry.sender, { body: entry.title, tag: entry.id });
    shown.onclick = () => window.open(`${ROOT}/for-you?entry=${entry.id}`, "tieline");
  }
}

// Returns what to tell the person.
export async function toggle() {
  if (!available) return "This browser shows notifications only for a hub on https or on this machine.";
  const wanted = !isOn();
  if (wanted && (await Notification.requestPermission()) !== "granted") {
    return "The browser does not allow notifications from this site. Allow them in its site settings.";
  }
  localStorage.setItem("tieline-notify", wanted ? "on" : "off");
  reflect();
  return `Notifications are ${wanted ? "on" : "off"}.`;
}

function reflect() {
  document.documentElement.dataset.notify = !available ? "unavailable" : isOn() ? "on" : "off";
  document.getElementById("notifications")?.setAttribute("aria-checked", isOn());
}

reflect();

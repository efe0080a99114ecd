// The passphrase for permission prompts, if the person asks to have it remembered. It lives only in this variable.

import { toast } from "./toasts.js";

const SETTLE_MS = 1000;
let remembered = "";
let [places, movedAt] = ["", 0];

function remember(passphrase) {
  remembered = passphrase;
  document.documentElement.toggleAttribute("data-passphrase", Boolean(passphrase));
}

const usesRemembered = (form) => remembered && form.elements.passphrase?.value === "";

document.addEventListener("formdata", ({ target, formData }) => usesRemembered(target) && formData.set("passphrase", remembered), true);

document.addEventListener("reported", ({ detail: { fields, report } }) => {
  if (!fields.has("passphrase")) return;
  if (report.code === "forbidden") remember("");
  else if (!report.code && fields.has("remember")) remember(fields.get("passphrase"));
});

document.addEventListener("click", ({ target }) => target.matches("[data-forget]") && remember(""));
addEventListener("pagehide", () => remember(""));

// With nothing to type, one click allows a call. It must not land on a card that has just moved under the pointer.
new MutationObserver(() => {
  const now = [...document.querySelectorAll(".approval")].map((card) => `${card.id} ${card.offsetTop}`).join();
  if (now !== places) [places, movedAt] = [now, performance.now()];
}).observe(document.getElementById("app"), { childList: true, subtree: true });

document.addEventListener("click", (event) => {
  const { target } = event;
  if (!target.matches(".approval [value=allow]") || !usesRemembered(target.form)) return;
  if (performance.now() - movedAt >= SETTLE_MS) return;
  event.preventDefault();
  toast("The list has just moved, so nothing was allowed. Read the call, and press again.", { bad: true });
});

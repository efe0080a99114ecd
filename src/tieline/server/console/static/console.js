// The script of every page: copying, menus and keys.

import "./forms.js";
import "./passphrase.js";
import { isEdited } from "./fields.js";
import { toggle } from "./notify.js";
import { closeToasts, toast } from "./toasts.js";

async function copy(button) {
  const source = button.parentElement.querySelector("pre");
  getSelection().selectAllChildren(source);
  try {
    await navigator.clipboard.writeText(source.textContent);
    button.textContent = "Copied";
    setTimeout(() => (button.textContent = "Copy"), 1500);
  } catch {
    // Over plain HTTP there is no clipboard, but the text is selected.
    button.textContent = "Selected";
  }
}

document.addEventListener("click", async ({ target }) => {
  const projects = document.getElementById("projects");
  if (projects && !projects.contains(target)) projects.open = false;
  const button = target.closest("button");
  if (button?.matches("[data-copy]")) copy(button);
  if (button?.matches("[data-notifications]")) toast(await toggle());
});

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  const search = document.querySelector("#search [name=q]");
  if (key === "/" && search && !target.matches("input, textarea, select")) {
    event.preventDefault();
    search.focus();
  } else if (key === "Escape") {
    closeToasts();
    document.getElementById("projects")?.removeAttribute("open");
    if (![...document.forms].some(isEdited)) document.querySelector("[data-escape]")?.click();
  }
});

// The exact time, in the browser's own zone.
document.addEventListener("mouseover", ({ target }) => {
  if (target.matches("time")) target.title = new Date(target.dateTime).toLocaleString();
});

document.querySelector("#threads [aria-current]")?.scrollIntoView({ block: "nearest" });

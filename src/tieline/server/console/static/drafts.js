// What a person has typed and not sent, kept in the tab's storage with the state that they saw when they began.

import { fill, FORMS, isChanged, isEdited, isTicked, valuesOf, visibleFields } from "./fields.js";
import { ROOT } from "./hub.js";
import { button, element } from "./toasts.js";

const PREFIX = `tieline-draft${ROOT} ${document.getElementById("app").dataset.user} `;
const nameOf = (form) => PREFIX + form.dataset.subject;
const here = () => location.pathname + location.search;
const read = (name) => JSON.parse(sessionStorage.getItem(name));
const names = () => Object.keys(sessionStorage).filter((name) => name.startsWith(PREFIX));
const hiddenFields = (form) => [...form.querySelectorAll("input[type=hidden]:not([name=csrf])")];
const unstored = new Set();

export const isSecret = (field) => field.type === "password";
const storable = (form) => visibleFields(form).filter((field) => !isSecret(field));

// The submission whose answer never came, if the draft has not changed since.
export const attemptOf = (form) => read(nameOf(form))?.attempt;

export function keep(form, attempt) {
  const changed = storable(form).filter(isChanged);
  unstored.delete(form);
  if (!changed.length) return sessionStorage.removeItem(nameOf(form));
  const typed = changed.filter((field) => !(field.options || isTicked(field) || field.matches("[data-keep]")));
  const draft = {
    page: here(),
    text: typed.map((field) => field.value).join("\n\n"),
    values: valuesOf(storable(form).filter((field) => isChanged(field) || field.matches("[data-keep]"))),
    hidden: valuesOf(hiddenFields(form)),
    attempt,
  };
  try {
    sessionStorage.setItem(nameOf(form), JSON.stringify(draft));
  } catch {
    unstored.add(form);
  }
}

// Fills in the page's forms again, and shows the drafts whose form the page no longer has.
export function restore() {
  const homeless = new Set(names());
  for (const form of document.querySelectorAll(FORMS)) {
    if (!homeless.delete(nameOf(form)) || isEdited(form)) continue;
    const { values, hidden } = read(nameOf(form));
    fill(form, values);
    if (!isEdited(form)) keep(form);
    else for (const field of hiddenFields(form)) field.value = hidden[field.name] ?? field.value;
    if (isEdited(form)) form.closest("details")?.setAttribute("open", "");
  }
  const tray = document.getElementById("unsent");
  for (const card of [...tray.children]) if (!homeless.delete(card.dataset.name)) card.remove();
  for (const name of homeless) {
    const draft = read(name);
    if (draft.page === here() && draft.text.trim()) tray.append(unsent(name, draft));
  }
}

function unsent(name, { text, attempt }) {
  const fate = attempt ? "The hub did not say whether it got this." : "This was not sent.";
  const copy = button("Copy", null, { className: "quiet" });
  const discard = () => {
    sessionStorage.removeItem(name);
    restore();
  };
  const card = element("div", { className: "callout warn stack unsent" },
    element("p", {}, `${fate} The form that you typed it in has left the page.`),
    element("div", { className: "copyable" }, element("pre", { className: "command bare" }, text), copy),
    element("p", {}, button("Discard", discard)));
  copy.dataset.copy = "";
  card.dataset.name = name;
  return card;
}

export function forgetAll() {
  for (const name of names()) sessionStorage.removeItem(name);
}

document.addEventListener("input", ({ target }) => target.form?.matches(FORMS) && keep(target.form));
addEventListener("beforeunload", (event) => unstored.size && event.preventDefault());

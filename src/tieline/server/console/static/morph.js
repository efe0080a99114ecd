// Changes a page into a newer copy of itself in place, so that focus, scrolling, open folds and typed text survive.

import { isEdited } from "./fields.js";
import { button, element } from "./toasts.js";

export function morph(current, fresh) {
  const focused = document.activeElement;
  update(current, fresh);
  if (focused === document.activeElement) return;
  // Moving an element takes its focus away. When it is gone, the keyboard goes on from the page's start.
  (focused?.isConnected ? focused : document.getElementById("main")).focus({ preventScroll: true });
}

function update(current, fresh) {
  if (current.nodeType !== Node.ELEMENT_NODE) {
    if (current.nodeValue !== fresh.nodeValue) current.nodeValue = fresh.nodeValue;
    return;
  }
  // A form that is being filled in keeps even its hidden fields, such as the version that an edit started from.
  if (current.matches("[data-keep], [aria-busy]") || (current.matches("form") && isEdited(current))) {
    current.querySelector(":scope > .left-over")?.remove();
    return;
  }
  for (const name of current.getAttributeNames()) {
    if (!fresh.hasAttribute(name) && name !== "open") current.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (current.getAttribute(name) !== value) current.setAttribute(name, value);
  }
  updateChildren(current, fresh);
  // A field that was ever typed in no longer follows its default, and would pass its old text off as an edit.
  if (current.matches("form") && isEdited(current)) current.reset();
}

// Children are matched by id, and those without one by their place among their kind.
function keyed(parent) {
  const counts = {};
  return [...parent.childNodes].map((node) => {
    // A field named "id" hides its form's property of that name.
    const kind = node.getAttribute?.("id") || node.nodeName;
    counts[kind] = (counts[kind] ?? 0) + 1;
    return [`${kind} ${counts[kind]}`, node];
  });
}

function updateChildren(current, fresh) {
  const old = new Map(keyed(current));
  const wanted = new Map(keyed(fresh));
  const spared = new Set();
  for (const [key, node] of old) {
    if (wanted.has(key)) continue;
    if (spare(node)) spared.add(node);
    else node.remove();
  }
  let place = current.firstChild;
  for (const [key, model] of wanted) {
    while (spared.has(place)) place = place.nextSibling;
    const node = old.get(key);
    if (node) update(node, model);
    if (node && node === place) place = place.nextSibling;
    else current.insertBefore(node ?? model, place);
  }
}

// What has left the page stays for as long as one of its forms holds something that was typed.
function spare(node) {
  if (node.nodeType !== Node.ELEMENT_NODE) return false;
  const edited = [node, ...node.querySelectorAll("form")].filter((each) => each.matches("form") && isEdited(each));
  for (const form of edited.filter((each) => !each.matches("[aria-busy], :has(> .left-over)"))) {
    const words = element("span", { className: "grow" }, "This has changed elsewhere, and stays only for what you typed.");
    form.prepend(element("p", { className: "row left-over" }, words, button("Discard", null, { className: "quiet" })));
  }
  return edited.length > 0;
}

// Changes a page into a newer copy of itself in place, so that focus, scrolling, open folds and typed text survive.

export function morph(current, fresh) {
  const focused = document.activeElement;
  update(current, fresh);
  if (focused === document.activeElement) return;
  // Moving an element takes its focus away. When it is gone, the keyboard goes on from the page's start.
  (focused?.isConnected ? focused : document.getElementById("main")).focus({ preventScroll: true });
}

export function isEdited(form) {
  return [...form.querySelectorAll("input:not([type=hidden]), textarea, select")].some((field) => {
    if (field.type === "checkbox") return field.checked !== field.defaultChecked;
    if (!field.options) return field.value !== field.defaultValue;
    return field.selectedIndex !== Math.max(0, [...field.options].findIndex((option) => option.defaultSelected));
  });
}

function update(current, fresh) {
  if (current.nodeType !== Node.ELEMENT_NODE) {
    if (current.nodeValue !== fresh.nodeValue) current.nodeValue = fresh.nodeValue;
    return;
  }
  // A form that is being filled in keeps even its hidden fields, such as the version that an edit started from.
  if (current.matches("[data-keep], [aria-busy]") || (current.matches("form") && isEdited(current))) {
    current.classList.remove("stale");
    return;
  }
  for (const name of current.getAttributeNames()) {
    if (!fresh.hasAttribute(name) && name !== "open") current.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (current.getAttribute(name) !== value) current.setAttribute(name, value);
  }
  updateChildren(current, fresh);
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

function spare(node) {
  if (node.nodeType !== Node.ELEMENT_NODE) return false;
  const edited = [node, ...node.querySelectorAll("form")].filter((each) => each.matches("form") && isEdited(each));
  for (const form of edited) form.classList.add("stale");
  return edited.length > 0;
}

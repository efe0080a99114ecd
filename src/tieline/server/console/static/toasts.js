// What the page tells the person after an action.

const toasts = document.getElementById("toasts");

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export const button = (label, onclick, more = {}) => element("button", { type: "button", onclick, ...more }, label);

// `offer` is a button or a link.
export function toast(text, { bad = false, offer = null } = {}) {
  const box = element("div", { className: bad ? "toast bad" : "toast" }, element("span", {}, text));
  if (offer) box.append(offer);
  box.append(button("✕", () => box.remove(), { ariaLabel: "Close this message" }));
  toasts.replaceChildren(box);
  if (!bad) setTimeout(() => box.remove(), offer ? 10000 : 5000);
}

export const closeToasts = () => toasts.replaceChildren();

export function reveal({ message, secret }) {
  const dialog = document.getElementById("secret");
  dialog.querySelector("h2").textContent = message;
  dialog.querySelector("pre").textContent = secret;
  dialog.onclose = () => (dialog.querySelector("pre").textContent = "");
  dialog.showModal();
}

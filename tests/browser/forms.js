// What test_forms.py asks of a page. Playwright's locators would load two large scripts into each of its many pages.

window.EventSource = class { close() {} };

window.probe = {
  sent: [],
  failures: [],

  // Returns the id of the first form with such a button. An `id` that ends in "-" is only its start.
  find(id, label) {
    const fits = (each) => (id.endsWith("-") ? each.startsWith(id) && !each.endsWith("-all") : each === id);
    const ids = [...document.forms].map((form) => form.getAttribute("id") ?? "");
    return ids.find((each) => fits(each) && this.button(each, label));
  },

  button: (id, label) => [...document.getElementById(id).querySelectorAll("button")]
    .find((each) => (each.ariaLabel ?? each.textContent).trim().startsWith(label)),

  field: (id, name) => [...document.getElementById(id).querySelectorAll(`[name=${name}]`)].at(-1),

  reach(control) {
    for (let fold = control; (fold = fold.parentElement.closest("details")); ) fold.open = true;
    control.scrollIntoView({ block: "center" });
    const box = control.getBoundingClientRect();
    const point = [box.x + box.width / 2, box.y + box.height / 2];
    if (control.disabled || !control.contains(document.elementFromPoint(...point))) {
      throw new Error(`A person cannot reach ${control.outerHTML}`);
    }
    return point;
  },

  // Picks from a list, or else returns true with the field ready for the keyboard.
  enter(id, name, value) {
    const field = this.field(id, name);
    this.reach(field);
    field.focus();
    if (!field.options) return field.select(), true;
    field.value = value;
    for (const type of ["input", "change"]) field.dispatchEvent(new Event(type, { bubbles: true }));
  },

  // Returns where to click. `outcome` then gives the hub's report, once the page has told it and been fetched again.
  aim(id, label) {
    this.outcome = new Promise((resolve, reject) => {
      setTimeout(reject, 30000, new Error("Nothing was sent, or the page did not catch up."));
      document.addEventListener("reported", ({ detail: { report } }) => {
        this.onparse = () => {
          const told = report.secret ? "dialog[open]" : report.code ? ".toast.bad" : ".toast:not(.bad)";
          resolve({ ...report, told: document.querySelector(told)?.innerText ?? "" });
        };
      }, { once: true });
    });
    return this.reach(this.button(id, label));
  },
};

const [realFetch, realParse] = [fetch, DOMParser.prototype.parseFromString];
window.fetch = (url, options) => (options?.method === "POST" && probe.sent.push(url), realFetch(url, options));
DOMParser.prototype.parseFromString = function (...given) {
  if (probe.onparse) setTimeout(probe.onparse);
  return realParse.apply(this, given);
};
onerror = onunhandledrejection = (event) => void probe.failures.push(String(event.reason ?? event));

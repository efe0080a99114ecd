// The Board page: picking dependencies from a list, and keeping the card in question in view.

import { request } from "./hub.js";
import { button, element } from "./toasts.js";

// The form's own field, inside this element, holds the keys. The rest is in a shadow tree, where neither a live update
// nor the form's draft sees it.
class ItemPicker extends HTMLElement {
  #known = new Map();
  #offers = [];
  #active = -1;
  #asked = 0;
  #picked = element("ul", { className: "plain picked", ariaLabel: "Picked" });
  #list = element("ul", { className: "plain offered", id: "offered", role: "listbox", ariaLabel: "Items", tabIndex: -1 });
  #hint = element("p", { className: "small muted", ariaLive: "polite" });
  #search = element("input", { role: "combobox", ariaLabel: "Depends on", ariaExpanded: "false", placeholder: "Pick an item, or search" });

  get #field() {
    return this.querySelector("input");
  }

  get #keys() {
    return this.#field.value.split(",").filter(Boolean);
  }

  connectedCallback() {
    if (this.shadowRoot) return;
    const styles = [...document.querySelectorAll("link[rel=stylesheet]")].map((each) => each.cloneNode());
    const choices = element("div", { className: "offers" }, this.#list, this.#hint);
    const parts = element("div", { className: "picker" }, this.#picked, this.#search, choices);
    this.attachShadow({ mode: "open" }).append(...styles, parts);
    this.#search.setAttribute("aria-controls", "offered");
    this.#search.oninput = this.#search.onclick = () => this.#offer();
    this.#search.onkeydown = (event) => this.#press(event);
    this.#search.onblur = () => this.#close();
    choices.onmousedown = (event) => event.preventDefault();

    // Whoever resets the form or adds it to the page may go on to fill it in.
    const showSoon = () => setTimeout(() => this.#showPicked());
    this.closest("form").addEventListener("reset", showSoon);
    new MutationObserver(showSoon).observe(this.#field, { attributeFilter: ["value"] });
    showSoon();
  }

  async #fetch(query) {
    const answer = await request(`${this.dataset.source}&${new URLSearchParams(query)}`, 20000);
    const found = await answer.json();
    for (const item of found.items) this.#known.set(item.key, item);
    return found;
  }

  async #showPicked() {
    const unknown = this.#keys.filter((key) => !this.#known.has(key));
    // Without their titles, they are still shown by their keys.
    if (unknown.length) await this.#fetch({ keys: unknown }).catch(() => {});
    this.#picked.replaceChildren(...this.#keys.map((key) => {
      const unpick = () => this.#set(this.#keys.filter((each) => each !== key));
      const remove = button("✕", unpick, { className: "quiet square", ariaLabel: `Remove ${key}` });
      return element("li", { className: "row" }, ...words(this.#known.get(key) ?? { key }), remove);
    }));
  }

  #set(keys) {
    this.#field.value = keys.join(",");
    this.#field.dispatchEvent(new Event("input", { bubbles: true }));
    this.#search.value = "";
    this.#search.focus();
    this.#close();
    this.#showPicked();
  }

  async #offer() {
    const turn = ++this.#asked;
    // Enter must not pick what an earlier search found.
    this.#active = -1;
    const found = await this.#fetch({ q: this.#search.value }).catch(() => null);
    if (turn !== this.#asked) return;
    const offers = found?.items.filter(({ key }) => key !== this.dataset.except && !this.#keys.includes(key)) ?? [];
    const hint = !found ? "The hub did not answer. Try again." : offers.length ? "" : "No other item matches.";
    this.#show(offers, found?.more ? "There are more. Type part of a title or a key." : hint);
    if (this.#search.value && offers.length) this.#activate(0);
  }

  #close() {
    this.#asked++;
    this.#show([], "");
  }

  #show(offers, hint) {
    [this.#offers, this.#active] = [offers, -1];
    this.#hint.textContent = hint;
    this.#search.ariaExpanded = offers.length > 0;
    this.#search.removeAttribute("aria-activedescendant");
    this.#list.replaceChildren(...offers.map((item) => {
      const onclick = () => this.#set([...this.#keys, item.key]);
      return element("li", { className: "row", id: item.key, role: "option", onclick }, ...words(item));
    }));
  }

  #activate(place) {
    this.#active = Math.max(0, Math.min(this.#offers.length - 1, place));
    [...this.#list.children].forEach((option, at) => (option.ariaSelected = at === this.#active));
    this.#search.setAttribute("aria-activedescendant", this.#offers[this.#active].key);
    this.#list.children[this.#active].scrollIntoView({ block: "nearest" });
  }

  #press(event) {
    const { key } = event;
    const isOpen = this.#offers.length > 0;
    if (key === "Escape" && !isOpen && !this.#search.value) return;
    // The page's own keys cannot tell that this is a text box.
    event.stopPropagation();
    if (key === "Escape") {
      this.#search.value = "";
      this.#close();
    } else if (key === "ArrowDown" || key === "ArrowUp") {
      event.preventDefault();
      if (isOpen) this.#activate(this.#active + (key === "ArrowDown" ? 1 : -1));
      else this.#offer();
    } else if (key === "Enter") {
      this.#list.children[this.#active]?.click();
    }
  }
}

function words({ key, title = "", status = "open" }) {
  const closed = status === "open" ? [] : [element("span", { className: "tag grey" }, status)];
  return [element("span", { className: "key" }, key), " ", element("span", { className: "grow clip" }, title), ...closed];
}

customElements.define("item-picker", ItemPicker);

const reveal = (card) => card?.scrollIntoView({ block: "nearest", inline: "nearest" });
reveal(document.querySelector(".item.current, .step[aria-current]"));

// While the form for a new item is open, a card that appears is brought into view.
const lanes = document.getElementById("lanes");
if (lanes && document.getElementById("add")) {
  const shown = () => [...lanes.querySelectorAll(".item")];
  const seen = new Set(shown().map((card) => card.id));
  new MutationObserver(() => {
    const fresh = shown().filter((card) => !seen.has(card.id));
    for (const card of fresh) seen.add(card.id);
    reveal(fresh[0]);
  }).observe(lanes, { childList: true, subtree: true });
}

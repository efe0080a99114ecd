// Sending a form. actions.py has the rules that every form keeps.

import { attemptOf, forgetAll, isSecret, keep } from "./drafts.js";
import { clear, fill, FORMS, isChanged, valuesOf, visibleFields } from "./fields.js";
import { request, ROOT } from "./hub.js";
import { fetchPage, refresh } from "./live.js";
import { morph } from "./morph.js";
import { button, reveal, toast } from "./toasts.js";

const UNANSWERED = {
  code: "unreachable",
  message: "The hub did not answer, so this may or may not be done. Try again: it will not be done twice.",
};
// After these, nobody knows whether the hub did it.
const IN_DOUBT = ["unreachable", "unavailable", "internal"];
const attempts = new WeakMap();

const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

async function post(url, fields, key) {
  const body = new URLSearchParams([...fields, ["csrf", document.getElementById("app").dataset.csrf]]);
  try {
    const headers = { Accept: "application/json", "Idempotency-Key": key };
    const answer = await request(url, 30000, { method: "POST", body, headers });
    const data = await answer.json();
    const report = data.error ?? data;
    // A proxy's answer may be JSON too, and must not pass for a success.
    return typeof report.message === "string" && answer.ok === !report.code ? report : UNANSWERED;
  } catch {
    return UNANSWERED;
  }
}

function tell(report, project) {
  if (report.secret) return reveal(report);
  const key = newKey();
  const undo = async () => {
    const fields = new URLSearchParams({ key: report.undo, seen: report.seen, in_project: project });
    tell(await post(`${ROOT}/console/do/board/undo`, fields, key));
    refresh();
  };
  toast(report.message, { bad: Boolean(report.code), offer: report.undo && button("Undo", undo) });
}

function fieldsOf(form, submitter) {
  const fields = new URLSearchParams(new FormData(form, submitter));
  if (!form.hasAttribute("data-changes-only")) return fields;
  const seen = JSON.parse(fields.get("seen") ?? "{}");
  const changed = new Set(visibleFields(form).filter(isChanged).map((field) => field.name));
  for (const { name } of visibleFields(form).filter((field) => !changed.has(field.name))) {
    fields.delete(name);
    delete seen[name];
  }
  fields.set("seen", JSON.stringify(seen));
  return fields;
}

// Sending the same thing again while its fate is unknown repeats its key, so the hub does it once.
function attemptFor(form, url, fields) {
  const secrets = visibleFields(form).filter(isSecret).map((field) => field.name);
  const what = url + new URLSearchParams([...fields].filter(([name]) => !secrets.includes(name)));
  const earlier = attempts.get(form) ?? attemptOf(form);
  return earlier?.what === what ? earlier : { what, key: newKey() };
}

async function submit(form, submitter) {
  const question = submitter?.dataset.confirm ?? form.dataset.confirm;
  if (form.hasAttribute("aria-busy") || (question && !confirm(question))) return;
  const url = submitter?.getAttribute("formaction") ?? form.getAttribute("action");
  const [fields, sent] = [fieldsOf(form, submitter), valuesOf(visibleFields(form))];
  const attempt = attemptFor(form, url, fields);
  keep(form, attempt);
  form.setAttribute("aria-busy", "true");
  const report = await post(url, fields, attempt.key);
  form.removeAttribute("aria-busy");
  if (!report.code) clear(form, sent);
  if (report.code === "stale_version") await catchUp(form);
  attempts.set(form, IN_DOUBT.includes(report.code) ? attempt : undefined);
  keep(form, attempts.get(form));
  document.dispatchEvent(new CustomEvent("reported", { detail: { fields, report } }));
  tell(report, fields.get("in_project"));
  refresh();
}

// The person is told what has changed. Their own changes now stand on top of that, to be sent again or not.
async function catchUp(form) {
  const fresh = (await fetchPage().catch(() => null))?.getElementById(form.getAttribute("id"));
  if (!fresh) return;
  const mine = valuesOf(visibleFields(form).filter(isChanged));
  form.reset();
  morph(form, fresh);
  fill(form, mine);
}

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.getAttribute("action") === `${ROOT}/sign-out`) forgetAll();
  if (!form.matches(FORMS)) return;
  event.preventDefault();
  submit(form, event.submitter);
});

document.addEventListener("keydown", ({ key, target, ctrlKey, metaKey }) => {
  const sends = key === "Enter" && (ctrlKey || metaKey) && target.matches("textarea");
  if (sends) target.form.requestSubmit(target.form.querySelector("[data-default]"));
});

document.addEventListener("click", ({ target }) => {
  if (!target.matches(".left-over button")) return;
  const form = target.closest("form");
  form.reset();
  keep(form);
  refresh();
});

// What a person has changed in a form.

export const FORMS = "form[data-subject]";

export const visibleFields = (form) => [...form.querySelectorAll("input:not([type=hidden]), textarea, select")];

export const isTicked = (field) => field.type === "checkbox" || field.type === "radio";

export function isChanged(field) {
  if (isTicked(field)) return field.checked !== field.defaultChecked;
  if (!field.options) return field.value !== field.defaultValue;
  const options = [...field.options];
  if (field.multiple) return options.some((option) => option.selected !== option.defaultSelected);
  return options.length > 0 && field.selectedIndex !== Math.max(0, options.findIndex((option) => option.defaultSelected));
}

export const isEdited = (form) => visibleFields(form).some(isChanged);

const nameOf = (field) => (isTicked(field) ? `${field.name}=${field.value}` : field.name);

function valueOf(field) {
  if (isTicked(field)) return field.checked;
  return field.options ? [...field.selectedOptions].map((option) => option.value) : field.value;
}

export const valuesOf = (fields) => Object.fromEntries(fields.map((field) => [nameOf(field), valueOf(field)]));

export function fill(form, values) {
  for (const field of visibleFields(form)) {
    const value = values[nameOf(field)];
    if (value === undefined) continue;
    if (isTicked(field)) field.checked = value;
    else if (field.options) for (const option of field.options) option.selected = value.includes(option.value);
    else field.value = value;
  }
}

// After `sent`, a result of valuesOf, has gone. What was typed while it was on its way stays, and so does data-keep.
export function clear(form, sent) {
  const since = {};
  for (const field of visibleFields(form)) {
    const [name, value] = [nameOf(field), valueOf(field)];
    if (field.matches("[data-keep]")) settle(field);
    else if (String(value) === String(sent[name])) continue;
    else since[name] = field.defaultValue === "" && !isTicked(field) ? value.replace(sent[name], "") : value;
  }
  form.reset();
  fill(form, since);
}

function settle(field) {
  if (field.options) for (const option of field.options) option.defaultSelected = option.selected;
  else field.defaultValue = field.value;
}

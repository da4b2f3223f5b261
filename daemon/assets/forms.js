// What the user has entered and not yet sent. A field named `id` or `action` hides the form's own
// property, so attributes are read instead.

/** @type {WeakSet<Element>} */
export const sent = new WeakSet();

/** @param {Element} field */
function isChanged(field) {
  if (field instanceof HTMLSelectElement) {
    const preset = [...field.options].findIndex((option) => option.defaultSelected);
    return field.length > 0 && field.selectedIndex !== Math.max(0, preset);
  }
  if (field instanceof HTMLInputElement && field.type === "checkbox") {
    return field.checked !== field.defaultChecked;
  }
  const isText = field instanceof HTMLInputElement || field instanceof HTMLTextAreaElement;
  return isText && field.value !== field.defaultValue;
}

/** @param {Element} form */
export function hasInput(form) {
  return form instanceof HTMLFormElement && !sent.has(form) && [...form.elements].some(isChanged);
}

/** @param {HTMLFormElement} form @param {HTMLElement | null} [button] */
export function fieldsOf(form, button) {
  return new URLSearchParams([...new FormData(form, button)].map(([name, value]) => [name, `${value}`]));
}

/** @param {HTMLFormElement} form */
export const targetOf = (form) => form.getAttribute("action") ?? "";

/** The same for two renderings of one form. @param {HTMLFormElement} form */
export function identity(form) {
  const names = [...form.querySelectorAll(":is(input, select, textarea)[name]")].map((field) => {
    const name = field.getAttribute("name");
    return name === "id" ? field.getAttribute("value") : name;
  });
  return [targetOf(form), ...names].join(" ");
}

/** Leaves the lists as chosen, so that the next message goes to the same agent. @param {HTMLFormElement} form */
export function clear(form) {
  const choices = [...form.querySelectorAll("select")].map((list) => ({ list, value: list.value }));
  form.reset();
  for (const { list, value } of choices) list.value = value;
}

/** @param {Element} old @param {Element} fresh */
export function keepChoices(old, fresh) {
  for (const list of old.matches("[data-clears]") ? old.querySelectorAll("select") : []) {
    const twin = [...fresh.querySelectorAll("select")].find(({ name }) => name === list.name);
    const option = [...(twin?.options ?? [])].find(({ value }) => value === list.value);
    if (option) option.defaultSelected = true;
  }
}

// Keeps the options of every menu current, without ever changing what is chosen in it.

import { identity } from "./forms.js";

/** The options that the daemon last sent for each menu. @type {Map<string, HTMLOptionElement[]>} */
const offered = new Map();

/** @param {HTMLSelectElement} menu */
const keyOf = (menu) => `${menu.form && identity(menu.form)} ${menu.name}`;

/** @param {HTMLOptionElement[]} options */
const listed = (options) => JSON.stringify(options.map(({ value, text }) => [value, text]));

/** A choice that is no longer offered stays, and says so. @param {HTMLSelectElement} menu @param {HTMLOptionElement[]} offer */
function update(menu, offer) {
  const options = offer.map((option) => document.importNode(option, true));
  const [chosen] = menu.selectedOptions;
  if (chosen && options.every(({ value }) => value !== chosen.value)) {
    const note = ` (${menu.dataset.gone ?? "no longer there"})`;
    options.push(new Option(chosen.text.endsWith(note) ? chosen.text : chosen.text + note, chosen.value));
  }
  if (listed(options) === listed([...menu.options])) return;
  const preset = [...menu.options].find((option) => option.defaultSelected)?.value;
  for (const option of options) option.defaultSelected = option.value === preset;
  menu.replaceChildren(...options);
  if (chosen) menu.value = chosen.value;
}

/** An open menu waits, so that no option moves away under the pointer. */
export function showMenus() {
  for (const menu of document.querySelectorAll("select")) {
    const offer = offered.get(keyOf(menu));
    const isOpen = CSS.supports("selector(:open)") && menu.matches(":open");
    if (offer && !isOpen) update(menu, offer);
  }
}

/** @param {Document} page */
export function noteMenus(page) {
  offered.clear();
  for (const menu of page.querySelectorAll("select")) offered.set(keyOf(menu), [...menu.options]);
}

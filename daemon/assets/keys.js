// The keyboard shortcuts that the "Keys" dialog lists.

let isAfterG = false;

/** @param {string} selector @param {ParentNode} [within] */
function find(selector, within = document) {
  const element = within.querySelector(selector);
  return element instanceof HTMLElement ? element : null;
}

/** @param {number} step */
function moveRow(step) {
  const rows = [...document.querySelectorAll("[data-row]")];
  const current = rows.findIndex((row) => row.contains(document.activeElement));
  const next = rows[Math.max(0, current + step)];
  if (next) find("a", next)?.focus();
}

function search() {
  const field = find("input[type=search]");
  if (field) return field.focus();
  location.assign(`${find('#sections [data-key="k"]')?.getAttribute("href")}#search`);
}

export function focusSearchIfAsked() {
  if (location.hash === "#search") find("input[type=search]")?.focus();
}

/** Whether the key meant anything. @param {string} key */
function obey(key) {
  const wasAfterG = isAfterG;
  isAfterG = key === "g";
  const link = `[data-key="${CSS.escape(key)}"]`;
  const target = find(wasAfterG ? `#sections ${link}` : `main ${link}`);
  if (target) target.click();
  else if (key === "/") search();
  else if (key === "j" || key === "k") moveRow(key === "j" ? 1 : -1);
  else if (key === "x") find("[data-row]:focus-within input[type=checkbox]")?.click();
  else if (key === "?") find('[data-opens="keys"]')?.click();
  else return false;
  return true;
}

/** @param {KeyboardEvent} event */
export function onKey(event) {
  const { target, key } = event;
  if (!(target instanceof HTMLElement) || target.closest("dialog") || event.isComposing) return;
  const hasCommand = event.ctrlKey || event.metaKey;
  if (key === "Enter" && hasCommand) {
    find("button.primary", target.closest("form") ?? target)?.click();
  } else if (key === "Enter" && target.matches(".joined input")) {
    // The browser would press the form's first button, and not the one beside the field.
    event.preventDefault();
    find("button", target.parentElement ?? target)?.click();
  } else if (target.matches("textarea, select, input:not([type=checkbox])")) {
    if (key === "Escape") target.blur();
  } else if (!hasCommand && !event.altKey && obey(key)) {
    event.preventDefault();
  }
}

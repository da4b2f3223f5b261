// What a page says and asks.

const NOTICE_MS = 4_000;

let toastTimer = 0;

/** @template {HTMLElement} T @param {string} id @param {new () => T} type */
export function byId(id, type) {
  const element = document.getElementById(id);
  if (!(element instanceof type)) throw new Error(`the page has no #${id}`);
  return element;
}

/** An error stays until it is clicked or replaced. @param {string} text */
export function toast(text, isError = false) {
  const box = byId("toast", HTMLElement);
  clearTimeout(toastTimer);
  box.hidden = text.trim() === "";
  box.textContent = text.charAt(0).toUpperCase() + text.slice(1);
  box.classList.toggle("bad", isError);
  if (!isError) toastTimer = window.setTimeout(() => (box.hidden = true), NOTICE_MS + 30 * text.length);
}

/** @param {unknown} error */
export const complain = (error) => toast(error instanceof Error ? error.message : `${error}`, true);

/** @param {string} question @param {string} yes the button's text */
export async function isConfirmed(question, yes) {
  const dialog = byId("confirm", HTMLDialogElement);
  byId("question", HTMLElement).textContent = question;
  dialog.querySelector(".danger")?.replaceChildren(yes);
  dialog.returnValue = "";
  dialog.showModal();
  await new Promise((resolve) => dialog.addEventListener("close", resolve, { once: true }));
  return dialog.returnValue === "yes";
}

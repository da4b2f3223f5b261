// What a page says and asks.

const NOTICE_MS = 4_000;

let toastTimer = 0;

/** @template {HTMLElement} T @param {string} id @param {new () => T} type */
export function byId(id, type) {
  const element = document.getElementById(id);
  if (!(element instanceof type)) throw new Error(`the page has no #${id}`);
  return element;
}

/** Sets text whose `quoted` parts are code. An unpaired mark stays. @param {HTMLElement} box @param {string} text */
function write(box, text) {
  const parts = text.split("`");
  const coded = parts.map((part, place) =>
    place % 2 ? Object.assign(document.createElement("code"), { textContent: part }) : part,
  );
  box.replaceChildren(...(parts.length % 2 ? coded : [text]));
}

/** An error stays until it is clicked, replaced or acted on. @param {string} text */
export function toast(text, isError = false) {
  const box = byId("toast", HTMLElement);
  clearTimeout(toastTimer);
  box.hidden = text.trim() === "";
  write(box, text.charAt(0).toUpperCase() + text.slice(1));
  box.classList.toggle("bad", isError);
  if (!isError) toastTimer = window.setTimeout(() => (box.hidden = true), NOTICE_MS + 30 * text.length);
}

/** @param {unknown} error */
export const complain = (error) => toast(error instanceof Error ? error.message : `${error}`, true);

/** @param {string} question @param {string} yes the button's text */
export async function isConfirmed(question, yes) {
  const dialog = byId("confirm", HTMLDialogElement);
  write(byId("question", HTMLElement), question);
  dialog.querySelector(".danger")?.replaceChildren(yes);
  dialog.returnValue = "";
  dialog.showModal();
  await new Promise((resolve) => dialog.addEventListener("close", resolve, { once: true }));
  return dialog.returnValue === "yes";
}

// Once the user corrects a field or tries again, the error is no longer about what they see.
for (const type of ["input", "submit"]) {
  document.addEventListener(type, () => document.querySelector("#toast.bad")?.toggleAttribute("hidden", true), true);
}

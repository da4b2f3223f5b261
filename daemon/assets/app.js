// Sends forms without leaving the page, and shows previews. Every page is readable without it.

import { clear, fieldsOf, hasInput, sent, targetOf } from "./forms.js";
import { focusSearchIfAsked, onKey } from "./keys.js";
import { refresh, renew, start } from "./live.js";
import { byId, complain, isConfirmed, toast } from "./notice.js";

const TYPING_PAUSE_MS = 150;
const THEMES = ["auto", "light", "dark"];
const UNREACHABLE = "The daemon did not answer. Check it with `ctxmgr status`.";
const SIGNED_OUT = "You are signed out. Run `ctxmgr dashboard`, then try again here: what you typed is kept.";

let typingTimer = 0;
let latestPreview = 0;
let shownPreview = "";

/** @param {string} path @param {URLSearchParams} body @returns {Promise<Response>} */
async function post(path, body) {
  const token = document.body.dataset.csrf ?? "";
  body.set("csrf", token);
  const request = { method: "POST", body, headers: { Accept: "application/json" } };
  const response = await fetch(path, request).catch(() => Promise.reject(new Error(UNREACHABLE)));
  if (response.ok) return response;
  if (response.status === 401) throw new Error(SIGNED_OUT);
  if (response.status === 403) {
    // The browser may have signed in again since this page was made.
    await refresh();
    if (token !== document.body.dataset.csrf) return post(path, body);
  }
  const { error } = await response.json();
  throw new Error(`${error.message}. ${error.hint}`);
}

/**
 * The daemon may ask back, with the fields that mean yes. Nothing comes of a no.
 * @param {string} path @param {URLSearchParams} fields
 * @returns {Promise<{notice: string, to?: string} | undefined>}
 */
async function agree(path, fields) {
  const answer = await (await post(path, fields)).json();
  if (!answer.question) return answer;
  if (!(await isConfirmed(answer.question, answer.yes))) return undefined;
  for (const [name, value] of Object.entries(answer.fields)) fields.set(name, value);
  return agree(path, fields);
}

/** @param {HTMLFormElement} form @param {HTMLElement | null} button */
async function send(form, button) {
  const fields = fieldsOf(form, button);
  const question = button?.dataset.confirm;
  if (form.hasAttribute("aria-busy")) return;
  if (question && !(await isConfirmed(question, button.textContent ?? ""))) return;
  form.setAttribute("aria-busy", "true");
  const answer = await agree(targetOf(form), fields).catch(complain);
  if (answer) sent.add(form);
  if (answer?.to && answer.to !== location.pathname + location.search) {
    // The form stays busy, so that a second click does not send it again.
    sessionStorage.setItem("notice", answer.notice);
    return location.assign(answer.to);
  }
  if (!answer) return form.removeAttribute("aria-busy");
  if (form.hasAttribute("data-clears")) clear(form);
  // Until it is renewed, the form has buttons for what has just been done.
  const parts = [form.closest("[data-live]"), document.getElementById("undo")].filter((part) => part !== null);
  await renew(parts).finally(() => form.removeAttribute("aria-busy"));
  toast(answer.notice);
}

/** @param {HTMLFormElement} form */
function filter(form) {
  const filled = `${new URLSearchParams([...fieldsOf(form)].filter(([, value]) => value !== ""))}`;
  history.replaceState(null, "", targetOf(form) + (filled && `?${filled}`));
  return renew();
}

/** @param {HTMLTextAreaElement} source */
async function preview(source) {
  if (!source.form) return;
  const request = ++latestPreview;
  const html = await (await post(source.dataset.preview ?? "", fieldsOf(source.form))).text();
  if (request !== latestPreview || (html !== "" && html === shownPreview)) return;
  // The daemon has escaped or sanitised all of it.
  byId("preview", HTMLElement).innerHTML = html;
  shownPreview = html;
}

/** @param {() => Promise<void>} work */
function afterTyping(work) {
  clearTimeout(typingTimer);
  typingTimer = window.setTimeout(() => work().catch(complain), TYPING_PAUSE_MS);
}

/** @param {Event} event */
function ignoreOnButton(event) {
  if (event.target instanceof Element && event.target.closest('form[method="post"] button')) event.preventDefault();
}

/** @param {string} theme */
function showTheme(theme) {
  document.documentElement.dataset.theme = theme;
  byId("theme", HTMLElement).textContent = `Theme: ${theme}`;
}

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (!(form instanceof HTMLFormElement)) return;
  const isPost = form.getAttribute("method") === "post";
  if (!isPost && !form.hasAttribute("data-filter")) return;
  event.preventDefault();
  (isPost ? send(form, event.submitter) : filter(form)).catch(complain);
});

document.addEventListener("input", ({ target }) => {
  const form = target instanceof Element ? target.closest("form") : null;
  if (!form) return;
  if (form.hasAttribute("data-auto")) return form.submit();
  if (form.hasAttribute("data-filter")) return afterTyping(() => filter(form));
  if (target instanceof HTMLInputElement && target.hasAttribute("data-all")) {
    for (const box of form.querySelectorAll("input")) if (box.name === "id") box.checked = target.checked;
  } else if (target instanceof HTMLInputElement && target.name === "id" && !target.checked) {
    // A box with a name stands for the other pages too, and those stay ticked.
    for (const box of form.querySelectorAll("input")) if (box.hasAttribute("data-all") && !box.name) box.checked = false;
  }
  sent.delete(form);
  if (target instanceof HTMLTextAreaElement && target.dataset.preview) afterTyping(() => preview(target));
});

document.addEventListener("formdata", ({ target, formData }) => {
  if (!(target instanceof HTMLFormElement) || !formData.has("all")) return;
  for (const box of target.querySelectorAll("input")) if (box.name === "id" && !box.checked) formData.append("except", box.value);
});

// By the second click of a double click, or the repeat of a held key, the next row's button has taken
// the place of the one that was pressed.
document.addEventListener("click", (event) => event.detail > 1 && ignoreOnButton(event));
document.addEventListener("keydown", (event) => event.repeat && event.key === "Enter" && ignoreOnButton(event));

document.addEventListener("click", ({ target }) => {
  if (!(target instanceof HTMLElement)) return;
  if (target.id === "toast") target.hidden = true;
  if (target.dataset.opens) byId(target.dataset.opens, HTMLDialogElement).showModal();
  if (target.id === "theme") {
    const next = THEMES[(THEMES.indexOf(document.documentElement.dataset.theme ?? "") + 1) % THEMES.length];
    localStorage.setItem("theme", next);
    showTheme(next);
  }
});

document.addEventListener("refreshed", () => {
  const source = document.querySelector("textarea[data-follows]");
  if (source instanceof HTMLTextAreaElement) preview(source).catch(complain);
});

addEventListener("beforeunload", (event) => {
  if ([...document.querySelectorAll("form[data-guarded]")].some(hasInput)) event.preventDefault();
});

// A page that the browser has kept would come back with its form still busy.
addEventListener("pageshow", ({ persisted }) => {
  if (persisted && document.querySelector("form[aria-busy]")) location.reload();
});

document.addEventListener("keydown", onKey);
showTheme(document.documentElement.dataset.theme ?? "auto");
toast(sessionStorage.getItem("notice") ?? "");
sessionStorage.removeItem("notice");
focusSearchIfAsked();
start();

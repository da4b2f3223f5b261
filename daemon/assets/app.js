// Sends forms without leaving the page, and shows previews. Every page is readable without it.

import { onKey } from "./keys.js";
import { outdate, refresh, start, touched } from "./live.js";

const TYPING_PAUSE_MS = 150;
const NOTICE_MS = 4_000;
const THEMES = ["auto", "light", "dark"];
const UNREACHABLE = "The daemon did not answer. Check it with `ctxmgr status`.";

let toastTimer = 0;
let typingTimer = 0;
let latestPreview = 0;

/** @template {HTMLElement} T @param {string} id @param {new () => T} type */
function byId(id, type) {
  const element = document.getElementById(id);
  if (!(element instanceof type)) throw new Error(`the page has no #${id}`);
  return element;
}

/** An error stays until it is clicked or replaced. @param {string} text */
function toast(text, isError = false) {
  const box = byId("toast", HTMLElement);
  clearTimeout(toastTimer);
  box.hidden = text.trim() === "";
  box.textContent = text.charAt(0).toUpperCase() + text.slice(1);
  box.classList.toggle("bad", isError);
  if (!isError) toastTimer = window.setTimeout(() => (box.hidden = true), NOTICE_MS + 30 * text.length);
}

/** @param {HTMLFormElement} form @param {HTMLElement | null} [button] */
function fieldsOf(form, button) {
  return new URLSearchParams([...new FormData(form, button)].map(([name, value]) => [name, `${value}`]));
}

/** A field named `action` or `id` hides the form's own property. @param {HTMLFormElement} form */
const targetOf = (form) => form.getAttribute("action") ?? "";

/** @param {HTMLElement | null} button @returns {Promise<boolean>} */
async function isConfirmed(button) {
  if (!button?.dataset.confirm) return true;
  const dialog = byId("confirm", HTMLDialogElement);
  byId("question", HTMLElement).textContent = button.dataset.confirm;
  dialog.querySelector(".danger")?.replaceChildren(button.textContent ?? "");
  dialog.returnValue = "";
  dialog.showModal();
  await new Promise((resolve) => dialog.addEventListener("close", resolve, { once: true }));
  return dialog.returnValue === "yes";
}

/** @param {string} path @param {URLSearchParams} body */
async function post(path, body) {
  const request = { method: "POST", body, headers: { Accept: "application/json" } };
  const response = await fetch(path, request).catch(() => Promise.reject(new Error(UNREACHABLE)));
  if (response.ok) return response;
  const { error } = await response.json();
  throw new Error(`${error.message}. ${error.hint}`);
}

/** @param {unknown} error */
const complain = (error) => toast(error instanceof Error ? error.message : `${error}`, true);

/** @param {HTMLFormElement} form @param {HTMLElement | null} button */
async function send(form, button) {
  const fields = fieldsOf(form, button);
  if (form.hasAttribute("aria-busy") || !(await isConfirmed(button))) return;
  form.setAttribute("aria-busy", "true");
  const answer = post(targetOf(form), fields).finally(() => form.removeAttribute("aria-busy"));
  const { notice, to } = await (await answer).json();
  touched.delete(form);
  if (to && to !== location.pathname + location.search) {
    sessionStorage.setItem("notice", notice);
    return location.assign(to);
  }
  if (form.hasAttribute("data-clears")) form.reset();
  outdate(form);
  await refresh();
  toast(notice);
}

/** @param {HTMLFormElement} form */
function filter(form) {
  const filled = new URLSearchParams([...fieldsOf(form)].filter(([, value]) => value !== ""));
  history.replaceState(null, "", `${targetOf(form)}?${filled}`);
  return refresh(true);
}

/** @param {HTMLTextAreaElement} source */
async function preview(source) {
  if (!source.form) return;
  const request = ++latestPreview;
  const fields = fieldsOf(source.form);
  fields.set("csrf", document.body.dataset.csrf ?? "");
  const html = await (await post(source.dataset.preview ?? "", fields)).text();
  // The daemon has escaped or sanitised all of it.
  if (request === latestPreview) byId("preview", HTMLElement).innerHTML = html;
}

/** @param {() => Promise<void>} work */
function afterTyping(work) {
  clearTimeout(typingTimer);
  typingTimer = window.setTimeout(() => work().catch(complain), TYPING_PAUSE_MS);
}

/** @param {HTMLFormElement} form */
function isChanged(form) {
  return [...form.elements].some((field) => {
    if (field instanceof HTMLInputElement && field.type === "checkbox") {
      return field.checked !== field.defaultChecked;
    }
    const isText = field instanceof HTMLInputElement || field instanceof HTMLTextAreaElement;
    return isText ? field.value !== field.defaultValue : field instanceof HTMLSelectElement;
  });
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
  }
  if (isChanged(form)) touched.add(form);
  else touched.delete(form);
  if (target instanceof HTMLTextAreaElement && target.dataset.preview) afterTyping(() => preview(target));
});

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
  const forms = [...document.querySelectorAll("form[data-guarded]")];
  if (forms.some((form) => touched.has(form))) event.preventDefault();
});

document.addEventListener("keydown", onKey);
showTheme(document.documentElement.dataset.theme ?? "auto");
toast(sessionStorage.getItem("notice") ?? "");
sessionStorage.removeItem("notice");
start();

// Keeps the parts of a page that are marked `data-live` as the daemon would render them now.

import { hasInput, identity, keepChoices } from "./forms.js";
import { noteMenus, showMenus } from "./menus.js";
import { toast } from "./notice.js";

/** Times such as "2 min ago" age, and agents stop, without any commit. */
const IDLE_REFRESH_MS = 60_000;
const LEAST_PAUSE_MS = 500;
const RETRY_MS = 2_000;

/** What the daemon last sent for each part. @type {Map<string, string>} */
const rendered = new Map();
/** Newer renderings of the parts that are in use. @type {Map<string, Element>} */
const waiting = new Map();
/** The parts that the user has asked to see anew. @type {Set<string>} */
const wanted = new Set();
let version = document.body.dataset.version;
let refreshedAt = Date.now();
let latestRefresh = Promise.resolve();
let refusal = "";

/** @param {ParentNode} page */
const parts = (page) => [...page.querySelectorAll("[data-live]")];

/** Not `id`, which a form's field of that name hides. @param {Element} part */
const idOf = (part) => part.getAttribute("id") ?? "";

/** @param {number} ms */
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** Whether replacing it would take away something that the user is doing. @param {Element} part */
function isInUse(part) {
  const selection = getSelection();
  return (
    hasInput(part) ||
    [...part.querySelectorAll("form:focus-within")].some(hasInput) ||
    part.matches("[aria-busy]") ||
    part.querySelector("select:focus, :active, [aria-busy]") !== null ||
    document.querySelector("dialog[open]") !== null ||
    (selection !== null && !selection.isCollapsed && part.contains(selection.anchorNode))
  );
}

/** Keeps the focus, what is unfolded, and the inner forms that have input. @param {Element} old @param {Element} fresh */
function replace(old, fresh) {
  rendered.set(idOf(fresh), fresh.outerHTML);
  const controls = "a, button, input, select, textarea, summary";
  const before = [...old.querySelectorAll(controls)];
  const place = before.findIndex((control) => control === document.activeElement);
  for (const details of old.querySelectorAll("details[id]")) {
    const twin = fresh.querySelector(`#${CSS.escape(details.id)}`);
    twin?.toggleAttribute("open", details.hasAttribute("open"));
  }
  for (const form of [...old.querySelectorAll("form")].filter(hasInput)) {
    [...fresh.querySelectorAll("form")].find((twin) => identity(twin) === identity(form))?.replaceWith(form);
  }
  keepChoices(old, fresh);
  old.replaceWith(fresh);
  if (place < 0) return;
  const after = [...fresh.querySelectorAll(controls)];
  const heir = after.find((control) => control.isEqualNode(before[place])) ?? after[place];
  if (heir instanceof HTMLElement) heir.focus({ preventScroll: true });
}

function showWaiting() {
  for (const [id, fresh] of waiting) {
    const old = document.getElementById(id);
    if (old && isInUse(old)) continue;
    waiting.delete(id);
    if (old) replace(old, fresh);
  }
  showMenus();
}

/** Says once why the page cannot be had, as when its memory was deleted. @param {string} reason */
function showRefusal(reason) {
  if (reason !== refusal) toast(reason && `This page is out of date: ${reason}.`, true);
  refusal = reason;
}

/** @param {Response} response @param {Document} page */
function take(response, page) {
  refreshedAt = Date.now();
  if (response.status === 401) return;
  showRefusal(response.ok ? "" : (page.querySelector("h1")?.textContent ?? response.statusText));
  if (!response.ok) return;
  // It changes with every sign-in.
  document.body.dataset.csrf = page.body.dataset.csrf;
  waiting.clear();
  noteMenus(page);
  for (const fresh of parts(page)) {
    const id = idOf(fresh);
    const old = document.getElementById(id);
    if (old && wanted.has(id)) replace(old, fresh);
    else if (rendered.get(id) !== fresh.outerHTML) waiting.set(id, fresh);
  }
  wanted.clear();
  showWaiting();
  document.dispatchEvent(new Event("refreshed"));
}

/** Of several at once only the last counts, and the others end with it. @returns {Promise<void>} */
export function refresh() {
  /** @type {Promise<void>} */
  const mine = fetch(location.href).then(async (response) => {
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    return mine === latestRefresh ? take(response, page) : latestRefresh;
  });
  latestRefresh = mine;
  return mine;
}

/** Refreshes, and replaces these parts even if they are in use. @param {Element[]} asked */
export function renew(asked = parts(document)) {
  for (const id of asked.map(idOf)) {
    wanted.add(id);
    rendered.delete(id);
  }
  return refresh();
}

/** @param {"Live" | "Offline" | "Signed out"} state */
function showLink(state) {
  const link = document.getElementById("link");
  if (link && link.textContent !== state) link.textContent = state;
  link?.classList.toggle("down", state !== "Live");
  // The daemon that answers next may count from the start again.
  if (state !== "Live") version = "";
}

/** @param {AbortSignal} signal */
async function follow(signal) {
  while (!signal.aborted) {
    try {
      const response = await fetch(`${document.body.dataset.root}/live?version=${version}`, { signal });
      if (response.status === 401) return showLink("Signed out");
      const now = String((await response.json()).version);
      showLink("Live");
      // The form that is on its way may delete what this page is about.
      while (document.querySelector("form[aria-busy]")) await pause(LEAST_PAUSE_MS);
      const started = Date.now();
      if (now !== version || started - refreshedAt > IDLE_REFRESH_MS) await refresh();
      version = now;
      // However busy the agents are, a page takes at most a tenth of the daemon's time.
      await pause(Math.max(LEAST_PAUSE_MS, 9 * (Date.now() - started)));
    } catch {
      if (signal.aborted) return;
      showLink("Offline");
      await pause(RETRY_MS);
    }
  }
}

export function start() {
  // Unlike a cookie, this is kept for one port. The signed-out page leads back here by it.
  localStorage.setItem("root", document.body.dataset.root ?? "");
  for (const part of parts(document)) rendered.set(idOf(part), part.outerHTML);
  setInterval(showWaiting, LEAST_PAUSE_MS);
  // The next message may be begun before the last one is shown.
  document.addEventListener("input", ({ target }) => {
    const part = target instanceof HTMLTextAreaElement && target.closest("[data-live]");
    if (part) wanted.delete(idOf(part));
  });
  // After Back, the browser shows the project that led away from this page.
  addEventListener("pageshow", () => {
    for (const form of document.forms) if (form.hasAttribute("data-auto")) form.reset();
  });
  let following = new AbortController();
  // A browser opens six connections to a host, so a hidden tab must not hold one.
  const followIfVisible = () => {
    following.abort();
    following = new AbortController();
    if (!document.hidden) void follow(following.signal);
  };
  document.addEventListener("visibilitychange", followIfVisible);
  followIfVisible();
}

// Keeps the parts of a page that are marked `data-live` as the daemon would render them now.

/** Times such as "2 min ago" age, and agents stop, without any commit. */
const IDLE_REFRESH_MS = 60_000;
const LEAST_PAUSE_MS = 500;
const RETRY_MS = 2_000;

/** The forms that have been typed or ticked in. @type {WeakSet<Element>} */
export const touched = new WeakSet();
/** What the daemon last sent for each part. @type {Map<string, string>} */
const rendered = new Map();
let version = document.body.dataset.version;
let refreshedAt = Date.now();
let latestRequest = 0;
let isBehind = false;

/** @param {ParentNode} page */
const parts = (page) => [...page.querySelectorAll("[data-live]")];

/** @param {number} ms */
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** Whether replacing it would take away something that the user is doing. @param {Element} part */
function isInUse(part) {
  const selection = getSelection();
  const forms = [part, ...part.querySelectorAll("form")];
  return (
    forms.some((form) => touched.has(form)) ||
    part.querySelector("select:focus, :active, [aria-busy]") !== null ||
    document.querySelector("dialog[open]") !== null ||
    (selection !== null && !selection.isCollapsed && part.contains(selection.anchorNode))
  );
}

/** @param {Element} old @param {Element} fresh */
function replace(old, fresh) {
  const controls = "a, button, input, select, textarea, summary";
  const before = [...old.querySelectorAll(controls)];
  const place = before.findIndex((control) => control === document.activeElement);
  for (const details of old.querySelectorAll("details[id]")) {
    const twin = fresh.querySelector(`#${CSS.escape(details.id)}`);
    twin?.toggleAttribute("open", details.hasAttribute("open"));
  }
  old.replaceWith(fresh);
  if (place < 0) return;
  const after = [...fresh.querySelectorAll(controls)];
  const heir = after.find((control) => control.isEqualNode(before[place])) ?? after[place];
  if (heir instanceof HTMLElement) heir.focus({ preventScroll: true });
}

/** @param {boolean} [evenInUse] for when the user has asked for other content */
export async function refresh(evenInUse = false) {
  const request = ++latestRequest;
  const response = await fetch(location.href);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (request !== latestRequest) return;
  [refreshedAt, isBehind] = [Date.now(), false];
  for (const fresh of parts(page)) {
    const old = document.getElementById(fresh.id);
    if (!old || (rendered.get(fresh.id) === fresh.outerHTML && !evenInUse)) continue;
    if (isInUse(old) && !evenInUse) {
      isBehind = true;
      continue;
    }
    rendered.set(fresh.id, fresh.outerHTML);
    replace(old, fresh);
  }
  document.dispatchEvent(new Event("refreshed"));
}

/** Has the next refresh replace the part around an element. @param {Element} element */
export function outdate(element) {
  rendered.delete(element.closest("[data-live]")?.id ?? "");
}

/** @param {"Live" | "Offline" | "Signed out"} state */
function showLink(state) {
  const link = document.getElementById("link");
  if (link && link.textContent !== state) link.textContent = state;
  link?.classList.toggle("down", state !== "Live");
}

/** @param {AbortSignal} signal */
async function follow(signal) {
  while (!signal.aborted) {
    try {
      const response = await fetch(`/live?version=${version}`, { signal });
      if (response.status === 401) return showLink("Signed out");
      const now = String((await response.json()).version);
      showLink("Live");
      const started = Date.now();
      if (now !== version || isBehind || started - refreshedAt > IDLE_REFRESH_MS) await refresh();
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
  for (const part of parts(document)) rendered.set(part.id, part.outerHTML);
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

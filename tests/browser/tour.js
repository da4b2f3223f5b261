// Every page, in a world where all that a user or an agent can name or write holds markup.

import assert from "node:assert/strict";
import { ask, play, visit } from "./rig.js";

/** As tests/e2e/dashboard/browser.rs writes it. */
const MARKUP = `"'><img src=x data-injected>`;

function paths() {
  const project = `project=${ask("project", "list").projects[0].id}`;
  /** @param {string} path @param {string} id */
  const item = (path, id) => `${path}?${new URLSearchParams({ id })}`;
  /** @param {string} kind */
  const first = (kind) => ask("card", "list", "--kind", kind).memories[0].card.id;
  return [
    "/",
    "/knowledge",
    `/knowledge?${project}&${new URLSearchParams({ q: MARKUP, tag: MARKUP, folder: MARKUP })}`,
    "/knowledge/new",
    ...["card", "decision", "observation"].map((kind) => item("/knowledge/memory", first(kind))),
    item("/knowledge/edit", first("card")),
    `/rules?${new URLSearchParams({ words: MARKUP, command: "make" })}`,
    "/review",
    item("/review/candidate", ask("review").candidates[0].id),
    "/sessions",
    item("/sessions/session", `first${MARKUP}`),
    item("/sessions/forget", `first${MARKUP}`),
    "/agents",
    `/context?${project}&${new URLSearchParams({ prompt: `</textarea>${MARKUP}` })}`,
    "/settings",
  ];
}

await play({
  async markup(page) {
    for (const path of paths()) {
      assert.equal((await visit(page, path))?.status(), 200, path);
      const main = page.getByRole("main");
      assert((await main.textContent())?.includes(MARKUP), `${path} does not show the text`);
      assert.equal(await page.locator("[data-injected], main img, body script").count(), 0, path);
    }
    await visit(page, "/knowledge/new");
    await page.getByRole("textbox", { name: "Content" }).fill(`**Bold** ${MARKUP} [a](javascript:void(0))`);
    const preview = page.getByRole("paragraph").filter({ has: page.getByText("Bold", { exact: true }) });
    assert.equal(await preview.textContent(), `Bold ${MARKUP} a`);
    assert.equal(await preview.locator("img, [href]").count(), 0);
  },

  async narrow(page) {
    await page.setViewportSize({ width: 380, height: 800 });
    const tooWide = [];
    for (const path of paths()) {
      await visit(page, path);
      const all = page.getByRole("checkbox", { name: "Tick all" });
      if (await all.isVisible()) await all.check();
      const overflow = await page.evaluate(() => {
        for (const details of document.querySelectorAll("details")) details.open = true;
        const { scrollWidth, clientWidth } = document.documentElement;
        const outside = [...document.querySelectorAll("body *")].filter(
          (element) => element.getBoundingClientRect().left + element.scrollWidth > clientWidth + 1,
        );
        const names = outside.map((element) => [element.localName, ...element.classList].join("."));
        return scrollWidth > clientWidth ? `${scrollWidth} px, by ${[...new Set(names)].join(" ")}` : "";
      });
      if (overflow) tooWide.push(`${path}: ${overflow}`);
    }
    assert.deepEqual(tooWide, []);
  },
});

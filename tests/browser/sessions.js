// The first page, and the pages that tell a session.

import assert from "node:assert/strict";
import { ask, button, ctxmgr, follow, heading, leave, link, notice, play, tick, visit } from "./rig.js";

const GOAL = "Make the cart total include tax";

/** @param {import("./rig.js").Page} page @param {string} panel @param {string | RegExp} text */
const row = (page, panel, text) => page.locator(panel).getByRole("listitem").filter({ hasText: text });

await play({
  async overview(page) {
    assert.match(await row(page, "#needs", "cargo test").innerText(), /Claude Code\s+shop\s+main\s+2 d/);
    await row(page, "#needs", "Two memories disagree").waitFor();
    assert.equal(await page.locator("#recap h3").count(), 2);
    assert.match(await row(page, "#recap", "Round each refund").innerText(), /Changed[^]*rounded down now[^]*refund\.rs/);
    await row(page, "#capture", "Claude Code").getByText("Silent").waitFor();

    await leave(page, () => row(page, "#needs", "Proposed rule").getByRole("link").click());
    await button(page, "Approve").waitFor();
    await visit(page, "/");
    ctxmgr("review", "clear");
    await leave(page, () => row(page, "#needs", "cargo test").getByRole("link").click());
    await button(page, "Mark done").click();
    await button(page, "Reopen").waitFor();
    await follow(page, "Overview");
    await page.getByText("All calm").waitFor();
  },

  async story(page) {
    await follow(page, "Sessions");
    await follow(page, "Split the cart module into parts");
    await page.getByText("228 files").click();
    await page.locator("#tasks").getByText("part2.rs").waitFor();
    await page.getByText("1 to 100 of 230 steps").waitFor();
    assert.match(await page.locator("#timeline h3").first().innerText(), /day \d+ \w+ \d{4}$/);
    await follow(page, "Older");
    await follow(page, "Older");
    await row(page, "#timeline", "Split the cart module").getByText("Prompt").waitFor();
    assert.equal(await link(page, "Older").count(), 0);

    await follow(page, "Failures");
    assert.match(await page.locator("#timeline").getByRole("listitem").innerText(), /Error\s+The model is overloaded/);
  },

  async given(page) {
    await visit(page, "/sessions/session?id=heir");
    await row(page, "#given", "Unfinished work").getByText(GOAL).waitFor();
    ctxmgr("card", "edit", "Money", "--title", "Amounts", "--content", "Decimal euros.");
    const changed = row(page, "#given", "Changed since");
    await link(changed, "Money").waitFor();
    await changed.getByText("What it said then").click();
    await changed.getByText("Integer cents.").waitFor();

    ctxmgr("forget", "--session", "first");
    await row(page, "#given", "Unfinished work").getByText("not on record").waitFor();
    assert.equal(await page.getByText(GOAL).count(), 0);
  },

  async forget(page) {
    await visit(page, "/sessions/session?id=s");
    await follow(page, "Forget…");
    assert.equal(await page.getByRole("checkbox").count(), 2);
    await tick(page, "Parcels").check();
    await leave(page, () => button(page, "Forget").click());
    await heading(page, "Sessions").waitFor();
    await notice(page, "Erased 1 event and 1 memory. Kept in Knowledge: “Pallets”.");
    const titles = ask("card", "list").memories.map((/** @type {any} */ found) => found.card.title);
    assert.deepEqual(titles.toSorted(), ["Money", "Pallets", "Refunds", "Taxes"]);
  },

  async rebind(page) {
    await visit(page, "/sessions/session?id=s");
    await page.getByLabel("Project to bind to").selectOption({ label: "blog" });
    await button(page, "Rebind").click();
    await notice(page, "Its work so far stays in shop.");
    await page.getByText("also worked in shop").waitFor();
    await visit(page, "/?project=blog");
    await page.getByText("All calm").waitFor();
    await visit(page, "/?project=shop");
    await row(page, "#needs", "cargo test").waitFor();
  },
});

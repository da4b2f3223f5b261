// Verdicts in Review. The project `shop` has the cards Money, Refunds and Taxes.

import assert from "node:assert/strict";
import { ask, button, card, hook, notice, play, visit } from "./rig.js";

/** @param {import("./rig.js").Page} page @param {string} text */
const row = (page, text) => page.getByRole("listitem").filter({ hasText: text });

await play({
  async once(page) {
    await visit(page, "/review");
    for (const verdict of ["Approve", "Reject"]) {
      await button(row(page, "stocks"), verdict).hover();
      await page.mouse.down();
      await page.mouse.up();
      await row(page, "stocks").waitFor({ state: "detached" });
      // The second click comes when the next candidate has moved up.
      await button(row(page, "icons"), verdict).hover();
      await page.mouse.down({ clickCount: 2 });
      await page.mouse.up({ clickCount: 2 });
      await button(page, "Undo").click();
      await notice(page, /Undone.*stocks/);
      await row(page, "stocks").waitFor();
      assert.deepEqual([ask("review").total, ask("card", "list").total], [3, 3]);
    }
  },

  async check(page) {
    hook("talk", "UserPromptSubmit", { prompt: "From now on, never run npm install here." });
    await visit(page, "/review");
    await button(page, "Approve with its check").click();
    await notice(page, "It reminds against running");
    const call = { tool_name: "Bash", tool_input: { command: "npm install" } };
    assert.match(hook("later", "PreToolUse", call), /Mind this rule/);
  },

  async questions(page) {
    await visit(page, "/review");
    const [conflict, pair] = [row(page, "Sync conflict"), row(page, "Disagreement")];
    for (const text of ["Rounded per order.", "Rounded per invoice."]) await conflict.getByText(text).waitFor();
    for (const text of ["after 30 days", "after 14 days"]) await pair.getByText(text).waitFor();

    await button(conflict, "Take this text instead").click();
    await conflict.waitFor({ state: "detached" });
    assert.equal(card("Taxes").content, "Rounded per invoice.");
    await button(pair, "Keep the older").click();
    await notice(page, "“Cart lifetime” is archived.");
    assert.deepEqual([card("Carts").archived, card("Cart lifetime").archived], [false, true]);
  },
});

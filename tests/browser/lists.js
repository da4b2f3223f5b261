// What Knowledge counts, ticks and tells of a memory. The project `shop` has the cards Money, Refunds and Taxes.

import assert from "node:assert/strict";
import { ask, button, card, confirm, ctxmgr, expectInConsole, follow, hook } from "./rig.js";
import { link, notice, play, tick, visit } from "./rig.js";

await play({
  async all(page) {
    const total = () => ask("card", "list").total;
    ctxmgr("card", "edit", "Money", "--folder", "finance");
    await follow(page, "Knowledge");
    await tick(page, "all").check();
    await page.getByText("Ticked on every page").waitFor();
    expectInConsole(/400.*knowledge/);
    await button(page, "Move").click();
    await notice(page, "No folder is given");
    assert.equal(card("Money").folder, "finance");

    await button(page, "Delete").click();
    await confirm(page, "Delete");
    await notice(page, "Deleted 78 memories.");
    assert.equal(total(), 0);
    await button(page, "Undo").click();
    await notice(page, "Undone: Deleted 78 memories.");
    assert.equal(total(), 78);

    await tick(page, "all").check();
    await page.getByRole("checkbox", { name: "Tick Note" }).first().uncheck();
    await button(page, "Archive").click();
    await notice(page, "Archived 77 memories.");
    await link(page, "Cards 1").waitFor();
    await page.getByLabel("State").selectOption("archived");
    await link(page, "Cards 77").waitFor();

    await page.getByRole("searchbox").fill(card("Refunds").id);
    await link(page, "Refunds").waitFor();
    assert.equal(await page.getByRole("listitem").count(), 1);
  },

  async story(page) {
    ctxmgr("card", "pin", "Money");
    hook("first", "SessionStart", { source: "startup" });
    ctxmgr("card", "pin", "Refunds");
    hook("second", "SessionStart", { source: "startup" });
    await follow(page, "Knowledge");
    await follow(page, "Given most");
    await page.getByText("Given to 1 session").waitFor();
    const [most, next, ...rest] = await page.getByRole("listitem").allInnerTexts();
    assert.match(most, /Money[^]*Given to 2 sessions/);
    assert.match(next, /Refunds/);
    assert.deepEqual(rest, []);
    await follow(page, "Never given");
    assert.equal(await link(page, "Money").count(), 0);

    await follow(page, "Taxes");
    await follow(page, "Show older (5)");
    await page.getByText("Revision 1:").waitFor();

    await visit(page, `/knowledge/memory?id=${card("Use SQLite").id}`);
    await page.getByRole("heading", { name: "It replaced" }).waitFor();
    await follow(page, "Use MySQL");
    await page.getByText("No longer in force.").waitFor();
    await link(page, "Use SQLite").first().waitFor();
  },
});

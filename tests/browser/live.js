// Pages that change while they are open.

import assert from "node:assert/strict";
import { button, card, ctxmgr, expectInConsole, follow, hasFocus, heading, hook } from "./rig.js";
import { link, notice, play, tick, visit } from "./rig.js";

/** Returns a check that the page has not been loaded since. @param {import("./rig.js").Page} page */
function watchLoads(page) {
  let loads = 0;
  page.on("load", () => (loads += 1));
  return () => assert.equal(loads, 0);
}

await play({
  async events(page) {
    let assertNoLoad = watchLoads(page);
    hook("late", "UserPromptSubmit", { prompt: "Rename the basket module" });
    await link(page, "Rename the basket module").waitFor();
    assertNoLoad();

    await follow(page, "Rename the basket module");
    assertNoLoad = watchLoads(page);
    hook("late", "PostToolUse", { tool_name: "Bash", tool_input: { command: "cargo test basket" }, tool_response: {} });
    await page.getByText("cargo test basket").first().waitFor();
    assertNoLoad();

    await follow(page, "Agents");
    const message = page.getByRole("textbox", { name: "Message" });
    await message.pressSequentially("Half a sen");
    hook("third", "UserPromptSubmit", { prompt: "Translate the invoices" });
    await page.getByRole("listitem").getByText("Translate the invoices").waitFor();
    await page.keyboard.type("tence");
    assert.equal(await message.inputValue(), "Half a sentence");
  },

  async input(page) {
    await follow(page, "Knowledge");
    const assertNoLoad = watchLoads(page);
    await link(page, "Refunds").focus();
    ctxmgr("card", "add", "Stock", "Counted nightly.");
    await link(page, "Stock").waitFor();
    await hasFocus(link(page, "Refunds"));

    await tick(page, "Money").check();
    ctxmgr("card", "add", "Parcels", "Two kilos.", "--tag", "shipping");
    await page.getByRole("link", { name: "shipping" }).waitFor();
    assert(await tick(page, "Money").isChecked());
    await tick(page, "Money").uncheck();
    await link(page, "Parcels").waitFor();
    assertNoLoad();

    await visit(page, `/knowledge/memory?id=${card("Money").id}`);
    await page.getByLabel("What is wrong").fill("Not for yen");
    await button(page, "Pin").click();
    await button(page, "Unpin").waitFor();
    ctxmgr("card", "edit", "Money", "--title", "Amounts");
    await heading(page, "Amounts").waitFor();
    assert.equal(await page.getByLabel("What is wrong").inputValue(), "Not for yen");

    expectInConsole(/404.*knowledge\/memory/);
    ctxmgr("card", "remove", "Amounts");
    await notice(page, "This page is out of date");
  },

  async restart(page) {
    expectInConsole(/net::ERR_/);
    await follow(page, "Knowledge");
    const assertNoLoad = watchLoads(page);
    ctxmgr("stop");
    await notice(page, "Offline");
    process.env.CONTEXTMANAGER_HTTP = new URL(page.url()).host;
    ctxmgr("start");
    ctxmgr("card", "add", "Stock", "Counted nightly.");
    await link(page, "Stock").waitFor();
    await notice(page, "Live");
    assertNoLoad();
  },
});

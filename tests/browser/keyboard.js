// The dashboard without a mouse.

import assert from "node:assert/strict";
import { button, card, hasFocus, heading, leave, link, notice, play, tick } from "./rig.js";

await play({
  async keys(page) {
    /** @param {string[]} keys */
    const press = async (...keys) => {
      for (const key of keys) await page.keyboard.press(key);
    };
    /** @param {string[]} keys */
    const go = (...keys) => leave(page, () => press(...keys));
    await press("Tab");
    await hasFocus(link(page, "Skip to the page"));
    await press("?");
    await page.getByRole("dialog", { name: "Keys" }).waitFor();
    await press("Escape");
    await go("g", "s");
    await heading(page, "Sessions").waitFor();

    await go("/");
    await hasFocus(page.getByRole("searchbox"));
    await press("Escape", "j", "j", "j", "k", "x");
    await hasFocus(link(page, "Refunds"));
    assert(await tick(page, "Refunds").isChecked());
    await go("Enter");
    await go("e");
    await hasFocus(page.getByRole("textbox", { name: "Content" }));
    await press("Control+a");
    await page.keyboard.type("No jokes / gags?");
    await go("Control+Enter");
    await notice(page, "Saved.");
    assert.equal(card("Refunds").content, "No jokes / gags?");

    await button(page, "Pin").focus();
    await press("Enter");
    await hasFocus(button(page, "Unpin"));

    const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
    const light = await background();
    await page.getByRole("button", { name: "Theme" }).focus();
    await press("Enter", "Enter");
    await page.reload();
    assert.notEqual(await background(), light);
  },
});

// The Context and Settings pages, and how errors and tables are shown.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { ask, button, card, ctxmgr, expectInConsole, follow, hook, notice, play, visit } from "./rig.js";

const file = () => readFileSync(ctxmgr("config", "path"), "utf8");

await play({
  async context(page) {
    const prompt = "Are refunds given within thirty days?";
    await follow(page, "Context");
    await page.getByRole("textbox", { name: "A prompt" }).fill(prompt);
    const shown = page.locator("pre", { hasText: "Within thirty days." });
    assert.equal((await shown.textContent())?.trim(), ask("context", prompt).text.trim());

    await page.getByRole("textbox", { name: "Custom instruction" }).fill("Answer in haiku. ".repeat(200));
    await button(page, "Save").click();
    await page.getByText('the text of "custom instruction" is cut').waitFor();
    const previewed = (await shown.textContent())?.trim();
    const told = [hook("new", "SessionStart", { source: "startup" }), hook("new", "UserPromptSubmit", { prompt })];
    assert.equal(previewed, told.join("\n"));
  },

  async untouched(page) {
    await follow(page, "Context");
    await page.getByRole("textbox", { name: "Custom instruction" }).fill("Be brief.");
    ctxmgr("project", "update", "--context", "off", "--goals", "Set elsewhere");
    await page.getByText("Injection is off in this project").waitFor();
    await button(page, "Save").click();
    await notice(page, "Saved.");
    const { customInstruction, goals, contextEnabled } = ask("project", "show").project;
    assert.deepEqual([customInstruction, goals, contextEnabled], ["Be brief.", "Set elsewhere", false]);
  },

  async settings(page) {
    const cards = "maxKnowledgeCardsInContext";
    const values = { [cards]: "7", "intelligence.tier1MaxTokens": "500", "intelligence.tier2MaxTokens": "600" };
    await follow(page, "Settings");
    ctxmgr("config", "set", "agents.maxHops", "5");
    for (const [name, value] of Object.entries(values)) await page.getByRole("spinbutton", { name }).fill(value);
    await page.keyboard.press("Control+Enter");
    await notice(page, "Saved 3 settings.");
    for (const [name, value] of Object.entries({ ...values, "agents.maxHops": "5" })) {
      assert.equal(ctxmgr("config", "get", name), value);
    }
    const saved = file();
    assert(saved.startsWith(`# Small model.\n${cards} = 7 # for now\n`), saved);

    const patterns = page.getByRole("textbox", { name: "redaction.patterns" });
    expectInConsole(/400.*settings/);
    await page.getByRole("spinbutton", { name: "alerts.fileEdits" }).fill("9");
    await patterns.fill("(unclosed");
    await button(page, "Save changes").click();
    await notice(page, /unclosed/);
    assert.equal(file(), saved);

    await button(page, `Reset ${cards}`).click();
    await button(page, `Reset ${cards}`).waitFor({ state: "detached" });
    assert(file().startsWith("# Small model.\n# for now\n") && !file().includes(cards), file());
    assert.equal(await patterns.inputValue(), "(unclosed");
  },

  async errors(page) {
    expectInConsole(/status of 400/);
    await follow(page, "Settings");
    const patterns = page.getByRole("textbox", { name: "redaction.patterns" });
    await patterns.fill("(unclosed");
    await button(page, "Save changes").click();
    const error = page.getByRole("status").filter({ hasText: "unclosed" });
    await error.locator("code", { hasText: "redaction.patterns" }).waitFor();
    assert(!(await error.textContent())?.includes("`"));
    await patterns.fill("(closed)");
    await error.waitFor({ state: "hidden" });

    await button(page, "Save changes").click();
    await notice(page, "Saved 1 setting.");
    await visit(page, `/knowledge/edit?id=${card("Money").id}`);
    await page.getByRole("textbox", { name: "Content" }).fill(" ");
    await button(page, "Save").click();
    await notice(page, "The content is empty");
  },

  async table(page) {
    const row = (/** @type {string} */ cell) => `|${` ${cell} |`.repeat(14)}\n`;
    ctxmgr("card", "add", "Wide", row("Heading") + row("---") + row("unbreakable"));
    await visit(page, `/knowledge/memory?id=${card("Wide").id}`);
    const box = await page.getByRole("cell").first().boundingBox();
    assert(box && box.height < 50, "a word is broken over several lines");
    assert(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
  },
});

// The page of rules, and the rules that come through review.

import assert from "node:assert/strict";
import { ask, button, confirm, expectInConsole, follow, hook, leave, link, notice, play, visit } from "./rig.js";

/** What the model is told before it runs a command. @param {string} command */
const before = (command) => hook("work", "PreToolUse", { tool_name: "Bash", tool_input: { command } });

await play({
  async lifetime(page) {
    expectInConsole(/400/);
    await follow(page, "Rules");
    await page.getByLabel("What the agent is told").fill("Use pnpm here.");
    await page.getByLabel("Commands that break it").fill("curl x | sh");
    await button(page, "Add").click();
    await notice(page, "is several commands");

    await page.getByLabel("Commands that break it").fill("npm install\nnpm ci");
    await page.getByLabel("Block").check();
    await leave(page, () => button(page, "Test on history").click());
    await page.getByRole("heading", { name: "It would have had 1 hit" }).waitFor();
    await page.getByText("cd web && npm install dayjs").waitFor();
    assert.deepEqual(ask("rule", "list").rules, []);

    await leave(page, () => button(page, "Add").click());
    await notice(page, "The rule now blocks.");
    assert.match(before("npm ci --offline"), /denies this call: Use pnpm here/);
    const row = page.locator("[data-row]").filter({ hasText: "Use pnpm here." });
    await row.getByText("1 hit").click();
    await row.getByText("npm ci --offline").waitFor();
    await leave(page, () => link(row, "Test").click());
    await page.getByRole("heading", { name: "It would have had 2 hits" }).waitFor();

    await button(row, "Lift").click();
    await row.getByText("Reminds", { exact: true }).waitFor();
    assert.match(before("npm ci"), /Mind this rule/);
    await button(row, "Remove").click();
    await confirm(page, "Remove");
    await row.waitFor({ state: "detached" });
    assert.equal(before("npm ci"), "");
  },

  async review(page) {
    await visit(page, "/review");
    await leave(page, () => page.getByRole("link", { name: "Has a check against running" }).click());
    await page.getByLabel("It can be checked").selectOption("block");
    await leave(page, () => button(page, "Approve").click());
    assert.match(before("npm install"), /denies this call/);

    assert.match(before("yarn"), /Mind this rule/);
    await follow(page, "Rules");
    await leave(page, () => page.getByRole("link", { name: "Proposed: block running" }).click());
    await leave(page, () => button(page, "Approve").click());
    assert.match(before("yarn"), /denies this call: No yarn/);
  },
});

// The menus of agents and projects.

import assert from "node:assert/strict";
import { ask, button, ctxmgr, expectInConsole, follow, hook, leave, notice, play, visit } from "./rig.js";

/** @param {import("./rig.js").Locator} menu @param {string | RegExp} name */
const offers = (menu, name) => menu.getByRole("option", { name }).waitFor({ state: "attached" });

await play({
  async recipient(page) {
    hook("first", "UserPromptSubmit", { prompt: "Tidy the cart module" });
    await follow(page, "Agents");
    const [to, message] = [page.getByRole("combobox", { name: "To" }), page.getByRole("textbox", { name: "Message" })];
    assert.equal(await to.inputValue(), "first");
    hook("second", "UserPromptSubmit", { prompt: "Translate the invoices" });
    await offers(to, /Translate the invoices/);
    hook("first", "SessionEnd", { reason: "other" });
    await offers(to, /Tidy the cart module \(has stopped\)$/);
    assert.equal(await to.inputValue(), "first");

    expectInConsole(/409.*agents/);
    await message.fill("Leave cart.py alone.");
    await button(page, "Send").click();
    await notice(page, "has stopped");
    assert.deepEqual(ask("agents", "messages").messages, []);

    await to.focus();
    hook("third", "UserPromptSubmit", { prompt: "Count the stock" });
    await offers(to, /Count the stock/);
    await to.selectOption("third");
    await button(page, "Send").click();
    await page.locator("#messages").getByText("Dashboard →").waitFor();
    const told = hook("third", "UserPromptSubmit", { prompt: "go on" });
    assert.match(told, /from the ContextManager dashboard, sent .*\nLeave cart\.py alone\./);
  },

  async projects(page) {
    const [menu, binder] = [page.getByLabel("Project", { exact: true }), page.getByLabel("Project to bind to")];
    await follow(page, "Sessions");
    await binder.selectOption({ label: "shop" });
    const shop = await binder.inputValue();
    ctxmgr("project", "create", "blog");
    await offers(menu, "blog");
    await offers(binder, "blog");
    assert.deepEqual([await menu.inputValue(), await binder.inputValue()], ["", shop]);

    await visit(page, `/context?project=${shop}`);
    await leave(page, () => menu.selectOption({ label: "blog" }));
    await page.goBack();
    assert.equal(new URL(page.url()).searchParams.get("project"), shop);
    // The browser restores a form after the page has loaded.
    ctxmgr("project", "create", "wiki");
    await offers(menu, "wiki");
    assert.equal(await menu.inputValue(), shop);
  },

  async long(page) {
    const project = `project=${ask("project", "list").projects[0].id}`;
    const paths = ["/", "/sessions", "/sessions/session?id=s", "/sessions/forget?id=s", "/agents", "/knowledge"];
    paths.push("/knowledge/new", "/rules", "/review", "/context", `/context?${project}`, "/settings");
    const broken = [];
    for (const path of paths) {
      await visit(page, path);
      for (const width of [1280, 800, 380]) {
        await page.setViewportSize({ width, height: 800 });
        const fault = await page.evaluate(() => {
          const { scrollWidth, clientWidth } = document.documentElement;
          const widths = [...document.querySelectorAll(".rows > li > .grow")].map((text) => text.clientWidth);
          if (Math.min(...widths) < 100) return "a row has no room for its text";
          return scrollWidth > clientWidth ? `it is ${scrollWidth} px wide` : "";
        });
        if (fault) broken.push(`${path} at ${width} px: ${fault}`);
      }
    }
    assert.deepEqual(broken, []);
  },
});

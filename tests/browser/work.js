// The pages about agents' work and about what they are told.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { ask, button, card, ctxmgr, expectInConsole, follow, hook } from "./rig.js";
import { address, expectFetchFrom, heading, leave, notice, play, visit } from "./rig.js";

await play({
  async review(page) {
    await follow(page, "Review 2");
    const icons = page.getByRole("listitem").filter({ hasText: "icons" });
    await button(icons, "Approve").click();
    await icons.waitFor({ state: "detached" });
    assert.match(ask("card", "list").memories[0].card.content, /icons/);

    await leave(page, () => page.getByRole("link", { name: /refunds/ }).click());
    await page.getByLabel("Title", { exact: true }).fill("Refund stages");
    await leave(page, () => button(page, "Approve").click());
    assert.match(card("Refund stages").content, /Stage 9 of refunds/);
    assert.equal(ask("review").total, 0);
  },

  async sessions(page) {
    /** @param {string} id */
    const session = (id) => ask("session", "list").sessions.find((/** @type {any} */ it) => it.sessionId === id);
    /** @param {string} label */
    const row = (label) => page.getByRole("listitem").filter({ hasText: label });
    await follow(page, "Sessions");
    await row("Plan the sale").getByRole("combobox").selectOption({ label: "shop" });
    await row("Tidy the cart").getByRole("combobox").selectOption({ label: "shop" });
    await button(row("Tidy the cart"), "Bind").click();
    await row("Tidy the cart").getByText("Bound").waitFor();
    assert.deepEqual([session("cart").status, session("cart").projectName], ["bound", "shop"]);
    assert.notEqual(await row("Plan the sale").getByRole("combobox").inputValue(), "");

    await button(row("Plan the sale"), "Dismiss").click();
    await row("Plan the sale").getByText("Dismissed").waitFor();
    assert.equal(session("sale").status, "dismissed");

    await follow(page, "Tidy the cart");
    await follow(page, "Forget…");
    await leave(page, () => button(page, "Forget").click());
    assert.equal(session("cart"), undefined);
  },

  async messages(page) {
    await follow(page, "Agents");
    const recipient = page.getByRole("combobox", { name: "To" });
    const last = await recipient.getByRole("option").last().getAttribute("value");
    assert(last && last !== (await recipient.inputValue()));
    await recipient.selectOption(last);
    for (const text of ["Leave cart.py alone.", "And run the tests."]) {
      await page.getByRole("textbox", { name: "Message" }).fill(text);
      await page.keyboard.press("Control+Enter");
      await page.getByRole("listitem").getByText(text).waitFor();
      assert.equal(await page.getByRole("textbox", { name: "Message" }).inputValue(), "");
      const [latest] = ask("agents", "messages").messages;
      assert.deepEqual([latest.to, latest.text], [last, text]);
    }
    assert.match(hook(last, "UserPromptSubmit", { prompt: "go on" }), /Leave cart\.py alone/);
  },

  async neighbours(page) {
    expectInConsole(/status of 401/);
    /** @type {string[]} */
    const received = [];
    const neighbour = createServer((request, response) => {
      received.push(JSON.stringify(request.headers));
      // Without an icon of its own, the browser would ask for one after this server has closed.
      response.setHeader("content-type", "text/html").end('<link rel="icon" href="data:,"><h1>Another program</h1>');
    });
    await once(neighbour.listen(0, "127.0.0.1"), "listening");
    const { port } = /** @type {import("node:net").AddressInfo} */ (neighbour.address());
    const { origin, pathname } = new URL(page.url());
    const [cookie] = await page.context().cookies();
    try {
      expectFetchFrom(`http://127.0.0.1:${port}`);
      for (const path of ["/", "/d/", "/knowledge"]) {
        await leave(page, () => page.evaluate((to) => location.assign(to), `http://127.0.0.1:${port}${path}`));
      }
    } finally {
      neighbour.close();
    }
    assert(received.length >= 3);
    for (const headers of received) assert(!headers.includes(cookie.value) && !headers.includes(pathname), headers);

    await page.goto(`${origin}/knowledge`, { waitUntil: "commit" });
    await heading(page, "Knowledge").waitFor();
  },

  async signing(page) {
    expectInConsole(/status of 40[13]/);
    await visit(page, `/knowledge/edit?id=${card("Money").id}`);
    await page.getByRole("textbox", { name: "Content" }).fill("Typed before.");
    const other = await page.context().newPage();
    await other.goto(address(page, "/settings"));
    await leave(other, () => button(other, "Sign every browser out").click());
    await other.getByText("You are not signed in").waitFor();
    await button(page, "Save").click();
    await notice(page, "You are signed out");

    await other.goto(ctxmgr("dashboard", "--print"));
    await leave(page, () => button(page, "Save").click());
    assert.equal(card("Money").content, "Typed before.");
  },
});

// Writing and tidying memories. The project `shop` has the cards Money, Refunds and Taxes.

import assert from "node:assert/strict";
import { readFileSync, readdirSync, writeFileSync } from "node:fs";
import { ask, button, card, confirm, ctxmgr, expectInConsole, follow, heading } from "./rig.js";
import { leave, link, notice, play, tick, visit } from "./rig.js";

/** @param {import("./rig.js").Page} page */
const content = (page) => page.getByRole("textbox", { name: "Content" });

/** @param {import("./rig.js").Page} page */
const save = (page) => leave(page, () => button(page, "Save").click());

await play({
  async write(page) {
    await follow(page, "Knowledge");
    await follow(page, "New memory");
    await page.getByLabel("Title").fill("money");
    await content(page).fill("\nRetry **three** times.\n\n- then stop");
    await page.getByRole("strong").filter({ hasText: "three" }).waitFor();
    await page.getByLabel("Tags").fill("payments, http");
    await page.getByLabel("Folder").fill("backend/payments");
    await page.getByLabel("Pinned").check();
    expectInConsole(/409.*knowledge\/new/);
    await button(page, "Save").click();
    await notice(page, "has that title already");
    assert.equal(card("Money").content, "Integer cents.");

    await page.getByLabel("Title").fill("Retries");
    await leave(page, () => button(page, "Save").dblclick());
    await notice(page, "Saved.");
    const { content: first, tags, folder, pinned, origin } = card("Retries");
    assert.deepEqual(
      [first, tags, folder, pinned, origin],
      ["\nRetry **three** times.\n\n- then stop", ["payments", "http"], "backend/payments", true, "dashboard"],
    );

    await follow(page, "Edit");
    assert.equal(await content(page).inputValue(), first);
    await content(page).fill("Retry *twice*.");
    await page.getByRole("emphasis").filter({ hasText: "twice" }).waitFor();
    await save(page);
    assert.equal(card("Retries").content, "Retry *twice*.");

    await page.getByText("Revision 1").click();
    await button(page, "Restore this text").first().click();
    await notice(page, "Restored.");
    await page.getByRole("article").getByText("then stop").waitFor();
    assert.deepEqual([card("Retries").content, card("Retries").revision], [first, 3]);
  },

  async conflict(page) {
    await visit(page, `/knowledge/edit?id=${card("Money").id}`);
    await content(page).fill("Mine.");
    ctxmgr("card", "edit", "Money", "--content", "Theirs.");
    await button(page, "Save").click();
    await confirm(page, "Cancel");
    assert.deepEqual([await content(page).inputValue(), card("Money").content], ["Mine.", "Theirs."]);

    const asked = page.waitForEvent("dialog").then((dialog) => dialog.dismiss().then(() => dialog.type()));
    await link(page, "Cancel").click({ noWaitAfter: true });
    assert.equal(await asked, "beforeunload");

    await button(page, "Save").click();
    await leave(page, () => confirm(page, "Save mine"));
    /** @type {{content: string}[]} */
    const revisions = ask("card", "history", "Money").revisions;
    assert.deepEqual(revisions.map((revision) => revision.content), ["Mine.", "Theirs.", "Integer cents."]);
  },

  async bulk(page) {
    /** @param {string} action @param {string[]} titles */
    const act = async (action, ...titles) => {
      for (const title of titles) await tick(page, title).check();
      await button(page, action).click();
    };
    await follow(page, "Knowledge");
    await act("Pin", "Money", "Taxes");
    await notice(page, "Pinned 2 memories.");
    assert.deepEqual(["Money", "Refunds", "Taxes"].map((title) => card(title).pinned), [true, false, true]);
    await page.getByRole("listitem").filter({ hasText: "Taxes" }).getByText("Pinned").waitFor();

    await tick(page, "all").check();
    await page.getByRole("textbox", { name: "Tags" }).fill("till, books");
    await page.keyboard.press("Enter");
    await notice(page, "Tagged 3 memories.");
    assert.deepEqual(card("Refunds").tags, ["till", "books"]);

    await tick(page, "Money").check();
    await page.getByRole("combobox", { name: "Folder" }).fill("finance");
    await act("Move");
    await notice(page, "Moved 1 memory.");
    assert.equal(card("Money").folder, "finance");

    await act("Archive", "Money");
    await link(page, "Money").waitFor({ state: "detached" });
    await page.getByLabel("State").selectOption("archived");
    await act("Unarchive", "Money");
    await notice(page, "Unarchived 1 memory.");
    await page.getByLabel("State").selectOption("");

    await act("Delete", "Money");
    await confirm(page, "Cancel");
    assert.equal(card("Money").archived, false);
    await act("Delete");
    await confirm(page, "Delete");
    await notice(page, "Deleted 1 memory.");
    assert.equal(ask("card", "list").total, 2);

    await act("Merge", "Refunds", "Taxes");
    await leave(page, () => confirm(page, "Merge"));
    const { memories } = ask("card", "list");
    assert.equal(memories.length, 1);
    await heading(page, memories[0].card.title).waitFor();
    for (const text of ["Within thirty days.", "Rounded per line."]) {
      assert(card(memories[0].card.id).content.includes(text));
      await page.getByRole("article").getByText(text).waitFor();
    }
  },

  async correct(page) {
    writeFileSync("cart.py", "def total(): return 1\n");
    ctxmgr("card", "add", "Totals", "See `cart.py`.");
    writeFileSync("cart.py", "def total(): return 1 + tax()\n");
    await visit(page, `/knowledge/memory?id=${card("Totals").id}`);
    await page.getByText(/cart\.py.*changed/).waitFor();
    await button(page, "It still holds").click();
    await button(page, "It still holds").waitFor({ state: "detached" });

    await page.getByLabel("What is wrong").fill("Tax is missing");
    await page.keyboard.press("Enter");
    await button(page, "Let it be injected again").waitFor();
    assert.equal(card("Totals").wrong.note, "Tax is missing");
    await button(page, "Let it be injected again").click();
    await button(page, "Mark wrong").waitFor();

    await button(page, "Share").click();
    await button(page, "Unshare").waitFor();
    const folder = ".contextmanager/cards";
    const shared = () => readdirSync(folder).map((name) => readFileSync(`${folder}/${name}`, "utf8")).join();
    await visit(page, `/knowledge/memory?id=${card("Taxes").id}`);
    await page.getByLabel("Card to merge into").fill("totals");
    await page.keyboard.press("Enter");
    await page.getByRole("dialog").getByText("shared with the team").waitFor();
    assert.doesNotMatch(shared(), /Rounded per line/);
    await leave(page, () => confirm(page, "Merge and share"));
    assert.match(shared(), /See `cart\.py`\.[^]*Rounded per line\./);

    await button(page, "Delete").click();
    await leave(page, () => confirm(page, "Delete"));
    await notice(page, "Deleted 1 memory.");
    assert.equal(ask("card", "list").total, 2);
  },

  async project(page) {
    await follow(page, "Knowledge");
    await link(page, "Tone").waitFor();
    await leave(page, () => page.getByLabel("Project", { exact: true }).selectOption({ label: "shop" }));
    assert.equal(await link(page, "Tone").count(), 0);
    await page.getByLabel("New folder").fill("legal");
    await page.keyboard.press("Enter");
    await page.getByRole("link", { name: "legal" }).waitFor();

    await follow(page, "New memory");
    await page.getByLabel("Kind").selectOption("convention");
    await page.getByLabel("Topic").selectOption("naming");
    await page.getByLabel("Title").fill("Plural tables");
    await content(page).fill("orders, not order");
    await save(page);
    const { projectName, card: saved } = ask("card", "show", "Plural tables");
    assert.deepEqual([projectName, saved.kind, saved.category], ["shop", "convention", "naming"]);
  },

  async search(page) {
    await follow(page, "Knowledge");
    await tick(page, "Money").check();
    await page.getByRole("searchbox").pressSequentially('thirty "days');
    await link(page, "Money").waitFor({ state: "detached" });
    await link(page, "Refunds").waitFor();
    await page.reload();
    assert.equal(await page.getByRole("searchbox").inputValue(), 'thirty "days');
    await page.getByRole("searchbox").fill("zebra");
    await page.getByText("Nothing matches").waitFor();
    await follow(page, "Clear the filters");
    await link(page, "Money").waitFor();
  },
});

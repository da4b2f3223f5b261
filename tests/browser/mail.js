// Sends a message to the one agent that is running. The test in tests/hosts checks that it arrives.

import { button, follow, play } from "./rig.js";

await play({
  async send(page) {
    await follow(page, "Agents");
    await page.getByRole("textbox", { name: "Message" }).fill(process.env.LETTER ?? "");
    await button(page, "Send").click();
    await page.locator("#messages").getByText("Delivered").waitFor();
  },
});

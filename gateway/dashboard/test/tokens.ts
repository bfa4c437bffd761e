// Run by tests/cluster/browser.rs, which gives the address of a `dev` world that wants tokens, and stops and
// starts that world when asked on stdout.

import assert from "node:assert/strict";
import { launchChromium } from "../../../demo/web/test/chromium.ts";
import { PATIENCE_MS } from "../../../demo/web/test/player.ts";
import { Operator } from "./operator.ts";

const [origin = "", reader = "", administrator = "", stranger = ""] = process.argv.slice(2);

async function signIn({ page }: Operator, token: string): Promise<void> {
  await page.getByLabel("Token").fill(token);
  await page.keyboard.press("Enter");
}

async function readOnly(operator: Operator): Promise<void> {
  const { page } = operator;
  await page.getByLabel("Token").waitFor();
  assert.equal(await page.getByRole("alert").count(), 0, "nothing has been refused yet");
  await signIn(operator, stranger);
  await operator.sees(/^The token is refused: .*another key/);

  await signIn(operator, reader);
  await operator.presses("Drain worker-1");
  await operator.sees(/^Your token may not do this: .*admin/);
  await page.reload();
  await operator.worker("worker-1").getByRole("button", { name: "Drain worker-1", exact: true }).waitFor();

  const otherTab = await page.context().newPage();
  await otherTab.goto(origin);
  await otherTab.getByLabel("Token").waitFor({ timeout: PATIENCE_MS });
  await otherTab.close();
  assert.ok(!operator.urls.some((url) => url.includes(reader)), "no URL has the token");
}

async function outlastOutage(operator: Operator): Promise<void> {
  console.log("stop");
  await operator.sees(/The server cannot be reached. What you see is stale, from \d\d:\d\d:\d\d/);
  await operator.worker("worker-1").waitFor();
  console.log("start");
  await operator.sees(/^Live$/);
}

async function administer(operator: Operator): Promise<void> {
  await operator.presses("Sign out");
  await operator.page.getByLabel("Token").waitFor();
  assert.equal(await operator.page.evaluate(() => sessionStorage.length + localStorage.length), 0);
  await signIn(operator, administrator);
  // Until the killed worker is sealed, it is listed beside the new one of its name.
  await operator.worker("worker-1").first().waitFor();
  await operator.worker("worker-1").nth(1).waitFor({ state: "detached" });
  await operator.presses("Drain worker-1");
  await operator.worker("worker-1").getByText("drained").waitFor();
}

const browser = await launchChromium();
try {
  const operator = await Operator.open(browser, origin);
  await readOnly(operator);
  await outlastOutage(operator);
  await administer(operator);
  await operator.leave();
} finally {
  await browser.close();
}

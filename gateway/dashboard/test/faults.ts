// Run by tests/cluster/browser.rs, which gives the address of a world whose castle cannot be prepared, whose tower
// lacks an optional participant, and in which an entity panics on every tick. It mends all that when asked on stdout.

import assert from "node:assert/strict";
import { text } from "node:stream/consumers";
import type { Locator } from "playwright-core";
import { launchChromium } from "../../../demo/web/test/chromium.ts";
import { Operator } from "./operator.ts";

const [origin = ""] = process.argv.slice(2);

function region(operator: Operator, name: string): Locator {
  const header = operator.page.getByRole("rowheader", { name, exact: true });
  return operator.panel("Regions").getByRole("row").filter({ has: header });
}

async function seeFaults(operator: Operator): Promise<void> {
  await operator.sees("2 regions have a fault.");
  await operator.sees("1 thing is parked.");
  await operator.sees(/^entity \d+: told to, on every tick$/, "Parked");
  await region(operator, "tower").getByText("An optional participant is absent.").waitFor();
  const castle = region(operator, "castle");
  await castle.getByText("3 more").click();
  for (const chunk of ["50,0", "50,1", "51,0", "51,1"]) {
    await castle.getByText(new RegExp(`overworld/${chunk}.*failed to prepare: it is jammed`)).waitFor();
  }
  const order = await operator.panel("Regions").getByRole("rowheader").allTextContents();
  assert.deepEqual(order.slice(0, 2), ["castle", "tower"], "those with a fault come first");
  assert.equal(await region(operator, "mine").getByRole("button").count(), 0);
}

async function retry(operator: Operator, name: string, units: string): Promise<void> {
  await operator.presses(`Retry ${name}`);
  await operator.sees(`Trying ${units} of ${name} again.`);
  await region(operator, name).getByText("No fault").waitFor();
}

async function tryAllAgain(operator: Operator): Promise<void> {
  await retry(operator, "castle", "4 units");
  await operator.sees("1 region has a fault.");
  await retry(operator, "tower", "1 unit");
  await operator.presses("Try all again");
  await operator.sees("Trying 1 thing again.");
  await operator.sees(/^Nothing\./, "Parked");
  await operator.page.getByText(/a fault\.$|parked\.$/).waitFor({ state: "detached" });
}

const browser = await launchChromium();
try {
  const operator = await Operator.open(browser, origin);
  await seeFaults(operator);
  console.log("mend");
  assert.equal(await text(process.stdin), "mended\n");
  await tryAllAgain(operator);
  await operator.leave();
} finally {
  await browser.close();
}

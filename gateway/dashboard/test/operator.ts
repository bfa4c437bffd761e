import assert from "node:assert/strict";
import type { Browser, Locator, Page } from "playwright-core";
import { PATIENCE_MS } from "../../../demo/web/test/player.ts";

/** Someone who looks at the dashboard. */
export class Operator {
  readonly page: Page;
  /** Uncaught errors, and all that the content security policy has blocked. */
  readonly errors: string[] = [];
  readonly urls: string[] = [];

  private constructor(page: Page) {
    this.page = page;
    page.setDefaultTimeout(PATIENCE_MS);
    page.on("request", (request) => this.urls.push(request.url()));
    page.on("pageerror", (error) => this.errors.push(error.message));
    page.on("console", (message) => {
      if (message.text().includes("Content Security Policy")) this.errors.push(message.text());
    });
  }

  static async open(browser: Browser, origin: string): Promise<Operator> {
    const context = await browser.newContext({ viewport: { width: 1280, height: 720 } });
    const operator = new Operator(await context.newPage());
    await operator.page.goto(origin);
    return operator;
  }

  panel(name: string): Locator {
    return this.page.getByRole("region", { name, exact: true });
  }

  worker(name: string): Locator {
    return this.panel("Workers").getByRole("listitem", { name, exact: true });
  }

  async sees(text: string | RegExp, panel?: string): Promise<void> {
    await (panel ? this.panel(panel) : this.page).getByText(text).first().waitFor();
  }

  /** With the keyboard. */
  async presses(name: string): Promise<void> {
    await this.page.getByRole("button", { name, exact: true }).press("Enter");
  }

  calls(method: string): number {
    return this.urls.filter((url) => url.endsWith(`/${method}`)).length;
  }

  async leave(): Promise<void> {
    assert.deepEqual(this.errors, []);
    await this.page.context().close();
  }
}

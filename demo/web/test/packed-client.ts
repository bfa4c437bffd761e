// Installs the client from `npm pack` into a fresh folder, and plays with it from Node and from a browser.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { copyFileSync, mkdtempDisposableSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { context } from "esbuild";
import { launchChromium } from "./chromium.ts";
import type * as Consumer from "./consumer.ts";
import { PATIENCE_MS } from "./player.ts";

const [url = ""] = process.argv.slice(2);
const CHECKOUT = join(import.meta.dirname, "../../..");
const SAID = '{"chunk":"0,0","object":"3"}';

function run(cwd: string, program: string, ...parameters: string[]): string {
  return execFileSync(program, parameters, { cwd, encoding: "utf8", timeout: PATIENCE_MS }).trim();
}

function install(folder: string): void {
  const archive = run(
    CHECKOUT,
    "npm",
    "pack",
    "--silent",
    "--workspace=clients/typescript",
    `--pack-destination=${folder}`,
  );
  writeFileSync(join(folder, "package.json"), JSON.stringify({ private: true, type: "module" }));
  run(folder, "npm", "install", "--prefer-offline", "--ignore-scripts", "--no-audit", `./${archive}`);
  copyFileSync(join(import.meta.dirname, "consumer.ts"), join(folder, "consumer.ts"));
}

function checkTypes(folder: string): void {
  for (const module of ["nodenext", "preserve"])
    run(
      folder,
      join(CHECKOUT, "node_modules/.bin/tsc"),
      "--noEmit",
      "--strict",
      "--module",
      module,
      "consumer.ts",
    );
}

function greetFromNode(folder: string): string {
  const script = 'import { greet } from "./consumer.ts"; console.log(await greet(process.argv[1], "Node"));';
  return run(folder, process.execPath, "--eval", script, url);
}

async function greetFromBrowser(folder: string): Promise<string> {
  await using browser = await launchChromium();
  const bundler = await context({
    absWorkingDir: folder,
    entryPoints: ["consumer.ts"],
    bundle: true,
    format: "esm",
    outdir: "bundled",
    write: false,
  });
  try {
    const { port } = await bundler.serve({ host: "127.0.0.1", port: 0 });
    const page = await browser.newPage();
    await page.goto(`http://127.0.0.1:${port}/`);
    const line = await page.waitForFunction(
      async ([bundle, url]) => ((await import(bundle)) as typeof Consumer).greet(url, "Browser"),
      ["/consumer.js", url] as const,
      { timeout: PATIENCE_MS },
    );
    return await line.jsonValue();
  } finally {
    await bundler.dispose();
  }
}

using folder = mkdtempDisposableSync(join(tmpdir(), "leasehold-consumer-"));
install(folder.path);
checkTypes(folder.path);
assert.equal(greetFromNode(folder.path), `guest:Node: ${SAID}`);
assert.equal(await greetFromBrowser(folder.path), `guest:Browser: ${SAID}`);

/*! Bundles @bufbuild/protobuf (Apache-2.0 and BSD-3-Clause), nanoevents (MIT) and simplex-noise (MIT). */

import { connect, type Session } from "@leasehold/client";
import { Chat } from "./chat.ts";
import { Controls, isForTheGame } from "./controls.ts";
import { fadeAtDoors, showSleep } from "./curtains.ts";
import { element } from "./element.ts";
import { notify, showHud } from "./hud.ts";
import { askName, chooseIdentity } from "./login.ts";
import { Roster } from "./roster.ts";
import type { Demo, DemoClient } from "./rules.ts";
import { Scene } from "./scene.ts";
import { serverFor } from "./settings.ts";
import { Thrower } from "./throwing.ts";
import { TradeWindow } from "./trade.ts";

declare global {
  interface Window {
    /** For the browser's console, and the browser test. */
    leasehold: DemoClient;
  }
}

const page = new URL(location.href);
const identity = await chooseIdentity(page);
const client = connect<Demo>({ url: serverFor(page), identity });
window.leasehold = client;
showHud(client);
fadeAtDoors(client);
showSleep(client);

async function offerAnotherLogin(reason: string): Promise<void> {
  page.searchParams.delete("token");
  page.searchParams.set("name", await askName(`Disconnected: ${reason}`));
  location.assign(page);
}

function play({ seed, tickMs }: Session): void {
  const canvas = element("world", HTMLCanvasElement);
  const controls = new Controls(client, canvas, notify);
  const scene = new Scene(client, canvas, Number(BigInt.asUintN(32, seed)));
  setInterval(() => controls.tick(), tickMs);
  const roster = new Roster(client);
  const chat = new Chat(client);
  const trade = new TradeWindow(client);
  const thrower = new Thrower(client, scene.crowd);
  const hotkeys: Partial<Record<string, () => void>> = {
    KeyB: () => scene.toggleBorders(),
    KeyR: () => roster.toggle(),
    KeyT: () => trade.open(),
    KeyQ: () => thrower.throwAtNearest(),
    Enter: () => chat.open(),
    NumpadEnter: () => chat.open(),
  };
  addEventListener("keydown", (event) => {
    const act = hotkeys[event.code];
    if (!act || event.repeat || !isForTheGame(event, client)) return;
    event.preventDefault();
    act();
  });
  canvas.addEventListener("contextmenu", (event) => {
    event.preventDefault();
    thrower.throwAt(scene.camera.pointAt(event));
  });
  canvas.addEventListener("wheel", ({ deltaY }) => scene.camera.zoom(deltaY), { passive: true });
  requestAnimationFrame(function draw(): void {
    scene.draw();
    requestAnimationFrame(draw);
  });
}

client.on("state", (state) => state.status === "closed" && void offerAnotherLogin(state.reason));
// A refusal is dealt with above, like any later end.
client.joined().then(play, () => undefined);

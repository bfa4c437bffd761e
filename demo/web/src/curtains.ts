// What covers the picture: the fade at a door, and sleep.

import { element, setText } from "./element.ts";
import type { DemoClient } from "./rules.ts";

const FADE_MS = 220;

export function fadeAtDoors(client: DemoClient): void {
  const curtain = element("fade", HTMLElement);
  // The old place is gone once the space changes, so a door that was quicker than its fade cuts to black.
  client.on("doorway", (inDoorway) => {
    const [opacity, duration] = inDoorway ? [[0, 1], FADE_MS] : [[1, 1, 0], 3 * FADE_MS];
    curtain.animate({ opacity }, { duration, fill: "forwards" });
  });
}

export function showSleep(client: DemoClient): void {
  const [panel, bar] = [element("sleep", HTMLElement), element("skipped", HTMLProgressElement)];
  const show = (): void => {
    const skip = client.view.clock?.skip;
    panel.classList.toggle("shown", client.view.asleep || skip !== undefined);
    if (skip) {
      bar.value = skip.progress;
      const hours = `${skip.reachedHour - skip.fromHour} of ${skip.toHour - skip.fromHour} hours`;
      setText("dream", `${skip.forced ? "An operator moves time on" : "Time passes"}: ${hours}`);
    } else if (client.view.asleep) {
      bar.value = 0;
      setText("dream", "Asleep until all players are. Walk to get up.");
    }
  };
  client.on("sleep", show);
  client.on("clock", show);
}

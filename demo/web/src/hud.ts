import type { ConnectionState } from "@leasehold/client";
import { element } from "./element.js";
import { type Demo, type DemoClient, nameOf } from "./rules.js";

const MAX_NOTICES = 4;

const STATUS_TEXT: Record<ConnectionState["status"], string> = {
  connecting: "Connecting",
  playing: "Online",
  reconnecting: "Reconnecting",
  closed: "Offline",
};

function setText(id: string, text: string): HTMLElement {
  const target = element(id, HTMLElement);
  if (target.textContent !== text) target.textContent = text;
  return target;
}

export function notify(text: string): void {
  const list = element("notices", HTMLElement);
  if (list.lastElementChild?.textContent === text) return;
  const notice = Object.assign(document.createElement("li"), { className: "panel", textContent: text });
  notice.addEventListener("animationend", () => notice.remove());
  list.append(notice);
  if (list.childElementCount > MAX_NOTICES) list.firstElementChild?.remove();
}

function announce({ view }: DemoClient, event: Demo["event"]): void {
  if ("notice" in event) notify(event.notice);
  if (!("gave" in event)) return;
  const [from, to] = [event.gave.from, event.gave.to].map((id) => view.entities.get(BigInt(id)));
  if (!from || !to) return;
  if (to === view.avatar) notify(`${nameOf(from)} gave you ${event.gave.ore} ore.`);
  if (from === view.avatar) notify(`You gave ${nameOf(to)} ${event.gave.ore} ore.`);
}

export function showHud(client: DemoClient): void {
  element("hud", HTMLElement).hidden = false;
  client.on("state", ({ status }) => (setText("connection", STATUS_TEXT[status]).dataset.status = status));
  client.on("private", ({ ore }) => setText("ore", String(ore)).animate({ scale: [1.5, 1] }, 200));
  client.on("event", (event) => announce(client, event));
  client.on("dropped", (inputs) => {
    if (inputs.some((input) => !("move" in input))) notify("Your last actions may not have happened.");
  });
  client.on("frame", () => {
    const { avatar, entities } = client.view;
    if (!avatar) return;
    setText("player", nameOf(avatar));
    setText(
      "whereabouts",
      `${Math.round(avatar.pose.x)}, ${Math.round(avatar.pose.z)} · ${entities.size - 1} nearby`,
    );
  });
}

import type { ConnectionState } from "@leasehold/client";
import { clockFace } from "./daylight.ts";
import { create, element, setText } from "./element.ts";
import { type Demo, type DemoClient, type DemoView, describe, nameOf, nameOfId } from "./rules.ts";
import { roomOf } from "./surroundings.ts";
import { rainOnPlayer } from "./weather.ts";

const MAX_NOTICES = 4;

const STATUS_TEXT: Record<ConnectionState["status"], string> = {
  connecting: "Connecting",
  playing: "Online",
  reconnecting: "Reconnecting",
  closed: "Offline",
};

export function notify(text: string): void {
  const list = element("notices", HTMLElement);
  if (list.lastElementChild?.textContent === text) return;
  const notice = create("li", "panel", text);
  notice.addEventListener("animationend", () => notice.remove());
  list.append(notice);
  if (list.childElementCount > MAX_NOTICES) list.firstElementChild?.remove();
}

/** Sends an input that the game may refuse, tells the player if it does, and says whether it did not. */
export async function attempt(client: DemoClient, input: Demo["input"]): Promise<boolean> {
  const reply = await client.ask(input).catch(() => ({ refused: "The server is not keeping up." }));
  if (!reply || !("refused" in reply)) return true;
  notify(reply.refused);
  return false;
}

function announce({ view }: DemoClient, event: Demo["event"]): void {
  if ("notice" in event) notify(event.notice);
  if ("traded" in event)
    notify(`You traded with ${nameOfId(view, event.traded.partner)}, and got ${describe(event.traded.got)}.`);
  if ("splat" in event && event.splat.victim === String(view.session?.avatar))
    notify(`You were hit by ${nameOfId(view, event.splat.by)}.`);
  if (!("gave" in event)) return;
  const [from, to] = [event.gave.from, event.gave.to].map((id) => view.entities.get(BigInt(id)));
  if (!from || !to) return;
  if (to === view.avatar) notify(`${nameOf(from)} gave you ${event.gave.ore} ore.`);
  if (from === view.avatar) notify(`You gave ${nameOf(to)} ${event.gave.ore} ore.`);
}

function showAmount(id: string, amount: number): void {
  if (element(id, HTMLElement).textContent !== String(amount))
    setText(id, String(amount)).animate({ scale: [1.5, 1] }, 200);
}

function placeName(view: DemoView): string {
  const room = roomOf(view);
  if (room) return room.template === "house" ? "A cottage" : "The ship's hold";
  return view.maps.get(view.map ?? "")?.shown.title ?? `The ${view.region ?? "world"}`;
}

function showTime(client: DemoClient): void {
  const time = client.worldTime();
  if (!time) return;
  setText("time", clockFace(time.hour));
  setText("day", `Day ${time.day}${rainOnPlayer(client.view, time) > 0 ? " · rain" : ""}`);
  element("dial", HTMLElement).style.rotate = `${Math.round(time.hour * 15) + 180}deg`;
}

export function showHud(client: DemoClient): void {
  element("hud", HTMLElement).hidden = false;
  client.on("state", ({ status }) => (setText("connection", STATUS_TEXT[status]).dataset.status = status));
  client.on("private", ({ ore, wood = 0, hits = 0 }) => {
    showAmount("ore", ore);
    showAmount("wood", wood);
    showAmount("hits", hits);
  });
  client.on("event", (event) => announce(client, event));
  client.on("dropped", (inputs) => {
    if (inputs.some((input) => !("move" in input || ("act" in input && input.act === "call_roll"))))
      notify("Your last actions may not have happened.");
  });
  client.on("frame", () => {
    const { avatar, entities } = client.view;
    showTime(client);
    if (!avatar) return;
    setText("place", placeName(client.view));
    element("minimap", HTMLElement).hidden = client.view.space !== "overworld";
    setText("player", nameOf(avatar));
    setText(
      "whereabouts",
      `${Math.round(avatar.pose.x)}, ${Math.round(avatar.pose.z)} · ${entities.size - 1} nearby`,
    );
  });
}

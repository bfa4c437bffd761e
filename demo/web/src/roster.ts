import { clockFace } from "./daylight.ts";
import { element } from "./element.ts";
import { type DemoClient, HOUR_MS, nameOf, type RosterLine } from "./rules.ts";

/** A little over the pause that the server demands. */
const REFRESH_MS = 1500;

function whereabouts({ presence, space, as_of }: RosterLine): string {
  switch (presence) {
    case "live":
      return space === "overworld" ? "out and about" : "indoors";
    case "hibernated":
      return `last seen ${clockFace((as_of / HOUR_MS) % 24)}`;
    case "stowed":
      return space === "overworld" ? "out of sight" : "at home";
    case "away":
      return "logged out";
    case "in_transit":
      return "on the way";
  }
}

function rowOf(line: RosterLine): HTMLTableRowElement {
  const { bearing } = line.looks;
  const meter = (value: number | undefined): Node | string =>
    value === undefined ? "" : Object.assign(document.createElement("meter"), { max: 100, value });
  const row = document.createElement("tr");
  row.dataset.presence = line.presence;
  for (const content of [
    nameOf({ player: line.player ?? undefined, public: line.looks }) + (bearing?.is_leader ? " ★" : ""),
    bearing?.doing ?? "visitor",
    whereabouts(line),
    meter(bearing?.food),
    meter(bearing?.rest),
    String(bearing?.goods ?? ""),
    String(bearing?.blueprints.length ?? ""),
  ])
    row.insertCell().append(content);
  return row;
}

/** The village's members, asked for again and again while the list is open. */
export class Roster {
  readonly #client: DemoClient;
  readonly #panel = element("roster", HTMLElement);
  #lines = new Map<string, RosterLine | undefined>();

  constructor(client: DemoClient) {
    this.#client = client;
    setInterval(() => this.#ask(), REFRESH_MS);
    client.on("event", (event) => {
      if ("roll" in event) this.#lines = new Map(event.roll.map((id) => [id, this.#lines.get(id)]));
      else if ("member" in event) this.#show(event.member);
    });
  }

  toggle(): void {
    this.#panel.hidden = !this.#panel.hidden;
    this.#ask();
  }

  #ask(): void {
    if (!this.#panel.hidden && this.#client.state.status === "playing")
      this.#client.send({ act: "call_roll" });
  }

  #show(line: RosterLine): void {
    this.#lines.set(line.id, line);
    const rows = [...this.#lines.values()].flatMap((known) => (known ? rowOf(known) : []));
    element("members", HTMLElement).replaceChildren(...rows);
  }
}

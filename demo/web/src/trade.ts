import { create, element, setText } from "./element.ts";
import { attempt, notify } from "./hud.ts";
import { type Deal, type Dealings, type DemoClient, type Goods, nameOfId, type TradeInput } from "./rules.ts";
import { playerInReach } from "./surroundings.ts";

/** An offer that changes or moves just before a click must not be accepted by that click. */
const READING_MS = 700;

function field(side: string, resource: keyof Goods): HTMLInputElement {
  return element(`${side}-${resource}`, HTMLInputElement);
}

function entered(side: string): Goods {
  return { ore: field(side, "ore").valueAsNumber || 0, wood: field(side, "wood").valueAsNumber || 0 };
}

function termsOf({ gives, gets }: Deal): HTMLElement {
  const row = (title: string, { ore, wood }: Goods): HTMLElement[] => [
    create("span", "", title),
    ...[ore, wood].map((amount) => create("strong", amount > 0 ? "" : "none", String(amount))),
  ];
  const heads = [create("span", ""), create("span", "ore", "Ore"), create("span", "wood", "Wood")];
  return create("div", "terms", ...heads, ...row("You give", gives), ...row("You get", gets));
}

/** A form for making an offer, and a card for each offer that is open. */
export class TradeWindow {
  readonly #client: DemoClient;
  readonly #form = element("offer", HTMLFormElement);
  #partner: string | undefined;
  #holding: ReturnType<typeof setTimeout> | undefined;
  /** By what each shows, so that one that has not changed keeps its buttons and their focus. */
  #cards = new Map<string, HTMLElement>();

  constructor(client: DemoClient) {
    this.#client = client;
    client.on("private", () => this.#refresh());
    this.#refresh();
    this.#form.addEventListener("submit", (event) => {
      event.preventDefault();
      void this.#offer();
    });
    this.#form.addEventListener("reset", () => {
      this.#form.hidden = true;
      this.#holdAccepts();
    });
    element("trade", HTMLElement).addEventListener("keydown", (event) => {
      // What is typed here is not for the avatar.
      event.stopPropagation();
      if (event.key === "Escape") this.#form.reset();
    });
  }

  open(): void {
    const partner = playerInReach(this.#client.view);
    if (!partner) {
      notify("No player is near enough.");
      return;
    }
    this.#partner = String(partner.id);
    setText("partner", `Trade with ${nameOfId(this.#client.view, this.#partner)}`);
    this.#form.hidden = false;
    field("give", "ore").focus();
  }

  async #offer(): Promise<void> {
    if (!this.#partner) return;
    const offer = { partner: this.#partner, gives: entered("give"), gets: entered("get") };
    if (await attempt(this.#client, { trade: { offer } })) this.#form.reset();
  }

  #refresh(): void {
    const pack = this.#client.view.private;
    for (const resource of ["ore", "wood"] as const)
      field("give", resource).max = String(pack?.[resource] ?? 0);
    const { proposed, received = [], accepted }: Partial<Dealings> = pack?.dealings ?? {};
    const before = this.#cards;
    this.#cards = new Map();
    const show = (deal: Deal, title: string, buttons: () => HTMLElement[]): void => {
      const key = title + JSON.stringify(deal);
      const card = before.get(key) ?? this.#addCard(deal, title, buttons());
      this.#cards.set(key, card);
    };
    if (proposed) show(proposed, "Waiting for", () => [this.#button("Withdraw", "plain", "withdraw")]);
    if (accepted) show(accepted[1], "Trading with", () => []);
    for (const deal of received) show(deal, "An offer from", () => this.#answersTo(deal));
    for (const [key, card] of before) if (!this.#cards.has(key)) card.remove();
    if ([...before.keys()].join() !== [...this.#cards.keys()].join()) this.#holdAccepts();
  }

  #holdAccepts(): void {
    const buttons = document.querySelectorAll<HTMLButtonElement>("#trade .accept");
    const disable = (disabled: boolean): void => buttons.forEach((button) => (button.disabled = disabled));
    disable(true);
    clearTimeout(this.#holding);
    this.#holding = setTimeout(() => disable(false), READING_MS);
  }

  #addCard(deal: Deal, title: string, buttons: HTMLElement[]): HTMLElement {
    const heading = create("h2", "", `${title} ${nameOfId(this.#client.view, deal.partner)}`);
    const card = create("article", "panel card", heading, termsOf(deal), create("p", "buttons", ...buttons));
    return element("trade", HTMLElement).appendChild(card);
  }

  #answersTo(deal: Deal): HTMLElement[] {
    return [
      this.#button("Decline", "plain", { decline: deal }),
      this.#button("Accept", "accept", { accept: deal }),
    ];
  }

  #button(text: string, style: string, trade: TradeInput): HTMLElement {
    const button = create("button", style, text);
    button.addEventListener("click", () => {
      button.blur();
      void attempt(this.#client, { trade });
    });
    return button;
  }
}

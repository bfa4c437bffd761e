import { hsl } from "./brush.ts";
import { create, element } from "./element.ts";
import { attempt } from "./hud.ts";
import { type DemoClient, type Line, shortName } from "./rules.ts";

const MAX_LINES = 8;

/** The world's channel: its last few lines, and a field to add one. */
export class Chat {
  readonly #client: DemoClient;
  readonly #field = element("say", HTMLInputElement);
  readonly #lines = element("lines", HTMLElement);

  constructor(client: DemoClient) {
    this.#client = client;
    client.on("event", (event) => "said" in event && this.#show(event.said));
    this.#field.addEventListener("keydown", (event) => {
      // What is typed here is not for the avatar.
      event.stopPropagation();
      if (event.isComposing || event.repeat) return;
      if (event.key === "Enter") void this.#say();
      if (event.key === "Enter" || event.key === "Escape") this.#field.blur();
    });
  }

  open(): void {
    this.#field.focus();
  }

  async #say(): Promise<void> {
    const say = this.#field.value.trim();
    this.#field.value = "";
    // A refused line comes back, so that it need not be typed again.
    if (say && !(await attempt(this.#client, { say }))) this.#field.value ||= say;
  }

  #show({ player, hue, text }: Line): void {
    const speaker = create("bdi", "speaker", shortName(player));
    speaker.style.color = hsl(hue, 85, 76);
    this.#lines.append(create("li", "", speaker, " ", create("bdi", "", text)));
    if (this.#lines.childElementCount > MAX_LINES) this.#lines.firstElementChild?.remove();
  }
}

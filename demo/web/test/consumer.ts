// A studio's own code, which `packed-client.ts` builds outside the checkout.

import { create, toJsonString } from "@bufbuild/protobuf";
import { connect } from "@leasehold/client";
import { GetRequestSchema } from "@leasehold/client/proto/world";

interface Game {
  input: { say: string };
  event: { said: { player: string; text: string } } | { refused: string };
  public: { name: string };
  private: { ore: number };
}

/** Joins, says one line and leaves. Gives the line as the world told it back. */
export async function greet(url: string, guest: string): Promise<string> {
  const client = connect<Game>({ url, identity: { guest } });
  const heard = new Promise<string>((resolve) => {
    client.on("event", (event) => "said" in event && resolve(`${event.said.player}: ${event.said.text}`));
  });
  await client.joined();
  const text = toJsonString(GetRequestSchema, create(GetRequestSchema, { chunk: "0,0", object: 3n }));
  client.send({ say: text });
  const line = await heard;
  await client.leave();
  // @ts-expect-error The package's types have come through, so an input that the game lacks is an error.
  client.send({ shout: text });
  return line;
}

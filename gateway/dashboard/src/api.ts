// The gateway's public API, on the page's own origin.

import { Code, ConnectError, createClient } from "@connectrpc/connect";
import { createGrpcWebTransport } from "@connectrpc/connect-web";
import { Operations } from "@leasehold/client/proto/operations";
import { Regions } from "@leasehold/client/proto/regions";
import { World } from "@leasehold/client/proto/world";
import { token } from "./token.ts";

const transport = createGrpcWebTransport({
  baseUrl: new URL(".", location.href).href,
  defaultTimeoutMs: 15_000,
  interceptors: [
    (next) => (request) => {
      const bearer = token.get();
      if (bearer) request.header.set("authorization", `Bearer ${bearer}`);
      return next(request);
    },
  ],
});

export const world = createClient(World, transport);
export const regions = createClient(Regions, transport);
export const operations = createClient(Operations, transport);

/** For calls that scan the whole store. */
export const SCAN_TIMEOUT_MS = 300_000;

/** The first items of a paged reply, and how many there were in all. */
export interface Listing<Item> {
  first: Item[];
  total: number;
}

export async function gather<Page, Item>(
  pages: AsyncIterable<Page>,
  itemsOf: (page: Page) => Item[],
  limit: number,
): Promise<Listing<Item>> {
  const listing: Listing<Item> = { first: [], total: 0 };
  for await (const page of pages) {
    const items = itemsOf(page);
    listing.first = listing.first.concat(items.slice(0, limit - listing.first.length));
    listing.total += items.length;
  }
  return listing;
}

export function isRefusal(error: unknown): error is ConnectError {
  return error instanceof ConnectError && [Code.Unauthenticated, Code.PermissionDenied].includes(error.code);
}

export function explain(error: unknown): string {
  const { code, rawMessage, cause } = ConnectError.from(error);
  if (code === Code.PermissionDenied) return `Your token may not do this: ${rawMessage}.`;
  if (code === Code.DeadlineExceeded) return "The server did not answer in time.";
  // That is how `fetch` reports any failure of the network.
  if (cause instanceof TypeError) return "The server cannot be reached.";
  return `${rawMessage.charAt(0).toUpperCase()}${rawMessage.slice(1)}.`;
}

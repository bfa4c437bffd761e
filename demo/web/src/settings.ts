const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/;

/** Only a loopback server may be named, so that a link cannot send a player and their token elsewhere. */
export function serverFor(page: URL): string {
  const named = page.searchParams.get("server") ?? "";
  if (!URL.canParse(named)) return page.origin;
  const { protocol, hostname, origin } = new URL(named);
  return /^wss?:$/.test(protocol) && LOOPBACK.test(hostname) ? origin : page.origin;
}

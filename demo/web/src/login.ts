import type { ConnectOptions } from "@leasehold/client";
import { element } from "./element.ts";

const NAME_KEY = "leasehold.name";

/** Browsers that block storage throw when it is touched. The name is then asked for each time. */
function storage(): Storage | undefined {
  try {
    return localStorage;
  } catch {
    return undefined;
  }
}

/** Offers the last name rather than using it, because a second tab under that name would end the first. */
export function askName(greeting?: string): Promise<string> {
  const dialog = element("welcome", HTMLDialogElement);
  const field = element("name", HTMLInputElement);
  if (greeting !== undefined) element("greeting", HTMLElement).textContent = greeting;
  field.value = storage()?.getItem(NAME_KEY) ?? "";
  dialog.show();
  field.select();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      const name = field.value.trim();
      storage()?.setItem(NAME_KEY, name);
      resolve(name);
    };
  });
}

export async function chooseIdentity({ searchParams }: URL): Promise<ConnectOptions["identity"]> {
  const token = searchParams.get("token");
  return token ? { token } : { guest: searchParams.get("name") || (await askName()) };
}

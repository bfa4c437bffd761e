import type { VNode } from "preact";
import { useEffect, useRef } from "preact/hooks";

export function Login(props: { refusal: string | undefined; onToken: (token: string) => void }): VNode {
  const field = useRef<HTMLInputElement>(null);
  useEffect(() => field.current?.focus(), []);
  const submit = (event: Event): void => {
    event.preventDefault();
    props.onToken(field.current?.value.trim() ?? "");
  };
  // The field has no name, so no form can ever put the token in a URL.
  return (
    <main class="login">
      <form class="panel" onSubmit={submit}>
        <h1>Leasehold</h1>
        <p>This world needs a token. Whoever has its API secret can make one:</p>
        <pre>leasehold token --access read</pre>
        <label for="token">Token</label>
        <input
          id="token"
          ref={field}
          type="password"
          autocomplete="off"
          required
          pattern="\s*[!-~]{1,4096}\s*"
          title="One line of letters, digits and punctuation, with no spaces"
        />
        {props.refusal !== undefined && (
          <p class="fault" role="alert">
            {props.refusal}
          </p>
        )}
        <button class="primary">Sign in</button>
        <small>It is kept in this tab, until you close it.</small>
      </form>
    </main>
  );
}

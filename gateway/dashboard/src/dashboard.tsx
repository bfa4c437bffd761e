import { QueryClientProvider } from "@tanstack/preact-query";
import { render, type VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { Board } from "./board.tsx";
import { Login } from "./login.tsx";
import { Announce, type Notice } from "./parts.tsx";
import { queries } from "./queries.ts";
import { token } from "./token.ts";

const NOTICE_MS = 5000;

/** A failure stays until it is dismissed or replaced. */
function Toast({ notice, onDone }: { notice: Notice | undefined; onDone: () => void }): VNode {
  useEffect(() => {
    const timer = notice?.isFailure === false ? setTimeout(onDone, NOTICE_MS) : undefined;
    return () => clearTimeout(timer);
  }, [notice]);
  return (
    <div id="toast" role="status">
      {notice && (
        <div class={notice.isFailure ? "banner failure" : "banner"}>
          <p>{notice.text}</p>
          <button onClick={onDone}>Dismiss</button>
        </div>
      )}
    </div>
  );
}

function Dashboard(): VNode {
  const [login, setLogin] = useState<{ refusal: string | undefined }>();
  const [notice, setNotice] = useState<Notice>();
  const signOut = (reason?: string): void => {
    setLogin({ refusal: token.get() ? reason : undefined });
    setNotice(undefined);
    token.forget();
  };
  const signIn = (given: string): void => {
    token.set(given);
    queries.clear();
    setLogin(undefined);
  };
  if (login) return <Login refusal={login.refusal} onToken={signIn} />;
  return (
    <QueryClientProvider client={queries}>
      <Announce.Provider value={setNotice}>
        <Board onRefused={signOut} onSignOut={token.get() ? () => signOut() : undefined} />
        <Toast notice={notice} onDone={() => setNotice(undefined)} />
      </Announce.Provider>
    </QueryClientProvider>
  );
}

render(<Dashboard />, document.body);

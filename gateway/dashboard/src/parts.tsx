// What several panels are made of.

import { useMutation, type UseQueryResult } from "@tanstack/preact-query";
import { type ComponentChildren, createContext, type VNode } from "preact";
import { useContext, useId } from "preact/hooks";
import { explain } from "./api.ts";
import { css, type Shade } from "./shading.ts";
import { timeOfDay, UNKNOWN } from "./words.ts";

/** More rows than this would help nobody, and slow the page. */
export const MOST_ROWS = 100;

export interface Notice {
  text: string;
  isFailure: boolean;
}

export const Announce = createContext<(notice: Notice) => void>(() => undefined);

export function Panel(props: {
  id: string;
  title: string;
  tools?: ComponentChildren;
  children: ComponentChildren;
}): VNode {
  const heading = useId();
  return (
    <section id={props.id} class="panel" aria-labelledby={heading}>
      <header>
        <h2 id={heading}>{props.title}</h2>
        {props.tools}
      </header>
      {props.children}
    </section>
  );
}

export function Swatch({ shade }: { shade: Shade }): VNode {
  return (
    <span class="swatch" style={{ background: css(shade.colour) }} aria-hidden="true">
      {shade.mark}
    </span>
  );
}

/** A button that changes something on the server. `run` gives what to say once it has. */
export function Action(props: {
  run: () => Promise<string>;
  label?: string;
  class?: string;
  children: ComponentChildren;
}): VNode {
  const announce = useContext(Announce);
  const { mutate, isPending } = useMutation({
    mutationFn: props.run,
    onSuccess: (text) => announce({ text, isFailure: false }),
    onError: (error) => announce({ text: explain(error), isFailure: true }),
  });
  // A button that is really disabled would lose the keyboard's focus.
  return (
    <button
      class={props.class}
      aria-label={props.label}
      aria-disabled={isPending}
      onClick={() => isPending || mutate()}
    >
      {props.children}
    </button>
  );
}

/** Something that is read only when asked for, with what that costs and when it was read. */
export function OnRequest<Data>(props: {
  query: UseQueryResult<Data>;
  verb: string;
  cost: string;
  children: (data: Data) => ComponentChildren;
}): VNode {
  const { data, error, isFetching, dataUpdatedAt, refetch } = props.query;
  return (
    <>
      <p class="request">
        <button aria-disabled={isFetching} onClick={() => void refetch({ cancelRefetch: false })}>
          {props.verb}
        </button>
        <small>{isFetching ? "Reading…" : data ? `As of ${timeOfDay(dataUpdatedAt)}` : props.cost}</small>
      </p>
      {error && (
        <p class="fault" role="alert">
          {explain(error)}
        </p>
      )}
      {data && props.children(data)}
    </>
  );
}

export function Table<Item>(props: {
  columns: string[];
  items: Item[] | undefined;
  /** If `items` are only the first. */
  total?: number;
  empty: string;
  children: (item: Item) => VNode;
}): VNode {
  const { columns, items } = props;
  if (!items?.length) return <p class="empty">{items ? props.empty : UNKNOWN}</p>;
  const total = props.total ?? items.length;
  const shown = items.slice(0, MOST_ROWS);
  return (
    <div class="scroller">
      <table>
        <thead>
          <tr>
            {columns.map((column) => (
              <th key={column}>{column}</th>
            ))}
          </tr>
        </thead>
        <tbody>{shown.map(props.children)}</tbody>
      </table>
      {total > shown.length && (
        <p class="empty">
          The first {shown.length} of {total.toLocaleString("en")}.
        </p>
      )}
    </div>
  );
}

export function Search(props: { label: string; onSearch: (text: string) => void }): VNode {
  return (
    <input
      type="search"
      aria-label={props.label}
      placeholder={props.label}
      onInput={({ currentTarget }) => props.onSearch(currentTarget.value.trim().toLowerCase())}
    />
  );
}

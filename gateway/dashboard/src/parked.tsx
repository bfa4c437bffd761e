import type { VNode } from "preact";
import { world } from "./api.ts";
import type { Parked as ParkedThing } from "@leasehold/client/proto/world";
import { Action, Panel, Table } from "./parts.tsx";
import { count } from "./words.ts";

async function unpark(): Promise<string> {
  return `Trying ${count((await world.unpark({})).count, "thing")} again.`;
}

export function Parked({ parked }: { parked: ParkedThing[] | undefined }): VNode {
  return (
    <Panel id="parked" title="Parked" tools={!!parked?.length && <Action run={unpark}>Try all again</Action>}>
      <Table
        columns={["What", "Why"]}
        items={parked}
        empty="Nothing. What game code keeps failing on is kept here."
      >
        {({ address, reason }) => (
          <tr>
            <th scope="row">{address}</th>
            <td>{reason}</td>
          </tr>
        )}
      </Table>
    </Panel>
  );
}

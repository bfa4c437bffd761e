import type { VNode } from "preact";
import { world } from "./api.js";
import type { Parked as ParkedThing } from "./generated/leasehold/v1/world_pb.js";
import { Action, Panel, Table } from "./parts.js";
import { count } from "./words.js";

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

import type { VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import type { PlayerOverview } from "@leasehold/client/proto/operations";
import { Panel, Search, Table } from "./parts.tsx";
import { position } from "./words.ts";

export function Players(props: {
  players: PlayerOverview[] | undefined;
  onSeek: (player: PlayerOverview) => void;
}): VNode {
  const { players } = props;
  const [sought, setSought] = useState("");
  const found = useMemo(
    () => players?.filter(({ name }) => name.toLowerCase().includes(sought)),
    [players, sought],
  );
  return (
    <Panel id="players" title="Players" tools={<Search label="Find a player" onSearch={setSought} />}>
      <Table
        columns={["Name", "x, z"]}
        items={found}
        empty={players?.length ? "No name has that in it." : "Nobody is in this space."}
      >
        {(player) => (
          <tr key={player.entity}>
            <td>
              <button
                class="link"
                title={`Entity ${String(player.entity)}`}
                onClick={() => props.onSeek(player)}
              >
                <bdi>{player.name}</bdi>
              </button>
            </td>
            <td class="figure">{position(player)}</td>
          </tr>
        )}
      </Table>
    </Panel>
  );
}

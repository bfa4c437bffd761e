import type { VNode } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Overview } from "@leasehold/client/proto/operations";
import type { MapState } from "@leasehold/client/proto/world";
import { Panel, Swatch } from "./parts.tsx";
import { type Cell, OVERWORLD } from "./place.ts";
import { type Mode, MODES, shadeByLoad, shadeByTier, shadeByWorker, type WorkerShades } from "./shading.ts";
import { Viewport } from "./viewport.ts";
import { brief, byName } from "./words.ts";

const MOST_CHUNKS_SENT = 50_000;
const LEGEND_TITLES: Record<Mode, string> = {
  worker: "Held by",
  tier: "Tier",
  load: "A tick takes",
};

export function ChunkMap(props: {
  space: string;
  spaces: string[];
  overview: Pick<Overview, "chunks" | "players" | "chunkSize">;
  /** Said in place of the chunks, when there are none. */
  blank: string;
  tiers: string[];
  workerShades: WorkerShades;
  maps: MapState[] | undefined;
  selected: Cell | undefined;
  /** Each new one is brought into sight. */
  sought: Cell | undefined;
  onSpace: (space: string) => void;
  onSelect: (cell: Cell) => void;
}): VNode {
  const { space, overview, tiers, workerShades, maps, selected, sought } = props;
  const [mode, setMode] = useState<Mode>("worker");
  const [picked, setPicked] = useState<string>();
  const [showsPlayers, setShowsPlayers] = useState(true);
  const canvas = useRef<HTMLCanvasElement>(null);
  const viewport = useRef<Viewport>(null);
  const onSelect = useRef(props.onSelect);
  onSelect.current = props.onSelect;

  const shading = useMemo(() => {
    if (mode === "worker") return shadeByWorker(overview.chunks, workerShades);
    return mode === "tier" ? shadeByTier(overview.chunks, tiers) : shadeByLoad(overview.chunks);
  }, [mode, overview, tiers, workerShades]);
  const stressed = shading.shades.find(({ label }) => label === picked)?.label;

  useLayoutEffect(() => {
    const opened = new Viewport(canvas.current as HTMLCanvasElement, (cell) => onSelect.current(cell));
    viewport.current = opened;
    return () => opened.close();
  }, []);
  useLayoutEffect(() => {
    const outlines = (maps ?? []).flatMap(({ map }) => (map?.space === space ? [map] : []));
    const shown = showsPlayers ? overview : { ...overview, players: [] };
    viewport.current?.show({ overview: shown, shading, stressed, maps: outlines, selected });
  }, [overview, showsPlayers, shading, stressed, maps, space, selected]);
  useLayoutEffect(() => viewport.current?.fit(), [space]);
  useLayoutEffect(() => sought && viewport.current?.reveal(sought), [sought]);

  const tools = (
    <>
      <label class="toggle">
        <input type="checkbox" checked={showsPlayers} onChange={() => setShowsPlayers(!showsPlayers)} />
        Show players
      </label>
      <select
        aria-label="Space"
        value={space}
        onChange={({ currentTarget }) => props.onSpace(currentTarget.value)}
      >
        {[...new Set([OVERWORLD, ...[space, ...props.spaces].sort(byName)])].map((name) => (
          <option key={name} value={name}>
            {name}
          </option>
        ))}
      </select>
      <div class="choice" role="radiogroup" aria-label="Colour by">
        {MODES.map((each) => (
          <label key={each}>
            <input type="radio" name="mode" checked={each === mode} onChange={() => setMode(each)} />
            {each}
          </label>
        ))}
      </div>
    </>
  );
  return (
    <Panel id="map" title="Chunks" tools={tools}>
      <div class="stage">
        <canvas
          ref={canvas}
          tabIndex={0}
          role="application"
          aria-label="Map of chunks"
          aria-describedby="keys"
        />
        {overview.chunks.length === 0 && <p class="blank">{props.blank}</p>}
        <div class="zoom">
          <button aria-label="Zoom in" onClick={() => viewport.current?.zoomBy(1)}>
            +
          </button>
          <button aria-label="Zoom out" onClick={() => viewport.current?.zoomBy(-1)}>
            −
          </button>
          <button onClick={() => viewport.current?.fit()}>Fit</button>
        </div>
        <p id="keys">Arrows choose a chunk, and with Shift they pan. + and − zoom, and 0 fits.</p>
      </div>
      {overview.chunks.length >= MOST_CHUNKS_SENT && <small>Only the chunks that cost most are shown.</small>}
      <div class="legend" role="group" aria-label="Legend">
        <small>{shading.shades.length > 0 && LEGEND_TITLES[mode]}</small>
        {shading.shades.map((shade) => (
          <button
            key={shade.label}
            title={`Dim all but ${shade.label}`}
            aria-pressed={shade.label === stressed}
            onClick={() => setPicked(shade.label === stressed ? undefined : shade.label)}
          >
            <Swatch shade={shade} /> {brief(shade.label)} <small>({shade.chunks.toLocaleString("en")})</small>
          </button>
        ))}
      </div>
    </Panel>
  );
}

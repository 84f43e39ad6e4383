import { useState } from "preact/hooks";
import { brief, count } from "../lib/format.js";
import type { TensorSnapshot } from "../lib/snapshot.js";
import { Choice, named } from "./controls.js";
import { Pixels, Scroller } from "./parts.js";

const VIEWS = named(["Table", "All digits", "Heat map"]);

/** Faint enough for the text to stay readable. */
function tint(level: number): string {
  const [name, strength] = Number.isNaN(level) ? ["nan", 1] : [level < 0 ? "negative" : "positive", Math.abs(level)];
  return `color-mix(in srgb, var(--${name}) ${Math.round(55 * strength)}%, transparent)`;
}

function Table({ cells, label, isExact }: { cells: TensorSnapshot["cells"]; label: string; isExact: boolean }) {
  return (
    <Scroller label={label}>
      <table class="cells">
        <tbody>
          {cells.map((row, y) => (
            <tr key={y}>
              {row.map(({ short, exact, level }, x) => (
                <td key={x} style={{ background: tint(level) }}>
                  {isExact ? exact : short}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </Scroller>
  );
}

export function TensorView({ name, ...snapshot }: TensorSnapshot & { name?: string }) {
  const { shape, dtype, rows, columns, cells, map, aspect, reach, hasNan } = snapshot;
  const isWhole = cells.length === rows && cells[0].length === columns;
  const [view, setView] = useState(isWhole ? "Table" : "Heat map");
  const isMap = view === "Heat map";
  const label = `${name ? `${name}: ` : ""}${dtype} [${shape.join(", ")}]`;
  const end = reach !== 0 && (reach < 1e-4 || reach >= 1e10) ? reach.toExponential(2) : brief(reach);
  const notes = [
    shape.length > 2 && `Shown as ${count(rows)} rows of ${count(columns)}.`,
    !isMap && !isWhole && `The first ${cells.length} × ${cells[0].length} values.`,
    isMap && `Full blue is −${end}, and full orange is ${end}.`,
    isMap && hasNan && "Green is NaN.",
    isMap &&
      map.width * map.height < rows * columns &&
      "Shrunk: a pixel shows the extreme of its block, checks mean both signs, and lone values are enlarged.",
  ].filter(Boolean);
  return (
    <div class="tensor" style={{ "--aspect": aspect }}>
      <div class="tensor-head">
        <code>{label}</code>
        <Choice label="View" value={view} onChange={setView} options={VIEWS} />
      </div>
      {isMap ? (
        <Pixels image={map} label={`Heat map of ${label}`} />
      ) : (
        <Table cells={cells} label={label} isExact={view === "All digits"} />
      )}
      {notes.length > 0 && <p class="note">{notes.join(" ")}</p>}
    </div>
  );
}

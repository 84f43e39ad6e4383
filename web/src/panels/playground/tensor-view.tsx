import { useState } from "preact/hooks";
import { brief, count } from "../../lib/format.js";
import { Choice, named } from "../../ui/controls.js";
import { Pixels, Scroller } from "../../ui/parts.js";
import type { TensorSnapshot } from "./snapshot.js";

const VIEWS = named(["Table", "Heat map"]);

/** Faint enough for the text to stay readable. */
const tint = (level: number) =>
  `color-mix(in srgb, var(--${level < 0 ? "negative" : "positive"}) ${Math.round(55 * Math.abs(level))}%, transparent)`;

function Table({ cells, label }: { cells: TensorSnapshot["cells"]; label: string }) {
  return (
    <Scroller label={label}>
      <table class="cells">
        <tbody>
          {cells.map((row, y) => (
            <tr key={y}>
              {row.map(({ text, level }, x) => (
                <td key={x} style={{ background: tint(level) }}>
                  {text}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </Scroller>
  );
}

export function TensorView({ shape, dtype, rows, columns, cells, map, reach }: TensorSnapshot) {
  const isWhole = cells.length === rows && cells[0].length === columns;
  const [view, setView] = useState(isWhole ? "Table" : "Heat map");
  const label = `${dtype} [${shape.join(", ")}]`;
  const notes = [
    shape.length > 2 && `Shown as ${count(rows)} rows of ${count(columns)}.`,
    view === "Table" && !isWhole && `The first ${cells.length} × ${cells[0].length} values.`,
    view !== "Table" && `Full blue is −${brief(reach)}, and full orange is ${brief(reach)}.`,
  ].filter(Boolean);
  return (
    <div class="tensor">
      <div class="tensor-head">
        <code>{label}</code>
        <Choice label="View" value={view} onChange={setView} options={VIEWS} />
      </div>
      {view === "Table" ? <Table cells={cells} label={label} /> : <Pixels image={map} label={`Heat map of ${label}`} />}
      {notes.length > 0 && <p class="note">{notes.join(" ")}</p>}
    </div>
  );
}

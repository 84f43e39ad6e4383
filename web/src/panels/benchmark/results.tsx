import { useCallback } from "preact/hooks";
import { duration, plural } from "../../lib/format.js";
import { Chart, type ChartSpec, titled } from "../../ui/chart.js";
import { Card, Scroller } from "../../ui/parts.js";
import { color } from "../../ui/theme.js";
import { bestMs, type Results, ROWS, type Row, ratioOf } from "./rows.js";

export function SpeedChart({
  title,
  unit,
  rows,
  results,
}: {
  title: string;
  unit: string;
  rows: Row[];
  results: Results[];
}) {
  const spec = useCallback(
    (): ChartSpec => ({
      type: "bar",
      data: {
        labels: rows.map(({ label }) => label),
        datasets: results.map((result) => ({
          label: result.library.name,
          backgroundColor: color(result.library.color),
          data: rows.map((row) => row.work / (bestMs(result, row) ?? Number.NaN) / 1e6),
        })),
      },
      options: { indexAxis: "y", scales: { x: titled(unit), y: { grid: { display: false } } } },
    }),
    [results],
  );
  return (
    <Card title={title} note="Longer is faster">
      <Chart
        label={`${title}, in ${unit}. The table below has the times.`}
        height={100 + rows.length * (22 + 9 * results.length)}
        spec={spec}
      />
    </Card>
  );
}

function cellOf(result: Results, row: Row): string {
  const [ms, attempts] = [bestMs(result, row), result.attempts[row.label]];
  if (ms) return duration(ms);
  return !attempts ? "" : attempts.length > 0 ? "failed" : "lacks the op";
}

export function Times({ results }: { results: Results[] }) {
  const hasPeers = results.length > 1;
  return (
    <Card title="Times" note="The least of many batches of calls">
      <Scroller label="Table of times">
        <table class="times">
          <thead>
            <tr>
              <th scope="col">Workload</th>
              {results.map(({ library, threads }) => (
                <th key={library.id} scope="col">
                  {library.name}
                  <small>
                    {[PEERS?.versions[library.npm] ?? VERSION, threads && plural(threads, "thread")]
                      .filter(Boolean)
                      .join(", ")}
                  </small>
                </th>
              ))}
              {hasPeers && <th scope="col">Against the best</th>}
            </tr>
          </thead>
          <tbody>
            {ROWS.map((row) => (
              <tr key={row.label}>
                <th scope="row">
                  {row.label}
                  <small>
                    {row.workload.shapes
                      .slice(0, 2)
                      .map((shape) => `[${shape}]`)
                      .join(" ")}
                  </small>
                </th>
                {results.map((result) => (
                  <td key={result.library.id}>{cellOf(result, row)}</td>
                ))}
                {hasPeers && <td>{ratioOf(results, row)?.toFixed(1).concat("×")}</td>}
              </tr>
            ))}
          </tbody>
        </table>
      </Scroller>
      <p class="note">
        Each answer is checked against a reference. Each library runs alone in a worker, on its WebAssembly backend, in
        the fastest of the set-ups that are tried. ONNX Runtime’s times include copying inputs and outputs, which its
        API cannot avoid.
      </p>
    </Card>
  );
}

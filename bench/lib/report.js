// Turns timings into a table of ratios.

/** No one row counts for more than this in the mean. */
export const CAP = 10;

export const short = (value) => String(Number(value.toPrecision(3)));

const leastOf = (attempts, key) => Math.min(...attempts.map((attempt) => attempt[key] ?? Infinity));

function cell(attempts, { flops }) {
  const [ms, kernelMs] = [leastOf(attempts, "ms"), leastOf(attempts, "kernelMs")];
  if (ms === Infinity) return attempts.length > 0 ? "failed" : "-";
  if (ms < 0.01) return `${Math.round(ms * 1e6)} ns`;
  return (
    short(ms) +
    (flops ? ` (${Math.round(flops / ms / 1e6)})` : "") +
    (kernelMs < Infinity ? ` [${short(kernelMs)}]` : "")
  );
}

/** The best peer's time over ours; undefined unless both have a correct answer. */
function ratioOf({ attempts: { smolder, ...peers } }) {
  const ratio = leastOf(Object.values(peers).flat(), "ms") / leastOf(smolder, "ms");
  return ratio > 0 && ratio < Infinity ? ratio : undefined;
}

export function cellsOf(row) {
  const ratio = ratioOf(row);
  const times = Object.values(row.attempts).map((attempts) => cell(attempts, row.workload));
  return [row.workload.name, ratio ? `${ratio.toFixed(2)}x${ratio < 1 ? " behind" : ""}` : "-", ...times];
}

export const LEGEND =
  "Times are in ms, with (GFLOP/s), and [ms in ONNX Runtime's kernels alone, without its copies]. A dash: the peer lacks the op.";

function meanOf(rows) {
  const ratios = rows.map(ratioOf).filter(Boolean);
  if (ratios.length === 0) return "No row has a ratio.";
  const mean = Math.exp(ratios.reduce((sum, ratio) => sum + Math.log(Math.min(ratio, CAP)), 0) / ratios.length);
  const behind = ratios.filter((ratio) => ratio < 1).length;
  return `Geometric mean of ${ratios.length} ratios, each capped at ${CAP}x: ${mean.toFixed(2)}x. Behind in ${behind}.`;
}

/** LiteRT.js runs only in Chromium, so it has a mean of its own, and the others' is the same in every engine. */
export function summaryOf(rows) {
  if (!rows[0]?.attempts.litert) return meanOf(rows);
  const others = rows.map(({ attempts: { litert, ...attempts } }) => ({ attempts }));
  const alone = rows.map(({ attempts: { smolder, litert } }) => ({ attempts: { smolder, litert } }));
  return `Against the other peers: ${meanOf(others)}\nAgainst LiteRT.js: ${meanOf(alone)}`;
}

export const failuresOf = ({ workload, attempts }) =>
  Object.entries(attempts).flatMap(([peer, tried]) =>
    tried
      .filter(({ error }) => error)
      .map(({ variant, error }) => `${peer}, ${workload.name}${variant ? ` (${variant})` : ""}: ${error}`),
  );

/** Prints the head of a table, and gives the function that prints a line of it. */
export function startTable(head, widths, isMarkdown) {
  const print = (cells) =>
    console.log(
      isMarkdown
        ? `| ${cells.join(" | ")} |`
        : cells
            .map((text, c) => text.padEnd(widths[c] ?? widths.at(-1)))
            .join(" ")
            .trimEnd(),
    );
  print(head);
  if (isMarkdown) print(head.map(() => "---"));
  return print;
}

// Ranks the lines of a text file by how near their meaning is to a query.
import { parseArgs } from "node:util";
import { init } from "smolder-tensor";
import { main, parseCount, parsePrecision, readLines } from "./command.js";
import { modelFiles } from "./hub.js";
import { MINILM_REPO, MiniLM } from "./models/minilm.js";

const USAGE =
  'usage: npx tsx examples/search.ts FILE "QUERY" [--top 5] [--precision float|int8|int4] [--encoding utf-8] [--model NAME|FOLDER]';

await main(async () => {
  const { values: flags, positionals } = parseArgs({
    allowPositionals: true,
    options: {
      top: { type: "string", default: "5" },
      precision: { type: "string", default: "float" },
      encoding: { type: "string" },
      model: { type: "string", default: MINILM_REPO },
      help: { type: "boolean" },
    },
  });
  if (flags.help) return console.log(USAGE);
  const [path, ...words] = positionals;
  const query = words.join(" ").trim();
  if (!query) throw new Error(USAGE);
  const [top, precision] = [parseCount("top", flags.top), parsePrecision(flags.precision)];
  const lines = (await readLines(path, flags.encoding))
    .map((text, index) => ({ text: text.trim(), number: index + 1 }))
    .filter(({ text }) => text);
  if (lines.length === 0) throw new Error(`${path} has no text to search`);

  await init();
  const model = await MiniLM.load(modelFiles(flags.model), { precision });
  const cosines = model.embed(lines.map(({ text }) => text)).matmul(model.embed([query], "query").slice(0));
  const { values, indices } = cosines.topk(Math.min(top, lines.length));
  for (const [rank, index] of indices.toArray<number[]>().entries()) {
    console.log(`${values.slice(rank).item().toFixed(3)}  line ${lines[index].number}: ${lines[index].text}`);
  }
});

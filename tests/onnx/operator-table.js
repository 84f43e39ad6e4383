// The tables of docs/onnx-operators.md, found by asking the built package to load each version of each operator.
// Run this file to write them.
import { readFileSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { loadOnnx } from "smolder-tensor/onnx";
import { encodeModel } from "../../bench/peers/onnx-writer.js";
import { FormatError } from "../support/lib.js";
import { generated } from "./python.js";

const OLDEST_OPSET = 7;
const MARK = "<!-- tests/onnx/operator-table.js writes the rest of this page. -->\n";

const values = { data: Float32Array.of(1) };
const SAMPLES = { TENSOR: values, SPARSE_TENSOR: { values, indices: { data: BigInt64Array.of(0n) }, shape: [1] } };

export const pagePath = fileURLToPath(new URL("../../docs/onnx-operators.md", import.meta.url));

/** Why a model of this one node is refused. Its having no inputs is a later fault than those of its names. */
async function refusalOf({ name: op, domain, version }, attrs) {
  const nodes = [{ op, domain, attrs, outputs: ["y"] }];
  try {
    (await loadOnnx(encodeModel({ opset: Math.max(version, OLDEST_OPSET), nodes, outputs: ["y"] }))).dispose();
    return "";
  } catch (error) {
    if (!(error instanceof FormatError)) throw error;
    return error.message;
  }
}

/** Each operator, the versions of it that load, and those of their attributes that are refused by name. */
export async function operators() {
  const schemas = generated("schemas.py");
  const found = new Map();
  for (const [index, schema] of schemas.entries()) {
    const { name, domain, version, isStandard } = schema;
    const next = schemas[index + 1];
    if (isStandard && next?.name === name && next.version <= OLDEST_OPSET) continue;
    const id = domain ? `${domain}.${name}` : name;
    if (!found.has(id)) found.set(id, { id, isStandard, versions: [], unknown: new Set() });
    if ((await refusalOf(schema)).includes("operators that are not supported")) continue;
    found.get(id).versions.push(version);
    for (const [attribute, type] of Object.entries(schema.attributes))
      if ((await refusalOf(schema, { [attribute]: SAMPLES[type] ?? 1 })).includes("is not known"))
        found.get(id).unknown.add(attribute);
  }
  return [...found.values()];
}

const code = (names) => [...names].map((name) => `\`${name}\``).join(", ");
const table = (rows) => rows.map((cells) => `| ${cells.join(" | ")} |\n`).join("");

export function pageWith(all) {
  const standard = all.filter(({ isStandard }) => isStandard);
  const runs = ({ versions }) => versions.length > 0;
  const rowsOf = (list) => [
    ["Operator", "Versions", "Attributes that are refused"],
    ["---", "---", "---"],
    ...list.filter(runs).map(({ id, versions, unknown }) => [code([id]), versions.join(", "), code(unknown)]),
  ];
  return `${readFileSync(pagePath, "utf8").split(MARK)[0]}${MARK}
## The default domain

${standard.filter(runs).length} of its ${standard.length} operators run. These do not: ${code(standard.filter((each) => !runs(each)).map(({ id }) => id))}.

${table(rowsOf(standard))}
## ONNX Runtime's extensions

${table(rowsOf(all.filter(({ isStandard }) => !isStandard)))}`;
}

if (process.argv[1] === fileURLToPath(import.meta.url)) writeFileSync(pagePath, pageWith(await operators()));

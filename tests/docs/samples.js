// Finds the code samples of the manual and the TSDoc, and turns their comments into assertions.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "@babel/parser";
import { filesIn } from "../../scripts/lib/files.js";
import { root } from "../../scripts/lib/run.js";
import { isLiteral } from "./literal.js";

export const read = (path) => readFileSync(join(root, path), "utf8");

export const parseSource = (code) =>
  parse(code, { sourceType: "module", plugins: ["typescript", "explicitResourceManagement"] });

export const sourceFiles = filesIn("bindings/js", /(?<!\.d)\.ts$/);

/** Each fenced block of JavaScript or TypeScript, with the words that follow its language. */
function samplesIn(path) {
  const text = path.endsWith(".ts") ? read(path).replace(/^ *\* ?/gm, "") : read(path);
  return [...text.matchAll(/^ *```(js|ts|javascript|typescript)\b(.*)\n([\s\S]*?)^ *```/gm)].map((match) => ({
    place: `${path}:${text.slice(0, match.index).split("\n").length}`,
    language: match[1],
    tag: match[2].trim(),
    code: match[3],
  }));
}

export const samples = () =>
  [...readdirSync(root).filter((name) => name === "README.md"), ...filesIn("docs", /\.md$/), ...sourceFiles].flatMap(
    samplesIn,
  );

function* nodesOf(node) {
  if (node?.type) yield node;
  for (const [key, child] of Object.entries(node ?? {})) {
    if (typeof child === "object" && key !== "loc" && !key.endsWith("Comments")) yield* nodesOf(child);
  }
}

/** The sample, with `checkValue` or `checkThrows` around each statement whose comment makes a claim. */
export function withChecks(code) {
  const { program, comments } = parseSource(code);
  const statements = [...nodesOf(program)].filter(({ type }) => type === "ExpressionStatement");
  let checked = code;
  for (const comment of comments.toReversed()) {
    const statement = statements.find(({ end }) => end <= comment.start && /^ *$/.test(code.slice(end, comment.start)));
    if (!statement) continue;
    const text = ({ start, end }) => code.slice(start, end);
    const { expression } = statement;
    const claim = comment.value.trim();
    const errorName = /^throws (?:an? )?(\w+Error)/.exec(claim)?.[1];
    const isLog = expression.callee && text(expression.callee) === "console.log" && expression.arguments.length === 1;
    const shown = text(isLog ? expression.arguments[0] : expression);
    const check = errorName
      ? `await checkThrows(async () => (${shown}), "${errorName}");`
      : isLiteral(claim) && `checkValue((${shown}), ${JSON.stringify(claim)});`;
    if (check) checked = checked.slice(0, statement.start) + check + checked.slice(statement.end);
  }
  return checked;
}

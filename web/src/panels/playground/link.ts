// Rewrites the visitor's program so that a worker can run it. Every line keeps its number.
import { type AnyNode, type ImportDeclaration, type Literal, parse } from "acorn";

export type Modules = Map<unknown, object>;

export const urlOf = (source: string): string => URL.createObjectURL(new Blob([source], { type: "text/javascript" }));

function refuse(message: string, { loc }: AnyNode): never {
  throw Object.assign(new SyntaxError(message), { loc: loc?.start });
}

/** Parents come before their children. */
function* nodesIn(value: unknown): Generator<AnyNode> {
  if (typeof value !== "object" || value === null) return;
  if ("type" in value) yield value as AnyNode;
  for (const child of Object.values(value)) yield* nodesIn(child);
}

/** A worker has no import map, so each import is pointed at a module that hands on what is loaded here. */
function moduleUrl(modules: Modules, source: Literal, specifiers: ImportDeclaration["specifiers"] = []): string {
  const exports =
    modules.get(source.value) ??
    refuse(`cannot import "${source.value}"; the playground has ${[...modules.keys()].join(", ")}`, source);
  for (const specifier of specifiers) {
    if (specifier.type === "ImportNamespaceSpecifier") continue;
    const imported = specifier.type === "ImportSpecifier" ? specifier.imported : { name: "default" };
    const name = String("name" in imported ? imported.name : imported.value);
    if (!(name in exports)) refuse(`${source.value} has no export named ${name}`, specifier);
  }
  return urlOf(`export const { ${Object.keys(exports)} } = smolderModules.get("${source.value}");`);
}

const isThenCall = (node: AnyNode): boolean =>
  node.type === "CallExpression" &&
  node.callee.type === "MemberExpression" &&
  node.callee.property.type === "Identifier" &&
  node.callee.property.name === "then";

/** Whatever the program waits for is passed through the global `smolderTrack`. */
export function link(code: string, modules: Modules): string {
  const edits: [start: number, end: number, text: string][] = [];
  const track = (start: number, end: number) => edits.push([start, start, " smolderTrack("], [end, end, ")"]);
  for (const node of nodesIn(parse(code, { ecmaVersion: "latest", sourceType: "module", locations: true }))) {
    if (node.type === "AwaitExpression") track(node.start + "await".length, node.end);
    else if (isThenCall(node)) track(node.start, node.end);
    else if ("source" in node && node.source?.type === "Literal") {
      const url = moduleUrl(modules, node.source, node.type === "ImportDeclaration" ? node.specifiers : []);
      edits.push([node.source.start, node.source.end, `"${url}"`]);
    }
  }
  let [linked, copied] = ["", 0];
  for (const [start, end, text] of edits.sort(([a], [b]) => a - b)) {
    linked += code.slice(copied, start) + text;
    copied = end;
  }
  return linked + code.slice(copied);
}

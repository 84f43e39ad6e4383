// Writes the API reference, from the TSDoc, to build/reference/.
import { createRequire } from "node:module";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { cachedPackages } from "./lib/dependencies.js";
import { main, root, SetupError, say } from "./lib/run.js";

const ENTRIES = ["index", "nn/index", "optim/index", "io/index", "onnx/index"];
const out = join(root, "build", "reference");

await main(async () => {
  const tools = cachedPackages("reference-tools", join(root, "scripts", "docs.json"));
  const { Application, ReflectionKind } = await import(
    pathToFileURL(createRequire(`${tools}/`).resolve("typedoc")).href
  );
  const app = await Application.bootstrap({
    name: "smolder-tensor",
    entryPoints: ENTRIES.map((name) => join(root, "bindings", "js", `${name}.ts`).replaceAll("\\", "/")),
    tsconfig: join(root, "bindings", "js", "tsconfig.json"),
    readme: "none",
    skipErrorChecking: true,
    excludeInternal: true,
    excludeExternals: true,
    disableSources: true,
    sort: ["kind", "alphabetical"],
  });
  const project = await app.convert();
  if (!project) throw new SetupError("TypeDoc could not read the package; see above");
  for (const module of project.children)
    module.name = module.name === "index" ? "smolder-tensor" : `smolder-tensor/${module.name}`;
  // They are mixed into Tensor, whose page lists their methods.
  for (const family of project.getReflectionsByKind(ReflectionKind.ClassOrInterface)) {
    if (family.name.endsWith("Methods")) project.removeReflection(family);
  }
  for (const member of project.getChildByName(["smolder-tensor", "Tensor"]).children) {
    for (const part of [member, ...(member.signatures ?? [])]) part.inheritedFrom = undefined;
  }
  await app.generateDocs(project, out);
  if (app.logger.hasErrors()) throw new SetupError("TypeDoc failed; see above");
  say(`the reference is at ${pathToFileURL(join(out, "index.html"))}`);
});

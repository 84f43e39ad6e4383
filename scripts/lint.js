// Runs the formatters, the linters, the layout check and the type check.
//
//   --fix      formats in place, and does nothing else
//   FILE...    runs clang-tidy on these files only
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { condaEnvironment } from "./lib/conda.js";
import { filesIn } from "./lib/files.js";
import { layoutFaults } from "./lib/layout.js";
import { main, output, root, run, SetupError } from "./lib/run.js";
import { toolchainEnvironment } from "./lib/toolchain.js";

const { values: flags, positionals } = parseArgs({ options: { fix: { type: "boolean" } }, allowPositionals: true });

/** Formatting differs between versions, so one is pinned. @param {string} name */
const clangTool = (name) => join(condaEnvironment(["clang-tools=22.1.0"]), "bin", name);

const cppFiles = ["src", "bindings/embind"].flatMap((folder) => filesIn(folder, /\.(cpp|h)$/));

/** @param {string[]} files */
async function tidy(files) {
  const env = toolchainEnvironment();
  const sysroot = join(output("em-config", ["CACHE"], { env })?.trim() ?? "", "sysroot");
  const resources = output("em++", ["-print-resource-dir"], { env })?.trim();
  const compiler = [
    ...["--target=wasm32-unknown-emscripten", `--sysroot=${sysroot}`, `-isystem${sysroot}/include/c++/v1`],
    ...[`-isystem${sysroot}/include/compat`, "-std=c++20", "-Isrc", "-msimd128", "-mrelaxed-simd", "-matomics"],
    ...["-fwasm-exceptions", "-Wno-c++23-lambda-attributes", `-resource-dir=${resources}`],
  ];
  const program = clangTool("clang-tidy");
  let failures = 0;
  const work = async () => {
    for (let file = files.pop(); file; file = files.pop()) {
      const [status] = await once(
        spawn(program, ["--quiet", file, "--", ...compiler], { cwd: root, stdio: "inherit" }),
        "close",
      );
      if (status !== 0) failures++;
    }
  };
  await Promise.all(Array.from({ length: availableParallelism() }, work));
  if (failures > 0) throw new SetupError(`clang-tidy found faults in ${failures} files`);
}

await main(async () => {
  if (positionals.length > 0) return tidy(positionals);
  const advice = flags.fix ? undefined : "`npm run format` mends what it can.";
  run(clangTool("clang-format"), [...(flags.fix ? ["-i"] : ["--dry-run", "--Werror"]), ...cppFiles], { advice });
  run("npx", ["biome", "check", "--error-on-warnings", ...(flags.fix ? ["--write"] : [])], { advice });
  if (flags.fix) return;
  const faults = layoutFaults();
  if (faults.length > 0) throw new SetupError(faults.join("\n"));
  // The build declares the core, and the package that the examples import by its name.
  if (!existsSync(join(root, "dist", "types"))) run(process.execPath, ["scripts/build.js", "--draft", "--baseline"]);
  for (const project of [".", "web"]) run("npx", ["tsc", "--project", project]);
  await tidy(cppFiles.filter((name) => name.endsWith(".cpp")));
});

// Finds or installs Emscripten, CMake and Ninja.
import { existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { condaEnvironment, findConda, isInstalled } from "./conda.js";
import { cacheDir, output, pathWith, run, say } from "./run.js";

const VERSION = "4.0.9";
const CONDA_EMSCRIPTEN = [`emscripten=${VERSION}`, "cmake", "ninja"];
// conda-forge's Emscripten brings Binaryen 117, which lacks options that it passes at -O3.
const CONDA_BINARYEN = ["binaryen=121"];
/** Pinned, since emsdk drops old versions of these tools from its list, and later commits refuse macOS's Python 3.9. */
const EMSDK_COMMIT = "80bb3e64cbd678e8ce60ec0588751f435c5a123c";
const EMSDK_TOOLS = { cmake: "cmake-4.2.0-rc3-64bit", ninja: "ninja-1.13.2-64bit" };

/** @param {string} text @param {RegExp} pattern */
const versionIn = (text, pattern) => (pattern.exec(text)?.[1] ?? "0").split(".").map(Number);

function hasSuitableTools() {
  const [major, minor, patch] = versionIn(output("em++", ["--version"]) ?? "", /\) (\d+\.\d+\.\d+)/);
  if (major !== 4 || (minor === 0 && patch < 9)) return false;
  const binaryen = output("em-config", ["BINARYEN_ROOT"])?.trim() ?? "";
  const [optimizer] = versionIn(output(join(binaryen, "bin", "wasm-opt"), ["--version"]) ?? "", /version (\d+)/);
  return optimizer >= 121 && Object.keys(EMSDK_TOOLS).every((tool) => output(tool, ["--version"]));
}

function fromConda() {
  const emscripten = condaEnvironment(CONDA_EMSCRIPTEN);
  return { PATH: pathWith(join(emscripten, "bin")), EM_BINARYEN_ROOT: condaEnvironment(CONDA_BINARYEN) };
}

function fromEmsdk() {
  const emsdk = join(cacheDir, `emsdk-${VERSION}`);
  const stamp = join(emsdk, ".installed");
  const missing = Object.entries(EMSDK_TOOLS).filter(([tool]) => !output(tool, ["--version"]));
  if (!existsSync(stamp)) {
    say(`installing Emscripten ${VERSION} with the official emsdk into ${emsdk} (once)`);
    const advice =
      "This needs git, Python 3 and a connection to github.com. " +
      `Or install micromamba, or put Emscripten ${VERSION}, CMake and Ninja on PATH, and run this again.`;
    rmSync(emsdk, { recursive: true, force: true });
    mkdirSync(cacheDir, { recursive: true });
    run("git", ["init", "--quiet", emsdk], { advice });
    run("git", ["pull", "--depth", "1", "https://github.com/emscripten-core/emsdk.git", EMSDK_COMMIT], {
      cwd: emsdk,
      advice,
    });
    const parts = [VERSION, ...missing.map(([, name]) => name)];
    for (const step of ["install", "activate"]) run(join(emsdk, "emsdk"), [step, ...parts], { cwd: emsdk, advice });
    writeFileSync(stamp, "");
  }
  const folders = missing.flatMap(([tool, name]) => {
    const folder = join(emsdk, tool, name.slice(tool.length + 1).replace("-64bit", "_64bit"));
    // Ninja lies at the top, and CMake in bin/, or on macOS inside its app.
    return [folder, join(folder, "bin"), join(folder, "CMake.app", "Contents", "bin")];
  });
  return { PATH: pathWith(join(emsdk, "upstream", "emscripten"), ...folders), EM_CONFIG: join(emsdk, ".emscripten") };
}

/** The environment for the compiler's processes alone: it may hold another Node than the user's. */
export function toolchainEnvironment() {
  if (hasSuitableTools()) return process.env;
  const hasConda = isInstalled(CONDA_EMSCRIPTEN) || (process.platform !== "win32" && findConda());
  return { ...process.env, ...(hasConda ? fromConda() : fromEmsdk()) };
}

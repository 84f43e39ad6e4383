// Finds the engines that the tests and the benchmark run in.
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { installWithApt } from "./debian.js";
import { output, run, SetupError } from "./run.js";
import { toolchainEnvironment } from "./toolchain.js";

/** The first with relaxed SIMD. */
const CURRENT_NODE = 22;

/** @param {string} program */
const isCurrent = (program) => Number.parseInt(output(program, ["--version"])?.slice(1) ?? "", 10) >= CURRENT_NODE;

/** This Node if it runs every build, else the one that came with Emscripten. */
export function currentNode() {
  if (isCurrent(process.execPath)) return process.execPath;
  const env = toolchainEnvironment();
  // em-config prints a path, or a Python list of one.
  const configured = output("em-config", ["NODE_JS"], { env })
    ?.trim()
    .replace(/^\['|'\]$/g, "");
  if (configured && isCurrent(configured)) return configured;
  throw new SetupError(`the relaxed SIMD builds need Node ${CURRENT_NODE} or later; run this with one`);
}

/**
 * @param {string[]} names Programs to look for on PATH.
 * @param {(string | undefined)[]} paths Other places.
 */
function findProgram(names, paths) {
  const folders = process.env.PATH?.split(delimiter) ?? [];
  const onPath = names.flatMap((name) => folders.map((folder) => join(folder, name)));
  return [...onPath, ...paths].find((path) => path && existsSync(path));
}

/** SMOLDER_CHROMIUM, else an installed Chromium or Chrome, else one that is installed now. */
export async function chromiumPath() {
  const { chromium } = await import("playwright");
  const find = () =>
    findProgram(
      ["chromium", "chromium-browser", "google-chrome", "google-chrome-stable"],
      [
        "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
        "C:\\Program Files\\Google\\Chrome\\Application\\chrome.exe",
        chromium.executablePath(),
      ],
    );
  const found = process.env.SMOLDER_CHROMIUM ?? find();
  if (found) return found;
  if (!installWithApt("chromium")) {
    const advice = "Install Chromium or Chrome, and put it on PATH or its path in SMOLDER_CHROMIUM.";
    run("npx", ["playwright", "install", "--no-shell", "chromium"], { advice });
  }
  return find();
}

/** A headless Chromium, as a Playwright `Browser`. */
export async function launchChromium() {
  const { chromium } = await import("playwright");
  return chromium.launch({ executablePath: await chromiumPath() });
}

/** SMOLDER_FIREFOX, else an installed Firefox, else one that is installed now. */
export function firefoxPath() {
  const find = () => findProgram(["firefox-esr", "firefox"], ["/Applications/Firefox.app/Contents/MacOS/firefox"]);
  const found = process.env.SMOLDER_FIREFOX ?? find() ?? (installWithApt("firefox-esr") && find());
  if (found) return found;
  throw new SetupError("install Firefox, and put it on PATH or its path in SMOLDER_FIREFOX");
}

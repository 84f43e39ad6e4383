import { join } from "node:path";
import { cachedPackages } from "../../scripts/lib/dependencies.js";
import { root } from "../../scripts/lib/run.js";

/** The folder whose node_modules holds the tools. Importing this module installs them, once. */
export const tools = cachedPackages("host-tools", join(root, "tests/hosts/tools.json"), ["bun", "deno"]);

import { fileURLToPath } from "node:url";
import { cachedPackages } from "../../scripts/lib/dependencies.js";

/** The folder whose node_modules holds the libraries of packages.json. Importing this module installs them, once. */
export const appsDir = cachedPackages("apps", fileURLToPath(new URL("packages.json", import.meta.url)));

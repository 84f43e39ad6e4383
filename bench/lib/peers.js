// The peers' packages, which live in the cache so that the checkout stays small.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { cachedPackages } from "../../scripts/lib/dependencies.js";

const manifest = fileURLToPath(new URL("../peers.json", import.meta.url));

/** The folder whose node_modules holds them. Importing this module installs them, once. */
export const peersDir = cachedPackages("peers", manifest);

export const peerVersions = JSON.parse(readFileSync(manifest, "utf8")).dependencies;

/** Loads a peer's package in Node, whether it is CommonJS or an ES module. */
export const requirePeer = createRequire(join(peersDir, "package.json"));

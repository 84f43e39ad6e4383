// Installs the checkout's own npm packages. It comes before all else, so it can use none of them.
import { execSync } from "node:child_process";
import { existsSync, statSync } from "node:fs";
import { fileURLToPath } from "node:url";

/**
 * Scripts are off, or this package's own `prepare` would start another build. The last flags undo what an
 * enclosing `npm pack --dry-run` or `npm install --global` passes down.
 */
export const NPM_INSTALL =
  "install --prefix . --include=dev --ignore-scripts --no-audit --no-fund --no-dry-run --no-global";

const checkout = new URL("../..", import.meta.url);
const installed = new URL("node_modules/.package-lock.json", checkout);

if (!existsSync(installed) || statSync(installed).mtimeMs < statSync(new URL("package-lock.json", checkout)).mtimeMs) {
  console.error("smolder-tensor: installing npm packages");
  try {
    // The command holds no path, so there is nothing to quote.
    execSync(`npm ${NPM_INSTALL}`, { cwd: fileURLToPath(checkout), stdio: ["ignore", 2, 2] });
  } catch {
    console.error("smolder-tensor: npm failed. Check the connection to the npm registry, and run this again.");
    process.exit(1);
  }
}

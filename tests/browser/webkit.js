// A Vitest provider for WebKitGTK, which has Safari's engine. No test drives the page, so it only opens one.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { defineBrowserProvider } from "@vitest/browser";
import { output } from "../../scripts/lib/run.js";

function provider() {
  const program = output("dpkg", ["--listfiles", "libwebkit2gtk-4.1-0"]).match(/^.*MiniBrowser$/m)[0];
  // Safari gives an isolated page shared memory, but WebKitGTK must be told to.
  const env = { ...process.env, JSC_useSharedArrayBuffer: "1" };
  let child;
  return {
    name: "webkitgtk",
    supportsParallelism: false,
    getCommandsContext: () => ({}),
    async openPage(_session, url) {
      // In a group of its own, so that the display ends with it.
      child = spawn("xvfb-run", ["--auto-servernum", program, url], { stdio: "ignore", detached: true, env });
      await once(child, "spawn");
    },
    close: () => child && process.kill(-child.pid),
  };
}

export const webkitGtk = () => defineBrowserProvider({ name: "webkitgtk", providerFactory: provider });

// Installs Debian's packages where this user may, as in a container.
import { output, run, SetupError, say } from "./run.js";

/** Tells whether it did. @param {string[]} names */
export function installWithApt(...names) {
  if (process.getuid?.() !== 0 || !output("grep", ["-x", "ID=debian", "/etc/os-release"])) return false;
  say(`installing ${names.join(", ")} with apt-get (once)`);
  const env = { ...process.env, DEBIAN_FRONTEND: "noninteractive" };
  run("apt-get", ["update", "--quiet"], { env });
  run("apt-get", ["install", "--quiet", "--yes", "--no-install-recommends", ...names], { env });
  return true;
}

/** @param {string[]} names */
export function requireDebianPackages(...names) {
  // biome-ignore lint/suspicious/noTemplateCurlyInString: the format is dpkg's.
  const missing = names.filter((name) => output("dpkg-query", ["-Wf", "${db:Status-Status}", name]) !== "installed");
  if (missing.length > 0 && !installWithApt(...missing))
    throw new SetupError(`this needs Debian's ${missing.join(", ")}; install them, and run this again`);
}

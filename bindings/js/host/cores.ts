// How many cores this program may use.
import { builtin } from "./node.js";

/** Empty if there is no such file, or if the process may not read it. */
function textOf(path: string): string {
  try {
    return builtin("node:fs")?.readFileSync(path, "utf8") ?? "";
  } catch {
    return "";
  }
}

/** The least CPU quota of this process's Linux control groups, of either version, and of those above them. */
function cpuQuota(): number {
  let least = Infinity;
  for (const [, controllers, path] of textOf("/proc/self/cgroup").matchAll(/^\d+:(|.*\bcpu\b.*):(\/.*)$/gm)) {
    const files = controllers ? ["cpu.cfs_quota_us", "cpu.cfs_period_us"] : ["cpu.max"];
    for (const names = path.split("/"); names.length > 0; names.pop()) {
      const folder = `/sys/fs/cgroup${controllers && "/cpu"}${names.join("/")}`;
      const [quota, period] = files.flatMap((file) => textOf(`${folder}/${file}`).split(" ")).map(Number);
      if (quota > 0 && period > 0) least = Math.min(least, quota / period);
    }
  }
  return least;
}

export function coreCount(): number {
  const cores = builtin("node:os")?.availableParallelism() ?? globalThis.navigator?.hardwareConcurrency ?? 1;
  // Node 20 counts the host's cores. Deno knows the quota, and would ask the user before reading these files.
  return "Deno" in globalThis ? cores : Math.max(1, Math.min(cores, Math.floor(cpuQuota())));
}

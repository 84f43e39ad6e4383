// Times one library, with the adapters and the checks of bench/.
import type { Features } from "smolder-tensor";
import { contestant } from "../../../../bench/lib/contestant.js";
import type { Workload } from "./rows.js";

const BUDGET_MS = 120;

type Attempt = { ms?: number; error?: string };

let timeOf: (workload: Workload) => Promise<{ facts: unknown; attempts: Attempt[] }>;

export async function enter(peer: string, threads: number, peersUrl: string): Promise<void> {
  const urlOf = (path: string) => peersUrl + path;
  async function load(name: string) {
    const module = await import(/* @vite-ignore */ urlOf(PEERS?.files[name] ?? name));
    return Object.keys(module).length > 1 ? module : module.default;
  }
  timeOf = await contestant({ load, urlOf, Worker }, { peer, threads, budgetMs: BUDGET_MS });
}

/** One attempt for each way in which the library can do it; none if it lacks the op. */
export async function time(workload: Workload) {
  const { facts, attempts } = await timeOf(workload);
  return { facts: facts as Features, attempts };
}

// Times one library, with the adapters and the checks of bench/.
import type { Features } from "smolder-tensor";
import { contestant } from "../../../../bench/lib/contestant.js";
import { loadPeer, urlOfPeer } from "../../lib/peers.js";
import type { Workload } from "./rows.js";

const BUDGET_MS = 120;

type Attempt = { ms?: number; error?: string };

let timeOf: (workload: Workload) => Promise<{ facts: unknown; attempts: Attempt[] }>;

export async function enter(peer: string, threads: number, pageUrl: string): Promise<void> {
  const host = {
    load: (name: string) => loadPeer(pageUrl, name),
    urlOf: (path: string) => urlOfPeer(pageUrl, path),
    Worker,
  };
  timeOf = await contestant(host, { peer, threads, budgetMs: BUDGET_MS });
}

/** One attempt for each way in which the library can do it; none if it lacks the op. */
export async function time(workload: Workload) {
  const { facts, attempts } = await timeOf(workload);
  for (const { error } of attempts) if (error) console.warn(workload.name, error);
  return { facts: facts as Features, attempts };
}

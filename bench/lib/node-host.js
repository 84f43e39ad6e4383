// Runs each contestant in a process of its own.
import { fork } from "node:child_process";
import { once } from "node:events";

export const openHost = () => ({
  engine: `Node ${process.versions.node}`,
  start(job) {
    const child = fork(new URL("node-child.js", import.meta.url), [JSON.stringify(job)]);
    const ended = new AbortController();
    child.on("exit", () => ended.abort());
    return {
      async time(workload) {
        child.send(workload);
        return (await once(child, "message", { signal: ended.signal }))[0];
      },
      stop: () => child.kill(),
    };
  },
  close() {},
});

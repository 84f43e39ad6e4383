// Node's modules, without an import that a bundler would try to follow.

type Builtins = {
  "node:fs": typeof import("node:fs");
  "node:fs/promises": typeof import("node:fs/promises");
  "node:module": typeof import("node:module");
  "node:os": typeof import("node:os");
  "node:worker_threads": typeof import("node:worker_threads");
};

/** Undefined in a browser. Deno and Bun have these too. */
export const builtin = <Name extends keyof Builtins>(name: Name): Builtins[Name] | undefined =>
  globalThis.process?.getBuiltinModule?.(name) as Builtins[Name] | undefined;

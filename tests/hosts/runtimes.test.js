// Node, Deno and Bun. Every program here must also end by itself, with its workers still alive.
import assert from "node:assert/strict";
import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { currentNode } from "../../scripts/lib/engines.js";
import { root } from "../../scripts/lib/run.js";
import { app, exec, node, right, tool, write } from "./support.js";

let scripts = 0;

/** Runs a module that has `lib` and `compute`, and gives what it passes to `print`. */
async function evaluate([program, ...args], body, entry = "smolder-tensor") {
  const prelude = `import * as lib from "${entry}";
    import { compute } from "./compute.js";
    const print = (value) => console.log(JSON.stringify(value));`;
  return JSON.parse(await exec(program, [...args, write(`script${scripts++}.js`, `${prelude}\n${body}`)]));
}

const NODES = { "this Node": [process.execPath], "a current Node": [currentNode()] };
const RUNTIMES = {
  ...NODES,
  Deno: [tool(".bin/deno"), "run", "--allow-read", "--no-prompt"],
  Bun: [tool(".bin/bun"), "--no-install"],
};
cpSync(join(root, "tests/support/digest.js"), join(app, "digest.js"));

for (const [name, command] of Object.entries(RUNTIMES)) {
  test(`${name}: both entries, with no settings`, async () => {
    for (const entry of ["smolder-tensor", "smolder-tensor/inline"]) {
      assert.equal((await evaluate(command, "print(await compute(lib));", entry)).isRight, true);
    }
  });

  test(`${name}: results do not depend on the number of threads`, async () => {
    // The pause lets the workers come up, or fail.
    const body = (threads) => `import { digest } from "./digest.js";
      await lib.init({ threads: ${threads} });
      await new Promise((resolve) => setTimeout(resolve, ${threads > 1 ? 1000 : 0}));
      print([lib.features().threads, digest(lib)]);`;
    const [, expected] = await evaluate(command, body(1));
    for (const threads of [2, 5]) assert.deepEqual(await evaluate(command, body(threads)), [threads, expected]);
  });
}

for (const [name, [program]] of Object.entries(NODES)) {
  test(`${name}: from CommonJS`, async () => {
    const source = `const lib = require("smolder-tensor");
      const { Linear } = require("smolder-tensor/nn");
      require("./compute.js").compute(lib, { threads: 2 }).then((outcome) => {
        console.log(JSON.stringify([outcome, new Linear(2, 3).forward(lib.ones([2])).shape]));
      });`;
    assert.deepEqual(JSON.parse(await exec(program, [write("common.cjs", source)])), [right(2), [3]]);
  });
}

const here = (body, ...flags) => evaluate([process.execPath, ...flags], body);

test("refused workers leave one thread", async () => {
  const command = [currentNode(), "--permission", "--allow-fs-read=*"];
  assert.deepEqual(await evaluate(command, "print(await compute(lib, { threads: 4 }));"), right(1));
});

test("no shared memory leaves one thread", async () => {
  assert.deepEqual(
    await here("delete globalThis.SharedArrayBuffer; print(await compute(lib, { threads: 4 }));"),
    right(1),
  );
});

test("it needs no code from strings", async () => {
  assert.deepEqual(
    await here("print(await compute(lib, { threads: 1 }));", "--disallow-code-generation-from-strings"),
    right(1),
  );
});

test("inside a worker, with threads of its own", async () => {
  const body = `import { isMainThread, Worker } from "node:worker_threads";
    if (isMainThread) new Worker(new URL(import.meta.url));
    else print(await compute(lib, { threads: 2 }));`;
  assert.deepEqual(await here(body), right(2));
});

test("idle workers use no processor time", async () => {
  const body = `import { setTimeout } from "node:timers/promises";
    await compute(lib, { threads: 4 });
    const busyShare = async () => {
      const before = process.cpuUsage();
      await setTimeout(500);
      const { user, system } = process.cpuUsage(before);
      return (user + system) / 500_000;
    };
    // The first spells may still see workers start and the compiler work.
    let share = 1;
    for (let spell = 0; spell < 20 && share > 0.02; spell++) share = await busyShare();
    print(share);`;
  assert.ok((await here(body)) <= 0.02);
});

for (const [name, files, threads] of [
  ["no quota", { "/proc/self/cgroup": "0::/\n", "/sys/fs/cgroup/cpu.max": "max 100000\n" }, 8],
  ["half a CPU", { "/proc/self/cgroup": "0::/\n", "/sys/fs/cgroup/cpu.max": "50000 100000\n" }, 1],
  ["a quota on a group above", { "/proc/self/cgroup": "0::/a/b\n", "/sys/fs/cgroup/a/cpu.max": "250000 100000\n" }, 2],
  [
    "a quota in version 1",
    {
      "/proc/self/cgroup": "5:cpuset:/\n4:cpu,cpuacct:/docker/1f\n",
      "/sys/fs/cgroup/cpu/cpu.cfs_quota_us": "300000\n",
      "/sys/fs/cgroup/cpu/cpu.cfs_period_us": "100000\n",
    },
    3,
  ],
]) {
  test(`a container with ${name}, on a host with 64 cores, has ${threads} threads`, async () => {
    const body = `const [fs, os] = ["fs", "os"].map(process.getBuiltinModule);
      const [files, read] = [${JSON.stringify(files)}, fs.readFileSync];
      fs.readFileSync = (path, ...rest) => /^.(proc|sys)/.test(path) ? files[path] ?? read("missing") : read(path, ...rest);
      os.availableParallelism = () => 64;
      print(await compute(lib));`;
    assert.deepEqual(await here(body), right(threads));
  });
}

test("a worker that dies in the middle of an op is an error, and not a hang", async () => {
  // The caller is busy, so a supervisor thread owns the real worker, and ends it soon after a signal.
  const supervisor = `const { Worker, workerData: { source, options, signal } } = require("node:worker_threads");
    const worker = new Worker(source, options).on("online", () => {
      Atomics.wait(signal, 0, 0);
      Atomics.wait(signal, 0, 1, 100);
      worker.terminate();
    });`;
  const body = `const threads = process.getBuiltinModule("node:worker_threads");
    const signal = new Int32Array(new SharedArrayBuffer(4));
    threads.Worker = class extends threads.Worker {
      constructor(source, options) {
        super(${JSON.stringify(supervisor)}, { eval: true, workerData: { source, options, signal } });
      }
    };
    await lib.init({ threads: 2 });
    await new Promise((resolve) => setTimeout(resolve, 1500));
    const [x, outcomes] = [lib.ones([1024, 1024]), []];
    Atomics.store(signal, 0, 1);
    Atomics.notify(signal, 0);
    for (let round = 0; round < 20; round++) {
      try {
        outcomes.push(lib.scope(() => x.matmul(x).min().item()));
      } catch (error) {
        outcomes.push(error.message);
      }
    }
    print(outcomes);`;
  // It may also die between two shares, which harms nothing.
  const errors = (await here(body)).filter((outcome) => outcome !== 1024);
  assert.ok(errors.length <= 1 && errors.every((message) => /a worker thread died/.test(message)), `${errors}`);
});

test("the heap starts at 16 MB or less", async () => {
  assert.ok((await here("await lib.init({ threads: 8 }); print(lib.memory().heapBytes);")) <= 16e6);
});

test("each kind of bad wasm is an InitError, after which init works", async () => {
  const stale = readFileSync(join(root, "dist/smolder.wasm"));
  stale[stale.length - 1] ^= 1;
  const body = `const errors = [];
    for (const wasm of ["missing.wasm", "package.json", Uint8Array.of(0, 97, 115, 109, 1, 0, 0, 0), "${write("stale.wasm", stale)}"]) {
      await lib.init({ wasm }).catch((error) => errors.push(error instanceof lib.InitError && error.message));
    }
    print([errors, await compute(lib, { threads: 2 })]);`;
  const [errors, outcome] = await here(body);
  for (const [index, pattern] of [/missing\.wasm.*ENOENT/, /package\.json/, /not one of/, /another version/].entries())
    assert.match(errors[index], pattern);
  assert.deepEqual(outcome, right(2));
});

for (const options of [[], ["--pool=threads"], ["--environment=jsdom"], ["--pool=vmThreads"]]) {
  test(`a user's Vitest ${options}`, async () => {
    const { numPassedTests } = JSON.parse(await node(tool("vitest/vitest.mjs"), "run", "--reporter=json", ...options));
    assert.equal(numPassedTests, 2);
  });
}

import { proxy } from "comlink";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { Engine } from "../../lib/engine.js";
import { duration } from "../../lib/format.js";
import { linkTo, useRoute } from "../../lib/route.js";
import { useTask } from "../../lib/task.js";
import { timings } from "../../lib/turns.js";
import { Select } from "../../ui/controls.js";
import { Scroller } from "../../ui/parts.js";
import { Failure, RunButton, Status } from "../../ui/status.js";
import { TensorView } from "../../ui/tensor-view.js";
import { type Program, titleOf, useDrafts } from "./drafts.js";
import { Editor, type Names } from "./editor.js";
import { EXAMPLES } from "./examples.js";
import type { Fault } from "./jobs.js";
import type { Output } from "./outputs.js";
import { ShareLink } from "./share.js";

const engine = new Engine("playground");

/** It scrolls the output to itself. The editor scrolls the page to a fault that has a line. */
function FaultNotice({ fault }: { fault: Fault }) {
  const notice = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    const output = notice.current?.parentElement;
    output?.scrollTo({ top: output.scrollHeight });
    if (!fault.line) notice.current?.scrollIntoView({ block: "nearest" });
  }, [fault]);
  return (
    <div ref={notice} class="notice failure" role="alert">
      <p>
        {fault.line && `Line ${fault.line}: `}
        {fault.message}
      </p>
    </div>
  );
}

export function Playground() {
  const route = useRoute();
  const task = useTask();
  const { drafts, save, remove, areStored } = useDrafts();
  const [opened, setOpened] = useState<Program>();
  /** What was opened, with its edits. Saving a draft renders the panel again. */
  const program = useRef<Program>({ code: "" });
  const [outputs, setOutputs] = useState<Output[]>([]);
  const [ms, setMs] = useState<number>();
  const [fault, setFault] = useState<Fault>();
  const [names, setNames] = useState<Names>();
  const [shared, setShared] = useState<{ link: string }>();

  function clear() {
    task.reset();
    engine.end();
    setOutputs([]);
    setMs(undefined);
    setFault(undefined);
  }

  function run() {
    const { code, key, isForeign } = program.current;
    program.current =
      key && isForeign ? save(program.current, { isForeign: false }) : { ...program.current, isForeign: false };
    clear();
    task.start(async (signal, report) => {
      await engine.renew(signal);
      report("Running");
      setNames(await engine.call(signal, (api) => api.names()));
      const show = (output: Output) => void (signal.aborted || setOutputs((shown) => [...shown, output]));
      function fail(first: Fault) {
        if (signal.aborted) return;
        task.reset();
        engine.end();
        setFault(first);
      }
      setMs(await engine.call(signal, (api) => api.run(code, proxy(show), proxy(fail))));
    });
  }

  /** Or else a reload, or the way back from another panel, would open the link again. */
  function leaveLink() {
    if (location.hash.startsWith("#playground?")) history.replaceState(null, "", "#playground");
    setShared(undefined);
  }

  /** Only an example runs at once: a draft may never end. */
  function open(next: Program) {
    program.current = next;
    setOpened({ ...next });
    if (next.key || !next.isForeign) leaveLink();
    if (!next.key && !next.isForeign) return run();
    clear();
    setShared(undefined);
    // If this fails, the next run tells why.
    if (!names) engine.call(new AbortController().signal, (api) => api.names()).then(setNames, () => {});
  }

  function edit(code: string) {
    program.current = save(program.current, { code });
    leaveLink();
  }

  function discard(key: string) {
    if (!confirm("Delete this program?")) return;
    remove(key);
    open({ code: EXAMPLES[0][0] });
  }

  useEffect(() => {
    const code = route.query.get("code");
    if (code !== null) open({ code, isForeign: true });
    else if (!opened) open(drafts[0] ?? { code: EXAMPLES[0][0] });
  }, [route]);
  useEffect(
    () =>
      timings.addEventListener("start", () => {
        task.stop();
        engine.end();
      }),
    [],
  );

  const { code, key, isForeign } = program.current;
  const choices = drafts.map((draft) => [draft.key, titleOf(draft)] as const);
  return (
    <section class="playground" aria-label="Playground">
      <div class="programs">
        <fieldset class="chips">
          <legend>Examples</legend>
          {EXAMPLES.map(([example, name]) => (
            <button
              key={name}
              type="button"
              aria-pressed={!key && example === code}
              onClick={() => open({ code: example })}
            >
              {name}
            </button>
          ))}
        </fieldset>
        <div class="drafts">
          <Select
            label="Your drafts"
            value={key}
            disabled={drafts.length === 0}
            options={key ? choices : [[undefined, drafts.length > 0 ? "Open one" : "Edits are kept here"], ...choices]}
            onChange={(chosen) => open(drafts.find((draft) => draft.key === chosen) as Program)}
          />
          {key && (
            <button type="button" onClick={() => discard(key)}>
              Delete
            </button>
          )}
        </div>
      </div>
      {!areStored && <p class="notice caution">This browser does not store your drafts. Copy what you want to keep.</p>}
      {isForeign && (
        <div class="notice caution" role="alert">
          <p>
            <b>This code came from a link, and has not run.</b> Read it first: it can use your processor and your
            network.
          </p>
          <button type="button" onClick={run}>
            Run this code
          </button>
        </div>
      )}
      {shared && <ShareLink shared={shared} />}
      <Failure task={task} onRetry={run} />
      <div class="workbench">
        <div class="toolbar">
          <RunButton task={task} onRun={run}>
            Run
          </RunButton>
          <kbd>{/Mac|iP/.test(navigator.platform) ? "⌘" : "Ctrl"} + Enter</kbd>
          <button type="button" onClick={() => setShared({ link: linkTo("playground", { code }) })}>
            Share
          </button>
        </div>
        <Editor opened={opened} fault={fault} names={names} onRun={run} onEdit={edit} />
        <div class="toolbar">
          <h2>Output</h2>
          <Status task={task}>{fault ? "Failed" : ms !== undefined && `Ran in ${duration(ms)}`}</Status>
        </div>
        <Scroller label="Output">
          {outputs.map((output, index) =>
            typeof output === "string" ? <pre key={index}>{output}</pre> : <TensorView key={index} {...output} />,
          )}
          {fault && <FaultNotice fault={fault} />}
          {ms !== undefined && !fault && outputs.length === 0 && (
            <p class="note">Pass tensors to console.log to see them here.</p>
          )}
        </Scroller>
      </div>
    </section>
  );
}

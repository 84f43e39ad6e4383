import { proxy } from "comlink";
import { useEffect, useRef, useState } from "preact/hooks";
import { Engine } from "../../lib/engine.js";
import { duration } from "../../lib/format.js";
import { linkTo, useRoute } from "../../lib/route.js";
import { useTask } from "../../lib/task.js";
import { Scroller } from "../../ui/parts.js";
import { Failure, RunButton, Status } from "../../ui/status.js";
import { Editor, type Names } from "./editor.js";
import { EXAMPLES } from "./examples.js";
import type { Fault } from "./jobs.js";
import type { Output } from "./snapshot.js";
import { TensorView } from "./tensor-view.js";

const engine = new Engine("playground");

function ShareLink({ link }: { link: string }) {
  const [isCopied, setCopied] = useState(false);
  useEffect(() => {
    // Where the clipboard is refused, the visitor copies from the field.
    navigator.clipboard?.writeText(link).then(
      () => setCopied(true),
      () => {},
    );
  }, []);
  return (
    <label class="notice share">
      {isCopied ? "Link copied" : "Link to share"}
      <input type="text" readOnly value={link} onFocus={({ currentTarget }) => currentTarget.select()} />
    </label>
  );
}

export function Playground() {
  const shared = useRoute().query.get("code");
  const task = useTask();
  const code = useRef("");
  const [opened, setOpened] = useState({ code: "" });
  const [awaitsConsent, setAwaitsConsent] = useState(false);
  const [outputs, setOutputs] = useState<Output[]>([]);
  const [outcome, setOutcome] = useState<{ ms: number; fault?: Fault }>();
  const [names, setNames] = useState<Names>();
  const [link, setLink] = useState<string>();

  function clear() {
    engine.end();
    setOutputs([]);
    setOutcome(undefined);
  }

  function run(program = code.current) {
    setAwaitsConsent(false);
    task.start(async (signal, report) => {
      clear();
      await engine.renew(signal);
      report("Running");
      setNames(await engine.call(signal, (api) => api.names()));
      const show = proxy((output: Output) => void (signal.aborted || setOutputs((shown) => [...shown, output])));
      setOutcome(await engine.call(signal, (api) => api.run(program, show)));
    });
  }

  function openExample(example: string) {
    setOpened({ code: example });
    run(example);
  }

  useEffect(() => {
    if (shared === null) return void (opened.code || awaitsConsent || openExample(EXAMPLES[0][0]));
    task.stop();
    clear();
    setOpened({ code: shared });
    setAwaitsConsent(true);
  }, [shared]);

  const fault = outcome?.fault;
  return (
    <section class="playground" aria-label="Playground">
      <fieldset class="chips">
        <legend>Examples</legend>
        {EXAMPLES.map(([example, name]) => (
          <button key={name} type="button" aria-pressed={example === opened.code} onClick={() => openExample(example)}>
            {name}
          </button>
        ))}
      </fieldset>
      {awaitsConsent && (
        <div class="notice caution" role="alert">
          <p>
            <b>This code came from a link, and has not run.</b> Read it first: it can use your processor and your
            network.
          </p>
          <button type="button" onClick={() => run()}>
            Run this code
          </button>
        </div>
      )}
      {link && <ShareLink key={link} link={link} />}
      <div class="workbench">
        <div class="toolbar">
          <RunButton task={task} onRun={() => run()}>
            Run
          </RunButton>
          <kbd>{/Mac|iP/.test(navigator.platform) ? "⌘" : "Ctrl"} + Enter</kbd>
          <button type="button" onClick={() => setLink(linkTo("playground", { code: code.current }))}>
            Share
          </button>
        </div>
        <Editor
          opened={opened}
          fault={fault}
          names={names}
          onRun={run}
          onEdit={(edited) => {
            code.current = edited;
            setLink(undefined);
          }}
        />
        <div class="toolbar">
          <h2>Output</h2>
          <Status task={task}>{outcome && (fault ? "Failed" : `Ran in ${duration(outcome.ms)}`)}</Status>
        </div>
        <Scroller label="Output">
          {outputs.map((output, index) =>
            typeof output === "string" ? <pre key={index}>{output}</pre> : <TensorView key={index} {...output} />,
          )}
          {fault && (
            <div class="notice failure" role="alert">
              <p>
                {fault.line && `Line ${fault.line}: `}
                {fault.message}
              </p>
            </div>
          )}
          {outcome && !fault && outputs.length === 0 && (
            <p class="note">Pass tensors to console.log to see them here.</p>
          )}
          <Failure task={task} onRetry={awaitsConsent ? undefined : run} />
        </Scroller>
      </div>
    </section>
  );
}

import { useState } from "preact/hooks";
import type { Precision } from "../../../../examples/models/weights.js";
import { Engine } from "../../lib/engine.js";
import { count, excerpt } from "../../lib/format.js";
import { useKept } from "../../lib/storage.js";
import { useTask } from "../../lib/task.js";
import { Choice, Slider } from "../../ui/controls.js";
import { Stat } from "../../ui/parts.js";
import { Failure, RunButton, Status } from "../../ui/status.js";
import { SMOLLM } from "./catalog.js";
import type { next } from "./generate-jobs.js";
import { ModelCard } from "./model-card.js";

const engine = new Engine("generate");

const PRECISIONS = [
  ["float", "16 bits"],
  ["int8", "8 bits"],
  ["int4", "4 bits"],
] as const;

const FIRST_REQUEST = { message: "Explain in a few sentences why the sky is blue.", temperature: 0.4, maxTokens: 160 };

type Request = typeof FIRST_REQUEST;

interface Props {
  precision: Precision;
  request: Request;
  onRequest: (request: Request) => void;
}

function Writer({ precision, request, onRequest }: Props) {
  const task = useTask();
  const { message, temperature, maxTokens } = request;
  // A reply outlasts an edit of the settings, so it says which it belongs to.
  const [asked, setAsked] = useState<Request>();
  const [reply, setReply] = useState<ReturnType<typeof next>>();
  const isCut = asked && reply && reply.tokens >= asked.maxTokens;

  const run = () =>
    task.start(async (signal, report) => {
      setAsked(request);
      setReply(undefined);
      await engine.call(signal, (api) => api.begin(message, { temperature, maxTokens }));
      for (let share: number | undefined = 0; share !== undefined; ) {
        report("Reading the message", share);
        share = await engine.call(signal, (api) => api.read());
      }
      for (let text = ""; ; ) {
        const piece = await engine.call(signal, (api) => api.next());
        if (!piece) return;
        text += piece.text;
        setReply({ ...piece, text });
        report("Writing", piece.tokens / maxTokens);
      }
    });

  return (
    <div class="pair">
      <div class="stack">
        <label class="field">
          Your message
          <textarea
            rows={3}
            value={message}
            onInput={({ currentTarget }) => onRequest({ ...request, message: currentTarget.value })}
          />
        </label>
        <Slider
          label="Temperature"
          min={0}
          max={1.5}
          step={0.1}
          value={temperature}
          onChange={(value) => onRequest({ ...request, temperature: value })}
        />
        <Slider
          label="Most tokens"
          min={16}
          max={512}
          step={16}
          value={maxTokens}
          onChange={(value) => onRequest({ ...request, maxTokens: value })}
        />
        <div class="row">
          <RunButton task={task} onRun={run}>
            Generate
          </RunButton>
          <Status task={task}>
            {isCut ? `Cut off at the limit of ${asked.maxTokens} tokens.` : asked && "Finished."}
          </Status>
        </div>
        <Failure task={task} onRetry={run} />
      </div>
      <div class="stack">
        <dl class="stats">
          <Stat
            name="Tokens per second"
            value={reply?.perSecond?.toFixed(1)}
            note={`weights in ${new Map(PRECISIONS).get(precision)}`}
          />
          <Stat name="Tokens" value={count(reply?.tokens ?? 0)} note="in this reply" />
        </dl>
        {asked && (
          <p class="note">
            The reply to “{excerpt(asked.message)}”, at temperature {asked.temperature}:
          </p>
        )}
        <p class="reply" role="log" aria-label="Reply" aria-busy={task.isRunning}>
          {reply?.text}
        </p>
        <p class="note">A model this small often gets facts wrong.</p>
      </div>
    </div>
  );
}

export function Generate() {
  const [precision, setPrecision] = useState<Precision>("int8");
  const [request, setRequest] = useKept("request", FIRST_REQUEST);
  return (
    <ModelCard
      title="Text generation"
      about="A Llama-style language model streams its reply, token by token. Fewer bits take less memory; the download is the same."
      model={SMOLLM}
      engine={engine}
      load={(blobs, signal) => engine.call(signal, (api) => api.load(blobs, precision))}
      options={(isLoading) => (
        <Choice
          label="Weights in memory"
          value={precision}
          onChange={setPrecision}
          options={PRECISIONS}
          disabled={isLoading}
        />
      )}
    >
      <Writer precision={precision} request={request} onRequest={setRequest} />
    </ModelCard>
  );
}

import { useEffect, useRef, useState } from "preact/hooks";
import notes from "../../../../examples/data/notes.txt?raw";
import { Engine } from "../../lib/engine.js";
import { count, duration, megabytes, plural } from "../../lib/format.js";
import { useTask } from "../../lib/task.js";
import { FileDrop } from "../../ui/file-drop.js";
import { Ranking } from "../../ui/parts.js";
import { Failure, RunButton, Status } from "../../ui/status.js";
import { MINILM } from "./catalog.js";
import { ModelCard } from "./model-card.js";
import type { search } from "./search-jobs.js";

const engine = new Engine("search");

const LINES_PER_CALL = 16;
const MOST_BYTES = 2e6;

async function readText(file: File): Promise<string> {
  if (file.size > MOST_BYTES)
    throw new Error(`“${file.name}” is too long. Choose a file of up to ${megabytes(MOST_BYTES)}.`);
  const bytes = await file.arrayBuffer();
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw new Error(`“${file.name}” is not text in UTF-8. Choose a plain text file.`);
  }
}

function Searcher() {
  const [task, opening] = [useTask(), useTask()];
  const [text, setText] = useState(notes);
  const [query, setQuery] = useState("my pet is scared of loud weather");
  const [found, setFound] = useState<ReturnType<typeof search>>();
  const indexedText = useRef<string | undefined>(undefined);

  const run = () =>
    task.start(async (signal, report) => {
      const lines = text
        .split("\n")
        .map((line) => line.trim())
        .filter(Boolean);
      if (lines.length === 0 || !query.trim()) return setFound(undefined);
      if (indexedText.current !== text) {
        indexedText.current = undefined;
        await engine.call(signal, (api) => api.clear());
        for (let done = 0; done < lines.length; done += LINES_PER_CALL) {
          report(`Reading line ${count(done + 1)} of ${count(lines.length)}`, done / lines.length);
          await engine.call(signal, (api) => api.add(lines.slice(done, done + LINES_PER_CALL)));
        }
        indexedText.current = text;
      }
      report("Searching");
      setFound(await engine.call(signal, (api) => api.search(query)));
    });
  useEffect(() => {
    run();
    return task.stop;
  }, [text, query]);

  return (
    <div class="pair">
      <div class="stack">
        <FileDrop
          label="Choose a text file"
          accept="text/*,.md"
          onFile={(file) => opening.start(async () => setText(await readText(file)))}
        >
          <label class="field">
            Your text, one passage a line
            <textarea rows={9} wrap="off" value={text} onInput={({ currentTarget }) => setText(currentTarget.value)} />
          </label>
        </FileDrop>
        <Failure task={opening} />
      </div>
      <div class="stack">
        <label class="field">
          Search by meaning
          <input type="search" value={query} onInput={({ currentTarget }) => setQuery(currentTarget.value)} />
        </label>
        {found && (
          <Ranking label="Nearest passages" rows={found.hits.map((hit) => ({ ...hit, shown: hit.score.toFixed(2) }))} />
        )}
        <div class="row">
          <RunButton task={task} onRun={run}>
            Search
          </RunButton>
          <Status task={task}>
            {found
              ? `Searched ${plural(found.searched, "passage")} in ${duration(found.ms)}.`
              : "Give some text and a query."}
          </Status>
        </div>
        <Failure task={task} onRetry={run} />
      </div>
    </div>
  );
}

export function Search() {
  return (
    <ModelCard
      title="Semantic search"
      about="Find passages of your own text by what they mean, as you type. The model is quantized to 8 bits as it loads."
      model={MINILM}
      engine={engine}
      load={(blobs, signal) => engine.call(signal, (api) => api.load(blobs))}
    >
      <Searcher />
    </ModelCard>
  );
}

import { useEffect } from "preact/hooks";
import notes from "../../../../examples/data/notes.txt?raw";
import { Engine } from "../../lib/engine.js";
import { count, duration, excerpt, megabytes, plural } from "../../lib/format.js";
import { Problem } from "../../lib/problem.js";
import { useKept } from "../../lib/storage.js";
import { useResult, useTask } from "../../lib/task.js";
import { FileDrop } from "../../ui/file-drop.js";
import { Ranking } from "../../ui/parts.js";
import { Failure, RunButton, Status } from "../../ui/status.js";
import { MINILM } from "./catalog.js";
import { ModelCard } from "./model-card.js";
import type { search } from "./search-jobs.js";

const engine = new Engine("search");

const MOST_BYTES = 2e6;

async function readText(file: File): Promise<string> {
  if (file.size > MOST_BYTES)
    throw new Problem(`“${file.name}” is too long. Choose a file of up to ${megabytes(MOST_BYTES)}.`);
  const bytes = await file.arrayBuffer();
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw new Problem(`“${file.name}” is not text in UTF-8. Choose a plain text file.`);
  }
}

interface Props {
  text: string;
  query: string;
  setText: (text: string) => void;
  setQuery: (query: string) => void;
}

function Searcher({ text, query, setText, setQuery }: Props) {
  const [task, opening] = [useTask(text, query), useTask(text)];
  const [found, setFound] = useResult<ReturnType<typeof search>>(text, query);

  const run = () =>
    task.start(async (signal, report) => {
      if (!text.trim()) return;
      await engine.call(signal, (api) => api.begin(text));
      for (let isRead = false; !isRead; ) {
        const { done, total } = await engine.call(signal, (api) => api.read());
        report(`Read ${count(done)} of ${count(total)} passages`, done / total);
        isRead = done === total;
      }
      if (query.trim()) setFound(await engine.call(signal, (api) => api.search(query)));
    });
  useEffect(() => void run(), [text, query]);

  return (
    <div class="pair">
      <div class="stack">
        <FileDrop
          label="Choose a text file"
          accept="text/*,.md"
          onFile={(file) => opening.start(async () => setText(await readText(file)))}
        >
          <label class="field">
            Your text, in English, one passage a line
            <textarea rows={9} wrap="off" value={text} onInput={({ currentTarget }) => setText(currentTarget.value)} />
          </label>
        </FileDrop>
        <Failure task={opening} />
        {found?.skipped && (
          <p class="notice caution">
            The model reads English, so it left out {plural(found.skipped.count, "passage")} that it cannot read. The
            first is in line {count(found.skipped.first.line)}: “{excerpt(found.skipped.first.text)}”
          </p>
        )}
      </div>
      <div class="stack">
        <label class="field">
          Search by meaning
          <input type="search" value={query} onInput={({ currentTarget }) => setQuery(currentTarget.value)} />
        </label>
        <div class="row">
          <RunButton task={task} onRun={run}>
            Search
          </RunButton>
          <Status task={task}>
            {found
              ? `Searched ${plural(found.searched, "passage")} in ${duration(found.ms)}.`
              : !(text.trim() && query.trim()) && "Give some text and a query."}
          </Status>
        </div>
        <Failure task={task} />
        {found && (
          <Ranking label="Nearest passages" rows={found.hits.map((hit) => ({ ...hit, shown: hit.score.toFixed(2) }))} />
        )}
      </div>
    </div>
  );
}

export function Search() {
  const [text, setText] = useKept("text", notes);
  const [query, setQuery] = useKept("query", "my pet is scared of loud weather");
  return (
    <ModelCard
      title="Semantic search"
      about="Find passages of your own text by what they mean, as you type. The model reads English, and is quantized to 8 bits as it loads."
      model={MINILM}
      engine={engine}
      load={(blobs, signal) => engine.call(signal, (api) => api.load(blobs))}
    >
      <Searcher text={text} query={query} setText={setText} setQuery={setQuery} />
    </ModelCard>
  );
}

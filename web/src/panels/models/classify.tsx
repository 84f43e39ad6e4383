import { useEffect, useState } from "preact/hooks";
import { Engine } from "../../lib/engine.js";
import { duration, percent } from "../../lib/format.js";
import { openPicture, pixelsOf } from "../../lib/pictures.js";
import { useResult, useTask } from "../../lib/task.js";
import { FileDrop } from "../../ui/file-drop.js";
import { Figure, Ranking } from "../../ui/parts.js";
import { Failure, Status } from "../../ui/status.js";
import { RESNET } from "./catalog.js";
import type { classify } from "./classify-jobs.js";
import { ModelCard } from "./model-card.js";

const engine = new Engine("classify");

function Classifier({ photo, onPhoto }: { photo?: File; onPhoto: (photo: File) => void }) {
  const task = useTask(photo);
  const [result, setResult] = useResult<ReturnType<typeof classify> & { name: string; pixels: ImageData }>(photo);

  const run = () =>
    task.start(async (signal, report) => {
      report("Looking");
      const picture = await openPicture(photo);
      const { resizeTo, cropTo } = await engine.call(signal, (api) => api.sizes());
      const pixels = pixelsOf(picture, resizeTo / Math.min(picture.image.width, picture.image.height), cropTo);
      setResult({ ...(await engine.call(signal, (api) => api.classify(pixels))), name: picture.name, pixels });
    });
  useEffect(() => void run(), [photo]);

  return (
    <div class="pair">
      <FileDrop label="Choose a photo" accept="image/*" onFile={onPhoto}>
        <div class="photo">{result && <Figure image={result.pixels} caption={result.name} />}</div>
      </FileDrop>
      <div class="stack">
        {result && (
          <Ranking
            label="Likeliest classes"
            rows={result.guesses.map((guess) => ({ ...guess, shown: percent(guess.score) }))}
          />
        )}
        <Status task={task}>{result && `Classified in ${duration(result.ms)}.`}</Status>
        <Failure task={task} />
      </div>
    </div>
  );
}

export function Classify() {
  const [photo, setPhoto] = useState<File>();
  return (
    <ModelCard
      title="Photo classification"
      about="Drop in a photo, and see which of ImageNet’s thousand classes it shows."
      model={RESNET}
      engine={engine}
      load={(blobs, signal) => engine.call(signal, (api) => api.load(blobs))}
    >
      <Classifier photo={photo} onPhoto={setPhoto} />
    </ModelCard>
  );
}

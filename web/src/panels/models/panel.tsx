import { Intro } from "../../ui/parts.js";
import { Classify } from "./classify.js";
import { Generate } from "./generate.js";
import { Search } from "./search.js";
import { Transcribe } from "./transcribe.js";

export function Models({ isOpen }: { isOpen: boolean }) {
  return (
    <>
      <Intro title="Real models">
        Each is a short TypeScript program that reads the published weights as they are. Nothing is fetched from Hugging
        Face until you ask, and then it is cached.
      </Intro>
      <div class="stack">
        <Search />
        <Classify />
        <Generate />
        <Transcribe isOpen={isOpen} />
      </div>
    </>
  );
}

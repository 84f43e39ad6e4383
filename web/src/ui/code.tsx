import { javascriptLanguage } from "@codemirror/lang-javascript";
import { classHighlighter, highlightCode } from "@lezer/highlight";
import type { ComponentChild } from "preact";
import { Scroller } from "./parts.js";

/** A few lines of JavaScript, in the editor's colours. */
export function Code({ children: source }: { children: string }) {
  const parts: ComponentChild[] = [];
  highlightCode(
    source,
    javascriptLanguage.parser.parse(source),
    classHighlighter,
    (text, classes) => parts.push(<span class={classes}>{text}</span>),
    () => parts.push("\n"),
  );
  return (
    <div class="code">
      <Scroller label="The code">
        <pre>
          <code>{parts}</code>
        </pre>
      </Scroller>
    </div>
  );
}

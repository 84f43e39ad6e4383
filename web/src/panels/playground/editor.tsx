import { autocompletion, type CompletionContext } from "@codemirror/autocomplete";
import { javascript, javascriptLanguage } from "@codemirror/lang-javascript";
import { syntaxHighlighting, syntaxTree } from "@codemirror/language";
import { EditorState, Prec, StateEffect, StateField } from "@codemirror/state";
import { Decoration, type DecorationSet, EditorView, keymap, WidgetType } from "@codemirror/view";
import { classHighlighter } from "@lezer/highlight";
import { basicSetup } from "codemirror";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { Fault, names } from "./jobs.js";

export type Names = ReturnType<typeof names>;

class Message extends WidgetType {
  constructor(private readonly text: string) {
    super();
  }

  toDOM(): HTMLElement {
    return Object.assign(document.createElement("div"), { className: "fault", textContent: this.text });
  }
}

/** In pixels, under the line that failed. */
const MESSAGE_ROOM = 120;

const setFault = StateEffect.define<Fault | undefined>();

/** Marks the line that failed, with the message under it, until the next edit. */
const faultMarks = StateField.define<DecorationSet>({
  create: () => Decoration.none,
  update(marks, { effects, docChanged, newDoc }) {
    const effect = effects.find((candidate) => candidate.is(setFault));
    if (!effect) return docChanged ? Decoration.none : marks;
    const fault: Fault | undefined = effect.value;
    if (!fault?.line || fault.line > newDoc.lines) return Decoration.none;
    const { from, to } = newDoc.line(fault.line);
    return Decoration.set([
      Decoration.line({ class: "faulty" }).range(from),
      Decoration.widget({ widget: new Message(fault.message), block: true, side: 1 }).range(to),
    ]);
  },
  provide: (field) => EditorView.decorations.from(field),
});

function membersOf(owner: string, known: Names): string[] {
  if (owner === "nn" || owner === "optim") return known[owner];
  const isBuiltIn = /^([A-Z]|console$)/.test(owner) && owner in globalThis;
  return isBuiltIn ? Object.getOwnPropertyNames(Reflect.get(globalThis, owner)) : known.methods;
}

function completions(context: CompletionContext, known?: Names) {
  const typed = context.matchBefore(/(\w*\.)?\w*/);
  const isCode = !/Comment|String|Number|Definition/.test(syntaxTree(context.state).resolveInner(context.pos, -1).name);
  if (!known || !typed?.text || !isCode) return null;
  const dot = typed.text.indexOf(".");
  const labels = dot < 0 ? known.globals : membersOf(typed.text.slice(0, dot), known);
  return {
    from: typed.from + dot + 1,
    options: labels.map((label) => ({ label, type: "function" })),
    validFor: /^\w*$/,
  };
}

interface Props {
  /** A new object replaces the text, and starts a new history of edits. */
  opened?: { code: string };
  fault?: Fault;
  names?: Names;
  onEdit: (code: string) => void;
  onRun: () => void;
}

export function Editor(props: Props) {
  const parent = useRef<HTMLDivElement>(null);
  const view = useRef<EditorView | undefined>(undefined);
  const latest = useRef(props);
  latest.current = props;

  useLayoutEffect(() => {
    view.current = new EditorView({ parent: parent.current as HTMLElement });
    return () => view.current?.destroy();
  }, []);

  useLayoutEffect(() => {
    const run = () => {
      latest.current.onRun();
      return true;
    };
    const state = EditorState.create({
      doc: props.opened?.code,
      extensions: [
        Prec.highest(keymap.of([{ key: "Mod-Enter", run }])),
        basicSetup,
        // Enter takes a suggestion only once the visitor has chosen it.
        autocompletion({ selectOnOpen: false }),
        javascript(),
        javascriptLanguage.data.of({
          autocomplete: (context: CompletionContext) => completions(context, latest.current.names),
        }),
        syntaxHighlighting(classHighlighter),
        faultMarks,
        EditorView.lineWrapping,
        EditorView.contentAttributes.of({ "aria-label": "Program", tabindex: "0" }),
        EditorView.updateListener.of(({ docChanged, state }) => docChanged && latest.current.onEdit(`${state.doc}`)),
      ],
    });
    view.current?.setState(state);
  }, [props.opened]);

  useLayoutEffect(() => {
    const editor = view.current as EditorView;
    const effects: StateEffect<unknown>[] = [setFault.of(props.fault)];
    const line = props.fault?.line;
    if (line && line <= editor.state.doc.lines)
      effects.push(EditorView.scrollIntoView(editor.state.doc.line(line).to, { yMargin: MESSAGE_ROOM }));
    editor.dispatch({ effects });
  }, [props.fault]);

  return <div class="editor" ref={parent} />;
}

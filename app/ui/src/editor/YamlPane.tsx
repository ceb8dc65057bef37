import { type Diagnostic, lintGutter, setDiagnostics } from "@codemirror/lint";
import { EditorView } from "@codemirror/view";
import { ExternalChange } from "@uiw/react-codemirror";
import { useEffect, useLayoutEffect, useState } from "react";
import { CodeEditor } from "../components/CodeEditor";
import type { DraftProblem } from "./context";

const EXTENSIONS = [lintGutter()];
// Undo belongs to the whole editor.
const SETUP = { history: false, historyKeymap: false, foldGutter: false, autocompletion: false };

/** A place to put the cursor. Each new one is gone to, even at the same offset. */
export type Spot = { offset: number };

/** Only what differs is replaced, so the cursor and the scroll stay. */
function difference(old: string, text: string) {
  let [from, after] = [0, 0];
  const shorter = Math.min(old.length, text.length);
  while (from < shorter && old[from] === text[from]) from++;
  while (after < shorter - from && old.at(-after - 1) === text.at(-after - 1)) after++;
  return { from, to: old.length - after, insert: text.slice(from, text.length - after) };
}

type Props = { text: string; problems: DraftProblem[]; spot?: Spot; onChange: (text: string) => void };

export function YamlPane({ text, problems, spot, onChange }: Props) {
  const [first] = useState(text);
  const [view, setView] = useState<EditorView>();

  useLayoutEffect(() => {
    const old = view?.state.doc.toString();
    if (!view || old === undefined || old === text) return;
    const changes = difference(old, text);
    const cursor = view.hasFocus
      ? { selection: { anchor: changes.from + changes.insert.length }, scrollIntoView: true }
      : {};
    view.dispatch({ changes, ...cursor, annotations: ExternalChange.of(true) });
  }, [view, text]);

  useEffect(() => {
    if (!view) return;
    const { doc } = view.state;
    const marks = problems.map(({ line, message }): Diagnostic => {
      const { from, to, text } = doc.line(Math.min(line || 1, doc.lines));
      return { from: from + Math.max(0, text.search(/\S/)), to, message, severity: "error" };
    });
    view.dispatch(setDiagnostics(view.state, marks));
  }, [view, problems]);

  useEffect(() => {
    if (!view || !spot) return;
    const anchor = Math.min(spot.offset, view.state.doc.length);
    view.dispatch({
      selection: { anchor },
      effects: EditorView.scrollIntoView(anchor, { y: "start", yMargin: 80 }),
    });
  }, [view, spot]);

  return (
    <CodeEditor
      language="yaml"
      label="Draft as YAML"
      height="100%"
      value={first}
      basicSetup={SETUP}
      extensions={EXTENSIONS}
      onChange={onChange}
      onCreateEditor={setView}
    />
  );
}

import { python } from "@codemirror/lang-python";
import { Decoration, EditorView } from "@codemirror/view";
import { useMemo } from "react";
import type { Schemas } from "../api/client";
import { isObject } from "../api/json";
import { CodeEditor } from "../components/CodeEditor";

const WRONG = Decoration.line({ class: "wrong-line" });
const LOOK = EditorView.theme({
  ".wrong-line": {
    background: "var(--mantine-color-red-light-hover)",
    boxShadow: "inset 3px 0 var(--mantine-color-red-6)",
  },
});
const SETUP = { highlightActiveLine: false, highlightActiveLineGutter: false, foldGutter: false };

/** The lines that a cell's failure names: those of its check, or the one that raised. */
function linesOf(failure: Schemas["Failure"] | null): number[] {
  const details = isObject(failure?.details) ? failure.details : {};
  const places: unknown[] = Array.isArray(details.diagnostics) ? details.diagnostics : [details];
  return places.flatMap((place) => (isObject(place) && typeof place.line === "number" ? [place.line] : []));
}

function reveal(view: EditorView, line: number | undefined): void {
  if (!line || line > view.state.doc.lines) return;
  view.dispatch({ effects: EditorView.scrollIntoView(view.state.doc.line(line).from, { yMargin: 60 }) });
}

export default function CellCode({ code, failure }: { code: string; failure: Schemas["Failure"] | null }) {
  const lines = useMemo(() => linesOf(failure), [failure]);
  const extensions = useMemo(
    () => [
      python(),
      LOOK,
      EditorView.decorations.of(({ state: { doc } }) =>
        Decoration.set(
          lines
            .filter((line) => line >= 1 && line <= doc.lines)
            .map((line) => WRONG.range(doc.line(line).from)),
          true,
        ),
      ),
    ],
    [lines],
  );

  return (
    <CodeEditor
      key={`${lines}`}
      label="Code"
      value={code.trimEnd()}
      readOnly
      basicSetup={SETUP}
      maxHeight="420px"
      extensions={extensions}
      onCreateEditor={(view) => reveal(view, lines[0])}
    />
  );
}

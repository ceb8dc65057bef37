import { json } from "@codemirror/lang-json";
import { yaml } from "@codemirror/lang-yaml";
import { Paper, useComputedColorScheme } from "@mantine/core";
import CodeMirror, { EditorView, type ReactCodeMirrorProps } from "@uiw/react-codemirror";
import { useMemo } from "react";
import { nonce } from "../shell/nonce";

const LANGUAGES = { json, yaml };
const LOOK = EditorView.theme({
  "&": { fontSize: "13px" },
  ".cm-scroller": { fontFamily: "var(--mantine-font-family-monospace)" },
});

type Props = ReactCodeMirrorProps & {
  /** Any other goes in `extensions`, so that only its own pages load it. */
  language?: keyof typeof LANGUAGES;
  label: string;
};

/** CodeMirror in the page's theme. Tab leaves it, so that it is no trap for the keyboard. */
export function CodeEditor({ language, label, extensions, ...rest }: Props) {
  const scheme = useComputedColorScheme(undefined, { getInitialValueInEffect: false });
  const all = useMemo(
    () => [
      language ? LANGUAGES[language]() : [],
      LOOK,
      EditorView.lineWrapping,
      EditorView.cspNonce.of(nonce),
      EditorView.contentAttributes.of({ "aria-label": label }),
      ...(extensions ?? []),
    ],
    [language, label, extensions],
  );
  return (
    <Paper h={rest.height} style={{ overflow: "hidden" }}>
      <CodeMirror
        theme={scheme}
        indentWithTab={false}
        extensions={all}
        style={{ height: rest.height }}
        {...rest}
      />
    </Paper>
  );
}

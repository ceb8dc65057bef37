import { python } from "@codemirror/lang-python";
import { indentUnit } from "@codemirror/language";
import { CodeEditor } from "../../components/CodeEditor";

const EXTENSIONS = [python(), indentUnit.of("    ")];
// Undo is the draft's.
const SETUP = { history: false, historyKeymap: false, foldGutter: false };

type Props = { label: string; code: string; onChange: (code: string) => void };

export default function Python({ label, code, onChange }: Props) {
  return (
    <CodeEditor
      label={label}
      value={code}
      onChange={onChange}
      extensions={EXTENSIONS}
      basicSetup={SETUP}
      minHeight="120px"
      maxHeight="420px"
    />
  );
}

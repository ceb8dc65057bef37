// Writes src/api/schema.d.ts from the server's OpenAPI document. With --check, fails if it would change.
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import openapiTS, { astToString } from "openapi-typescript";

const file = "src/api/schema.d.ts";
const program =
  "from turnout import values; from turnout.api import app; print(values.dumps(app.openapi_document()))";
const document = JSON.parse(execFileSync("../../.venv/bin/python", ["-c", program], { maxBuffer: 2 ** 26 }));
const types = await openapiTS(document, { alphabetize: true, defaultNonNullable: false });
const text = `// Made by \`npm run types\`. Do not edit.\n${astToString(types, { formatOptions: { removeComments: true } })}`;

if (!process.argv.includes("--check")) {
  writeFileSync(file, text);
} else if (readFileSync(file, "utf8") !== text) {
  console.error(`The API has changed since ${file} was made. Run \`npm run types\` in app/ui.`);
  process.exit(1);
}

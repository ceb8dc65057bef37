import "@mantine/dates/styles.css";

import { Validator } from "@cfworker/json-schema";
import { Box, SimpleGrid, Textarea, TextInput } from "@mantine/core";
import Form from "@rjsf/mantine";
import type { FieldProps, RJSFSchema, UiSchema, ValidatorType, WidgetProps } from "@rjsf/utils";
import { useState } from "react";
import { isObject, parseJson, stringifyJson } from "../api/json";
import { JsonEditor } from "./JsonEditor";

/** The server judges the value. The form asks only which branch of a schema to show, and may not use `eval`. */
const validator: ValidatorType = {
  validateFormData: () => ({ errors: [], errorSchema: {} }),
  rawValidation: () => ({}),
  isValid(schema, data, root) {
    try {
      const whole = { $defs: root.$defs, definitions: root.definitions, ...schema };
      const [plainSchema, plainData] = JSON.parse(stringifyJson([whole, data]));
      return new Validator(plainSchema, "2020-12").validate(plainData).valid;
    } catch {
      return false;
    }
  },
};

function numberOrText(text: string): unknown {
  const value = jsonOrText(text);
  return typeof value === "number" || typeof value === "bigint" ? value : text || undefined;
}

/** The library's own number field would round a big integer. */
function NumberField(props: FieldProps) {
  const { schema, name, formData, required, fieldPathId, onChange, registry } = props;
  const [typed, setTyped] = useState("");
  const Choices = registry.fields.StringField;
  if (Choices && registry.schemaUtils.isSelect(schema)) return <Choices {...props} />;
  return (
    <TextInput
      label={schema.title ?? name}
      description={schema.description}
      required={required}
      disabled={props.disabled}
      value={numberOrText(typed) === formData ? typed : String(formData ?? "")}
      error={typeof formData === "string" && "Enter a number."}
      onChange={({ target }) => {
        setTyped(target.value);
        onChange(numberOrText(target.value), fieldPathId.path);
      }}
    />
  );
}

/** It grows with its text, as an answer may run to paragraphs. */
function TextWidget({ id, label, schema, value, required, disabled, onChange }: WidgetProps) {
  return (
    <Textarea
      id={id}
      autosize
      maxRows={12}
      label={label}
      description={schema.description}
      required={required}
      disabled={disabled}
      value={value ?? ""}
      onChange={({ target }) => onChange(target.value || undefined)}
    />
  );
}

function jsonOrText(text: string): unknown {
  try {
    return parseJson(text);
  } catch {
    return text || undefined;
  }
}

/** For a field whose contract names no type. */
function FallbackField({ schema, name, formData, required, disabled, fieldPathId, onChange }: FieldProps) {
  const [typed, setTyped] = useState("");
  const written = (value: unknown) =>
    value === undefined ? "" : typeof value === "string" ? value : stringifyJson(value);
  return (
    <Textarea
      autosize
      maxRows={12}
      label={schema.title ?? name}
      description={schema.description}
      placeholder="Text or JSON"
      required={required}
      disabled={disabled}
      value={written(jsonOrText(typed)) === written(formData) ? typed : written(formData)}
      onChange={({ target }) => {
        setTyped(target.value);
        onChange(jsonOrText(target.value), fieldPathId.path);
      }}
    />
  );
}

const FIELDS = { NumberField, FallbackField };
const WIDGETS = { TextWidget };
const UI: UiSchema = { "ui:submitButtonOptions": { norender: true } };
const DEFAULTS = {
  emptyObjectFields: "populateRequiredDefaults",
  arrayMinItems: { populate: "requiredOnly" },
} as const;

function hasFields(schema: unknown): schema is RJSFSchema {
  if (!isObject(schema)) return false;
  if (isObject(schema.properties)) return Object.keys(schema.properties).length > 0;
  return Boolean(
    schema.$ref ||
      schema.items ||
      schema.enum ||
      (schema.type && !["object", "array"].includes(`${schema.type}`)),
  );
}

/** What a form for this contract starts with. */
export function emptyValue(schema: unknown): unknown {
  const type = isObject(schema) ? schema.type : undefined;
  return type === "array"
    ? []
    : type === "string"
      ? ""
      : type === "boolean"
        ? false
        : type === "integer" || type === "number"
          ? 0
          : {};
}

type Props = {
  schema: unknown;
  value: unknown;
  /** Gives `undefined` while the raw text is not JSON. */
  onChange: (value: unknown) => void;
  /** Names the raw JSON, as in "Input as JSON". */
  label: string;
};

/** Fields made from a contract, with the same value as raw JSON beside them. */
export function ContractForm({ schema, value, onChange, label }: Props) {
  const [id] = useState(() => `form${Math.random().toString(36).slice(2)}`);
  const raw = <JsonEditor label={`${label} as JSON`} value={value} onChange={onChange} />;
  if (!hasFields(schema)) return raw;
  // A bare value has no property name to label its field.
  const titled = schema.type && schema.type !== "object" ? { title: label, ...schema } : schema;
  return (
    <SimpleGrid type="container" cols={{ base: 1, "620px": 2 }} spacing="lg">
      <Box miw={0} className="contract-form">
        <Form
          tagName="div"
          idPrefix={id}
          schema={titled}
          uiSchema={UI}
          fields={FIELDS}
          widgets={WIDGETS}
          validator={validator}
          formData={value}
          disabled={value === undefined}
          experimental_defaultFormStateBehavior={DEFAULTS}
          onChange={({ formData }) => value !== undefined && onChange(formData ?? null)}
        />
      </Box>
      {raw}
    </SimpleGrid>
  );
}

// Types do not exist at run time, so each test writes a small program and has the compiler check it.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { type Schema, typeOf } from "./schemaTypes";

const FOLDER = "dist/protocol-check";
const COMPILER = ["node_modules/typescript/bin/tsc", "--ignoreConfig", "--noEmit", "--strict"];

function readSchema(name: string): Schema {
  return JSON.parse(readFileSync(`../schemas/${name}.schema.json`, "utf8"));
}

/** Fails if the types differ in a field's name, type or optionality, at any depth. */
function assertSameType(name: string, protocolType: string, schemaType: string): void {
  const program = `
    import type * as protocol from "../../src/protocol";
    type InProtocol = ${protocolType};
    type InSchema = ${schemaType};
    // Assignment overlooks an optional field that only one side has, unless it is made required.
    type AllRequired<T> = T extends object ? { [K in keyof T]-?: AllRequired<T[K]> } : T;
    export const toSchema = (value: InProtocol): InSchema => value;
    export const toProtocol = (value: InSchema): InProtocol => value;
    export const allToSchema = (value: AllRequired<InProtocol>): AllRequired<InSchema> => value;
    export const allToProtocol = (value: AllRequired<InSchema>): AllRequired<InProtocol> => value;
  `;
  const file = `${FOLDER}/${name}.ts`;
  mkdirSync(FOLDER, { recursive: true });
  writeFileSync(file, program);
  const run = spawnSync(process.execPath, [...COMPILER, "--lib", "es2022", file], {
    encoding: "utf8",
  });
  assert.equal(run.status, 0, run.stdout + run.stderr);
}

const TYPES = {
  snapshot: "Snapshot",
  alert: "Alert",
  brief: "Brief",
  page: "Page",
  "search-rows": "SearchRows",
  tree: "TreeDelta",
  "pet-view": "PetView",
  "changed-files": "ChangedFiles",
  "original-file": "OriginalFile",
};

for (const [name, type] of Object.entries(TYPES)) {
  test(`${type} matches ${name}.schema.json`, () => {
    assertSameType(name, `protocol.${type}`, typeOf(readSchema(name)));
  });
}

test("SessionsDelta matches delta.schema.json", () => {
  // That schema leaves the types of a snapshot's fields, and of a session, to the snapshot's schema.
  const [snapshot, delta] = [readSchema("snapshot"), readSchema("delta")];
  const { sessions, ...shared } = snapshot.properties ?? {};
  const properties = { ...shared, ...delta.properties };
  properties.changed &&= sessions ?? {};
  const names = Object.keys(properties);
  assert.deepEqual(
    delta.required?.filter((name) => !names.includes(name)),
    [],
  );
  assertSameType("delta", "protocol.SessionsDelta", typeOf({ ...delta, properties }, snapshot));
});

test("Destination matches destination.schema.json", () => {
  const { oneOf = [], required = [], properties = {} } = readSchema("destination");
  // The schema does not say which kind has which optional field.
  const optional: Record<string, string[]> = {
    panel: ["panel"],
    reopen: ["command"],
    resume: ["env"],
  };
  const ofSomeKind = [required, ...oneOf.map((one) => one.required), ...Object.values(optional)];
  assert.deepEqual(
    new Set(ofSomeKind.flatMap((names) => names ?? [])),
    new Set(Object.keys(properties)),
  );
  const variants = oneOf.map((variant) => {
    const needed = [...required, ...(variant.required ?? [])];
    const names = [...needed, ...(optional[String(variant.properties?.kind?.const)] ?? [])];
    const fields = Object.fromEntries(names.map((name) => [name, properties[name] ?? {}]));
    return { type: "object", required: needed, properties: { ...fields, ...variant.properties } };
  });
  assertSameType("destination", "protocol.Destination", typeOf({ oneOf: variants }));
});

import type { Migration } from "./migration-files.js";

interface Index {
  /** Both are qualified by their schema. */
  index: string;
  table: string;
}

type Work = { title: string; sql: string } & ({ kind: "change" | "backfill" | "wait" } | ({ kind: "index" } & Index));

/** A part of a migration that commits by itself. Steps are numbered from 1. */
export type Step = Work & { migration: Migration; number: number; of: number };
export type IndexStep = Extract<Step, { kind: "index" }>;

const MARKER = /^-- yoke-step:(.*)$/m;
const CREATE_INDEX = /^create\s+(?:unique\s+)?index\s+(?:if\s+not\s+exists\s+)?(\w+)\s+on\s+(\w+)\.(\w+)[^;]*;$/i;

const withoutComments = (sql: string) => sql.replace(/^\s*--.*$/gm, "").trim();

function parseWork(migration: Migration, marker: string, sql: string): Work {
  const [kind, ...words] = marker.trim().split(/\s+/);
  const title = words.join(" ");
  const invalid = (rule: string) => new Error(`In migration ${migration.name}, "-- yoke-step:${marker}" ${rule}.`);
  switch (kind) {
    case "change":
    case "backfill":
      return { kind, title, sql };
    case "wait":
      if (withoutComments(sql)) throw invalid("takes no SQL: begin another step after it");
      return { kind, title, sql: "" };
    case "index": {
      const [statement, name, schema, table] = CREATE_INDEX.exec(withoutComments(sql)) ?? [];
      if (!statement) throw invalid("takes one statement: create index NAME on SCHEMA.TABLE …;");
      return { kind, title, sql: statement, index: `${schema}.${name}`, table: `${schema}.${table}` };
    }
    default:
      throw invalid("names no kind of step: write change, wait, backfill or index");
  }
}

/** Splits a migration at its markers. The first step is always a change, because it records the migration. */
export function stepsOf(migration: Migration): Step[] {
  const [opening = "", ...rest] = migration.sql.split(MARKER);
  const works: Work[] = [];
  for (let at = 0; at < rest.length; at += 2) works.push(parseWork(migration, rest[at] ?? "", rest[at + 1] ?? ""));
  if (works[0]?.kind !== "change" || withoutComments(opening)) {
    works.unshift({ kind: "change", title: "", sql: opening });
  }
  return works.map((work, index) => ({ ...work, migration, number: index + 1, of: works.length }));
}

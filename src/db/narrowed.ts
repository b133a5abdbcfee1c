import type { Rows, TableName } from "./generated/rows.js";

type Plain = string | number | boolean | Date;
type IsNullable<Type> = null extends Type ? true : false;

/** JSON may be any object or array. Another column keeps its type, or narrows it, as text does to an enum. */
type FitsType<Field, Column> = unknown extends Column
  ? [NonNullable<Field>] extends [Plain]
    ? false
    : true
  : [Field] extends [Column]
    ? true
    : false;

/** Only a table says which of its columns can be null. */
type Fits<Name, Field, Column> = unknown extends Column
  ? FitsType<Field, Column>
  : [Name, IsNullable<Column>, IsNullable<Field>] extends [TableName, true, false]
    ? false
    : FitsType<Field, Column>;

/** What `Shape` must extend to describe the row `Name`. A field is `never` where the two differ, so errors name it. */
export type Matching<Name extends keyof Rows, Shape> = {
  [Key in keyof Rows[Name] | keyof Shape]: Key extends keyof Rows[Name] & keyof Shape
    ? Fits<Name, Shape[Key], Rows[Name][Key]> extends true
      ? unknown
      : never
    : never;
};

/** `Shape`, for a cast that adds what the catalogue cannot know. It compiles only while the columns match. */
export type Narrowed<Name extends keyof Rows, Shape extends Matching<Name, Shape>> = Shape;

/** Pass the id of the last row to read on. A page has 100 rows by default, and at most 1,000. */
export interface NewestFirst {
  beforeId?: string;
  maxRows?: number;
}

export interface OldestFirst<Id = string> {
  afterId?: Id;
  maxRows?: number;
}

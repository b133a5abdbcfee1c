import { useEffect, useRef, useState } from "preact/hooks";
import { list, type Page, type Query } from "./api.js";

const pollMs = 3000;
/** However busy a conversation is, a resource rests this long between loads. */
const restMs = 150;

/** Has everything on screen load again. */
export function refresh(): void {
  dispatchEvent(new Event("refresh"));
}

setInterval(() => document.hidden || refresh(), pollMs);
document.addEventListener("visibilitychange", () => document.hidden || refresh());

export interface Resource<Data> {
  /** The last that loaded, even when a later load has failed. */
  data?: Data;
  error?: string;
}

/** Loads now and at each refresh, one load at a time. To load something else, give the component a new key. */
export function useResource<Data>(load: (previous: Data | undefined) => Promise<Data>): Resource<Data> {
  const [resource, setResource] = useState<Resource<Data>>({});
  const latest = useRef(load);
  latest.current = load;
  useEffect(() => {
    let data: Data | undefined;
    let isLoading = false;
    let isStale = false;
    async function reload(): Promise<void> {
      isStale = true;
      if (isLoading) return;
      isLoading = true;
      while (isStale) {
        isStale = false;
        try {
          data = await latest.current(data);
          setResource({ data });
        } catch (error) {
          setResource({ data, error: (error as Error).message });
        }
        await new Promise((resolve) => setTimeout(resolve, restMs));
      }
      isLoading = false;
    }
    void reload();
    addEventListener("refresh", reload);
    return () => {
      isStale = false;
      removeEventListener("refresh", reload);
    };
  }, []);
  return resource;
}

export interface Listing<Row> extends Resource<Page<Row>> {
  showMore(): void;
}

export function useListing<Row>(path: string, query?: Query): Listing<Row> {
  const pages = useRef(1);
  const resource = useResource(() => list<Row>(path, query, pages.current));
  function showMore(): void {
    pages.current += 1;
    refresh();
  }
  return { ...resource, showMore };
}

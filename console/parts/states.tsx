import type { ComponentChildren } from "preact";
import type { Wire } from "../data/api.js";
import type { Listing, Resource } from "../data/resource.js";

export function Empty({ title, children }: { title: string; children?: ComponentChildren }) {
  return (
    <div class="empty">
      <strong>{title}</strong>
      <p>{children}</p>
    </div>
  );
}

export function Problem({ text }: { text?: string }) {
  return text ? (
    <p class="problem" role="alert">
      {text}
    </p>
  ) : null;
}

/** What stands in for a resource that has never loaded. */
export function Pending({ of }: { of: Resource<unknown> }) {
  if (of.data !== undefined) return null;
  return of.error ? <Problem text={of.error} /> : <p class="loading">Loading…</p>;
}

interface ListedProps<Row> {
  listing: Listing<Row>;
  empty: ComponentChildren;
  children(items: Wire<Row>[]): ComponentChildren;
}

export function Listed<Row>({ listing, empty, children }: ListedProps<Row>) {
  if (!listing.data) return <Pending of={listing} />;
  return (
    <>
      {listing.data.items.length === 0 ? empty : children(listing.data.items)}
      {listing.data.nextCursor && (
        <button type="button" class="quiet more" onClick={listing.showMore}>
          Show more
        </button>
      )}
    </>
  );
}

/** The status is also its class, which gives it a colour. */
export function Badge({ status, label = status }: { status: string; label?: string }) {
  return <span class={`badge is-${status}`}>{label}</span>;
}

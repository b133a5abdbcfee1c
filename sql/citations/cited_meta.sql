-- What a step's copy in the forum says of the documents that it cites, so that its readers need no second query.
create or replace function yoke_private.cited_meta(p_step yoke.messages) returns jsonb
language plpgsql stable as $$
begin
  return jsonb_strip_nulls(jsonb_build_object('citations', (
    select jsonb_agg(d.document order by d.number) from (
      select distinct on (c.number) c.number,
        c.passage - '{cite, headings, text}'::text[] || jsonb_build_object('number', c.number) as document
      from yoke_private.step_citations(p_step) c
    ) d
  )));
end $$;

-- The blocks of the index that hold about the last 1,000 messages of these forums, or the last before a time.
create or replace function yoke_private.recall_blocks(p_forums yoke_private.recall_forum[], p_before timestamptz)
returns table (key bigint, size integer)
language plpgsql stable as $$
declare
  v_forum yoke_private.recall_forum;
  v_seq integer;
  v_total integer := 0;
begin
  for v_forum in
    select * from unnest(p_forums) f where f.last_seq > 0 order by f.last_at desc, f.id desc limit 48
  loop
    v_seq := v_forum.last_seq;
    if v_seq >= 512 and v_forum.last_at >= p_before then
      v_seq := yoke_private.seq_before(v_forum.id, v_seq, p_before);
    end if;
    for v_block in reverse v_seq / 512 .. 0 loop
      key := yoke_private.search_key(v_forum.id, v_block);
      size := least(v_forum.last_seq - v_block * 512 + 1, 512) - (v_block = 0)::integer;
      return next;
      v_total := v_total + size;
      if v_total >= 1000 then
        return;
      end if;
    end loop;
  end loop;
end $$;

-- The last seq of a conversation before a time, or 0. Times rise with seqs, so it is found by halving.
create or replace function yoke_private.seq_before(p_conversation_id uuid, p_last_seq integer, p_time timestamptz)
returns integer
language plpgsql stable as $$
declare
  v_low integer := 0;
  v_high integer := p_last_seq;
  v_middle integer;
begin
  while v_low < v_high loop
    v_middle := v_high - (v_high - v_low) / 2;
    if (select m.created_at from yoke.messages m where m.conversation_id = p_conversation_id and m.seq = v_middle)
      < p_time then
      v_low := v_middle;
    else
      v_high := v_middle - 1;
    end if;
  end loop;
  return v_low;
end $$;

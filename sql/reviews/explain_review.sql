-- What the reviews made of a step, and what became of it if it was held.
create or replace function yoke_private.explain_review(p_step_id uuid) returns setof yoke_private.finding
language sql stable as $$
  select f.at, f.event, f.detail, r.turn_id, r.message_id
  from yoke_private.reviews r, lateral (
    select r.created_at,
      case r.verdict when 'hold' then 'reply_held' when 'block' then 'reply_blocked' else 'review' end,
      case r.verdict
        when 'send' then 'The review let the reply through.'
        when 'replace' then 'The review replaced the text.'
        when 'retry' then 'The review sent the reply back to the model.'
        when 'block' then 'The review blocked the reply.'
        else format('The reply %s held, as %s.', case when r.outcome is null then 'is' else 'was' end, r.id)
      end || coalesce(' Reason: ' || r.reason, '')
    union all
    select r.decided_at,
      case when r.outcome in ('released', 'edited') then 'reply_released' else 'reply_discarded' end,
      case r.outcome
        when 'expired' then 'Nobody decided on it in time.'
        when 'cancelled' then 'It was discarded, because its turn was cancelled.'
        else format('It was %s by %s.', replace(r.outcome, 'edited', 'edited and released'), r.decided_by)
      end
    where r.outcome is not null
  ) f (at, event, detail)
  where r.message_id = p_step_id
$$;
